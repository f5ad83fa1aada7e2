"""A linear model plus one hidden layer over binary features, for all attributes at once.

A column is one value of one attribute. For an entity with the features F,

    sums   = sum of weights[f] over f in F                      (columns + HIDDEN,)
    scores = offsets + sums[:columns] + relu(sums[columns:]) @ output     (columns,)

and an attribute's probabilities are the softmax of its columns' scores and a 0 for its absence.
The offsets are fixed and come from the rules, so weights of zero give the rules' answer.
Training is AdaGrad with feature dropout, and gives the mean of the weights over all steps.
"""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel, kernel_helper

HIDDEN = 32
UNKNOWN = -2
ABSENT = -1

_RATE, _HIDDEN_RATE = 0.15, 0.045
# AdaGrad's sums of squared gradients start here, which keeps a rare feature's weights small.
_LINEAR_SQUARES, _HIDDEN_SQUARES, _OUTPUT_SQUARES = 5.0, 1.0, 100.0
_NEGLIGIBLE_GRADIENT = 3e-3


class Examples(NamedTuple):
    """Entities as the rows of a CSR matrix. A feature of -1 is unknown."""

    features: Ints
    indptr: Ints
    offsets: Floats
    """(entities, columns)"""


class Network(NamedTuple):
    """The learned arrays."""

    weights: Floats
    """(features, columns + HIDDEN)"""
    output: Floats
    """(HIDDEN, columns)"""

    def scores(self, examples: Examples) -> Floats:
        """(entities, columns)"""
        return _scores(self.weights, self.output, *examples)


def fit_network(
    examples: Examples,
    targets: Ints,
    column_bounds: Ints,
    rows: Ints,
    size: int,
    epochs: int,
    seed: int,
) -> Network:
    """Learn `size` features from these rows.

    `targets` is (entities, attributes): the right column, `ABSENT` or `UNKNOWN`. Attribute `n` has
    the columns from `column_bounds[n]` up to `column_bounds[n + 1]`.
    """
    random, columns = np.random.default_rng(seed), examples.offsets.shape[1]
    weights = np.zeros((size, columns + HIDDEN), np.float32)
    weights[:, columns:] = 0.01 * random.standard_normal((size, HIDDEN), np.float32)
    output = 0.3 * random.standard_normal((HIDDEN, columns), np.float32)
    visits = np.concatenate([random.permutation(rows) for _ in range(epochs)])
    coins = random.integers(0, 2, len(visits) + np.diff(examples.indptr).max(), np.int8)
    lag, output_lag = np.zeros_like(weights), np.zeros_like(output)
    squares = np.full((size, columns + 1), _LINEAR_SQUARES, np.float32)
    squares[:, columns] = _HIDDEN_SQUARES
    output_squares = np.full_like(output, _OUTPUT_SQUARES)
    _descend(
        *examples,
        targets,
        column_bounds,
        visits,
        coins,
        (weights, squares, lag),
        (output, output_squares, output_lag),
    )
    return Network(weights - lag, output - output_lag)


@kernel
def _scores(
    weights: Floats, output: Floats, features: Ints, indptr: Ints, offsets: Floats
) -> Floats:
    scores, sums = offsets.copy(), np.empty(weights.shape[1], np.float32)
    for entity in range(len(scores)):
        row = features[indptr[entity] : indptr[entity + 1]]
        _forward(weights, output, row, np.float32(1), sums, scores[entity])
    return scores


@kernel_helper
def _forward(
    weights: Floats, output: Floats, row: Ints, scale: np.float32, sums: Floats, scores: Floats
) -> None:
    """Fill `sums` for one entity's features, and add to its `scores`."""
    columns = len(scores)
    sums.fill(0)
    for feature in row:
        if feature >= 0:
            for unit in range(len(sums)):
                sums[unit] += scale * weights[feature, unit]
    for column in range(columns):
        scores[column] += sums[column]
        for unit in range(HIDDEN):
            scores[column] += max(sums[columns + unit], 0) * output[unit, column]


@kernel_helper
def _score_gradient(scores: Floats, targets: Ints, column_bounds: Ints) -> float:
    """Turn scores into the cross-entropy's gradient, p - y, and give its largest size."""
    largest = 0.0
    for attribute in range(len(targets)):
        first, stop, total = column_bounds[attribute], column_bounds[attribute + 1], 1.0
        for column in range(first, stop):
            scores[column] = np.exp(min(scores[column], 50))
            total += scores[column]
        for column in range(first, stop):
            gradient = scores[column] / total - (targets[attribute] == column)
            scores[column] = 0 if targets[attribute] == UNKNOWN else gradient
            largest = max(largest, abs(scores[column]))
    return largest


@kernel
def _descend(
    features: Ints,
    indptr: Ints,
    offsets: Floats,
    targets: Ints,
    column_bounds: Ints,
    visits: Ints,
    coins: Ints,
    first_layer: tuple[Floats, Floats, Floats],
    output_layer: tuple[Floats, Floats, Floats],
) -> None:
    """A layer is its weights, their squared gradients, and how far their mean lags behind them.

    A feature's hidden weights share one sum of squares, in the last column.
    """
    weights, squares, lag = first_layer
    output, output_squares, output_lag = output_layer
    columns = offsets.shape[1]
    sums, d_hidden = np.empty(columns + HIDDEN, np.float32), np.empty(HIDDEN, np.float32)
    for step in range(len(visits)):
        entity, elapsed = visits[step], np.float32(step / len(visits))
        row = features[indptr[entity] : indptr[entity + 1]].copy()
        for position in range(len(row)):
            if coins[step + position]:  # Half the features are dropped, and the rest doubled.
                row[position] = -1
        d_scores = offsets[entity].copy()
        _forward(weights, output, row, np.float32(2), sums, d_scores)
        if _score_gradient(d_scores, targets[entity], column_bounds) < _NEGLIGIBLE_GRADIENT:
            continue
        hidden_square = 0.0
        for unit in range(HIDDEN):
            d_hidden[unit] = 0
            for column in range(columns if sums[columns + unit] > 0 else 0):
                d_hidden[unit] += d_scores[column] * output[unit, column]
                gradient = d_scores[column] * sums[columns + unit]
                output_squares[unit, column] += gradient**2
                update = -_RATE * gradient / np.sqrt(output_squares[unit, column])
                output[unit, column] += update
                output_lag[unit, column] += elapsed * update
            hidden_square += d_hidden[unit] ** 2 / HIDDEN
        for feature in row:
            if feature < 0:
                continue
            for column in range(columns):
                squares[feature, column] += d_scores[column] ** 2
                update = -_RATE * d_scores[column] / np.sqrt(squares[feature, column])
                weights[feature, column] += update
                lag[feature, column] += elapsed * update
            squares[feature, columns] += hidden_square
            rate = np.float32(-_HIDDEN_RATE / np.sqrt(squares[feature, columns]))
            for unit in range(HIDDEN):
                weights[feature, columns + unit] += rate * d_hidden[unit]
                lag[feature, columns + unit] += elapsed * rate * d_hidden[unit]
