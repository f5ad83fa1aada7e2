"""Remembers a row of numbers for each value that it has met, and finds them for tokens."""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.simd import LANES
from nerfw.plugin import Batch
from nerfw_plugins.taggers.crf.kernels import find_sources, with_room

# The cache starts anew past any of these, so memory stays flat however many new words come.
_MOST_SCORES, _MOST_VALUES, _MOST_CHARACTERS = 32_000_000, 120_000, 4_000_000
_AT_ONCE = 2048  # Values whose features are in memory together.

Fill = Callable[[int, list[str], Floats], None]
"""Takes a layer's number and new values of it, and adds their rows to the zeros that it gets."""


class RowCache:
    def __init__(
        self, layers: Sequence[str], outside: Sequence[Floats], fill: Fill, models: int
    ) -> None:
        """`outside` has each layer's row beyond the sentence. `models` share each row."""
        self._layers, self._fill, self._most = layers, fill, models * _MOST_SCORES
        self._widths = [len(row) for row in outside]
        self._outside = bounds_of(self._widths)
        self.table = with_room(2 * self._most)  # Only the pages in use take memory.
        self.table[: self._outside[-1]] = np.concatenate([np.zeros(0), *outside])
        self._forget()

    def sources(self, batch: Batch, *views: Ints) -> list[Ints]:
        """Where each token's stretches start in `table`, which this call may replace."""
        known = sum(map(len, self._known))
        if self._used > self._most or known > _MOST_VALUES or self._characters > _MOST_CHARACTERS:
            self._forget()
        rows = np.empty((len(self._layers), len(batch)), np.int64)
        for number, layer in enumerate(map(batch.layer, self._layers)):
            starts = np.fromiter(map(self._known[number].get, layer.values, repeat(-1)), np.int64)
            new = np.flatnonzero(starts < 0)
            if len(new):
                starts[new] = self._learn(number, [layer.values[each] for each in new.tolist()])
            rows[number] = starts[layer.ids]
        return [find_sources(rows, self._outside, each, batch.sentence_bounds) for each in views]

    def _learn(self, layer: int, values: list[str]) -> Ints:
        first, width = self._used, self._widths[layer]
        self._used += len(values) * width
        if self._used + LANES > len(self.table):
            larger = with_room(2 * self._used)
            larger[:first] = self.table[:first]
            self.table = larger
        self.table[first : self._used] = 0
        for done in range(0, len(values), _AT_ONCE):
            self._fill(layer, values[done : done + _AT_ONCE], self.table[first + done * width :])
        starts: Ints = first + np.arange(len(values)) * width
        self._known[layer].update(zip(values, starts.tolist(), strict=True))
        self._characters += sum(map(len, values))
        return starts

    def _forget(self) -> None:
        self._known: list[dict[str, int]] = [{} for _ in self._layers]
        self._used, self._characters = int(self._outside[-1]), 0
