"""The linear member's CRF loss, a chunk of sentences at a time.

It is the loss of `nerfw.chain.loss`, but log Z is over the problem's graphs, in single precision
and in memory that is used again. The known paths' transitions never change, so the caller takes
them away once: loss = Σ chunks - counts · transitions.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nerfw.chain.lanes import Blocks
from nerfw.chain.lattice import Lattice, expected_counts, forward_backward, zero_sums
from nerfw.chain.loss import log_allowed
from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES
from nerfw.plugin import Gold, Transitions
from nerfw_plugins.taggers.crf.problem import Problem

_SCORES_PER_CHUNK = 200_000  # A chunk's scores stay in the processor's cache.


class Chunk(NamedTuple):
    """Consecutive sentences, whose tokens are those from `begin` up to `end`."""

    begin: int
    end: int
    gold: Gold
    blocks: Blocks
    partial_tokens: Ints
    """The tokens, counted from `begin`, of the sentences whose labels are partial."""
    partial_gold: Gold


def chunks_of(gold: Gold, least: int) -> list[Chunk]:
    """About `least` chunks or more, of whole blocks of sentences."""
    bounds = gold.sentence_bounds
    tokens = min(_SCORES_PER_CHUNK // gold.tag_bounds[-1], bounds[-1] // least) + 1
    starts = np.searchsorted(bounds, np.arange(0, bounds[-1], tokens)) // LANES * LANES
    chunks = []
    for start, stop in pairwise(np.unique([*starts, len(bounds) - 1])):
        _, part = gold.select(np.arange(start, stop))
        blocks = Blocks.within(part.sentence_bounds, part.weights)
        partial = part.select(np.flatnonzero(part.is_partial))
        chunks.append(Chunk(int(bounds[start]), int(bounds[stop]), part, blocks, *partial))
    return chunks


class ChunkLoss:
    """The loss of any of some chunks, in one thread's working memory."""

    def __init__(self, problem: Problem, chunks: list[Chunk]) -> None:
        self._problem = problem
        most = max(chunk.end - chunk.begin for chunk in chunks)
        self.emissions = np.zeros((most + LANES, problem.tags), np.float32)
        """The caller writes a chunk's emissions here, and a call turns them into their gradient."""
        longest = max(chunk.blocks.longest for chunk in chunks)
        self._lattices = [Lattice.of(longest, graph.tags, np.float32) for graph in problem.graphs]

    def set_transitions(self, matrices: list[Floats]) -> None:
        self._transitions = list(map(Transitions, matrices))
        self._factors = [
            graph.arcs(matrix, *np.zeros((2, graph.tags), np.float32)).exp(np.float32)
            for graph, matrix in zip(self._problem.graphs, matrices, strict=True)
        ]

    def __call__(self, chunk: Chunk) -> tuple[float, list[Floats]]:
        """The loss and each chain's gradient of transitions, but for those of the known paths."""
        problem, emissions, gold = self._problem, self.emissions, chunk.gold
        partial_emissions = emissions[chunk.partial_tokens]
        loss, d_matrices = -_path_score(emissions, gold.columns, gold.path_weights), []
        for chain, (factors, lattice) in enumerate(zip(self._factors, self._lattices, strict=True)):
            column, sums = int(gold.tag_bounds[chain]), zero_sums(factors)
            loss += forward_backward(emissions, column, chunk.blocks, factors, lattice, sums)
            d_matrices.append(problem.graphs[chain].scatter(expected_counts(factors, sums)))
        _subtract_path(emissions, gold.columns, gold.path_weights)
        if len(partial_emissions):
            log_sum, (marginals, counts) = log_allowed(
                problem.chains, chunk.partial_gold, partial_emissions, self._transitions
            )
            loss -= log_sum
            emissions[chunk.partial_tokens] -= marginals
            for d_matrix, expected in zip(d_matrices, counts, strict=True):
                d_matrix -= expected
        return loss, d_matrices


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
