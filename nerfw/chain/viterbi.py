"""The best legal path through each sentence."""

import numpy as np

from nerfw.chain.lanes import Blocks, Edges, steps_of, turn_in
from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, filled, if_greater, load, maximum, store


def best_paths(
    scores: Floats, column: int, blocks: Blocks, between: Floats, start: Floats, end: Floats
) -> Ints:
    """A tag per token. The chain's scores begin at `column`, and -inf marks what is illegal."""
    into = Edges.of(between.T.astype(np.float32), -np.inf < between.T)
    best, origins = (steps_of(blocks.longest, len(start), np.float32) for _ in range(2))
    path = np.empty(blocks.lengths.sum(), np.int32)
    _best_paths(scores, column, blocks, into, start, end, best, origins, path)
    return path


@kernel
def _best_paths(
    scores: Floats,
    column: int,
    blocks: Blocks,
    into: Edges,
    start: Floats,
    end: Floats,
    best: Floats,
    origins: Floats,
    path: Ints,
) -> None:
    bounds, others, values = into
    tags, width = len(start), len(start) * LANES
    for block in range(len(blocks.firsts)):
        firsts, lengths = blocks.firsts[block], blocks.lengths[block]
        turn_in(scores, column, firsts, lengths, best)
        top = filled(best, 0.0)
        for step in range(lengths[0]):
            here, leading = step * width, filled(best, -np.inf)
            for tag in range(tags):
                reached, origin = filled(best, -np.inf if step else start[tag]), filled(best, 0.0)
                if step:
                    for edge in range(bounds[tag], bounds[tag + 1]):
                        way = load(best, here - width + others[edge] * LANES) + values[edge]
                        origin = if_greater(way, reached, others[edge], origin)
                        reached = maximum(way, reached)
                at = here + tag * LANES
                # Taking away the last step's best keeps long sentences precise.
                reached = reached - top + load(best, at)
                store(best, at, reached)
                store(origins, at, origin)
                leading = maximum(leading, reached)
            top = leading
        current = np.zeros(LANES, np.int64)
        for step in range(lengths[0] - 1, -1, -1):
            for lane in range(LANES):
                if step >= lengths[lane]:
                    break
                tag = current[lane]
                if step == lengths[lane] - 1:
                    for other in range(tags):
                        if best[step, other, lane] + end[other] > best[step, tag, lane] + end[tag]:
                            tag = other
                path[firsts[lane] + step] = tag
                current[lane] = origins[step, tag, lane]
