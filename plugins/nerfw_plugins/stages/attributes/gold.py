"""What the gold says of each attribute, and where it says nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.plugin import FLAGS, Entity, InputError, log
from nerfw_plugins.stages.attributes.network import ABSENT, UNKNOWN

_MOST_VALUES = 100
_MOST_IGNORED_CUES = 1 / 3
"""Where annotators did look, under a tenth of the rules' hits are in notes with no attribute."""


class Attribute(NamedTuple):
    """An attribute that the gold has."""

    name: str
    values: list[Any]
    labels: list[str]
    """The labels of the entities on which it was annotated."""


def annotated_attributes(entities: Sequence[Entity], named: Sequence[str]) -> list[Attribute]:
    """The `named` attributes, and those of `FLAGS` that the gold has."""
    flagged = {
        entity.label for entity in entities if not entity.attributes.keys().isdisjoint(FLAGS)
    }
    attributes = []
    for name in dict.fromkeys([*FLAGS, *named]):
        bearers = [entity for entity in entities if _has(entity, name)]
        values = [entity.attributes[name] for entity in bearers]
        if not all(isinstance(value, str | int | float) for value in values):
            raise InputError(f"To learn the attribute {name!r}, give it one value per entity.")
        if len(distinct := sorted(set(values), key=str)) > _MOST_VALUES:
            raise InputError(
                f"The attribute {name!r} has {len(distinct):,} values, and at most {_MOST_VALUES} "
                "can be learned. Leave it out of `names`."
            )
        if bearers:
            labels = flagged if name in FLAGS else {entity.label for entity in bearers}
            attributes.append(Attribute(name, distinct, sorted(labels)))
        elif name in named:
            present = sorted({key for entity in entities for key in entity.attributes})
            raise InputError(
                f"No gold entity has the attribute {name!r}. The gold has: "
                f"{', '.join(present) or 'no attributes'}."
            )
    return attributes


def targets_of(
    entities: Sequence[Entity], attributes: Sequence[Attribute], documents: Ints, ruled: Flags
) -> Ints:
    """(entities, attributes): each value's column, `ABSENT` or `UNKNOWN`.

    `documents` is (entities,). `ruled` is (entities, attributes): where the rules give it.
    """
    targets, first_column = np.empty(ruled.shape, np.int64), 0
    for number, (name, values, labels) in enumerate(attributes):
        columns = {value: column for column, value in enumerate(values, first_column)}
        targets[:, number] = [
            columns[entity.attributes[name]]
            if _has(entity, name)
            else (ABSENT if entity.label in labels else UNKNOWN)
            for entity in entities
        ]
        first_column += len(values)
    # A note with no such attribute at all may be one whose annotator never looked for any.
    flags = np.array([attribute.name in FLAGS for attribute in attributes])
    stated = np.array([not entity.attributes.keys().isdisjoint(FLAGS) for entity in entities])
    silent = ~np.isin(documents, documents[stated])
    cued = ruled & (targets != UNKNOWN) & flags
    ignored = cued & silent[:, None]
    if ignored.sum() > _MOST_IGNORED_CUES * cued.sum():
        log.warning(
            "Attributes seem not to be annotated in the documents that have none, so the %d cues "
            "there do not count against the rules.",
            ignored.sum(),
        )
        targets[ignored] = UNKNOWN
    return targets


def _has(entity: Entity, name: str) -> bool:
    value = entity.attributes.get(name)
    return value is not None and value is not False
