"""Prodigy's `db-out` exports, and tasks with suggestions for it."""

import re
from collections.abc import Iterable

from nerfw.plugin import Document, Holds, Source
from nerfw.plugin.formats import json_document
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.contiguous import contiguous_entities
from nerfw_plugins.formats.json_records import Copies, JsonFormat, carried, json_lines
from nerfw_plugins.formats.records import Record

_YES_OR_NO_VIEWS = ("ner", "spans")
_NOT_METADATA = ("tokens", "versions", "sessions", "relations")


class Prodigy(JsonFormat[RecordOptions]):
    """An answer of `accept` shows that somebody has reviewed a task."""

    suffixes = (".jsonl", ".json")
    signature = re.compile(r'"(?:spans|_input_hash)"\s*:')
    foreign = re.compile(r'"entities"\s*:')
    holds = Holds.SCORES | Holds.ATTRIBUTES | Holds.METADATA | Holds.PREDICTED
    has_copies = True

    def copies(self, record: Record, source: Source) -> Copies:
        spans, answer = record.pop("spans", None), record.pop("answer", None)
        # A yes or no to one suggestion says nothing about the text's other entities.
        is_whole = record.get("_view_id") not in _YES_OR_NO_VIEWS
        if annotator := record.get("_annotator_id") or record.get("_session_id"):
            record["annotator"] = annotator
        if answer:
            record.pop("predicted", None)
            record.pop("predicted_by", None)
        elif "_task_hash" in record and spans is not None:
            record["predicted"] = True
        if isinstance(relations := record.get("relations"), list):
            source.skip("relations", len(relations) * source.annotations)
        flat = {k: v for k, v in record.items() if k[:1] != "_" and k not in _NOT_METADATA}
        if is_whole and answer in (None, "accept") and (answer or spans is not None):
            flat["entities"] = spans or []
        elif answer:
            source.skip("rejected, ignored and yes-or-no answers", source.annotations)
        yield flat, None

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, self._task)

    def _task(self, document: Document) -> Record:
        kept = document.with_fields(entities=list(contiguous_entities(self, document, "Prodigy")))
        # The key also tells the format of a file whose first tasks have no spans.
        return carried(document) | {"spans": json_document(kept).entities}
