"""The best legal path through each sentence."""

import numpy as np

from nerfw.decoding.lattice import pad
from nerfw.plugin.arrays import Floats, Ints, kernel
from nerfw.plugin.simd import LANES, filled, first, largest, load, maximum, store


def best_paths(
    scores: Floats, column: int, sentence_bounds: Ints, between: Floats, start: Floats, end: Floats
) -> Ints:
    """A tag per token. The chain's scores begin at `column`, and -inf marks what is illegal."""
    tags = len(start)
    between, start, end = (pad(each, -np.inf, np.float32) for each in (between, start, end))
    best = np.empty((np.diff(sentence_bounds).max(), len(start)), np.float32)
    return _best_paths(scores, column, tags, sentence_bounds, between, start, end, best)


@kernel
def _best_paths(
    scores: Floats,
    column: int,
    tags: int,
    sentence_bounds: Ints,
    between: Floats,
    start: Floats,
    end: Floats,
    best: Floats,
) -> Ints:
    path = np.empty(sentence_bounds[-1], np.int32)
    arriving = np.concatenate((between.T, end.reshape(1, -1))).copy()
    width = len(start)
    for sentence in range(len(sentence_bounds) - 1):
        begin, length = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        length -= begin
        top = np.float32(0.0)
        for token in range(length):
            leading = filled(best, -np.inf)
            for block in range(0, width, LANES):
                a = b = load(start, block) if token == 0 else filled(best, -np.inf)
                for tag in range(0, tags if token else 0, 2):
                    a = maximum(a, load(between, tag * width + block) + best[token - 1, tag])
                    b = maximum(
                        b, load(between, (tag + 1) * width + block) + best[token - 1, tag + 1]
                    )
                own = load(scores, (begin + token) * scores.shape[1] + column + block)
                # Taking away the last token's best keeps long sentences precise.
                reached = maximum(a, b) + (first(own, tags - block, 0.0) - top)
                store(best, token * width + block, reached)
                leading = maximum(leading, reached)
            top = largest(leading)
        following = width
        for token in range(length - 1, -1, -1):
            leading = filled(best, -np.inf)
            for block in range(0, width, LANES):
                way = load(best, token * width + block) + load(arriving, following * width + block)
                leading = maximum(leading, way)
            top, tag = largest(leading), 0
            while tag < tags - 1 and best[token, tag] + arriving[following, tag] < top:
                tag += 1
            path[begin + token] = following = tag
    return path
