"""The partial matches of Weegar et al. 2019. No entity is used in more than one match."""

from collections.abc import Callable, Sequence

from nerfw.plugin import Entity
from nerfw.plugin.scorers import Outcome, distinct, overlaps


def span(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return _one_to_one(gold, predicted, lambda a, b: a.label == b.label)


def label(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return _one_to_one(gold, predicted, lambda a, b: a.fragments == b.fragments)


def both(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    return _one_to_one(gold, predicted, lambda a, b: True)


def _one_to_one(
    gold: Sequence[Entity], predicted: Sequence[Entity], fits: Callable[[Entity, Entity], bool]
) -> Outcome:
    def distance(pair: tuple[int, int]) -> tuple[bool, bool]:
        wanted, given = gold[pair[0]], predicted[pair[1]]
        return wanted.fragments != given.fragments, wanted.label != given.label

    gold, predicted = distinct(gold), distinct(predicted)
    pairs = [(a, b) for a, b in overlaps(gold, predicted) if fits(gold[a], predicted[b])]
    partners = _maximum_matching(sorted(pairs, key=distance))
    used = set(partners.values())
    return Outcome(
        [entity for number, entity in enumerate(gold) if number in partners],
        [entity for number, entity in enumerate(predicted) if number not in used],
        [entity for number, entity in enumerate(gold) if number not in partners],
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
