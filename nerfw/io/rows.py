"""Entities as a table: the columns that CSV, Parquet and data frames share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nerfw.data import Document, Entity
from nerfw.entities import FLAGS
from nerfw.errors import InputError
from nerfw.json_form import encode_lines

COLUMNS = ("id", "label", "start", "end", "text", "score", "fragments")
ATTRIBUTE_COLUMNS = {
    **dict.fromkeys(FLAGS, bool),
    "concept": str,
    "concept_name": str,
    "concept_score": float,
    "attributes": str,
}
"""With their types. The last has all other attributes, as JSON."""
_OWN_COLUMNS = {*COLUMNS, *ATTRIBUTE_COLUMNS, "predicted_by"}
_NAMED = ATTRIBUTE_COLUMNS.keys() - {"attributes"}


class Column(NamedTuple):
    """Row `n` has `values[n]`, or `values[indices[n]]` where values recur."""

    type: type
    values: Sequence[Any]
    indices: Any = None


def entity_columns(documents: Sequence[Document], flags: bool) -> dict[str, Column]:
    """A row per entity. The `indices` of `id` are the numbers of the rows' documents."""
    import numpy as np  # The writers of text start without it.

    entities = [entity for document in documents for entity in document.entities]
    counts = np.array([len(document.entities) for document in documents], np.int64)
    owners = np.repeat(np.arange(len(documents)), counts)
    gaps = [fragments_cell(entity) if len(entity.fragments) > 1 else None for entity in entities]
    columns = {
        "id": Column(str, [document.id for document in documents], owners),
        "label": Column(str, [entity.label for entity in entities]),
        "start": Column(int, [entity.fragments[0][0] for entity in entities]),
        "end": Column(int, [entity.fragments[-1][1] for entity in entities]),
        "text": Column(str, [entity.text for entity in entities]),
        "score": Column(float, [entity.score for entity in entities]),
        "fragments": Column(str, gaps),
    }
    # Few sets of attributes are distinct, so each is spelled out once. The first is empty.
    numbers: dict[str, int] = {}
    distinct, kinds = [attribute_values({}, flags)], np.zeros(len(entities), np.int64)
    for row, entity in enumerate(entities):
        if entity.attributes:
            kinds[row] = number = numbers.setdefault(repr(entity.attributes), len(distinct))
            if number == len(distinct):
                distinct.append(attribute_values(entity.attributes, flags))
    for name, values in zip(ATTRIBUTE_COLUMNS, zip(*distinct, strict=True), strict=True):
        columns[name] = Column(ATTRIBUTE_COLUMNS[name], values, kinds)
    models = [document.predicted_by or None for document in documents]
    return columns | {"predicted_by": Column(str, models, owners)}


def column_names(meta_columns: Iterable[str]) -> list[str]:
    return [*COLUMNS, *meta_columns, *ATTRIBUTE_COLUMNS, "predicted_by"]


def meta_column(field: str) -> str:
    """The name of the column for one of the notes' own fields."""
    return f"meta_{field}" if field in _OWN_COLUMNS else field


def fragments_cell(entity: Entity) -> str:
    return ";".join(f"{start}-{end}" for start, end in entity.fragments)


def attribute_values(attributes: Mapping[str, Any], flags: bool) -> Sequence[Any]:
    """A value for each of `ATTRIBUTE_COLUMNS`. One of an unusual type goes with the others.

    Without `flags`, nothing looked for negation and the like, so an absent one is unknown.
    """
    get, absent = attributes.get, False if flags else None
    usual = attributes.keys() & _NAMED
    if not isinstance(get("concept_score", 0), int | float):
        usual.remove("concept_score")
    usual -= {name for name in FLAGS if not isinstance(get(name, False), bool | int)}
    others = {name: value for name, value in attributes.items() if name not in usual}
    return (
        *[bool(get(name)) if name in usual else absent for name in FLAGS],
        text_of(get("concept")) or None,
        text_of(get("concept_name")) or None,
        get("concept_score") if "concept_score" in usual else None,
        text_of(others) if others else None,
    )


def encode(values: Iterable[Any]) -> bytes:
    """Each value as a line of JSON."""
    try:
        return encode_lines(values)
    except TypeError as error:
        raise InputError(f"Some metadata cannot be written as JSON: {error}.") from None


def text_of(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return encode([value]).decode().strip('"\n')  # Dates and decimals are strings in JSON.
