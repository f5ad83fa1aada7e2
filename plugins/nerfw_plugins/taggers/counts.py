"""What a network counts in its training data before it starts."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Hashes, Ints
from nerfw.native.hashing import HashTable
from nerfw.plugin import Features

MIN_COUNT = 2
"""What was seen once counts as unknown, so that the network learns what to do with the unknown."""


def tag_counts(gold: Ints, tag_bounds: Ints) -> Ints:
    """How often the gold has each column of the scores."""
    return np.bincount((gold + tag_bounds[:-1, None]).ravel(), minlength=tag_bounds[-1])


def uses_of(rows: Ints, features: Features) -> Ints:
    """How many tokens have each entry of the features, from each token's row."""
    lengths = np.diff(features.indptr)
    return np.repeat(np.bincount(rows, minlength=len(lengths)), lengths)


def common_hashes(rows: Ints, blocks: Sequence[Features]) -> Hashes:
    """The features that enough tokens have."""
    seen = HashTable(np.concatenate([np.zeros(0, np.uint64), *(each.hashes for each in blocks)]))
    uses = np.concatenate([[], *(uses_of(rows, each) for each in blocks)])
    return seen.hashes[np.bincount(seen.ids, uses) >= MIN_COUNT]
