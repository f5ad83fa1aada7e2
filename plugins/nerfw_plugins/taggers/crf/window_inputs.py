"""What the window network reads of each value, in training and in tagging."""

from collections.abc import Sequence

from nerfw.native.arrays import Floats
from nerfw.native.simd import LANES, padded_copy, padded_zeros
from nerfw.plugin import (
    Context,
    Features,
    ValueFeatures,
    unit_rows,
)
from nerfw_plugins.taggers.crf.kernels import Pattern, Rows, rows_forward
from nerfw_plugins.taggers.crf.layout import Layout

OFFSETS = (-1, 0, 1)
_VECTOR_SIZE = 0.5  # The root mean square that vectors are scaled to.


class ValueReader:
    """What the network reads of each value of the vectors' layer."""

    def __init__(self, context: Context) -> None:
        self._vectors = context.vectors
        self.layer = self._vectors.layer
        # Features with no window, such as n-grams, only let it learn the training data by heart.
        derivers = [
            deriver
            for deriver in context.features
            if isinstance(deriver, ValueFeatures) and not deriver.from_vectors
            if deriver.layer == self.layer and len(deriver.places) > 1
        ]
        self.layout = Layout(derivers)

    def features(self, values: Sequence[str]) -> list[Features]:
        """Each deriver's, with a row per value."""
        layers = self.layout.layers
        return [derived.features for rows in layers for derived in rows.derive(values)]

    def vectors(self, values: Sequence[str]) -> Floats:
        """(values, dim)"""
        vectors = unit_rows(self._vectors.lookup(values))
        vectors *= _VECTOR_SIZE * vectors.shape[1] ** 0.5
        return vectors


class EmbeddingBag:
    """A vector for each feature: a dense W for `rows_forward`."""

    def __init__(self, vectors: Floats) -> None:
        """`vectors` is (features, dim)."""
        self.dim, self.pattern = vectors.shape[1], Pattern.dense(*vectors.shape)
        self.flat = padded_copy(vectors)
        self.vectors = self.flat[:-LANES].reshape(vectors.shape)

    def sums(self, blocks: Sequence[Rows], count: int) -> Floats:
        """(count, dim): for each row, the sum of its features' vectors in all the blocks."""
        sums = padded_zeros(count * self.dim)
        for rows in blocks:
            rows_forward(rows, 0, count, self.pattern, self.flat, sums, 0)
        return sums[:-LANES].reshape(count, self.dim)
