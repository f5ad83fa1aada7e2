"""Counts of the words that stand near each other."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nerfw.native.arrays import Ints

END = -1
"""Among word numbers: the end of a sentence."""


def count_pairs(chunks: Iterable[Ints], size: int, weights: Mapping[int, float]) -> Any:
    """A sparse matrix: how often the column's word follows the row's before an `END`.

    `weights` says what a pair counts at each distance.
    """
    from scipy.sparse import csr_array  # Tagging starts without SciPy.

    # Sums of like size are added together, so a chunk never costs a pass over the whole total.
    sums = [csr_array((size, size))]
    for ids in chunks:
        sentences = np.cumsum(ids == END)
        firsts, seconds, amounts = [], [], []
        for distance, weight in weights.items():
            first, second = ids[:-distance], ids[distance:]
            kept = (sentences[:-distance] == sentences[distance:]) & (first >= 0) & (second >= 0)
            firsts.append(first[kept])
            seconds.append(second[kept])
            amounts.append(np.full(len(firsts[-1]), float(weight)))
        cells = np.concatenate(firsts), np.concatenate(seconds)
        counts = csr_array((np.concatenate(amounts), cells), (size, size))
        while sums and sums[-1].nnz <= 4 * counts.nnz:
            counts += sums.pop()
        sums.append(counts)
    return sum(reversed(sums[:-1]), sums[-1])
