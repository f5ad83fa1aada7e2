"""Values in the formats that have only strings."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from nerfw.plugin import FLAGS, InputError
from nerfw.plugin.formats import encode_lines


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


def typed(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes as they were before `text_of`, as far as their names and spelling tell."""
    values = {
        name: True if value == "true" or (name in FLAGS and value == "True") else value
        for name, value in attributes.items()
        if not (name in FLAGS and value in ("false", "False", ""))
    }
    if "concept_score" in values:
        with suppress(ValueError, TypeError):
            values["concept_score"] = float(values["concept_score"])
    return values
