"""doccano's JSON Lines, for sequence labelling with or without relations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from nerfw.plugin import Annotation, Document
from nerfw.plugin.offsets import to_utf16
from nerfw_plugins.formats import DoccanoOptions
from nerfw_plugins.formats.json_records import JsonFormat, Label, Record, json_lines, parse


class _Span(Struct):
    start_offset: int
    end_offset: int
    label: Label


class Doccano(JsonFormat[DoccanoOptions]):
    suffixes = (".jsonl", ".json")
    signature = re.compile(r'"labels?"\s*:\s*\[\s*[\[\]]|"start_offset"|"entities"\s*:\s*\[\s*\[')
    foreign = re.compile(r'"start"\s*:')

    def take_annotations(self, record: Record) -> Any:
        if "text" not in record and isinstance(record.get("data"), str):  # Older exports.
            record["text"] = record.pop("data")
        if "document_id" in record:  # Written by `render`. doccano has added an id of its own.
            record["id"] = record.pop("document_id")
        for name in ("Comments", "relations"):
            if not record.get(name):
                record.pop(name, None)
        names = [name for name in ("entities", "label", "labels", "annotations") if name in record]
        return record.pop(names[0]) if names else None

    def annotations(self, taken: Any) -> Sequence[Annotation]:
        spans = parse(taken, list[tuple[int, int, Label] | _Span], "label")
        triples = [
            (span.start_offset, span.end_offset, span.label) if isinstance(span, _Span) else span
            for span in spans
        ]
        return [Annotation(label, [(start, end)]) for start, end, label in dict.fromkeys(triples)]

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, self._record)

    def _record(self, document: Document) -> Record:
        # doccano numbers its examples under `id`, and keeps every other field.
        record = {"text": document.text, "document_id": document.id}
        labels = {"label": list(self._labels(document))} if document.annotated else {}
        return record | labels | ({"meta": document.meta} if document.meta else {})

    def _labels(self, document: Document) -> Iterator[tuple[int, int, str]]:
        units = to_utf16(document.text) if self.options.offsets != "code-points" else int
        for entity in document.entities:
            if len(entity.fragments) > 1:
                self.cannot_hold(document, entity, "doccano has no discontinuous entities")
            else:
                yield units(entity.start), units(entity.end), entity.label
