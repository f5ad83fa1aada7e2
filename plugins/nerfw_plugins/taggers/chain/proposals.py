"""Every contiguous span that is not very unlikely, and the choice of some that don't overlap.

In the terms of `nerfw.chain.lattice`, a span that opens at token a with the tag y reaches token b
with the probability

    reach[a]     = alpha[a, y] · beta[a, y]
    reach[b + 1] = mass[b] · Σ_j F[y[b], j] E[b+1, j] beta[b+1, j]     over the tags j that continue

where mass[b] is alpha[a, y] times the factors F · E along the span's tags. It ends at b with the
probability reach[b] - reach[b + 1]. A chain's spans at one token exclude each other, so at most
1 / `LEAST_PROBABILITY` of them are proposed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nerfw.chain.graph import Arcs
from nerfw.chain.lanes import Blocks, transpose_in
from nerfw.chain.lattice import Lattice, backward, forward
from nerfw.chain.marginals import FIRST, MIDDLE, SINGLE
from nerfw.chain.spans import Spans
from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES

LEAST_PROBABILITY = 0.02


class Proposals(NamedTuple):
    """Spans of a batch, in order of position. Each array is (proposals,)."""

    starts: Ints
    ends: Ints
    labels: Ints
    chains: Ints
    """The number of the chain in which it is likeliest."""
    probabilities: Floats

    def spans(self, chosen: Flags) -> Spans:
        return Spans.between(self.starts[chosen], self.ends[chosen], self.labels[chosen])

    def without_overlaps(self, scores: Floats, least: float) -> Flags:
        """Take the best first, and each further one that has room in its chain."""
        [eligible] = (scores >= least).nonzero()
        order = eligible[(-scores[eligible]).argsort(kind="stable")]
        return _first_come(order, self.starts, self.ends, self.chains)


class Proposer:
    """Proposes the spans of one chain, whose tags begin at `column` of the emissions."""

    def __init__(self, chain: Chain, number: int, column: int) -> None:
        self.chain, self.number, self._column = chain, number, column
        openers = {
            (tags[position], tags[MIDDLE], label)
            for label, tags in enumerate(chain.spellings[:, 0].tolist())
            for position in (SINGLE, FIRST)
            if tags[position] >= 0
        }
        self._openers = np.array(sorted(openers), np.int64).reshape(-1, 3)

    def __call__(self, emissions: Floats, blocks: Blocks, factors: Arcs) -> Floats:
        """(spans, 5): the fields of `Proposals`, in no order."""
        lattice = Lattice.of(blocks.longest, len(self.chain.tags), np.float64)
        chain = self._openers, self.chain.continues, self.number
        return _likely_spans(emissions, self._column, blocks, factors, lattice, *chain)


def merged(by_chain: Sequence[Floats]) -> Proposals:
    """Chains are independent, and a span is an entity if any of them spells it."""
    rows = np.concatenate(by_chain)
    columns, probabilities = _distinct(rows, np.lexsort(rows.T[2::-1]))
    return Proposals(columns[0], columns[1], columns[2], columns[3], probabilities)


@kernel
def _likely_spans(
    emissions: Floats,  # (tokens + LANES, tags of all chains)
    column: int,
    blocks: Blocks,
    factors: Arcs,
    lattice: Lattice,
    openers: Ints,  # (openers, 3): a tag that opens a span, its middle tag, and its label
    continues: Flags,  # (tags,)
    chain: int,
) -> Floats:
    scaled, alpha, beta = lattice.emissions, lattice.alpha, lattice.beta
    indptr, later_tags, edge_factors = factors.outgoing
    found, no_sums = [], np.zeros((0, LANES))
    for block in range(len(blocks.starts)):
        starts, lengths = blocks.starts[block], blocks.lengths[block]
        transpose_in(emissions, column, starts, lengths, scaled)
        forward(lengths, factors, lattice)
        backward(lengths, blocks.weights[block], factors, lattice, no_sums)
        for start in range(lengths[0]):
            for opener in range(len(openers)):
                opening, middle, label = openers[opener, 0], openers[opener, 1], openers[opener, 2]
                for lane in range(LANES):
                    tag, end, mass = opening, start + 1, alpha[start, opening, lane]
                    reach = mass * beta[start, opening, lane]  # Past a sentence's end, beta is 0.
                    while reach >= LEAST_PROBABILITY:
                        onward = next_mass = 0.0
                        for edge in range(indptr[tag], indptr[tag + 1]):
                            later = later_tags[edge]
                            if continues[later] and end < lengths[lane]:
                                through = mass * edge_factors[edge] * scaled[end, later, lane]
                                onward += through * beta[end, later, lane]
                                next_mass = through if later == middle else next_mass
                        if reach - onward >= LEAST_PROBABILITY:
                            origin = starts[lane]
                            found.append((origin + start, origin + end, label, reach - onward))
                        tag, end, mass, reach = middle, end + 1, next_mass, onward
    rows = np.empty((len(found), 5))
    for row, (first, stop, label, probability) in enumerate(found):
        rows[row, 0], rows[row, 1], rows[row, 2] = first, stop, label
        rows[row, 3], rows[row, 4] = chain, min(probability, 1.0)
    return rows


@kernel
def _distinct(rows: Floats, order: Ints) -> tuple[Ints, Floats]:
    """(4, spans) and (spans,), from `rows` that may repeat a span, in the given order."""
    columns, probabilities = np.empty((4, len(rows)), np.int64), np.zeros(len(rows))
    last, highest = -1, 0.0
    for row in order:
        is_new = last < 0
        for field in range(3):
            is_new = is_new or rows[row, field] != columns[field, last]
        if is_new:
            last, highest = last + 1, 0.0
        if rows[row, 4] > highest:
            highest = rows[row, 4]
            for field in range(4):
                columns[field, last] = rows[row, field]
        probabilities[last] += (1 - probabilities[last]) * rows[row, 4]
    return columns[:, : last + 1].copy(), probabilities[: last + 1]


@kernel
def _first_come(order: Ints, starts: Ints, ends: Ints, chains: Ints) -> Flags:
    last_chain = tokens = 0
    for span in order:
        last_chain, tokens = max(last_chain, chains[span]), max(tokens, ends[span])
    taken, chosen = np.zeros((last_chain + 1, tokens), np.bool_), np.zeros(len(starts), np.bool_)
    for span in order:
        chosen[span] = True
        for token in range(starts[span], ends[span]):
            chosen[span] &= not taken[chains[span], token]
        if chosen[span]:
            taken[chains[span], starts[span] : ends[span]] = True
    return chosen
