"""A scorer is one function that matches a document's predictions with its gold."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nerfw.data import Entity


class Outcome(NamedTuple):
    """What a scorer makes of one document. Each entity counts under its own type and shape."""

    true_positives: Sequence[Entity]
    false_positives: Sequence[Entity]
    false_negatives: Sequence[Entity]


Scorer = Callable[[Sequence[Entity], Sequence[Entity]], Outcome]
"""Takes the gold and the predictions, each sorted by `Entity.key`, with any repeats left in."""


def overlaps(gold: Sequence[Entity], predicted: Sequence[Entity]) -> list[tuple[int, int]]:
    """The positions of each gold entity and prediction that share a character, in order."""
    fragments = sorted(
        (start, end, side, number)
        for side, entities in enumerate((gold, predicted))
        for number, entity in enumerate(entities)
        for start, end in entity.fragments
    )
    pairs: set[tuple[int, int]] = set()
    opened: list[list[tuple[int, int]]] = [[], []]
    for start, end, side, number in fragments:
        opened[1 - side] = [other for other in opened[1 - side] if other[0] > start]
        for _, other in opened[1 - side]:
            pairs.add((other, number) if side else (number, other))
        opened[side].append((end, number))
    return sorted(pairs)
