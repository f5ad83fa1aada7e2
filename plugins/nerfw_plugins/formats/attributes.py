"""Values in the formats that have only strings."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from nerfw.plugin import FLAGS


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
