"""What a network counts in its training data before it starts."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Hashes, Ints
from nerfw.native.hashing import HashTable
from nerfw.plugin import Features

MIN_COUNT = 2
"""What was seen once counts as unknown, so that the network learns what to do with the unknown."""


def uses_of(rows: Ints, features: Features) -> Ints:
    """(entries,): how many tokens have each entry of the features. `rows` is (tokens,)."""
    lengths = np.diff(features.indptr)
    return np.repeat(np.bincount(rows, minlength=len(lengths)), lengths)


def common_hashes(rows: Ints, blocks: Sequence[Features]) -> Hashes:
    """The features that enough tokens have, sorted. `rows` is (tokens,): their rows in a block."""
    seen = HashTable(np.concatenate([np.zeros(0, np.uint64), *(block.hashes for block in blocks)]))
    uses = np.concatenate([[], *(uses_of(rows, block) for block in blocks)])
    return np.sort(seen.hashes[np.bincount(seen.ids, uses) >= MIN_COUNT])
