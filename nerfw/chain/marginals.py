"""The exact probability of each mention: the share of all legal paths that spell it."""

from typing import NamedTuple

import numpy as np

from nerfw.chain.lanes import Blocks, turn_in
from nerfw.chain.lattice import Factors, Lattice, backward, forward
from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES

SINGLE, FIRST, MIDDLE, LAST = range(4)
"""A token's place in its fragment."""


class Mentions(NamedTuple):
    """In order of position. Mention `n` has the fragments from `bounds[n]` up to the next."""

    first_tokens: Ints
    bounds: Ints
    pieces: Ints
    """Each fragment's first token, and the token after its last."""
    spellings: Ints
    """Each fragment's tag for each place."""


@kernel
def place_in(token: int, start: int, end: int) -> int:
    if token == start:
        return SINGLE if end - start == 1 else FIRST
    return LAST if token == end - 1 else MIDDLE


@kernel
def probabilities(
    scores: Floats,
    column: int,
    blocks: Blocks,
    factors: Factors,
    lattice: Lattice,
    mentions: Mentions,
    in_gaps: Flags,
) -> Floats:
    """`blocks` has the mentions' sentences, and `in_gaps` the tags that may part fragments."""
    first_tokens, bounds, pieces, spellings = mentions
    between, emitted, beta = factors.between, lattice.emitted, lattice.beta
    found, no_tallies = np.zeros(len(first_tokens)), np.zeros((0, LANES))
    for block in range(len(blocks.firsts)):
        firsts, lengths = blocks.firsts[block], blocks.lengths[block]
        turn_in(scores, column, firsts, lengths, emitted)
        forward(lengths, factors, lattice)
        backward(lengths, factors, lattice, no_tallies)
        for lane in range(LANES):
            begin, length = firsts[lane], lengths[lane]
            mention = np.searchsorted(first_tokens, begin)
            while mention < len(found) and first_tokens[mention] < begin + length:
                mass, tag, end = 0.0, 0, 0
                for fragment in range(bounds[mention], bounds[mention + 1]):
                    start, stop = pieces[fragment, 0] - begin, pieces[fragment, 1] - begin
                    opening = spellings[fragment, place_in(start, start, stop)]
                    if fragment == bounds[mention]:
                        mass = lattice.alpha[start, opening, lane]
                    else:
                        gap, before = emitted[end : start + 1, :, lane], spellings[fragment - 1]
                        mass *= _across_gap(gap, between, in_gaps, before, tag, opening)
                    tag, end = opening, stop
                    for step in range(start + 1, stop):
                        following = spellings[fragment, place_in(step, start, stop)]
                        mass *= between[tag, following] * emitted[step, following, lane]
                        tag = following
                # Leave out the paths on which the last fragment goes on.
                rest, fragment = beta[end - 1, tag, lane], bounds[mention + 1] - 1
                middle, last = spellings[fragment, MIDDLE], spellings[fragment, LAST]
                for place in range(MIDDLE, MIDDLE + (end < length) * (1 + (last != middle))):
                    on = spellings[fragment, place]
                    rest -= between[tag, on] * emitted[end, on, lane] * beta[end, on, lane]
                found[mention] = min(1.0, max(0.0, mass * rest))
                mention += 1
    return found


@kernel
def _across_gap(
    emitted: Floats, between: Floats, in_gaps: Flags, spelling: Ints, closing: int, opening: int
) -> float:
    """Sum the paths from a fragment's closing tag to the next one's opening tag, the last step."""
    tags = len(between)
    masses, reached = np.zeros(tags), np.zeros(tags)
    masses[closing] = 1.0
    for step in range(len(emitted)):
        for tag in range(tags):
            goes_on = step == 0 and tag in (spelling[MIDDLE], spelling[LAST])
            reached[tag] = 0.0
            if (in_gaps[tag] and not goes_on) or step == len(emitted) - 1:
                for earlier in range(tags):
                    reached[tag] += masses[earlier] * between[earlier, tag] * emitted[step, tag]
        masses, reached = reached, masses
    return float(masses[opening])
