"""Partial matches: the three of Weegar et al. 2019, which are one-to-one, and SemEval's."""

from collections.abc import Callable, Container, Sequence

from nerfw.plugin import Entity, Outcome
from nerfw.plugin.scorers import overlaps


def span(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return _one_to_one(gold, predicted, lambda a, b: a.label == b.label)


def label(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return _one_to_one(gold, predicted, lambda a, b: a.fragments == b.fragments)


def both(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return _one_to_one(gold, predicted, lambda a, b: True)


def semeval(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    """Every prediction that touches some gold is a true positive. The task has one type."""
    gold, predicted = ([*{e.fragments: e for e in side}.values()] for side in (gold, predicted))
    pairs = overlaps(gold, predicted)
    correct, wrong = _split(predicted, {number for _, number in pairs})
    return Outcome(correct, wrong, _split(gold, {number for number, _ in pairs})[1])


def _one_to_one(
    gold: Sequence[Entity], predicted: Sequence[Entity], fits: Callable[[Entity, Entity], bool]
) -> Outcome:
    def distance(pair: tuple[int, int]) -> tuple[bool, bool]:
        wanted, given = gold[pair[0]], predicted[pair[1]]
        return wanted.fragments != given.fragments, wanted.label != given.label

    gold, predicted = ([*{each.key: each for each in side}.values()] for side in (gold, predicted))
    pairs = [(a, b) for a, b in overlaps(gold, predicted) if fits(gold[a], predicted[b])]
    partners = _maximum_matching(sorted(pairs, key=distance))
    found, missed = _split(gold, partners)
    return Outcome(found, _split(predicted, set(partners.values()))[1], missed)


def _split(entities: Sequence[Entity], chosen: Container[int]) -> tuple[list[Entity], list[Entity]]:
    return (
        [entity for number, entity in enumerate(entities) if number in chosen],
        [entity for number, entity in enumerate(entities) if number not in chosen],
    )


def _maximum_matching(pairs: Sequence[tuple[int, int]]) -> dict[int, int]:
    """Take pairs greedily, then grow along augmenting paths, which unmatch nothing.

    So an entity that was found exactly is never the one that counts as missed.
    """
    choices: dict[int, list[int]] = {}
    right_of: dict[int, int] = {}
    left_of: dict[int, int] = {}
    for left, right in pairs:
        choices.setdefault(left, []).append(right)
        if left not in right_of and right not in left_of:
            right_of[left], left_of[right] = right, left

    def augment(root: int) -> None:
        reached_from: dict[int, int] = {}
        queue = [root]
        for left in queue:
            for right in choices[left]:
                if right in reached_from:
                    continue
                reached_from[right] = left
                if right not in left_of:
                    while right >= 0:
                        left_of[right] = owner = reached_from[right]
                        right_of[owner], right = right, right_of.get(owner, -1)
                    return
                queue.append(left_of[right])

    for root in [left for left in choices if left not in right_of]:
        augment(root)
    return right_of
