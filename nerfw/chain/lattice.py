"""Forward-backward over a block of sentences, in scaled probabilities (Rabiner 1989).

With the factors F = exp(transitions), and E[t] = exp(emissions[t]) / c[t], where the scale c[t]
makes alpha[t] sum to 1:

    alpha[0, j] = exp(start[j]) E[0, j]         alpha[t, j] = E[t, j] Σ_i alpha[t-1, i] F[i, j]
    m = Σ_j alpha[n-1, j] exp(end[j])
    beta[n-1, i] = exp(end[i]) / m              beta[t, i] = Σ_j F[i, j] E[t+1, j] beta[t+1, j]

    log Z = log m + Σ_t log c[t]
    d log Z / d emissions[t, j]   = P(y[t] = j) = alpha[t, j] beta[t, j]
    d log Z / d transitions[i, j] = Σ_t alpha[t, i] F[i, j] E[t+1, j] beta[t+1, j]

A sentence's weight multiplies its last beta, and so both gradients. The precision is the lattice's:
single for training's first guesses at all paths, and double where the only paths that count may be
very unlikely ones. `lanes` explains the arrays' layout.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.chain.graph import Arcs
from nerfw.chain.lanes import Blocks, lane_array, transpose_in, transpose_out
from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, exp, filled, load, maximum, store


class Lattice(NamedTuple):
    """Working memory for one block."""

    emissions: Floats
    """(steps, tags, LANES): the emission scores, which `forward` turns into E."""
    alpha: Floats
    """(steps, tags, LANES)"""
    beta: Floats
    """(steps, tags, LANES)"""
    scratch: Floats
    """(tags + 1, LANES)"""
    log_z: Floats
    """(LANES,), once both passes have run."""
    floor: float
    """How far below a token's best score the others are cut off, to stay representable."""

    @classmethod
    def of(cls, steps: int, tags: int, dtype: Any) -> "Lattice":
        emissions, alpha, beta = (lane_array(steps, tags, dtype) for _ in range(3))
        scratch = np.zeros((tags + 1, LANES), dtype)
        floor = -30.0 if dtype == np.float32 else -300.0
        return cls(emissions, alpha, beta, scratch, np.zeros(LANES), floor)


def zero_sums(factors: Arcs) -> Floats:
    """(edges + tags, LANES), for `backward` to sum alpha[t, i] E[t+1, j] beta[t+1, j] in."""
    rows = len(factors.outgoing.data) + len(factors.opening)
    return np.zeros((rows, LANES), factors.opening.dtype)


def expected_counts(factors: Arcs, sums: Floats) -> Floats:
    """(edges + tags,): the expected count of each edge, and of each tag as a tied opening."""
    counts: Floats = sums.sum(axis=1) * np.append(factors.outgoing.data, factors.opening)
    return counts


@kernel
def forward(
    lengths: Ints,  # (LANES,), longest first
    factors: Arcs,
    lattice: Lattice,
) -> None:
    """Turn the lattice's emissions into E, fill alpha, and set `log_z` to Σ_t log c[t]."""
    emissions, alpha, _, scratch, log_z, floor = lattice
    indptr, earlier_tags, edge_factors = factors.incoming
    closing, opening, start = factors.closing, factors.opening, factors.start
    tags, width = alpha.shape[1], alpha.shape[1] * LANES
    log_z[:] = 0
    scales = np.ones(LANES)  # A running product, as a logarithm at each step would be slow.
    for step in range(lengths[0]):
        here, previous = step * width, (step - 1) * width
        highest = load(emissions, here)
        for at in range(here, here + width, LANES):
            highest = maximum(highest, load(emissions, at))
        closed, total = filled(alpha, 0.0), filled(alpha, 0.0)
        for number in range(len(closing) if step else 0):
            closed = closed + load(alpha, previous + closing[number] * LANES)
        for tag in range(tags):
            if step:
                reached = closed * opening[tag]
                for edge in range(indptr[tag], indptr[tag + 1]):
                    earlier = load(alpha, previous + earlier_tags[edge] * LANES)
                    reached = reached + earlier * edge_factors[edge]
            else:
                reached = filled(alpha, start[tag])
            at = here + tag * LANES
            emission = exp(maximum(load(emissions, at) - highest, floor))
            store(emissions, at, emission)
            store(alpha, at, reached * emission)
            total = total + reached * emission
        inverse = filled(alpha, 1.0) / total
        for at in range(here, here + width, LANES):
            store(alpha, at, load(alpha, at) * inverse)
            store(emissions, at, load(emissions, at) * inverse)
        # c[t] = exp(highest) * total. A vector's lanes can be read only from memory.
        store(scratch, 0, highest)
        store(scratch, LANES, total)
        for lane in range(LANES):
            if step < lengths[lane]:
                log_z[lane] += scratch[0, lane]
                scales[lane] *= scratch[1, lane]
                if not 1e-100 < scales[lane] < 1e100:
                    log_z[lane] += np.log(scales[lane])
                    scales[lane] = 1.0
    for lane in range(LANES):
        log_z[lane] += np.log(scales[lane])


@kernel
def backward(
    lengths: Ints,  # (LANES,), longest first
    weights: Floats,  # (LANES,)
    factors: Arcs,
    lattice: Lattice,
    sums: Floats,  # as `zero_sums` gives, added to; or with no rows, to count nothing
) -> None:
    """After `forward`: fill beta, and add log m to `log_z`."""
    emissions, alpha, beta, ahead, log_z, _ = lattice  # ahead[j] = E[t+1, j] beta[t+1, j]
    indptr, later_tags, edge_factors = factors.outgoing
    closing, opening, end = factors.closing, factors.opening, factors.end
    tags, width = alpha.shape[1], alpha.shape[1] * LANES
    lane = 0
    ahead[:] = 0
    for step in range(lengths[0] - 1, -1, -1):
        here = step * width
        for tag in range(tags):
            rest = filled(beta, 0.0)
            for edge in range(indptr[tag], indptr[tag + 1]):
                rest = rest + load(ahead, later_tags[edge] * LANES) * edge_factors[edge]
            store(beta, here + tag * LANES, rest)
            if len(sums):
                earlier = load(alpha, here + tag * LANES)
                for edge in range(indptr[tag], indptr[tag + 1]):
                    through = earlier * load(ahead, later_tags[edge] * LANES)
                    store(sums, edge * LANES, load(sums, edge * LANES) + through)
        if len(closing):
            opened, closed = filled(beta, 0.0), filled(beta, 0.0)
            for tag in range(tags):
                opened = opened + load(ahead, tag * LANES) * opening[tag]
            for number in range(len(closing)):
                at = here + closing[number] * LANES
                store(beta, at, load(beta, at) + opened)
                closed = closed + load(alpha, at)
            for tag in range(tags if len(sums) else 0):
                at = (len(edge_factors) + tag) * LANES
                store(sums, at, load(sums, at) + closed * load(ahead, tag * LANES))
        # A lane's beta is zero until its sentence's last token comes.
        while lane < LANES and lengths[lane] == step + 1:
            total = 0.0
            for tag in range(tags):
                total += alpha[step, tag, lane] * end[tag]
            for tag in range(tags):
                beta[step, tag, lane] = weights[lane] * end[tag] / total
            log_z[lane] += np.log(total)
            lane += 1
        for at in range(0, width, LANES):
            store(ahead, at, load(emissions, here + at) * load(beta, here + at))


@kernel
def forward_backward(
    emissions: Floats,  # (tokens + LANES, tags of all chains)
    column: int,
    blocks: Blocks,
    factors: Arcs,
    lattice: Lattice,
    sums: Floats,  # as `zero_sums` gives, added to
) -> float:
    """Give the weighted sum of log Z, and overwrite the chain's emissions with its gradient."""
    alpha, beta = lattice.alpha, lattice.beta
    log_z = 0.0
    for block in range(len(blocks.starts)):
        starts, lengths, weights = (
            blocks.starts[block],
            blocks.lengths[block],
            blocks.weights[block],
        )
        transpose_in(emissions, column, starts, lengths, lattice.emissions)
        forward(lengths, factors, lattice)
        backward(lengths, weights, factors, lattice, sums)
        for lane in range(LANES):
            log_z += weights[lane] * lattice.log_z[lane]
        for at in range(0, lengths[0] * alpha.shape[1] * LANES, LANES):
            store(alpha, at, load(alpha, at) * load(beta, at))
        transpose_out(alpha, starts, lengths, emissions, column)
    return log_z
