"""The forward and backward passes over a block of sentences, in scaled probabilities.

The precision is the lattice's: single where every path is legal, and otherwise double, since the
only legal paths may be very unlikely ones.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.chain.lanes import Blocks, Edges, steps_of, turn_in, turn_out
from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, exp, filled, load, maximum, store


class Factors(NamedTuple):
    """The exponentials of a chain's transition scores."""

    between: Floats
    into: Edges
    out_of: Edges
    start: Floats
    end: Floats

    @classmethod
    def of(cls, between: Floats, start: Floats, end: Floats, dtype: Any) -> "Factors":
        """-inf marks what is illegal."""
        legal = between > -np.inf
        between, start, end = (np.exp(scores).astype(dtype) for scores in (between, start, end))
        return cls(between, Edges.of(between.T, legal.T), Edges.of(between, legal), start, end)

    def tallies(self) -> Floats:
        """Room for `expectations` to count transitions in."""
        return np.zeros((len(self.out_of.values), LANES), self.between.dtype)

    def expected(self, tallies: Floats) -> Floats:
        """The expected count of each transition."""
        counts = np.zeros_like(self.between)
        earlier = np.repeat(np.arange(len(counts)), np.diff(self.out_of.bounds))
        counts[earlier, self.out_of.others] = tallies.sum(axis=1) * self.out_of.values
        return counts


class Lattice(NamedTuple):
    """Room for one block. A tag's marginal is its `alpha * beta`."""

    emitted: Floats
    """Scaled so that each step's `alpha` sums to one."""
    alpha: Floats
    beta: Floats
    ahead: Floats
    floor: float
    """How far below a token's best score the others are cut off, to stay representable."""

    @classmethod
    def of(cls, length: int, tags: int, dtype: Any) -> "Lattice":
        emitted, alpha, beta = (steps_of(length, tags, dtype) for _ in range(3))
        floor = -30.0 if dtype == np.float32 else -300.0
        return cls(emitted, alpha, beta, np.zeros((tags + 1, LANES), dtype), floor)


@kernel
def forward(lengths: Ints, factors: Factors, lattice: Lattice) -> float:
    """Turn the scores in `emitted` into factors, fill `alpha`, and sum the logs of the scales."""
    emitted, alpha, notes = lattice.emitted, lattice.alpha, lattice.ahead
    (bounds, others, values), start = factors.into, factors.start
    tags, width = alpha.shape[1], alpha.shape[1] * LANES
    log_sum, product = 0.0, 1.0
    for step in range(lengths[0]):
        here = step * width
        top = load(emitted, here)
        for at in range(here, here + width, LANES):
            top = maximum(top, load(emitted, at))
        mass = filled(alpha, 0.0)
        for tag in range(tags):
            reached = filled(alpha, 0.0 if step else start[tag])
            if step:
                for edge in range(bounds[tag], bounds[tag + 1]):
                    reached = (
                        reached + load(alpha, here - width + others[edge] * LANES) * values[edge]
                    )
            at = here + tag * LANES
            own = exp(maximum(load(emitted, at) - top, lattice.floor))
            store(emitted, at, own)
            store(alpha, at, reached * own)
            mass = mass + reached * own
        scale = filled(alpha, 1.0) / mass
        for at in range(here, here + width, LANES):
            store(alpha, at, load(alpha, at) * scale)
            store(emitted, at, load(emitted, at) * scale)
        store(notes, 0, top)
        store(notes, LANES, mass)
        for lane in range(LANES):
            if step < lengths[lane]:
                log_sum += notes[0, lane]
                product *= notes[1, lane]
                if not 1e-100 < product < 1e100:
                    log_sum += np.log(product)
                    product = 1.0
    return float(log_sum + np.log(product))


@kernel
def backward(lengths: Ints, factors: Factors, lattice: Lattice, tallies: Floats) -> float:
    """Fill `beta`, and add to `tallies` unless it is empty. Gives the ends' share of log Z."""
    emitted, alpha, beta, ahead, _ = lattice
    (bounds, others, values), end = factors.out_of, factors.end
    tags, width = alpha.shape[1], alpha.shape[1] * LANES
    log_sum, lane = 0.0, 0
    ahead[:] = 0
    for step in range(lengths[0] - 1, -1, -1):
        here = step * width
        for tag in range(tags):
            rest = filled(beta, 0.0)
            for edge in range(bounds[tag], bounds[tag + 1]):
                rest = rest + load(ahead, others[edge] * LANES) * values[edge]
            store(beta, here + tag * LANES, rest)
            if len(tallies):
                own = load(alpha, here + tag * LANES)
                for edge in range(bounds[tag], bounds[tag + 1]):
                    crossing = own * load(ahead, others[edge] * LANES)
                    store(tallies, edge * LANES, load(tallies, edge * LANES) + crossing)
        # A lane is zero until its sentence's last token comes.
        while lane < LANES and lengths[lane] == step + 1:
            mass = 0.0
            for tag in range(tags):
                mass += alpha[step, tag, lane] * end[tag]
            for tag in range(tags):
                beta[step, tag, lane] = end[tag] / mass
            log_sum += np.log(mass)
            lane += 1
        for at in range(0, width, LANES):
            store(ahead, at, load(emitted, here + at) * load(beta, here + at))
    return log_sum


@kernel
def expectations(
    scores: Floats, column: int, blocks: Blocks, factors: Factors, lattice: Lattice, tallies: Floats
) -> float:
    """Give the sum of the sentences' log Z, and overwrite the chain's scores with marginals."""
    alpha, beta = lattice.alpha, lattice.beta
    log_sum = 0.0
    for block in range(len(blocks.firsts)):
        firsts, lengths = blocks.firsts[block], blocks.lengths[block]
        turn_in(scores, column, firsts, lengths, lattice.emitted)
        log_sum += forward(lengths, factors, lattice)
        log_sum += backward(lengths, factors, lattice, tallies)
        for at in range(0, lengths[0] * alpha.shape[1] * LANES, LANES):
            store(alpha, at, load(alpha, at) * load(beta, at))
        turn_out(alpha, firsts, lengths, scores, column)
    return log_sum
