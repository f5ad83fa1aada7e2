"""Remembers the row of each value that tagging has met, and finds the rows of a batch's tokens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat

import numpy as np

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.simd import LANES, padded_zeros
from nerfw.plugin import Batch
from nerfw_plugins.taggers.crf.kernels import gather_indices

# The cache starts anew past any of these, so memory stays flat however many new words come.
_MOST_SCORES, _MOST_VALUES, _MOST_CHARACTERS = 32_000_000, 120_000, 4_000_000
_AT_ONCE = 2048  # Values whose features are in memory together.

Fill = Callable[[int, list[str], Floats], None]
"""Takes a layer's number and new values of it, and adds their rows to the flat zeros it gets."""


class RowCache:
    """One flat `table` holds the rows of several layers, each layer's of its own width."""

    def __init__(self, layers: Sequence[str], outside: Sequence[Floats], fill: Fill) -> None:
        """`outside` has each layer's row, (width,), for what lies beyond the sentence."""
        self._layers, self._fill = layers, fill
        self._widths = [len(row) for row in outside]
        self._outside = bounds_of(self._widths)
        # Only the pages in use take memory.
        self.table = padded_zeros(2 * _MOST_SCORES + self._outside[-1])
        self.table[: self._outside[-1]] = np.concatenate([np.zeros(0), *outside])
        self._forget()

    def indices(self, batch: Batch, slices: Ints) -> Ints:
        """The batch's `gather_indices` into `table`, which this call may replace."""
        known = sum(map(len, self._known))
        if self._used > _MOST_SCORES or known > _MOST_VALUES or self._characters > _MOST_CHARACTERS:
            self._forget()
        rows = np.empty((len(self._layers), len(batch)), np.int64)
        for number, layer in enumerate(map(batch.layer, self._layers)):
            found = map(self._known[number].get, layer.values, repeat(-1))
            starts = np.fromiter(found, np.int64, len(layer.values))
            new = (starts < 0).nonzero()[0]
            if len(new):
                starts[new] = self._learn(number, [layer.values[value] for value in new.tolist()])
            rows[number] = starts.take(layer.ids)
        return gather_indices(rows, self._outside, slices, batch.sentence_bounds)

    def _learn(self, layer: int, values: list[str]) -> Ints:
        first, width = self._used, self._widths[layer]
        self._used += len(values) * width
        if self._used + LANES > len(self.table):
            larger = padded_zeros(2 * self._used)
            larger[:first] = self.table[:first]
            self.table = larger
        self.table[first : self._used] = 0
        for done in range(0, len(values), _AT_ONCE):
            self._fill(layer, values[done : done + _AT_ONCE], self.table[first + done * width :])
        starts: Ints = np.arange(first, self._used, width)
        self._known[layer].update(zip(values, starts.tolist(), strict=True))
        self._characters += sum(map(len, values))
        return starts

    def _forget(self) -> None:
        self._known: list[dict[str, int]] = [{} for _ in self._layers]
        self._used, self._characters = int(self._outside[-1]), 0


class RowCaches:
    """Lends each tagging thread a cache of its own.

    There is no lock, so a process that forks while another thread tags merely lacks that cache.
    """

    def __init__(self, make: Callable[[], RowCache], most_idle: int) -> None:
        self._make, self._most_idle = make, most_idle
        self._idle: list[RowCache] = []

    @contextmanager
    def borrowed(self) -> Iterator[RowCache]:
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = self._make()
        yield cache
        # After an error this is not reached, and the cache, which may be half filled, is dropped.
        self._idle.append(cache)
        del self._idle[: -self._most_idle]
