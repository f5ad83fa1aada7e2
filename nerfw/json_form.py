"""A document as JSON: a line of a JSON Lines file, and what `Document.to_dict` gives."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

Fragments = Sequence[tuple[int, int]]


class JsonEntity(Struct, omit_defaults=True, gc=False):
    """An entity. It has `fragments` only if there are several."""

    label: Annotated[str, msgspec.Meta(pattern=r"\S")]
    start: int | None = None
    end: int | None = None
    text: str | None = None
    fragments: Fragments | None = None
    score: float | None = None
    attributes: Mapping[str, Any] = {}

    def spans(self) -> Fragments:
        """The fragments, however they are stated. There are none if the offsets are missing."""
        if self.fragments or self.start is None or self.end is None:
            return self.fragments or ()
        return ((self.start, self.end),)


class JsonDocument(Struct, omit_defaults=True, gc=False):
    """A document. Without `entities` it is not annotated."""

    id: str | int | UnsetType = UNSET
    text: str | UnsetType | None = UNSET
    entities: list[JsonEntity] | None = None
    meta: Mapping[str, Any] = {}
    predicted: bool = False
    predicted_by: str = ""
    # Plain `labels` and `weight` are often a note's own fields, so these have longer names.
    only_labels: Sequence[str] | None = None
    unknown_spans: Fragments | None = None
    training_weight: float | None = None


def json_document(document: Any, *, text: bool = True) -> JsonDocument:
    """The form of a `Document`, with or without its text."""
    entities = [
        JsonEntity(
            entity.label,
            (fragments := entity.fragments)[0][0],
            fragments[-1][1],
            entity.text,
            fragments if len(fragments) > 1 else None,
            entity.score,
            entity.attributes,
        )
        for entity in document.entities
    ]
    return JsonDocument(
        document.id,
        document.text if text else UNSET,
        entities if document.annotated or entities else None,
        document.meta,
        document.predicted,
        document.predicted_by,
        document.labels,
        document.unknown or None,
        None if document.weight == 1 else document.weight,
    )


def _plain_value(value: Any) -> Any:
    """NumPy's numbers, and mappings that are not dictionaries."""
    return value.tolist() if hasattr(value, "tolist") else dict(value)


_encoder = msgspec.json.Encoder(enc_hook=_plain_value)


def encode_lines(values: Iterable[Any]) -> bytes:
    """Each value as a line of JSON. One that JSON cannot hold is a `TypeError`."""
    return _encoder.encode_lines(values)
