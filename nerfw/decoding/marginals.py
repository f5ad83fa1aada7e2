"""The exact probability of each mention: the share of all legal paths that spell it."""

import numpy as np

from nerfw.decoding.lattice import Factors, Lattice, sweep, weighted_rows
from nerfw.plugin.arrays import Flags, Floats, Ints, kernel
from nerfw.plugin.simd import LANES, load, store

SINGLE, FIRST, MIDDLE, LAST = range(4)
"""A token's place in its fragment."""


@kernel
def place_in(token: int, start: int, end: int) -> int:
    if token == start:
        return SINGLE if end - start == 1 else FIRST
    return LAST if token == end - 1 else MIDDLE


@kernel
def probabilities(
    scores: Floats,
    column: int,
    sentence_bounds: Ints,
    factors: Factors,
    lattice: Lattice,
    sentences: Ints,
    bounds: Ints,
    starts: Ints,
    ends: Ints,
    spellings: Ints,
    gaps: Floats,
    continues: Flags,
) -> Floats:
    """Score mentions, which are in order of `sentences` and have their fragments in `bounds`.

    `spellings[fragment, place]` is a tag. `gaps[tag]` is 1 for each tag that may lie between
    fragments, after one that ends in `tag`.
    """
    found = np.zeros(len(sentences))
    onward, emitted, scales = factors.onward, lattice.emitted, lattice.scales
    width, stride = onward.shape[1], scores.shape[1]
    continuing = np.nonzero(continues)[0]
    masses = np.zeros((2, width))
    swept = -1
    for mention, sentence in enumerate(sentences):
        begin = sentence_bounds[sentence]
        length = sentence_bounds[sentence + 1] - begin
        if sentence != swept:
            sweep(scores, begin * stride + column, stride, length, factors, lattice)
            swept = sentence
        mass, tag, end = 0.0, 0, 0
        for fragment in range(bounds[mention], bounds[mention + 1]):
            start, stop = starts[fragment] - begin, ends[fragment] - begin
            opening = spellings[fragment, place_in(start, start, stop)]
            if fragment == bounds[mention]:
                mass = lattice.alpha[start, opening]
            else:
                masses[end & 1] = 0.0
                masses[end & 1, tag] = mass
                for token in range(end, start + 1):
                    now = (token + 1) & 1
                    for block in range(0, width, LANES):
                        reached = weighted_rows(masses, 1 - now, onward, block, factors.tags)
                        reached = reached * load(emitted, token * width + block) * scales[token]
                        if token < start:
                            reached = reached * load(gaps, tag * width + block)
                        store(masses, now * width + block, reached)
                    if token == end:
                        for other in continuing:
                            masses[now, other] = 0.0
                mass = masses[(start + 1) & 1, opening]
            tag, end = opening, stop
            for token in range(start + 1, stop):
                following = spellings[fragment, place_in(token, start, stop)]
                mass *= onward[tag, following] * emitted[token, following] * scales[token]
                tag = following
        # Leave out the paths on which the last fragment goes on.
        rest = lattice.beta[end - 1, tag]
        middle, last = spellings[bounds[mention + 1] - 1, MIDDLE:]
        if end < length:
            rest -= onward[tag, middle] * lattice.ahead[end, middle]
            if last != middle:
                rest -= onward[tag, last] * lattice.ahead[end, last]
        found[mention] = min(1.0, max(0.0, mass * rest))
    return found
