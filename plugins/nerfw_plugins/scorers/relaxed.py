"""Partial matches: the three of Weegar et al. 2019, which are one-to-one, and SemEval's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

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
    gold, predicted = (
        [*{entity.fragments: entity for entity in side}.values()] for side in (gold, predicted)
    )
    pairs = overlaps(gold, predicted)
    correct, wrong = _split(predicted, {number for _, number in pairs})
    return Outcome(correct, wrong, _split(gold, {number for number, _ in pairs})[1])


def _one_to_one(
    gold: Sequence[Entity], predicted: Sequence[Entity], fits: Callable[[Entity, Entity], bool]
) -> Outcome:
    gold, predicted = (
        [*{entity.key: entity for entity in side}.values()] for side in (gold, predicted)
    )
    closeness = {
        (row, column): 1 + 2 * (wanted.fragments == given.fragments) + (wanted.label == given.label)
        for row, column in overlaps(gold, predicted)
        if fits(wanted := gold[row], given := predicted[column])
    }
    partners = dict(_maximum_matching(closeness))
    found, missed = _split(gold, partners)
    return Outcome(found, _split(predicted, set(partners.values()))[1], missed)


def _split(entities: Sequence[Entity], chosen: Container[int]) -> tuple[list[Entity], list[Entity]]:
    return (
        [entity for number, entity in enumerate(entities) if number in chosen],
        [entity for number, entity in enumerate(entities) if number not in chosen],
    )


def _maximum_matching(closeness: Mapping[tuple[int, int], int]) -> Iterator[tuple[int, int]]:
    """Match rows with columns, given the pairs that may match and how close each is, above 0.

    A pair weighs the sum of its two ends' best closeness. With weights on the ends, the heaviest
    matching is also a largest one, and an entity that was found exactly is never the one left out.
    """
    per_row, per_column = (Counter(pair[side] for pair in closeness) for side in (0, 1))
    contested = []
    for row, column in closeness:
        if per_row[row] == per_column[column] == 1:
            yield row, column
        else:
            contested.append((row, column))
    for pairs in _connected(contested) if contested else ():
        (rows, i), (columns, j) = (
            np.unique(side, return_inverse=True) for side in np.transpose(pairs)
        )
        close = np.zeros((len(rows), len(columns)))
        close[i, j] = [closeness[pair] for pair in pairs]
        weights = (close > 0) * (close.max(axis=1, keepdims=True) + close.max(axis=0))
        for row, column in zip(*linear_sum_assignment(weights, maximize=True), strict=True):
            if weights[row, column]:
                yield int(rows[row]), int(columns[column])


def _connected(pairs: Sequence[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """Groups that share no row or column, so that a long note needs no large matrix."""
    rows, columns = np.transpose(pairs)
    columns = columns + rows.max() + 1
    graph = coo_array((np.ones(len(pairs)), (rows, columns)), shape=(columns.max() + 1,) * 2)
    _, components = connected_components(graph, directed=False)
    groups = defaultdict(list)
    for pair in pairs:
        groups[components[pair[0]]].append(pair)
    return list(groups.values())
