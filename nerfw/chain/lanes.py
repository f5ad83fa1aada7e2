"""Sixteen sentences at a time, one in each lane of a SIMD vector.

Every step of a dynamic programme is then plain arithmetic on whole vectors, whatever the number of
tags, and an illegal transition costs nothing. For a block of sentences,

    lanes[step, tag, lane] = emissions[starts[lane] + step, column + tag]

where `column` is the chain's first column. Kernels address such an array by flat position:
(step * tags + tag) * LANES is where the vector of that step and tag begins.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints, lengths_of
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, padded, transpose

_NO_WEIGHTS = np.ones(0)


class Blocks(NamedTuple):
    """Sentences, longest first. Each array is (blocks, LANES), and an unused lane has length 0."""

    starts: Ints
    """The number of each sentence's first token."""
    lengths: Ints
    weights: Floats
    """How much each sentence counts in a sum over them."""

    @classmethod
    def of(cls, starts: Ints, lengths: Ints, weights: Floats | None = None) -> "Blocks":
        """Each argument is (sentences,)."""
        weights = _NO_WEIGHTS if weights is None else np.ascontiguousarray(weights, np.float64)
        return cls(*_by_length(starts, lengths, weights))

    @classmethod
    def within(cls, sentence_bounds: Ints, weights: Floats | None = None) -> "Blocks":
        """From the bounds, (sentences + 1,), of sentences that stand in a row."""
        return cls.of(sentence_bounds[:-1], lengths_of(sentence_bounds), weights)

    @property
    def longest(self) -> int:
        return int(self.lengths[0, 0]) if len(self.lengths) else 0


@kernel
def _by_length(starts: Ints, lengths: Ints, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """The fields of `Blocks`, by a stable counting sort. With no `weights`, each is 1."""
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    next_places = np.zeros(longest + 2, np.int64)  # By how much shorter than the longest.
    for length in lengths:
        next_places[longest - length + 1] += 1
    for shortfall in range(longest):
        next_places[shortfall + 1] += next_places[shortfall]
    shape = (len(lengths) + LANES - 1) // LANES, LANES
    lane_starts, lane_lengths = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    lane_weights = np.ones(shape)
    for sentence, length in enumerate(lengths):
        block, lane = divmod(next_places[longest - length], LANES)
        next_places[longest - length] += 1
        lane_starts[block, lane], lane_lengths[block, lane] = starts[sentence], length
        if len(weights):
            lane_weights[block, lane] = weights[sentence]
    return lane_starts, lane_lengths, lane_weights


def lane_array(steps: int, tags: int, dtype: Any) -> Floats:
    """Zeros of shape (steps + spare, tags, LANES). `transpose_in` spills into the spare steps."""
    return np.zeros((steps + padded(tags) // tags + 1, tags, LANES), dtype)


@kernel
def transpose_in(
    emissions: Floats,  # (tokens + spare rows, tags of all chains)
    column: int,
    starts: Ints,  # (LANES,)
    lengths: Ints,  # (LANES,), longest first
    lanes: Floats,  # (steps, tags, LANES), written
) -> None:
    """Copy one chain's emissions into lanes. A lane that has ended repeats its last token."""
    tags, stride = lanes.shape[1], emissions.shape[1]
    rows, vectors = np.empty(LANES, np.int64), np.arange(LANES) * LANES
    for step in range(lengths[0]):
        for lane in range(LANES):
            rows[lane] = (starts[lane] + max(0, min(step, lengths[lane] - 1))) * stride
        for tag in range(0, tags, LANES):
            position = (step * tags + tag) * LANES
            transpose(emissions, column + tag, rows, lanes, position, vectors, LANES)


@kernel
def transpose_out(
    lanes: Floats, starts: Ints, lengths: Ints, emissions: Floats, column: int
) -> None:
    """The reverse of `transpose_in`, with its shapes. Ended lanes go to the last spare row."""
    tags, stride = lanes.shape[1], emissions.shape[1]
    vectors, rows = np.arange(LANES) * LANES, np.empty(LANES, np.int64)
    for step in range(lengths[0]):
        for lane in range(LANES):
            token = starts[lane] + step if step < lengths[lane] else len(emissions) - 1
            rows[lane] = token * stride
        for tag in range(0, tags, LANES):
            position = (step * tags + tag) * LANES
            transpose(lanes, position, vectors, emissions, column + tag, rows, tags - tag)
