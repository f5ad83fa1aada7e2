"""The default engine: the loss of `nerfw.chain.loss` and its gradient, through the table of rows.

One evaluation takes four passes, each divided among the threads:

    1. by distinct value   table   = X @ W                                     rows_forward
    2. by chunk of tokens  emissions = bias + slices of the table              tokens_forward
                           d_emissions = marginals - gold                      forward_backward
    3. by slice of a row   d_table = Σ d_emissions of the tokens that read it  tokens_backward
    4. by feature          d_W     = X.T @ d_table                             rows_backward

Each pass is divided by what it writes, so every sum has one order, whatever the threads. Features
of a token's context have no table: they go straight to the emissions, and back.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, padded_copy, padded_zeros
from nerfw.plugin import InputError
from nerfw_plugins.taggers.crf import Settings
from nerfw_plugins.taggers.crf.chunks import Chunk, ChunkLoss, chunks_of
from nerfw_plugins.taggers.crf.kernels import (
    Pattern,
    Rows,
    gather_indices,
    rows_backward,
    rows_forward,
    tokens_backward,
    tokens_forward,
)
from nerfw_plugins.taggers.crf.optimiser import minimise
from nerfw_plugins.taggers.crf.problem import Problem
from nerfw_plugins.taggers.crf.threads import ThreadPool, divide

_MOST_THREADS, _TOKENS_PER_THREAD = 8, 10_000
_WILDEST_TRANSITION = 25  # Only a far too long step gets there, and floats would overflow.


def train(problem: Problem, settings: Settings, jobs: int) -> Floats:
    """The weights, in the problem's order."""
    token_weights = problem.gold.token_weights
    most_threads = min(_MOST_THREADS, 1 + len(token_weights) // _TOKENS_PER_THREAD)
    with ThreadPool(min(jobs, most_threads)) as pool:
        objective = Likelihood(problem, pool, most_threads)
        counts = problem.tag_counts
        variances = [problem.variances, counts * (1 - counts / token_weights.sum())]
        for counts in problem.transition_counts(token_weights):
            variances.append((counts * (1 - counts / max(1, counts.sum()))).ravel())
        # Steps are scaled to each weight's curvature. The entries that `Pattern` added to make
        # whole runs get a scale of 0, and so stay 0.
        scales = np.zeros(len(objective.gradient), np.float32)
        scales[objective.positions] = 1 / np.sqrt(1 + np.concatenate(variances) / 100)
        return minimise(objective, scales, settings, pool).take(objective.positions)


class _FeatureRange(NamedTuple):
    """Some columns of X and their rows of W, numbered from 0: one task of pass 4."""

    values: Rows
    tokens: Rows
    pattern: Pattern
    first_entry: int
    d_weights: Floats
    """(its entries of W + LANES,): apart from the gradient, as whole vectors spill over."""


class Likelihood:
    """The negative log-likelihood, as an `Objective`."""

    def __init__(self, problem: Problem, pool: ThreadPool, least_chunks: int) -> None:
        self._problem, self._pool, tags = problem, pool, problem.tags
        self._pattern, positions = Pattern.of(problem.indptr, problem.indices)
        self._entries = len(self._pattern.indices)
        self.gradient = np.zeros(self._entries + sum(problem.sizes), np.float32)
        self.positions = np.append(positions, np.arange(self._entries, len(self.gradient)))
        """Where each of the problem's weights stands among these."""
        self._gold_counts = problem.transition_counts(problem.gold.path_weights)

        # Sentences of like length fill the lanes of a block.
        by_length = np.argsort(np.diff(problem.gold.sentence_bounds), kind="stable")
        order, gold = problem.gold.select(by_length)
        *value_blocks, token_block = problem.blocks
        widths = [len(block.selectors) * tags for block in value_blocks]
        heights = [block.matrix.shape[0] for block in value_blocks]
        targets = bounds_of(np.repeat(widths, heights))
        if targets[-1] + tags >= 2**32:
            raise InputError("There are too many distinct words for so many labels. Use fewer.")
        outside = targets[bounds_of(heights)[:-1]]
        token_rows = np.zeros((len(value_blocks), len(order)), np.int64)
        for layer, block in enumerate(value_blocks):
            token_rows[layer] = outside[layer] + block.token_rows[order].astype(int) * widths[layer]
        slices = problem.layout.slices(tags)
        self._indices = gather_indices(token_rows, outside, slices, gold.sentence_bounds)
        self._readers = _readers(self._indices // tags, targets[-1] // tags)
        first_features = bounds_of([len(block.hashes) for block in problem.blocks])
        self._values = _stack([block.matrix for block in value_blocks], first_features, targets)
        token_targets = np.arange(len(order) + 1) * tags
        self._tokens = _stack([token_block.matrix[order]], first_features[-2:], token_targets)

        self._table = padded_zeros(targets[-1] + tags)
        """The rows, and from pass 3 on their gradient, with the bias's as a last slice."""
        self._d_emissions = padded_zeros(len(order) * tags)
        self._chunks = chunks_of(gold, least_chunks)
        self._idle_losses = [ChunkLoss(problem, self._chunks) for _ in range(pool.size)]
        self._row_ranges = divide(self._values.indptr, pool.size)
        self._slice_ranges = divide(self._readers[0], pool.size)
        self._feature_ranges = self._divide_features(pool.size)

    def __call__(self, weights: Floats) -> float:
        problem, pool, tags = self._problem, self._pool, self._problem.tags
        bias, matrices = problem.split(weights[self._entries :])
        if max(np.abs(matrix).max() for matrix in matrices) > _WILDEST_TRANSITION:
            return np.inf
        bias = padded_copy(bias + problem.tag_mask)
        for chunk_loss in self._idle_losses:
            chunk_loss.set_transitions(matrices)

        pool.over(self._row_ranges, _write_rows, self._values, self._pattern, weights, self._table)
        results = pool.run(partial(self._visit, chunk, weights, bias) for chunk in self._chunks)
        pool.over(
            self._slice_ranges,
            tokens_backward,
            *self._readers,
            tags,
            self._d_emissions,
            self._table,
        )
        pool.run(partial(self._features_backward, part) for part in self._feature_ranges)

        loss = sum(chunk_loss for chunk_loss, _ in results)
        d_bias, d_matrices = problem.split(self.gradient[self._entries :])
        d_bias[:] = self._table[-LANES - tags : -LANES]
        for chain, counts in enumerate(self._gold_counts):
            d_matrices[chain][:] = sum(expected[chain] for _, expected in results) - counts
            loss -= float((matrices[chain] * counts).sum())
        return loss

    def _visit(self, chunk: Chunk, weights: Floats, bias: Floats) -> tuple[float, list[Floats]]:
        chunk_loss, tags = self._idle_losses.pop(), self._problem.tags
        begin, end, emissions = chunk.begin, chunk.end, chunk_loss.emissions.ravel()
        tokens_forward(self._indices[begin:end], tags, self._table, bias, emissions)
        rows_forward(self._tokens, begin, end, self._pattern, weights, emissions, begin * tags)
        result = chunk_loss(chunk)
        self._d_emissions[begin * tags : end * tags] = emissions[: (end - begin) * tags]
        self._idle_losses.append(chunk_loss)
        return result

    def _features_backward(self, part: _FeatureRange) -> None:
        part.d_weights[:] = 0
        for rows, d_rows in (part.values, self._table), (part.tokens, self._d_emissions):
            if len(rows.features):
                rows_backward(
                    rows, 0, len(rows.indptr) - 1, part.pattern, part.d_weights, d_rows, 0
                )
        self.gradient[part.first_entry :][: len(part.pattern.indices)] = part.d_weights[:-LANES]

    def _divide_features(self, parts: int) -> list[_FeatureRange]:
        indptr, indices = self._pattern
        counts = np.diff(indptr).astype(np.int64)
        uses = sum(
            np.bincount(rows.features, minlength=len(counts))
            for rows in (self._values, self._tokens)
        )
        ranges = []
        # A use costs about one step, and one more for each vector of weights.
        for begin, end in divide(bounds_of(uses * (1 + counts // LANES)), parts):
            first, last = indptr[begin], indptr[end]
            pattern = Pattern(indptr[begin : end + 1] - first, indices[first:last])
            values, tokens = (_columns(rows, begin, end) for rows in (self._values, self._tokens))
            ranges.append(_FeatureRange(values, tokens, pattern, first, padded_zeros(last - first)))
        return ranges


def _stack(matrices: list[sparse.csr_array], first_features: Ints, targets: Ints) -> Rows:
    """The blocks' rows one after another, with features numbered through all blocks."""
    empty = [np.zeros(0, np.int32)]
    pairs = zip(matrices, first_features, strict=False)
    return Rows(
        bounds_of(np.concatenate(empty + [np.diff(matrix.indptr) for matrix in matrices])),
        np.concatenate(empty + [matrix.indices + first for matrix, first in pairs], dtype=np.int32),
        np.concatenate(empty + [matrix.data for matrix in matrices], dtype=np.float32),
        targets,
    )


def _columns(rows: Rows, begin: int, end: int) -> Rows:
    """X[:, begin:end]"""
    kept = (begin <= rows.features) & (rows.features < end)
    if kept.all() and not begin:
        return rows
    features = rows.features[kept] - np.int32(begin)
    return Rows(bounds_of(kept)[rows.indptr], features, rows.data[kept], rows.targets)


def _readers(read: Ints, slices: int) -> tuple[Ints, Ints]:
    """The transpose of `read`, (tokens, n) slice numbers, as a CSR structure (slices + 1, tokens).

    Every token reads the added last slice, which stands for the bias.
    """
    read = np.column_stack([read, np.full(len(read), slices, read.dtype)])
    indptr = np.arange(len(read) + 1) * read.shape[1]
    matrix = sparse.csr_array((np.ones(read.size, bool), read.ravel(), indptr)).tocsc()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)


@kernel
def _write_rows(
    begin: int, end: int, rows: Rows, pattern: Pattern, weights: Floats, table: Floats
) -> None:
    """As `rows_forward`, but by way of a buffer: whole vectors would spill into another's rows."""
    targets = rows.targets
    widest = 0
    for row in range(begin, end):
        widest = max(widest, targets[row + 1] - targets[row])
    buffer = np.zeros(widest + LANES, np.float32)
    for row in range(begin, end):
        rows_forward(rows, row, row + 1, pattern, weights, buffer, targets[row])
        written = table[targets[row] : targets[row + 1]]
        for position in range(len(written)):
            written[position], buffer[position] = buffer[position], 0
