"""Sixteen sentences at a time, one in each lane of a SIMD vector.

Every step of a dynamic programme is then plain arithmetic on whole vectors, whatever the number of
tags, and an illegal transition costs nothing. For a block of sentences,

    lanes[step, tag, lane] = emissions[starts[lane] + step, column + tag]

where `column` is the chain's first column. Kernels address such an array by flat position:
(step * tags + tag) * LANES is where the vector of that step and tag begins.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, padded, transpose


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
        order = np.argsort(-lengths, kind="stable")
        spans = np.zeros((2, padded(len(order))), np.int64)
        spans[:, : len(order)] = starts[order], lengths[order]
        lane_weights = np.ones(spans.shape[1])
        if weights is not None:
            lane_weights[: len(order)] = weights[order]
        lane_starts, lane_lengths = spans.reshape(2, -1, LANES)
        return cls(lane_starts, lane_lengths, lane_weights.reshape(-1, LANES))

    @classmethod
    def within(cls, sentence_bounds: Ints, weights: Floats | None = None) -> "Blocks":
        """From the bounds, (sentences + 1,), of sentences that stand in a row."""
        return cls.of(sentence_bounds[:-1], np.diff(sentence_bounds), weights)

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))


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
