"""JSON Lines, the native format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from nerfw.io.sources import Source
from nerfw.plugin import Annotation, Document, Fragment, InputError, Match
from nerfw_plugins.formats import JsonOptions
from nerfw_plugins.formats.json_records import JsonFormat, Label, Record, is_json, json_lines, parse


class _Entity(Struct, omit_defaults=True, gc=False):
    label: Label
    start: int | None = None
    end: int | None = None
    text: str | None = None
    fragments: tuple[Fragment, ...] | None = None
    score: float | None = None
    attributes: Mapping[str, Any] = {}


class _Document(Struct, omit_defaults=True, gc=False):
    id: str
    text: str
    entities: list[_Entity] | None = None
    meta: Mapping[str, Any] = {}


class JsonLines(JsonFormat[JsonOptions]):
    suffixes = (".jsonl", ".ndjson", ".json")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.LIKELY if is_json(source) else Match.NONE

    def take_annotations(self, record: Record) -> Any:
        for name in record:
            if name.lower() == "entities":
                return record.pop(name)
        return None

    def annotations(self, taken: Any) -> Sequence[Annotation]:
        return [
            Annotation(each.label, _fragments(each), each.text, None, each.score, each.attributes)
            for each in parse(taken, list[_Entity], "entities")
        ]

    def render(self, documents: Iterable[Document]) -> bytes:
        return json_lines(documents, _record)


def _fragments(entity: _Entity) -> Sequence[Fragment]:
    if entity.fragments:
        return entity.fragments
    if entity.start is None or entity.end is None:
        raise InputError(f"A {entity.label} entity has no offsets. Give it 'start' and 'end'.")
    return [(entity.start, entity.end)]


def _record(document: Document) -> _Document:
    entities = [
        _Entity(
            each.label,
            (fragments := each.fragments)[0][0],
            fragments[-1][1],
            each.text,
            fragments if len(fragments) > 1 else None,
            each.score,
            each.attributes,
        )
        for each in document.entities
    ]
    annotated = document.annotated or entities
    return _Document(document.id, document.text, entities if annotated else None, document.meta)
