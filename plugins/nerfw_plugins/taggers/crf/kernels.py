"""The CRF's two linear maps, each with its transpose: weights to rows, and rows to tokens."""

from typing import Any, NamedTuple

import numpy as np

from nerfw.plugin.arrays import Floats, Index, Ints, bounds_of, kernel, ranges
from nerfw.plugin.simd import LANES, filled, first, load, store

_SPARSEST_RUN = 4


class Pattern(NamedTuple):
    """Which columns each feature has weights for. A feature with many has them as one run."""

    bounds: Ints
    columns: Ints

    @classmethod
    def of(cls, bounds: Ints, columns: Ints) -> tuple["Pattern", Ints]:
        """Fill the holes of nearly dense features. Also gives where each given entry went."""
        counts = np.diff(bounds)
        lowest = np.append(columns, 0)[bounds[:-1]]
        reach = (np.append(0, columns)[bounds[1:]] - lowest + 1) * (counts > 0)
        is_run = (counts >= LANES // 2) & (reach <= counts * _SPARSEST_RUN)
        sizes = np.where(is_run, reach, counts)
        new_bounds = bounds_of(sizes)
        moved = np.where(
            np.repeat(is_run, counts),
            np.repeat(new_bounds[:-1] - lowest, counts) + columns,
            ranges(new_bounds[:-1], counts),
        )
        new_columns: Any = ranges(lowest, sizes).astype(np.uint32)
        new_columns[moved] = columns
        return cls(new_bounds.astype(np.uint32), new_columns), moved


class Rows(NamedTuple):
    """Rows of features by number (-1 for one without weights), and where their scores go."""

    bounds: Ints
    features: Ints
    amounts: Floats
    targets: Ints


def with_room(size: int) -> Floats:
    """Zeros, and a vector's room after them for kernels that work on whole vectors."""
    return np.zeros(size + LANES, np.float32)


@kernel
def add_scaled(
    source: Floats, start: Index, target: Floats, position: Index, count: Index, amount: float
) -> None:
    for done in range(0, count, LANES):
        gained = first(load(source, start + done) * amount, count - done, 0.0)
        store(target, position + done, load(target, position + done) + gained)


@kernel
def score_rows(
    rows: Rows, begin: int, end: int, pattern: Pattern, weights: Floats, scores: Floats, origin: int
) -> None:
    """Add `rows[begin:end] @ weights` to the scores, which start at the target `origin`."""
    (bounds, features, amounts, targets), (starts, columns) = rows, pattern
    for row in range(begin, end):
        target = targets[row] - origin
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            feature, amount = features[entry], amounts[entry]
            if feature < 0:
                continue
            start, stop = np.int64(starts[feature]), np.int64(starts[feature + 1])
            count = stop - start
            if count >= LANES // 2 and columns[stop - 1] - columns[start] == count - 1:
                add_scaled(weights, start, scores, target + columns[start], count, amount)
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    scores[np.uint64(target + columns[at])] += amount * weights[at]


@kernel
def blame_rows(
    rows: Rows, begin: int, end: int, pattern: Pattern, gradient: Floats, blame: Floats, origin: int
) -> None:
    """The transpose of `score_rows`: add `rows[begin:end].T @ blame` to the gradient."""
    (bounds, features, amounts, targets), (starts, columns) = rows, pattern
    for row in range(begin, end):
        target = targets[row] - origin
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            feature, amount = features[entry], amounts[entry]
            start, stop = np.int64(starts[feature]), np.int64(starts[feature + 1])
            count = stop - start
            if count >= LANES // 2 and columns[stop - 1] - columns[start] == count - 1:
                add_scaled(blame, target + columns[start], gradient, start, count, amount)
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    gradient[at] += amount * blame[np.uint64(target + columns[at])]


@kernel
def find_sources(token_rows: Ints, outside: Ints, views: Ints, sentence_bounds: Ints) -> Ints:
    """Where each token's stretches start, from where each token's own row does in each table."""
    sources = np.empty((sentence_bounds[-1], len(views)), np.uint32)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for view in range(len(views)):
            table, offset, column = views[view, 0], views[view, 1], views[view, 2]
            for token in range(begin, end):
                inside = begin <= token + offset < end
                row = token_rows[table, token + offset] if inside else outside[table]
                sources[token, view] = row + column
    return sources


@kernel
def score_tokens(
    sources: Ints, begin: int, end: int, tags: int, table: Floats, bias: Floats, scores: Floats
) -> None:
    """Write each token's scores: the sum of its stretches and the bias."""
    for token in range(begin, end):
        for block in range(0, tags, LANES):
            summed = load(bias, block)
            for view in range(sources.shape[1]):
                summed = summed + load(table, sources[token, view] + block)
            store(scores, (token - begin) * tags + block, summed)


@kernel
def blame_tokens(
    sources: Ints, begin: int, end: int, tags: int, table: Floats, bias: Floats, blame: Floats
) -> None:
    """The transpose of `score_tokens`."""
    for block in range(0, tags, LANES):
        summed = filled(blame, 0.0)
        for token in range(end - begin):
            summed = summed + first(load(blame, token * tags + block), tags - block, 0.0)
        store(bias, block, load(bias, block) + summed)
    for token in range(begin, end):
        for block in range(0, tags, LANES):
            own = first(load(blame, (token - begin) * tags + block), tags - block, 0.0)
            for view in range(sources.shape[1]):
                position = sources[token, view] + block
                store(table, position, load(table, position) + own)
