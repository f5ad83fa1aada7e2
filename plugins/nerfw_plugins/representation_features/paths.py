"""Features from a word's path in a tree of clusters."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nerfw.native.arrays import Hashes
from nerfw.native.hashing import hashes_of, namespaced, pair_hashes
from nerfw.plugin import Batch, Context, Features, Options, TokenFeatures, ValueFeatures
from nerfw_plugins.representation_features import PrefixOptions


class PathPrefixes(ValueFeatures[PrefixOptions]):
    """A word's path in the tree of clusters, and prefixes of it."""

    def __init__(self, options: PrefixOptions, context: Context) -> None:
        super().__init__(options, context)
        self.clusters = context.clusters

    @cached_property
    def _hashes(self) -> Hashes:
        """A row per cluster, and an empty one for words that have none."""
        paths = self.clusters.paths
        columns = [hashes_of([f"={path}" for path in paths])]
        for length in self.options.prefixes:
            shorter = np.array([length < len(path) for path in paths])
            columns.append(hashes_of([path[:length] for path in paths]) * shorter)
        return np.pad(np.transpose(columns), [(0, 1), (0, 0)])

    def of_values(self, values: Sequence[str]) -> Features:
        return Features.from_hashes(self._hashes[self.clusters.lookup(values)])


class PathPairs(TokenFeatures[Options]):
    """Pairs of paths among a token and its two neighbours."""

    def __init__(self, options: Options, context: Context) -> None:
        super().__init__(options, context)
        self.clusters = context.clusters

    def of_tokens(self, batch: Batch) -> Features:
        words = batch.layer("word")
        centre = self.clusters.lookup(words.values)[words.ids].astype(np.uint64)
        padded = np.append(centre, np.uint64(len(self.clusters.paths)))
        before, after = padded[batch.neighbours(-1)], padded[batch.neighbours(1)]
        pairs = (before, centre), (centre, after), (before, after)
        hashes = [
            pair_hashes(namespaced(left, kind), right) for kind, (left, right) in enumerate(pairs)
        ]
        return Features.from_hashes(np.transpose(hashes))
