"""Prodigy's `db-out` exports."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from nerfw.plugin import Annotation
from nerfw_plugins.formats import JsonOptions
from nerfw_plugins.formats.json_records import JsonFormat, Label, Record, parse

_YES_OR_NO_VIEWS = ("ner", "spans")


class _Span(Struct):
    start: int
    end: int
    label: Label
    text: str | None = None


class Prodigy(JsonFormat[JsonOptions]):
    suffixes = (".jsonl", ".json")
    signature = re.compile(r'"(?:spans|_input_hash)"\s*:')
    foreign = re.compile(r'"entities"\s*:')

    def take_annotations(self, record: Record) -> Any:
        spans, answer = record.pop("spans", None), record.pop("answer", None)
        # A yes or no to one suggestion says nothing about the text's other entities.
        partial = record.get("_view_id") in _YES_OR_NO_VIEWS
        for name in [name for name in record if name.startswith("_") or name == "tokens"]:
            del record[name]
        if partial or answer not in (None, "accept"):
            return None
        return spans or [] if answer else spans

    def annotations(self, taken: Any) -> Sequence[Annotation]:
        spans = parse(taken, list[_Span], "spans")
        return [Annotation(span.label, [(span.start, span.end)], span.text) for span in spans]
