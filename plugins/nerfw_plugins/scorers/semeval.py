"""The rules of SemEval-2014 Task 7. The task has one type, so they ignore types."""

from collections.abc import Sequence

from nerfw.plugin import Entity, Fragment
from nerfw.plugin.scorers import Outcome, overlaps


def strict(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    wanted, given = _by_fragments(gold), _by_fragments(predicted)
    return Outcome(
        [entity for fragments, entity in wanted.items() if fragments in given],
        [entity for fragments, entity in given.items() if fragments not in wanted],
        [entity for fragments, entity in wanted.items() if fragments not in given],
    )


def relaxed(gold: Sequence[Entity], predicted: Sequence[Entity]) -> Outcome:
    """Every prediction that touches some gold is a true positive."""
    wanted, given = list(_by_fragments(gold).values()), list(_by_fragments(predicted).values())
    pairs = overlaps(wanted, given)
    found, correct = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    return Outcome(
        [entity for number, entity in enumerate(given) if number in correct],
        [entity for number, entity in enumerate(given) if number not in correct],
        [entity for number, entity in enumerate(wanted) if number not in found],
    )


def _by_fragments(entities: Sequence[Entity]) -> dict[tuple[Fragment, ...], Entity]:
    return {entity.fragments: entity for entity in entities}
