"""Sixteen sentences at a time, one in each lane of a vector.

Every step of a dynamic programme is then plain arithmetic on whole vectors, whatever the number of
tags, and an illegal transition costs nothing. Arrays are indexed by step, tag and lane.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, padded, transpose


class Blocks(NamedTuple):
    """Sentences by block and lane, longest first. The last block may have empty lanes."""

    firsts: Ints
    lengths: Ints

    @classmethod
    def of(cls, firsts: Ints, lengths: Ints) -> "Blocks":
        columns = np.zeros((2, padded(len(firsts))), np.int64)
        order = np.argsort(-lengths, kind="stable")
        columns[:, : len(order)] = firsts[order], lengths[order]
        return cls(*columns.reshape(2, -1, LANES))

    @classmethod
    def within(cls, sentence_bounds: Ints) -> "Blocks":
        return cls.of(sentence_bounds[:-1], np.diff(sentence_bounds))

    @property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))


class Edges(NamedTuple):
    """The legal entries of a matrix of transitions, row by row."""

    bounds: Ints
    others: Ints
    values: Floats

    @classmethod
    def of(cls, matrix: Floats, legal: Any) -> "Edges":
        others: Any = np.nonzero(legal)[1].astype(np.uint32)  # Unsigned spares a check per use.
        return cls(bounds_of(legal.sum(axis=1)).astype(np.uint32), others, matrix[legal])


def steps_of(length: int, tags: int, dtype: Any) -> Floats:
    """An array by step, tag and lane, with spare steps for `turn_in` to spill into."""
    return np.zeros((length + padded(tags) // tags + 1, tags, LANES), dtype)


@kernel
def turn_in(scores: Floats, column: int, firsts: Ints, lengths: Ints, steps: Floats) -> None:
    """Copy a chain's scores into lanes. A lane that has ended repeats its last token."""
    tags, stride = steps.shape[1], scores.shape[1]
    sources, targets = np.empty(LANES, np.int64), np.arange(LANES) * LANES
    for step in range(lengths[0]):
        for lane in range(LANES):
            sources[lane] = (firsts[lane] + max(0, min(step, lengths[lane] - 1))) * stride
        for tag in range(0, tags, LANES):
            transpose(
                scores, column + tag, sources, steps, (step * tags + tag) * LANES, targets, LANES
            )


@kernel
def turn_out(steps: Floats, firsts: Ints, lengths: Ints, scores: Floats, column: int) -> None:
    """The reverse of `turn_in`. Lanes that have ended go to the scores' last row, a spare one."""
    tags, stride = steps.shape[1], scores.shape[1]
    sources, targets = np.arange(LANES) * LANES, np.empty(LANES, np.int64)
    for step in range(lengths[0]):
        for lane in range(LANES):
            token = firsts[lane] + step if step < lengths[lane] else len(scores) - 1
            targets[lane] = token * stride
        for tag in range(0, tags, LANES):
            position = (step * tags + tag) * LANES
            transpose(steps, position, sources, scores, column + tag, targets, tags - tag)
