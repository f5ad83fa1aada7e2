"""doccano's JSON Lines, for sequence labelling with or without relations."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from nerfw.plugin import Document, Holds, Source
from nerfw.plugin.offsets import to_utf16
from nerfw_plugins.formats import DoccanoOptions
from nerfw_plugins.formats.contiguous import contiguous_entities
from nerfw_plugins.formats.json_records import TEXT_PAIR, Copies, JsonFormat, carried, json_lines
from nerfw_plugins.formats.records import Record


class Doccano(JsonFormat[DoccanoOptions]):
    """Its export has a file for each user, with every text in each."""

    suffixes = (".jsonl", ".json")
    signature = re.compile(
        r'"labels?"\s*:\s*\[\s*[\[\]]|"start_offset"|"entities"\s*:\s*\[\s*\[|"Comments"\s*:\s*\['
        r'|"entities"\s*:\s*\[\s*\]\s*,\s*"relations"'
    )
    foreign = re.compile(rf'"start"\s*:|{TEXT_PAIR}')
    holds = Holds.METADATA | Holds.PREDICTED
    has_copies = True

    def copies(self, record: Record, source: Source) -> Copies:
        if "text" not in record and isinstance(record.get("data"), str):  # Older exports.
            record["text"] = record.pop("data")
        if "document_id" in record:  # Written by `render`. doccano has added an id of its own.
            record["id"] = record.pop("document_id")
        if isinstance(record.get("relations"), list):
            source.skip("relations", len(record.pop("relations")) * source.annotations)
        if not record.get("Comments"):
            record.pop("Comments", None)
        # Older exports have all users' spans in one list.
        by_user: dict[str, list[Any]] = {}
        for span in spans if isinstance(spans := record.get("annotations"), list) else []:
            user = span.get("user", "") if isinstance(span, dict) else ""
            by_user.setdefault(str(user), []).append(span)
        for user, spans in by_user.items():
            yield record | {"annotations": spans} | ({"annotator": user} if user else {}), None
        if not by_user:
            yield record, None

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, self._record)

    def _record(self, document: Document) -> Record:
        labels = {"label": list(self._labels(document))} if document.annotated else {}
        return carried(document) | labels

    def _labels(self, document: Document) -> Iterator[tuple[int, int, str]]:
        units = to_utf16(document.text) if self.options.offsets != "code-points" else int
        for entity in contiguous_entities(self, document, "doccano"):
            yield units(entity.start), units(entity.end), entity.label
