"""The default engine: the loss of `nerfw.chain.loss` and its gradient, through the table of rows.

One evaluation takes three passes, each shared among the threads:

    1. over distinct values   table       = X @ W                                rows_forward
    2. over tokens            emissions   = bias + slices of the table           tokens_forward
                              d_emissions = marginals - gold                     forward_backward
                              d_table    += d_emissions, slice by slice          tokens_backward
    3. over distinct values   d_W         = X.T @ d_table                        rows_backward

Features of a token's context have no table: pass 2 adds them to the emissions directly.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nerfw.chain.graph import Arcs
from nerfw.chain.lanes import Blocks
from nerfw.chain.lattice import Lattice, expected_counts, forward_backward, zero_sums
from nerfw.chain.loss import log_allowed
from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, padded_copy, padded_zeros
from nerfw.plugin import Gold, Transitions
from nerfw_plugins.taggers.crf import Settings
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
from nerfw_plugins.taggers.crf.threads import ThreadPool

# Each thread has a table and a gradient of its own, so more would cost more than they save.
_MOST_THREADS, _TOKENS_PER_THREAD = 8, 10_000
_SCORES_PER_CHUNK = 200_000  # A chunk's scores stay in the processor's cache.
_WILDEST_TRANSITION = 25  # Only a far too long step gets there, and floats would overflow.


def train(problem: Problem, settings: Settings, jobs: int) -> Floats:
    """The weights, in the problem's order."""
    token_weights = problem.gold.token_weights
    with ThreadPool(min(jobs, _MOST_THREADS, 1 + len(token_weights) // _TOKENS_PER_THREAD)) as pool:
        objective = Likelihood(problem, pool)
        counts = problem.tag_counts
        variances = [problem.variances, counts * (1 - counts / token_weights.sum())]
        for counts in problem.transition_counts(token_weights):
            variances.append((counts * (1 - counts / max(1, counts.sum()))).ravel())
        # Steps are scaled to each weight's curvature. The entries that `Pattern` added to make
        # whole runs get a scale of 0, and so stay 0.
        scales = np.zeros(objective.size, np.float32)
        scales[objective.positions] = 1 / np.sqrt(1 + np.concatenate(variances) / 100)
        return minimise(objective, scales, settings, pool).take(objective.positions)


class Likelihood:
    """The negative log-likelihood. Its gradient is the sum of the rows of `gradients`."""

    def __init__(self, problem: Problem, pool: ThreadPool) -> None:
        self._problem, self._pool = problem, pool
        self._pattern, positions = Pattern.of(problem.indptr, problem.indices)
        self._entries = len(self._pattern.indices)
        self.size = self._entries + sum(problem.sizes)
        self.positions = np.append(positions, np.arange(self._entries, self.size))
        """Where each of the problem's weights stands among these."""
        self.gradients = np.zeros((pool.size, self.size + LANES), np.float32)
        self._gold_counts = problem.transition_counts(problem.gold.path_weights)

        # Sentences of like length fill the lanes of a block.
        by_length = np.argsort(np.diff(problem.gold.sentence_bounds), kind="stable")
        order, gold = problem.gold.select(by_length)
        *value_blocks, token_block = problem.blocks
        widths = [len(block.selectors) * problem.tags for block in value_blocks]
        heights = [block.matrix.shape[0] for block in value_blocks]
        targets = bounds_of(np.repeat(widths, heights))
        outside = targets[bounds_of(heights)[:-1]]
        token_rows = np.zeros((len(value_blocks), len(order)), np.int64)
        for layer, block in enumerate(value_blocks):
            token_rows[layer] = outside[layer] + block.token_rows[order].astype(int) * widths[layer]
        slices = problem.layout.slices(problem.tags)
        self._indices = gather_indices(token_rows, outside, slices, gold.sentence_bounds)
        first_features = bounds_of([len(block.hashes) for block in problem.blocks])
        self._values = _stack([block.matrix for block in value_blocks], first_features, targets)
        token_targets = np.arange(len(order) + 1) * problem.tags
        self._tokens = _stack([token_block.matrix[order]], first_features[-2:], token_targets)

        self._table = padded_zeros(targets[-1])
        self._d_tables = [padded_zeros(targets[-1]) for _ in range(pool.size)]
        self._row_cuts = pool.divide(self._values.indptr)
        self._shards = [_Shard(gold, *cuts) for cuts in pairwise(pool.divide(gold.sentence_bounds))]

    def __call__(self, weights: Floats) -> float:
        """`weights` is (size + LANES,)."""
        problem = self._problem
        matrices = problem.split(weights[self._entries :])[1]
        if max(np.abs(matrix).max() for matrix in matrices) > _WILDEST_TRANSITION:
            return np.inf
        factors = [
            graph.arcs(matrix, *np.zeros((2, graph.tags), np.float32)).exp(np.float32)
            for graph, matrix in zip(problem.graphs, matrices, strict=True)
        ]
        self._pool.run(lambda thread: self._values_forward(thread, weights))
        loss = sum(self._pool.run(lambda thread: self._visit_tokens(thread, weights, factors)))
        self._pool.run(self._values_backward)
        d_matrices = problem.split(self.gradients[0, self._entries :])[1]
        for matrix, d_matrix, counts in zip(matrices, d_matrices, self._gold_counts, strict=True):
            d_matrix -= counts
            loss -= float((matrix * counts).sum())
        return loss

    def _values_forward(self, thread: int, weights: Floats) -> None:
        begin, end = self._row_cuts[thread : thread + 2]
        _write_rows(self._values, begin, end, self._pattern, weights, self._table)
        self.gradients[thread] = 0

    def _visit_tokens(self, thread: int, weights: Floats, factors: list[Arcs]) -> float:
        """One shard's loss and gradient, but for the transitions of its known paths."""
        problem, shard, gradient = self._problem, self._shards[thread], self.gradients[thread]
        tags, emissions, flat = problem.tags, shard.emissions, shard.emissions.ravel()
        bias, matrices = problem.split(weights[self._entries :])
        bias, d_bias = padded_copy(bias + problem.tag_mask), gradient[self._entries :]
        d_matrices, sums = problem.split(d_bias)[1], list(map(zero_sums, factors))
        columns = problem.gold.tag_bounds[:-1].tolist()
        loss = 0.0
        for begin, end, gold, blocks, partial_tokens, partial_gold in shard.chunks:
            tokens_forward(self._indices[begin:end], tags, self._table, bias, flat)
            rows_forward(self._tokens, begin, end, self._pattern, weights, flat, begin * tags)
            loss -= _path_score(emissions, gold.columns, gold.path_weights)
            partial_emissions = emissions[partial_tokens]
            for column, arcs, lattice, total in zip(
                columns, factors, shard.lattices, sums, strict=True
            ):
                loss += forward_backward(emissions, column, blocks, arcs, lattice, total)
            _subtract_path(emissions, gold.columns, gold.path_weights)
            if len(partial_tokens):
                transitions = list(map(Transitions, matrices))
                log_sum, (marginals, counts) = log_allowed(
                    problem.chains, partial_gold, partial_emissions, transitions
                )
                loss -= log_sum
                emissions[partial_tokens] -= marginals
                for d_matrix, expected in zip(d_matrices, counts, strict=True):
                    d_matrix -= expected
            tokens_backward(self._indices[begin:end], tags, self._d_tables[thread], d_bias, flat)
            rows_backward(self._tokens, begin, end, self._pattern, gradient, flat, begin * tags)
        for d_matrix, graph, arcs, total in zip(
            d_matrices, problem.graphs, factors, sums, strict=True
        ):
            d_matrix += graph.scatter(expected_counts(arcs, total))
        return loss

    def _values_backward(self, thread: int) -> None:
        begin, end = self._row_cuts[thread : thread + 2]
        rows = slice(self._values.targets[begin], self._values.targets[end])
        total, *others = (d_table[rows] for d_table in self._d_tables)
        for other in others:
            _move_add(other, total)
        gradient = self.gradients[thread]
        rows_backward(self._values, begin, end, self._pattern, gradient, self._d_tables[0], 0)
        total[:] = 0


class _Chunk(NamedTuple):
    """Consecutive sentences, whose tokens are those from `begin` up to `end`."""

    begin: int
    end: int
    gold: Gold
    blocks: Blocks
    partial_tokens: Ints
    """The tokens, counted from `begin`, of the sentences whose labels are partial."""
    partial_gold: Gold


class _Shard:
    """One thread's sentences, in chunks, and its working memory."""

    def __init__(self, gold: Gold, first_sentence: int, end_sentence: int) -> None:
        bounds, tags = gold.sentence_bounds[first_sentence : end_sentence + 1], gold.tag_bounds[-1]
        marks = np.arange(bounds[0], bounds[-1], max(1, _SCORES_PER_CHUNK // tags))
        cuts = np.unique([*np.searchsorted(bounds, marks) // LANES * LANES, len(bounds) - 1])
        self.chunks = []
        for start, stop in pairwise(cuts):
            _, part = gold.select(np.arange(start, stop) + first_sentence)
            blocks = Blocks.within(part.sentence_bounds, part.weights)
            partial = part.select(np.flatnonzero(part.is_partial))
            self.chunks.append(
                _Chunk(int(bounds[start]), int(bounds[stop]), part, blocks, *partial)
            )
        most = max((chunk.end - chunk.begin for chunk in self.chunks), default=0)
        self.emissions = np.zeros((most + LANES, tags), np.float32)
        """One chunk's emissions, and then their gradient."""
        longest = np.diff(bounds).max(initial=0)
        self.lattices = [Lattice.of(longest, size, np.float32) for size in np.diff(gold.tag_bounds)]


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


@kernel
def _write_rows(
    rows: Rows, begin: int, end: int, pattern: Pattern, weights: Floats, table: Floats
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


@kernel
def _move_add(source: Floats, target: Floats) -> None:
    """target += source; source = 0, for two vectors of one length."""
    for position in range(len(source)):
        target[position] += source[position]
        source[position] = 0


@kernel
def _path_score(emissions: Floats, columns: Ints, weights: Floats) -> float:
    """Σ weights[t] · emissions[t, columns[t, chain]], with (tokens, chains) `columns`."""
    total = 0.0
    for token in range(len(columns)):
        for chain in range(columns.shape[1]):
            total += weights[token] * emissions[token, columns[token, chain]]
    return total


@kernel
def _subtract_path(d_emissions: Floats, columns: Ints, weights: Floats) -> None:
    """Take away the gradient of `_path_score`."""
    for token in range(len(columns)):
        for chain in range(columns.shape[1]):
            d_emissions[token, columns[token, chain]] -= weights[token]
