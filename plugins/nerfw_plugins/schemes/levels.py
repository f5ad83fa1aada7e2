"""Sorts contiguous spans into levels, within which none overlap."""

import numpy as np

from nerfw.chain.spans import Spans
from nerfw.native.arrays import Flags, Ints
from nerfw.native.compiling import kernel


def levels_of(spans: Spans, free: Flags, holds: Flags | None = None) -> Ints:
    """Give each span, longest first, the first level with room, or -1.

    `free[level, token]` is used up. `holds[level, label]` keeps labels out of levels.
    """
    if holds is None:
        holds = np.ones((len(free), spans.labels.max(initial=0) + 1), bool)
    # Of two labels on one span, the commoner always takes the first level.
    popularity = np.bincount(spans.labels)[spans.labels]
    order = np.lexsort([-popularity, spans.starts - spans.ends])
    return _first_fit(order, spans.starts, spans.ends, spans.labels, free, holds)


@kernel
def _first_fit(
    order: Ints, starts: Ints, ends: Ints, labels: Ints, free: Flags, holds: Flags
) -> Ints:
    levels = np.full(len(order), -1)
    for span in order:
        for level in range(len(free)):
            room = holds[level, labels[span]]
            for token in range(starts[span], ends[span]):
                room &= free[level, token]
            if room:
                free[level, starts[span] : ends[span]] = False
                levels[span] = level
                break
    return levels
