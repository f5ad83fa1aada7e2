"""Matches that need the same fragments."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from operator import attrgetter

from nerfw.plugin import Entity, Outcome


def _equal_by(
    key: Callable[[Entity], Hashable], gold: Sequence[Entity], predicted: Sequence[Entity]
) -> Outcome:
    """Match the entities that have the same key. Repeats of a key count once."""
    missed = dict(zip(map(key, gold), gold, strict=True))
    found, wrong = [], []
    for name, entity in dict(zip(map(key, predicted), predicted, strict=True)).items():
        if name in missed:
            found.append(missed.pop(name))
        else:
            wrong.append(entity)
    return Outcome(found, wrong, list(missed.values()))


strict = partial(_equal_by, attrgetter("fragments", "label"))
semeval = partial(_equal_by, attrgetter("fragments"))


def i2b2(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    wanted, given = (
        Counter(Entity(entity.label, entity.fragments) for entity in side)
        for side in (gold, predicted)
    )
    outcome = wanted & given, given - wanted, wanted - given
    return Outcome(*(list(counts.elements()) for counts in outcome))
