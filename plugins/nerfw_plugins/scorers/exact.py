"""Matches that need the same fragments and the same type."""

from collections import Counter
from collections.abc import Sequence

from nerfw.plugin import Entity
from nerfw.plugin.scorers import Outcome, distinct


def strict(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return i2b2(distinct(gold), distinct(predicted))


def i2b2(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    found, missed = _split(gold, predicted)
    return Outcome(found, _split(predicted, gold)[1], missed)


def _split(
    entities: Sequence[Entity], others: Sequence[Entity]
) -> tuple[list[Entity], list[Entity]]:
    """Those that have a partner of their own among the others, and the rest."""
    free = Counter(other.key for other in others)
    matched: list[Entity] = []
    rest: list[Entity] = []
    for entity in entities:
        key = entity.key
        (matched if free[key] > 0 else rest).append(entity)
        free[key] -= 1
    return matched, rest
