"""Features that read a vector's dimensions, and the base of all that read vectors."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.plugin import (
    Batch,
    Context,
    Features,
    OptionsT,
    State,
    ValueFeatures,
    WindowOptions,
    unit_rows,
)
from nerfw.plugin.features import Place, bag_places
from nerfw_plugins.representation_features import RawOptions, UnitOptions


class VectorFeatures(ValueFeatures[OptionsT]):
    """The base of the features that read word vectors."""

    from_vectors = True
    learned: Floats
    """All that `fit` finds."""

    def __init__(self, options: OptionsT, context: Context) -> None:
        super().__init__(options, context)
        self.vectors = context.vectors

    @property
    def layer(self) -> str:
        return self.vectors.layer

    def all_vectors(self, batch: Batch) -> Floats:
        """The whole vocabulary's vectors. Word-lemma pairs have none: the batch's stand in."""
        first, *others = self.vectors.sources.values()
        values = batch.layer(self.layer).values if others else first.vocabulary.words
        return self.vectors.lookup(values)

    def state(self) -> State:
        return {name: value for name, value in vars(self).items() if name == "learned"}

    def restore(self, state: State) -> None:
        vars(self).update(state)


class RawEmb(VectorFeatures[RawOptions]):
    """Each dimension of the vector, as a real value."""

    def of_values(self, values: Sequence[str]) -> Features:
        return Features.from_matrix(self.vectors.lookup(values) * self.options.scale)


class UnitEmb(VectorFeatures[UnitOptions]):
    """Each dimension of the vector, after scaling it to length 1."""

    @property
    def places(self) -> Sequence[Place]:
        window = self.options.window
        return bag_places(window) if self.options.bag and window else super().places

    def of_values(self, values: Sequence[str]) -> Features:
        return Features.from_matrix(unit_rows(self.vectors.lookup(values)) * self.options.scale)


class BinEmb(VectorFeatures[WindowOptions]):
    """The dimensions above the mean of their positive values, or below that of the negative."""

    def fit(self, batch: Batch) -> None:
        """`learned` is (2, dimensions): the positive means, and the negative."""
        vectors = self.all_vectors(batch)
        sides = vectors > 0, vectors < 0
        sums = [vectors.sum(0, np.float64, where=side) for side in sides]
        counts = np.maximum([side.sum(0) for side in sides], 1)
        self.learned = (sums / counts).astype(np.float32)

    def of_values(self, values: Sequence[str]) -> Features:
        matrix, (high, low) = self.vectors.lookup(values), self.learned
        return Features.from_matrix(np.hstack([matrix > high, matrix < low]))
