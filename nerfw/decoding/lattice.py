"""The forward and backward passes over one sentence, in scaled probabilities.

Rows are padded to whole vectors. The precision is the lattice's: single for training, and double
for decoding, where the only legal paths may be very unlikely ones.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.plugin.arrays import Floats, kernel
from nerfw.plugin.simd import (
    LANES,
    exp,
    filled,
    first,
    largest,
    load,
    maximum,
    padded,
    store,
    total,
)


class Factors(NamedTuple):
    """The exponentials of a chain's transition scores, with 0 for what is illegal."""

    tags: int
    onward: Floats
    """By the earlier tag, then the later."""
    backward: Floats
    start: Floats
    end: Floats

    @classmethod
    def of(cls, between: Floats, start: Floats, end: Floats, dtype: Any) -> "Factors":
        onward = pad(np.exp(between), 0, dtype)
        edges = (pad(np.exp(scores), 0, dtype) for scores in (start, end))
        return cls(len(start), onward, onward.T.copy(), *edges)


class Lattice(NamedTuple):
    """Room for one sentence. A tag's marginal is its `alpha * beta`."""

    emitted: Floats
    alpha: Floats
    beta: Floats
    ahead: Floats
    """`emitted * beta * scales`: what reaching a tag is worth."""
    scales: Floats
    floor: float
    """How far below a token's best score the others are cut off, to stay representable."""

    @classmethod
    def of(cls, length: int, tags: int, dtype: Any) -> "Lattice":
        emitted, alpha, beta, ahead = np.zeros((4, length + 1, padded(tags)), dtype)
        floor = -30.0 if dtype == np.float32 else -300.0
        return cls(emitted, alpha, beta, ahead, np.zeros(length + 1, dtype), floor)


def pad(scores: Floats, fill: float, dtype: Any) -> Floats:
    result = np.full([padded(size) for size in scores.shape], fill, dtype)
    result[tuple(map(slice, scores.shape))] = scores
    return result


@kernel
def weighted_rows(weights: Floats, row: int, rows: Floats, block: int, count: int) -> Any:
    """One vector of `weights[row] @ rows`. Four sums run at once to hide their latency."""
    width = rows.shape[1]
    a = b = c = d = filled(rows, 0.0)
    for quarter in range((count + 3) >> 2):
        at = np.uint64(4 * quarter)
        position = block + 4 * quarter * width
        a = a + load(rows, position) * weights[row, at]
        b = b + load(rows, position + width) * weights[row, at + np.uint64(1)]
        c = c + load(rows, position + 2 * width) * weights[row, at + np.uint64(2)]
        d = d + load(rows, position + 3 * width) * weights[row, at + np.uint64(3)]
    return (a + b) + (c + d)


@kernel
def sweep(
    scores: Floats, position: int, stride: int, length: int, factors: Factors, lattice: Lattice
) -> float:
    """Fill the lattice and give the log of the sum over all paths.

    The tokens' scores start at `position`, `stride` apart. A vector's room must follow them.
    """
    tags, onward, backward, start, end = factors
    emitted, alpha, beta, ahead, scales, floor = lattice
    width = alpha.shape[1]
    log_sum = 0.0
    for token in range(length):
        source = position + token * stride
        best = filled(scores, -np.inf)
        for block in range(0, width, LANES):
            best = maximum(best, first(load(scores, source + block), tags - block, -np.inf))
        top = largest(best)
        log_sum += top
        for block in range(0, width, LANES):
            below = first(filled(alpha, load(scores, source + block)) - top, tags - block, floor)
            store(emitted, token * width + block, exp(maximum(below, floor)))

    product = 1.0
    for token in range(length):
        mass = filled(alpha, 0.0)
        for block in range(0, width, LANES):
            here = token * width + block
            if token:
                reached = weighted_rows(alpha, token - 1, onward, block, tags)
            else:
                reached = load(start, block)
            reached = reached * load(emitted, here)
            if token == length - 1:
                reached = reached * load(end, block)
            store(alpha, here, reached)
            mass = mass + reached
        scales[token] = np.float32(1.0) / total(mass)
        for here in range(token * width, (token + 1) * width, LANES):
            store(alpha, here, load(alpha, here) * scales[token])
        product *= scales[token]
        if not 1e-100 < product < 1e100:
            log_sum -= np.log(product)
            product = 1.0

    for token in range(length - 1, -1, -1):
        for block in range(0, width, LANES):
            here = token * width + block
            worth = load(emitted, here) * scales[token]
            if token == length - 1:
                worth = worth * load(end, block)
                store(emitted, here, load(emitted, here) * load(end, block))
                rest = filled(beta, 1.0)
            else:
                rest = weighted_rows(ahead, token + 1, backward, block, tags)
            store(beta, here, rest)
            store(ahead, here, worth * rest)
    return float(log_sum - np.log(product))
