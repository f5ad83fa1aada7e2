"""JSON Lines, the native format."""

from collections.abc import Iterable
from functools import partial

from nerfw.plugin import Document, Holds, Match, Source
from nerfw.plugin.formats import json_document
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.json_records import JsonFormat, is_json, json_lines


class JsonLines(JsonFormat[RecordOptions]):
    """It also reads any other JSON whose fields have usual names."""

    suffixes = (".jsonl", ".ndjson", ".json")
    holds = ~Holds.NOTHING
    needs_text = False

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.LIKELY if is_json(source) else Match.NONE

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, partial(json_document, text=self.output.text))
