"""The default engine: the loss and its gradient, through one row of scores per distinct value."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from nerfw.chain.lanes import Blocks
from nerfw.chain.lattice import Factors, Lattice, expectations
from nerfw.native.arrays import Floats, Ints, bounds_of, ranges
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES
from nerfw_plugins.taggers.crf import Settings
from nerfw_plugins.taggers.crf.kernels import (
    Pattern,
    Rows,
    blame_rows,
    blame_tokens,
    find_sources,
    score_rows,
    score_tokens,
    with_room,
)
from nerfw_plugins.taggers.crf.optimiser import minimise
from nerfw_plugins.taggers.crf.problem import Problem
from nerfw_plugins.taggers.crf.threads import Team

# Each thread has a table and a gradient of its own, so more would cost more than they save.
_MOST_THREADS, _TOKENS_PER_THREAD = 8, 10_000
_SCORES_PER_CHUNK = 200_000  # A chunk's scores stay in the processor's cache.
_WILDEST_TRANSITION = 25  # Only a far too long step gets there, and floats would overflow.


def train(problem: Problem, settings: Settings, jobs: int) -> Floats:
    threads = min(jobs, _MOST_THREADS, 1 + len(problem.gold) // _TOKENS_PER_THREAD)
    with Team(threads) as team:
        objective = Objective(problem, team)
        counts = problem.tag_counts
        rest = [counts * (1 - counts / len(problem.gold))]
        rest += [(each * (1 - each / max(1, each.sum()))).ravel() for each in problem.crossings]
        spreads = np.concatenate([problem.spreads, *rest])
        # Steps are scaled to a guess of each weight's curvature. Fillers of runs stay at zero.
        scales = np.zeros(objective.size, np.float32)
        scales[objective.real] = 1 / np.sqrt(1 + spreads / 100)
        return minimise(objective, scales, settings, team).take(objective.real)


class Objective:
    """The negative log-likelihood. Its gradient is the sum of the rows of `gradients`."""

    def __init__(self, problem: Problem, team: Team) -> None:
        self._problem, self._team = problem, team
        self._pattern, moved = Pattern.of(problem.bounds, problem.columns)
        self._pairs = len(self._pattern.columns)
        self.size = self._pairs + problem.tags + sum(each.size for each in problem.crossings)
        self.real = np.append(moved, np.arange(self._pairs, self.size))
        self.gradients = np.zeros((team.size, self.size + LANES), np.float32)

        *tables, tokens = problem.blocks
        widths = [len(block.seen_from) * problem.tags for block in tables]
        targets = bounds_of(np.repeat(widths, [block.matrix.shape[0] for block in tables]))
        outside = targets[bounds_of([block.matrix.shape[0] for block in tables])[:-1]]
        token_rows = np.zeros((len(tables), len(problem.gold)), np.int64)
        for number, block in enumerate(tables):
            token_rows[number] = outside[number] + block.token_rows.astype(int) * widths[number]
        views = problem.layout.views(problem.tags)
        # Sentences of like length fill the lanes of a block.
        by_length = np.argsort(lengths := np.diff(problem.sentence_bounds), kind="stable")
        order = ranges(problem.sentence_bounds[by_length], lengths[by_length])
        sentence_bounds, self._gold = bounds_of(lengths[by_length]), problem.gold[order]
        self._sources = find_sources(
            token_rows.take(order, axis=1), outside, views, sentence_bounds
        )
        first_features = bounds_of([len(block.hashes) for block in problem.blocks])
        self._values = _stack([block.matrix for block in tables], first_features, targets)
        token_targets = np.arange(len(problem.gold) + 1) * problem.tags
        self._tokens = _stack([tokens.matrix[order]], first_features[-2:], token_targets)
        self._table = with_room(targets[-1])
        self._blames = [with_room(targets[-1]) for _ in range(team.size)]
        self._row_cuts = team.divide(self._values.bounds)
        cuts = team.divide(sentence_bounds)
        self._shares = [
            _Share(problem, sentence_bounds[cuts[member] : cuts[member + 1] + 1])
            for member in range(team.size)
        ]

    def __call__(self, weights: Floats) -> float:
        """`weights` has a vector's room after its end."""
        problem, rest = self._problem, weights[self._pairs :]
        between = problem.split(rest)[1]
        if max(np.abs(each).max() for each in between) > _WILDEST_TRANSITION:
            return np.inf
        factors = [Factors.of(each, 0 * each[0], 0 * each[0], np.float32) for each in between]
        self._team.each(lambda member: self._score_values(member, weights))
        loss = sum(self._team.each(lambda member: self._visit_tokens(member, weights, factors)))
        self._team.each(self._blame_values)
        gradients = problem.split(self.gradients[0, self._pairs :])[1]
        for scores, gradient, gold in zip(between, gradients, problem.crossings, strict=True):
            gradient -= gold
            loss -= float((scores * gold).sum())
        return loss

    def _score_values(self, member: int, weights: Floats) -> None:
        begin, end = self._row_cuts[member : member + 2]
        _refresh(self._values, begin, end, self._pattern, weights, self._table)
        self.gradients[member] = 0

    def _visit_tokens(self, member: int, weights: Floats, factors: list[Factors]) -> float:
        problem, share, gradient = self._problem, self._shares[member], self.gradients[member]
        tags, flat, loss = problem.tags, share.scores.ravel(), 0.0
        tallies = [each.tallies() for each in factors]
        columns = problem.tag_bounds[:-1].tolist()
        chains = list(zip(columns, factors, share.lattices, tallies, strict=True))
        bias = np.append(problem.split(weights[self._pairs :])[0] + problem.handicaps, with_room(0))
        bias_gradient = gradient[self._pairs :]
        for begin, end, blocks in share.chunks:
            score_tokens(self._sources, begin, end, tags, self._table, bias, flat)
            score_rows(self._tokens, begin, end, self._pattern, weights, flat, begin * tags)
            loss -= _shift_gold(share.scores, self._gold[begin:end], 0.0)
            for column, own, lattice, tally in chains:
                loss += expectations(share.scores, column, blocks, own, lattice, tally)
            _shift_gold(share.scores, self._gold[begin:end], -1.0)
            blame_tokens(self._sources, begin, end, tags, self._blames[member], bias_gradient, flat)
            blame_rows(self._tokens, begin, end, self._pattern, gradient, flat, begin * tags)
        for between, each, counts in zip(
            problem.split(bias_gradient)[1], factors, tallies, strict=True
        ):
            between += each.expected(counts)
        return loss

    def _blame_values(self, member: int) -> None:
        begin, end = self._row_cuts[member : member + 2]
        total, *others = (
            blame[self._values.targets[begin] : self._values.targets[end]] for blame in self._blames
        )
        for other in others:
            _move(other, total)
        gradient = self.gradients[member]
        blame_rows(self._values, begin, end, self._pattern, gradient, self._blames[0], 0)
        total[:] = 0


class _Share:
    """One thread's sentences, in chunks, and its working space."""

    def __init__(self, problem: Problem, bounds: Ints) -> None:
        marks = np.arange(bounds[0], bounds[-1], max(1, _SCORES_PER_CHUNK // problem.tags))
        cuts = np.unique(
            np.append(np.searchsorted(bounds, marks) // LANES * LANES, len(bounds) - 1)
        )
        self.chunks = [
            (int(bounds[a]), int(bounds[b]), Blocks.within(bounds[a : b + 1] - bounds[a]))
            for a, b in pairwise(cuts)
        ]
        most = max((end - begin for begin, end, _ in self.chunks), default=0)
        self.scores = np.zeros((most + LANES, problem.tags), np.float32)
        longest, sizes = np.diff(bounds).max(initial=0), np.diff(problem.tag_bounds)
        self.lattices = [Lattice.of(longest, size, np.float32) for size in sizes]


def _stack(matrices: list[sparse.csr_array], first_features: Ints, targets: Ints) -> Rows:
    empty = [np.zeros(0, np.int32)]
    features = [each.indices + first for each, first in zip(matrices, first_features, strict=False)]
    return Rows(
        bounds_of(np.concatenate(empty + [np.diff(each.indptr) for each in matrices])),
        np.concatenate(empty + features, dtype=np.int32),
        np.concatenate(empty + [each.data for each in matrices], dtype=np.float32),
        targets,
    )


@kernel
def _refresh(
    rows: Rows, begin: int, end: int, pattern: Pattern, weights: Floats, table: Floats
) -> None:
    """Score rows apart from the table, as whole vectors would spill into another thread's."""
    targets = rows.targets
    widest = 0
    for row in range(begin, end):
        widest = max(widest, targets[row + 1] - targets[row])
    scores = np.zeros(widest + LANES, np.float32)
    for row in range(begin, end):
        score_rows(rows, row, row + 1, pattern, weights, scores, targets[row])
        _copy_out(scores, table[targets[row] : targets[row + 1]])


@kernel
def _copy_out(source: Floats, target: Floats) -> None:
    for position in range(len(target)):
        target[position], source[position] = source[position], 0


@kernel
def _move(source: Floats, target: Floats) -> None:
    for position in range(len(source)):
        target[position] += source[position]
        source[position] = 0


@kernel
def _shift_gold(scores: Floats, gold: Ints, amount: float) -> float:
    """Add to the gold tags' scores, and give their sum."""
    summed = 0.0
    for token in range(len(gold)):
        for chain in range(gold.shape[1]):
            summed += scores[token, gold[token, chain]]
            scores[token, gold[token, chain]] += amount
    return summed
