"""Reads a record's list of entities, in the many spellings that tools have for it."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from nerfw.plugin import FLAGS, Annotation, InputError
from nerfw.plugin.formats import JsonEntity
from nerfw_plugins.formats.attributes import typed
from nerfw_plugins.formats.fields import plain
from nerfw_plugins.formats.tags import named

T = TypeVar("T")

_BOUND_ENDINGS = ("", "offset", "char", "idx", "index", "pos", "position")
_SPELLINGS = {
    "start": [f"{word}{ending}" for word in ("start", "begin") for ending in _BOUND_ENDINGS],
    "end": [f"end{ending}" for ending in _BOUND_ENDINGS],
    "label": ["label", "labels", "entitytype", "entitygroup", "type", "tag", "category", "entity"],
    "text": ["text", "word", "mention"],
}
_SPANS_START = re.compile(r"""\[\s*(?:{.{0,200}["']start|[\[(]\d+, ?\d+,)""")
_UNSEPARATED = re.compile(r"""['"]\s+['"]""")


class _NativeEntity(JsonEntity, forbid_unknown_fields=True):
    pass


class _Span(JsonEntity):
    """An entity once its fields have their usual names."""

    label: Any


def parse(value: Any, kind: type[T], field: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The field {field!r} is malformed: {error}. Correct it.") from None


def as_list(value: Any) -> list[Any] | None:
    """A list, or the one that a table's cell spells in JSON or in Python."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else None
    if not ((value := value.strip()).startswith("[") and value.endswith("]")):
        return None
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(value, type=list[Any])
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        items = ast.literal_eval(value)
        # NumPy prints no commas, and Python would join its strings into one.
        if isinstance(items, list) and not (len(items) == 1 and _UNSEPARATED.search(value)):
            return items
    return None


def check_whole(value: Any) -> None:
    """A spreadsheet cuts a long cell, and its entities must not pass for none."""
    if isinstance(value, str) and _SPANS_START.match(value) and as_list(value) is None:
        raise InputError("A cell's list of entities is damaged or cut off. Export it again.")


def looks_like_spans(items: list[Any] | None) -> bool:
    """Whether a list holds anything with offsets, even nested in a way that is not read."""
    first = items[0] if items else None
    if isinstance(first, dict):
        nested = (value if isinstance(value, list) else [value] for value in first.values())
        has_offsets = "start" in _usual_names(tuple(first)) or "fragments" in first
        return has_offsets or any(map(looks_like_spans, nested))
    if isinstance(first, list | tuple) and len(first) > 2:
        return sum(type(value) is int for value in first) >= 2
    return False


def annotations_of(items: Any, field: str, names: Mapping[str, str]) -> list[Annotation]:
    """`names` has the labels that numbers stand for."""
    with suppress(msgspec.ValidationError):
        entities = msgspec.convert(items, list[_NativeEntity])
        return [_annotation(entity, entity.label) for entity in entities]
    found: dict[object, Annotation] = {}
    for span in parse(list(map(_respelled, parse(items, list[Any], field))), list[_Span], field):
        for label in span.label if isinstance(span.label, list) else [span.label]:
            if type(label) not in (str, int) or not str(label).strip():
                raise InputError(f"An entity in {field!r} has no label. Give it one.")
            annotation = _annotation(span, named(str(label), names))
            found.setdefault((annotation.label, *annotation.fragments), annotation)
    return list(found.values())


def _annotation(entity: JsonEntity, label: str) -> Annotation:
    if not (fragments := entity.spans()):
        raise InputError(f"A {label} entity has no offsets. Give it 'start' and 'end'.")
    return Annotation(label, fragments, entity.text, None, entity.score, entity.attributes)


def _respelled(item: Any) -> Any:
    if isinstance(item, list | tuple) and len(item) >= 3:
        return dict(zip(("start", "end", "label"), item, strict=False))
    if not isinstance(item, dict):
        return item
    # Parquet gives every entity each field that any of them has.
    span = {name: value for name, value in item.items() if value is not None}
    span |= {usual: span[name] for usual, name in _usual_names(tuple(span)).items()}
    attributes = span.get("attributes", {})
    if isinstance(attributes, dict):
        beside = typed({name: span[name] for name in (*FLAGS, "concept") if span.get(name)})
        stated = {name: value for name, value in attributes.items() if value is not None}
        span["attributes"] = beside | stated
    return span


@lru_cache(maxsize=256)
def _usual_names(names: tuple[Any, ...]) -> dict[str, str]:
    """The field that stands for each of `start`, `end`, `label` and `text`."""
    present = {plain(str(name)): name for name in names}
    return {
        usual: present[spelling]
        for usual, spellings in _SPELLINGS.items()
        for spelling in reversed(spellings)
        if spelling in present
    }
