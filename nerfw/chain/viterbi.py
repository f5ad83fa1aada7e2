"""The best legal path through each sentence.

    best[0, j] = start[j] + emissions[0, j]
    best[t, j] = max_i (best[t-1, i] + transitions[i, j]) + emissions[t, j]

The path ends in the tag that maximises best[n-1, j] + end[j], and follows the backpointers from
there. `lanes` explains the arrays' layout.
"""

import numpy as np

from nerfw.chain.graph import Arcs
from nerfw.chain.lanes import Blocks, lane_array, transpose_in
from nerfw.native.arrays import Floats, Index, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, filled, if_greater, load, maximum, store


def best_paths(emissions: Floats, column: int, blocks: Blocks, arcs: Arcs) -> Ints:
    """A tag for each token, from `emissions`, (tokens + LANES, tags of all chains).

    The chain's tags begin at `column`. `arcs` has scores, with -inf for what is illegal.
    """
    best = lane_array(blocks.longest, len(arcs.start), np.float32)
    return _viterbi(emissions, column, blocks, arcs, best, np.empty(best.shape, np.float32))


@kernel
def _viterbi(
    emissions: Floats,  # (tokens + LANES, tags of all chains)
    column: int,
    blocks: Blocks,
    arcs: Arcs,
    best: Floats,  # (steps, tags, LANES), working memory
    backpointers: Floats,  # the same; tags are held as floats, to share the scores' vectors
) -> Ints:
    tokens: Index = 0
    for length in blocks.lengths.flat:
        tokens += length
    path = np.empty(tokens, np.int32)
    indptr, earlier_tags, edge_scores = arcs.incoming
    closing, opening, start, end = arcs.closing, arcs.opening, arcs.start, arcs.end
    tags, width = len(start), len(start) * LANES
    for block in range(len(blocks.starts)):
        starts, lengths = blocks.starts[block], blocks.lengths[block]
        transpose_in(emissions, column, starts, lengths, best)
        previous_highest = filled(best, 0.0)
        for step in range(lengths[0]):
            here, previous, highest = step * width, (step - 1) * width, filled(best, -np.inf)
            closed, best_closing = filled(best, -np.inf), filled(best, 0.0)
            for number in range(len(closing) if step else 0):
                candidate = load(best, previous + closing[number] * LANES)
                best_closing = if_greater(candidate, closed, closing[number], best_closing)
                closed = maximum(candidate, closed)
            for tag in range(tags):
                backpointer = best_closing
                if step:
                    reached = closed + opening[tag]
                    for edge in range(indptr[tag], indptr[tag + 1]):
                        earlier = earlier_tags[edge]
                        candidate = load(best, previous + earlier * LANES) + edge_scores[edge]
                        backpointer = if_greater(candidate, reached, earlier, backpointer)
                        reached = maximum(candidate, reached)
                else:
                    reached = filled(best, start[tag])
                at = here + tag * LANES
                # Taking away the last step's highest score keeps long sentences precise.
                reached = reached - previous_highest + load(best, at)
                store(best, at, reached)
                store(backpointers, at, backpointer)
                highest = maximum(highest, reached)
            previous_highest = highest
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
                path[starts[lane] + step] = tag
                current[lane] = backpointers[step, tag, lane]
    return path
