"""The CRF's two linear maps, each with its transpose: weights to rows, and rows to tokens."""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Index, Ints, bounds_of, ranges
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, filled, first, load, store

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
def _alike(features: Ints, entry: Index, last: Index, pattern: Pattern) -> int:
    """How many entries from here on have successive features with the same run, as vectors do."""
    (starts, columns), feature = pattern, np.int64(features[entry])
    count, lowest = starts[feature + 1] - starts[feature], columns[starts[feature]]
    for step in range(1, last - entry):
        if features[np.uint64(entry + step)] != feature + step:
            return step
        start, stop = starts[np.uint64(feature + step)], starts[np.uint64(feature + step + 1)]
        if stop - start != count or columns[start] != lowest:
            return step
        if columns[np.uint64(stop - 1)] - lowest != count - 1:
            return step
    return int(last - entry)


@kernel
def score_rows(
    rows: Rows, begin: int, end: int, pattern: Pattern, weights: Floats, scores: Floats, origin: int
) -> None:
    """Add `rows[begin:end] @ weights` to the scores, which start at the target `origin`."""
    (bounds, features, amounts, targets), (starts, columns) = rows, pattern
    for row in range(begin, end):
        target, entry, last = targets[row] - origin, np.int64(bounds[row]), bounds[row + 1]
        while entry < last:
            feature, amount, alike = features[np.uint64(entry)], amounts[np.uint64(entry)], 1
            if feature < 0:
                entry += 1
                continue
            start, stop = np.int64(starts[feature]), np.int64(starts[feature + 1])
            count = stop - start
            if count >= LANES // 2 and columns[stop - 1] - columns[start] == count - 1:
                alike, position = _alike(features, entry, last, pattern), target + columns[start]
                for done in range(0, count, LANES):
                    total = load(scores, position + done)
                    for step in range(alike):
                        gained = load(weights, start + step * count + done)
                        gained = gained * amounts[np.uint64(entry + step)]
                        total = total + first(gained, count - done, 0.0)
                    store(scores, position + done, total)
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    scores[np.uint64(target + columns[at])] += amount * weights[at]
            entry += alike


@kernel
def blame_rows(
    rows: Rows, begin: int, end: int, pattern: Pattern, gradient: Floats, blame: Floats, origin: int
) -> None:
    """The transpose of `score_rows`: add `rows[begin:end].T @ blame` to the gradient."""
    (bounds, features, amounts, targets), (starts, columns) = rows, pattern
    for row in range(begin, end):
        target, entry, last = targets[row] - origin, np.int64(bounds[row]), bounds[row + 1]
        while entry < last:
            feature, amount, alike = features[np.uint64(entry)], amounts[np.uint64(entry)], 1
            start, stop = np.int64(starts[feature]), np.int64(starts[feature + 1])
            count = stop - start
            if count >= LANES // 2 and columns[stop - 1] - columns[start] == count - 1:
                alike = _alike(features, entry, last, pattern)
                # In this order, a load seldom waits for a store that overlaps it.
                for done in range(0, count, LANES):
                    own = first(load(blame, target + columns[start] + done), count - done, 0.0)
                    for step in range(alike):
                        position = start + step * count + done
                        gained = first(own * amounts[np.uint64(entry + step)], count - done, 0.0)
                        store(gradient, position, load(gradient, position) + gained)
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    gradient[at] += amount * blame[np.uint64(target + columns[at])]
            entry += alike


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
