"""For the writers whose entities have one start and one end."""

from collections.abc import Iterator
from typing import Any

from nerfw.plugin import Document, Entity, Format


def contiguous_entities(writer: Format[Any], document: Document, title: str) -> Iterator[Entity]:
    """The entities of one fragment. The others are an error, unless the user lets them go."""
    for entity in document.entities:
        if len(entity.fragments) == 1:
            yield entity
        else:
            writer.cannot_hold(document, entity, f"{title} has no discontinuous entities")
