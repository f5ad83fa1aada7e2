"""A hidden layer, whose scores are added to the CRF's.

It reads the vectors and the spelling of a token and its two neighbours, and so can weigh one by
another, as no sum of features can. What a value adds to the units is computed once for that value.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable
from nerfw.native.simd import LANES
from nerfw.plugin import Context, Features, State, ValueFeatures, unit_rows
from nerfw_plugins.taggers.crf.kernels import Pattern, Rows, score_rows, score_tokens, with_room
from nerfw_plugins.taggers.crf.layout import Layout
from nerfw_plugins.taggers.neural.lstm import Linear

OFFSETS = (-1, 0, 1)
_VECTOR_SIZE = 0.5  # The root mean square that vectors are scaled to.
_CHUNK = 1024  # The units of this many tokens stay in the processor's cache.


class Reader:
    """What the hidden layer reads of each value of the vectors' layer."""

    def __init__(self, context: Context) -> None:
        self._vectors = context.vectors
        self.layer = self._vectors.layer
        # Features with no window, such as n-grams, only let it learn the training data by heart.
        own = [
            each
            for each in context.features
            if isinstance(each, ValueFeatures) and not each.from_vectors
            if each.layer == self.layer and len(each.places) > 1
        ]
        self._tables = Layout(own).tables

    def features(self, values: Sequence[str]) -> list[Features]:
        return [each.features for table in self._tables for each in table.derive(values)]

    def vectors(self, values: Sequence[str]) -> Floats:
        vectors = unit_rows(self._vectors.lookup(values))
        vectors *= _VECTOR_SIZE * vectors.shape[1] ** 0.5
        return vectors


class Table:
    """A vector for each feature, as the CRF's kernels take weights."""

    def __init__(self, vectors: Floats) -> None:
        count, self.dim = vectors.shape
        columns: Any = np.tile(np.arange(self.dim, dtype=np.uint32), count)
        self.pattern = Pattern((np.arange(count + 1) * self.dim).astype(np.uint32), columns)
        self.flat = np.append(vectors, with_room(0))
        self.vectors = self.flat[:-LANES].reshape(vectors.shape)

    def sums(self, blocks: Sequence[Rows], count: int) -> Floats:
        """For each of `count` rows, the sum of its features' vectors in all the blocks."""
        sums = with_room(count * self.dim)
        for rows in blocks:
            score_rows(rows, 0, count, self.pattern, self.flat, sums, 0)
        return sums[:-LANES].reshape(count, self.dim)


class HiddenLayer:
    def __init__(self, reader: Reader, state: State) -> None:
        self._reader, self._index = reader, HashTable(state["keys"])
        self._table = Table(state["table"].astype(np.float32))
        self._units, self._tags = state["output"].shape
        self.layer, self.width = reader.layer, len(OFFSETS) * self._units
        self._first = Linear(state["first"].T, np.zeros(self.width, np.float32))
        self._bias = np.append(state["bias"], with_room(0))
        self._output = Linear(state["output"].T, np.zeros(self._tags, np.float32))

    def rows(self, values: Sequence[str]) -> Floats:
        """What each value adds to the units, as a stretch for each offset."""
        targets = np.arange(len(values)) * self._table.dim
        blocks = [
            Rows(each.indptr, self._index.find(each.hashes), each.data, targets)
            for each in self._reader.features(values)
        ]
        inputs = np.hstack([self._table.sums(blocks, len(values)), self._reader.vectors(values)])
        return self._first(inputs)[:, : self.width]

    def views(self, table: int, column: int) -> Ints:
        """As `Layout.views`, for rows that start at this column of that table."""
        return np.array([(table, each, column + n * self._units) for n, each in enumerate(OFFSETS)])

    def add_to(self, scores: Floats, sources: Ints, table: Floats) -> None:
        room = with_room(_CHUNK * self._units)
        for begin in range(0, len(sources), _CHUNK):
            end = min(begin + _CHUNK, len(sources))
            score_tokens(sources, begin, end, self._units, table, self._bias, room)
            units = room[: (end - begin) * self._units]
            _rectify(units)
            scores[begin:end] += self._output(units.reshape(-1, self._units))[:, : self._tags]


@kernel
def _rectify(values: Floats) -> None:
    for position in range(len(values)):
        values[position] = max(values[position], np.float32(0))
