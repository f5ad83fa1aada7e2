"""The exact probability of each mention: the share of all legal paths that spell it.

In the terms of `lattice`, a fragment with the tags y[a], ..., y[b] has the probability

    alpha[a, y[a]] · Π_{t=a+1..b} F[y[t-1], y[t]] E[t, y[t]] · (beta[b, y[b]] - longer)

where `longer` is the part of beta in which the fragment goes on past b, as it can under BIO.
Between two fragments of one mention, the product has a sum over all paths across the gap.
"""

from typing import NamedTuple

import numpy as np

from nerfw.chain.graph import Arcs, Edges
from nerfw.chain.lanes import Blocks, transpose_in
from nerfw.chain.lattice import Lattice, backward, forward
from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.compiling import kernel, kernel_helper
from nerfw.native.simd import LANES

SINGLE, FIRST, MIDDLE, LAST = range(4)
"""A token's position in its fragment."""


class Mentions(NamedTuple):
    """Entities of one chain, in order of position."""

    first_tokens: Ints
    """(mentions,)"""
    indptr: Ints
    """(mentions + 1,): mention `n` has the fragments from `indptr[n]` up to the next."""
    fragments: Ints
    """(fragments, 3), as in `Spans`."""
    spellings: Ints
    """(fragments, 4): the tag for each position in the fragment."""


@kernel
def position_in(token: int, start: int, end: int) -> int:
    if token == start:
        return SINGLE if end - start == 1 else FIRST
    return LAST if token == end - 1 else MIDDLE


@kernel_helper
def _first_from(ascending: Ints, least: int) -> int:
    """`np.searchsorted`, which a kernel of tagging must not call."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < least else (low, middle)
    return low


@kernel
def sentences_of(tokens: Ints, sentence_bounds: Ints) -> tuple[Ints, Ints]:
    """The start and the length of each sentence that has one of these ascending tokens."""
    starts, lengths = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.int64)
    count = following = 0
    for token in tokens:
        if token >= sentence_bounds[following]:
            while token >= sentence_bounds[following]:
                following += 1
            starts[count] = sentence_bounds[following - 1]
            lengths[count] = sentence_bounds[following] - starts[count]
            count += 1
    return starts[:count], lengths[:count]


@kernel
def probabilities(
    emissions: Floats,  # (tokens + LANES, tags of all chains)
    column: int,
    blocks: Blocks,  # the sentences that have a mention
    factors: Arcs,
    lattice: Lattice,
    mentions: Mentions,
    in_gaps: Flags,  # (tags,): which may lie between a mention's fragments
) -> Floats:
    """(mentions,): each one's probability."""
    first_tokens, indptr, fragments, spellings = mentions
    scaled, alpha, beta = lattice.emissions, lattice.alpha, lattice.beta
    incoming = factors.incoming
    found, no_sums = np.zeros(len(first_tokens)), np.zeros((0, LANES))
    for block in range(len(blocks.starts)):
        starts, lengths = blocks.starts[block], blocks.lengths[block]
        transpose_in(emissions, column, starts, lengths, scaled)
        forward(lengths, factors, lattice)
        backward(lengths, blocks.weights[block], factors, lattice, no_sums)
        for lane in range(LANES):
            origin, length = starts[lane], lengths[lane]
            mention = _first_from(first_tokens, origin)
            while mention < len(found) and first_tokens[mention] < origin + length:
                mass, tag, end = 0.0, 0, 0
                for fragment in range(indptr[mention], indptr[mention + 1]):
                    start, stop = fragments[fragment, 0] - origin, fragments[fragment, 1] - origin
                    first_tag = spellings[fragment, position_in(start, start, stop)]
                    if fragment == indptr[mention]:
                        mass = alpha[start, first_tag, lane]
                    else:
                        gap, before = scaled[end : start + 1, :, lane], spellings[fragment - 1]
                        mass *= _across_gap(gap, factors, in_gaps, before, tag, first_tag)
                    tag, end = first_tag, stop
                    for step in range(start + 1, stop):
                        later = spellings[fragment, position_in(step, start, stop)]
                        mass *= _factor(incoming, tag, later) * scaled[step, later, lane]
                        tag = later
                rest, last_fragment = beta[end - 1, tag, lane], indptr[mention + 1] - 1
                if end < length:
                    # Leave out the paths on which it goes on. Under BIO, one tag does that.
                    one_tag = spellings[last_fragment, MIDDLE] == spellings[last_fragment, LAST]
                    for position in range(LAST if one_tag else MIDDLE, LAST + 1):
                        later = spellings[last_fragment, position]
                        ahead = scaled[end, later, lane] * beta[end, later, lane]
                        rest -= _factor(incoming, tag, later) * ahead
                found[mention] = min(1.0, max(0.0, mass * rest))
                mention += 1
    return found


@kernel
def _factor(incoming: Edges, earlier: int, later: int) -> float:
    """F[earlier, later], from the incoming edges. `later` opens no entity, so it is not tied."""
    indptr, earlier_tags, factors = incoming
    for edge in range(indptr[later], indptr[later + 1]):
        if earlier_tags[edge] == earlier:
            return float(factors[edge])
    return 0.0


@kernel
def _across_gap(
    scaled: Floats,  # (gap + 1, tags): E of the gap's tokens and of the next fragment's first
    factors: Arcs,
    in_gaps: Flags,  # (tags,)
    spelling: Ints,  # (4,): the tags of the fragment before the gap
    last_tag: int,
    first_tag: int,
) -> float:
    """Sum the paths from one fragment's `last_tag` to the next one's `first_tag`."""
    indptr, earlier_tags, edge_factors = factors.incoming
    tags = len(in_gaps)
    masses, reached = np.zeros(tags), np.zeros(tags)
    masses[last_tag] = 1.0
    for step in range(len(scaled)):
        closed = 0.0
        for tag in factors.closing:
            closed += masses[tag]
        for tag in range(tags):
            goes_on = step == 0 and tag in (spelling[MIDDLE], spelling[LAST])
            reached[tag] = 0.0
            if (in_gaps[tag] and not goes_on) or step == len(scaled) - 1:
                total = closed * factors.opening[tag]
                for edge in range(indptr[tag], indptr[tag + 1]):
                    total += masses[earlier_tags[edge]] * edge_factors[edge]
                reached[tag] = total * scaled[step, tag]
        masses, reached = reached, masses
    return float(masses[first_tag])
