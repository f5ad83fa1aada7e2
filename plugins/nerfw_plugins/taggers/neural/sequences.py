"""Grouping sequences of like length, so that little work goes on padding."""

from collections.abc import Iterator

import numpy as np

from nerfw.native.arrays import Floats, Ints


def by_length(lengths: Ints | Floats, *, most: int, area: int) -> Iterator[Ints]:
    """Groups of sequence numbers, longest first.

    A group has at most `most` sequences and, padded, at most `area` items, unless it is one
    sequence that is longer.
    """
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, min(most, area // int(lengths[order[0]])))
        yield order[:size]
        order = order[size:]
