"""Spherical k-means clusters of the vectors, at several sizes."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.hashing import namespaced
from nerfw.plugin import Batch, Features, unit_rows
from nerfw_plugins.representation_features import KMeansOptions
from nerfw_plugins.representation_features.vectors import VectorFeatures

_ROUNDS = 10
_MOST_WORDS = 30_000
"""The first words of a table, its most frequent, are enough to place the centres."""


class KMeans(VectorFeatures[KMeansOptions]):
    """A word's cluster in each of several k-means clusterings of the vectors."""

    def fit(self, batch: Batch) -> None:
        points = unit_rows(self.all_vectors(batch)[:_MOST_WORDS])
        random = np.random.default_rng(self.context.seed)
        self.learned = np.vstack([centres_of(points, size, random) for size in self.options.sizes])

    def of_values(self, values: Sequence[str]) -> Features:
        vectors = self.vectors.lookup(values)
        bounds = bounds_of(self.options.sizes)
        nearest = [_nearest(vectors, centres) for centres in np.split(self.learned, bounds[1:-1])]
        clusters = np.transpose(nearest) + bounds[:-1]  # (values, clusterings)
        hashes = namespaced(np.arange(bounds[-1], dtype=np.uint64), 0)[clusters]
        hashes[~vectors.any(axis=1)] = 0
        return Features.from_hashes(hashes)


def centres_of(points: Floats, size: int, random: np.random.Generator) -> Floats:
    """(size, dimensions) from (points, dimensions), both with rows of length 1."""
    from scipy.sparse import csr_array

    centres = points[np.resize(random.permutation(len(points)), size)]
    for _ in range(_ROUNDS):
        cells = _nearest(points, centres), np.arange(len(points))
        members = csr_array((np.ones(len(points), np.float32), cells), (size, len(points)))
        centres = unit_rows(members @ points)
    return centres


def _nearest(points: Floats, centres: Floats) -> Ints:
    blocks = np.array_split(points, len(points) // 256 + 1)  # Their cosines stay in the cache.
    return np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
