"""Two linear maps, each with its backward pass: from weights to rows, and from rows to tokens.

    rows_forward      table[targets[r] + c] += Σ_f X[r, f] · W[f, c]
    rows_backward     d_W[f, c]             += Σ_r X[r, f] · d_table[targets[r] + c]
    tokens_forward    output[t, c]           = bias[c] + Σ_k table[indices[t, k] + c]
    tokens_backward   d_table[i + c]         = Σ d_output[t, c], wherever indices[t, k] = i

X has the amounts of each row's features, and W the weights; both are sparse. k numbers the slices
that a token adds up. Every array of floats is flat, and has `LANES` elements of padding at its end,
as the kernels read and write whole vectors. Unsigned indices spare a check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Hashes, Index, Ints, bounds_of, ranges
from nerfw.native.compiling import kernel
from nerfw.native.hashing import slot_of
from nerfw.native.simd import LANES, filled, load, masked, store

_SHORTEST_RUN, _SPARSEST_RUN = LANES // 2, 4
_READERS_AT_ONCE = 16  # Their rows are read side by side, and stay in the cache however wide.


class Pattern(NamedTuple):
    """The CSR structure of W, (features, columns), whose data are the weights.

    A feature whose columns are consecutive, a run, is read a vector at a time.
    """

    indptr: Ints
    indices: Ints

    @classmethod
    def of(cls, indptr: Ints, indices: Ints) -> tuple["Pattern", Ints]:
        """Fill the holes of nearly dense features. Also gives each given entry's new position."""
        counts = np.diff(indptr)
        lowest = np.append(indices, 0)[indptr[:-1]]
        extents = (np.append(0, indices)[indptr[1:]] - lowest + 1) * (counts > 0)
        is_run = (counts >= _SHORTEST_RUN) & (extents <= counts * _SPARSEST_RUN)
        sizes = np.where(is_run, extents, counts)
        new_indptr = bounds_of(sizes)
        positions = np.where(
            np.repeat(is_run, counts),
            np.repeat(new_indptr[:-1] - lowest, counts) + indices,
            ranges(new_indptr[:-1], counts),
        )
        new_indices: Any = ranges(lowest, sizes).astype(np.uint32)
        new_indices[positions] = indices
        return cls(new_indptr.astype(np.uint32), new_indices), positions

    @classmethod
    def dense(cls, features: int, columns: int) -> "Pattern":
        indices: Any = np.tile(np.arange(columns, dtype=np.uint32), features)
        return cls((np.arange(features + 1) * columns).astype(np.uint32), indices)


class Rows(NamedTuple):
    """X as a CSR matrix, (rows, features), and where each row's result goes."""

    indptr: Ints
    features: Ints
    """(entries,): each feature's number, or -1 for one without weights."""
    data: Floats
    """(entries,): its amount."""
    targets: Ints
    """(rows,) or longer: where each row starts in the table."""


@kernel
def _same_runs(features: Ints, entry: Index, last: Index, pattern: Pattern) -> int:
    """How many entries from `entry` on are consecutive features with the same run of columns.

    A word vector's dimensions are such, and their weights are then one dense block.
    """
    (indptr, indices), feature = pattern, np.int64(features[entry])
    count, lowest = indptr[feature + 1] - indptr[feature], indices[indptr[feature]]
    for step in range(1, last - entry):
        if features[np.uint64(entry + step)] != feature + step:
            return step
        start, stop = indptr[np.uint64(feature + step)], indptr[np.uint64(feature + step + 1)]
        if stop - start != count or indices[start] != lowest:
            return step
        if indices[np.uint64(stop - 1)] - lowest != count - 1:
            return step
    return int(last - entry)


@kernel
def rows_forward(
    rows: Rows,
    begin: int,
    end: int,
    pattern: Pattern,
    weights: Floats,  # (entries of the pattern + LANES,)
    table: Floats,  # (its rows' widths + LANES,), added to
    origin: int,  # the target that is position 0 of `table`
) -> None:
    """Add X[begin:end] @ W to the table."""
    (row_indptr, features, amounts, targets), (indptr, indices) = rows, pattern
    for row in range(begin, end):
        target, entry, last = targets[row] - origin, np.int64(row_indptr[row]), row_indptr[row + 1]
        while entry < last:
            feature, amount, taken = features[np.uint64(entry)], amounts[np.uint64(entry)], 1
            if feature < 0:
                entry += 1
                continue
            start, stop = np.int64(indptr[feature]), np.int64(indptr[feature + 1])
            count = stop - start
            if count >= _SHORTEST_RUN and indices[stop - 1] - indices[start] == count - 1:
                taken = _same_runs(features, entry, last, pattern)
                position = target + indices[start]
                for done in range(0, count, LANES):
                    total = load(table, position + done)
                    for step in range(taken):
                        term = load(weights, start + step * count + done)
                        term = term * amounts[np.uint64(entry + step)]
                        total = total + masked(term, count - done, 0.0)
                    store(table, position + done, total)
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    table[np.uint64(target + indices[at])] += amount * weights[at]
            entry += taken


@kernel
def add_rows(
    row_indptr: Ints,  # with the next two, the fields of `Features`
    hashes: Hashes,
    amounts: Floats,
    known: Hashes,  # with `slots`, the `HashTable` that numbers W's rows
    slots: Ints,
    indptr: Ints,  # with `indices`, the `Pattern`
    indices: Ints,
    weights: Floats,
    table: Floats,  # (rows * width + LANES,), added to
    width: int,
) -> None:
    """Look features up, and add X @ W. On a sentence, each call and tuple costs as much as this."""
    features, count = np.empty(len(hashes), np.int32), len(row_indptr) - 1
    for entry, hashed in enumerate(hashes):
        features[entry] = slots[slot_of(hashed, known, slots)]
    rows = Rows(row_indptr, features, amounts, np.arange(count) * width)
    first: Index = np.int64(0)  # A literal 0 would compile `rows_forward` a second time.
    rows_forward(rows, first, count, Pattern(indptr, indices), weights, table, first)


@kernel
def rows_backward(
    rows: Rows,  # with no feature of -1
    begin: int,
    end: int,
    pattern: Pattern,
    d_weights: Floats,  # (entries of the pattern + LANES,), added to
    d_table: Floats,  # (its rows' widths + LANES,)
    origin: int,  # the target that is position 0 of `d_table`
) -> None:
    """Add X[begin:end].T @ d_table to the weights' gradient."""
    (row_indptr, features, amounts, targets), (indptr, indices) = rows, pattern
    for row in range(begin, end):
        target, entry, last = targets[row] - origin, np.int64(row_indptr[row]), row_indptr[row + 1]
        while entry < last:
            feature, amount, taken = features[np.uint64(entry)], amounts[np.uint64(entry)], 1
            start, stop = np.int64(indptr[feature]), np.int64(indptr[feature + 1])
            count = stop - start
            if count >= _SHORTEST_RUN and indices[stop - 1] - indices[start] == count - 1:
                taken = _same_runs(features, entry, last, pattern)
                # In this order, a load seldom waits for a store that overlaps it.
                for done in range(0, count, LANES):
                    d_row = masked(load(d_table, target + indices[start] + done), count - done, 0.0)
                    for step in range(taken):
                        position = start + step * count + done
                        term = masked(d_row * amounts[np.uint64(entry + step)], count - done, 0.0)
                        store(d_weights, position, load(d_weights, position) + term)
            else:
                for at in range(np.uint64(start), np.uint64(stop)):
                    d_weights[at] += amount * d_table[np.uint64(target + indices[at])]
            entry += taken


@kernel
def gather_indices(
    token_rows: Ints,  # (layers, tokens): where the row of each token's value starts in the table
    outside: Ints,  # (layers,): the same for what lies beyond the sentence
    slices: Ints,  # (slices, 3): a layer, a window offset, and the slice's first column in its row
    sentence_bounds: Ints,  # (sentences + 1,)
) -> Ints:
    """(tokens, slices): where each slice that a token adds up starts in the table."""
    indices = np.empty((sentence_bounds[-1], len(slices)), np.uint32)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for number in range(len(slices)):
            layer, offset, column = slices[number, 0], slices[number, 1], slices[number, 2]
            for token in range(begin, end):
                inside = begin <= token + offset < end
                row = token_rows[layer, token + offset] if inside else outside[layer]
                indices[token, number] = row + column
    return indices


@kernel
def tokens_forward(
    indices: Ints,  # (tokens, slices)
    width: int,  # of a slice
    table: Floats,  # (its rows' widths + LANES,)
    bias: Floats,  # (width + LANES,)
    output: Floats,  # (tokens * width + LANES,), written
) -> None:
    """Write each token's sum of its slices and the bias."""
    for token in range(len(indices)):
        for column in range(0, width, LANES):
            total = load(bias, column)
            for number in range(indices.shape[1]):
                total = total + load(table, indices[token, number] + column)
            store(output, token * width + column, total)


@kernel
def tokens_backward(
    begin: int,
    end: int,
    indptr: Ints,  # (slices of the table + 1,)
    readers: Ints,  # with `indptr`, a CSR structure: the tokens that read each slice
    width: int,  # of a slice
    d_output: Floats,  # (tokens * width + LANES,)
    d_table: Floats,  # (slices of the table * width + LANES,), written
) -> None:
    """Write the gradient of the table's slices from `begin` up to `end`, and nothing beyond."""
    buffer = np.zeros(width + LANES, np.float32)
    for number in range(begin, end):
        # Whole vectors spill into the next slice, so the last ones go by way of a buffer.
        is_last = (end - number - 1) * width < LANES
        target, origin = (buffer, 0) if is_last else (d_table, number * width)
        start, stop = indptr[number], indptr[number + 1]
        for group in range(start, max(stop, start + 1), _READERS_AT_ONCE):
            for column in range(0, width, LANES):
                total = filled(d_output, 0.0)
                for at in range(np.uint64(group), np.uint64(min(group + _READERS_AT_ONCE, stop))):
                    total = total + load(d_output, readers[at] * width + column)
                if group > start:
                    total = total + load(target, origin + column)
                store(target, origin + column, total)
        for column in range(width if is_last else 0):
            d_table[number * width + column] = buffer[column]
