"""DataTurks' JSON Lines."""

import re
from typing import Any

from msgspec import Struct

from nerfw.plugin import Source
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.json_records import Copies, JsonFormat
from nerfw_plugins.formats.records import Record
from nerfw_plugins.formats.spans import parse


class _Point(Struct):
    start: int
    end: int
    text: str | None = None


class _Mark(Struct):
    points: list[_Point]
    label: Any = None


class DataTurks(JsonFormat[RecordOptions]):
    """A span's end is inclusive."""

    suffixes = (".json", ".jsonl")
    signature = re.compile(r'"annotation"\s*:\s*\[\s*{[^{}]*"points"\s*:')
    foreign = re.compile(r'"entities"\s*:')

    def copies(self, record: Record, source: Source) -> Copies:
        if (given := record.pop("annotation", None)) is not None:
            marks = parse(given, list[_Mark], "annotation")
            source.skip("spans with no label", sum(not mark.label for mark in marks))
            record["entities"] = [
                {
                    "label": mark.label,
                    "start": point.start,
                    "end": point.end + 1,
                    "text": point.text,
                }
                for mark in marks
                for point in mark.points
                if mark.label
            ]
        yield record, None
