"""Scores tokens with trained weights, and remembers the rows of the values that it has met."""

from itertools import repeat

import numpy as np

from nerfw.plugin.arrays import Floats, Ints
from nerfw.plugin.batch import Batch
from nerfw.plugin.keys import KeyIndex
from nerfw.plugin.part import State
from nerfw.plugin.simd import LANES
from nerfw_plugins.taggers.crf.kernels import (
    Pattern,
    Rows,
    find_sources,
    score_rows,
    score_tokens,
    with_room,
)
from nerfw_plugins.taggers.crf.layout import Derived, Layout

# The cache starts anew past any of these, so memory stays flat however many new words come.
_MOST_SCORES, _MOST_VALUES, _MOST_CHARACTERS = 32_000_000, 120_000, 4_000_000


class Scorer:
    def __init__(self, layout: Layout, state: State) -> None:
        self._layout, self._tags = layout, len(state["bias"])
        self._index = KeyIndex(state["keys"])
        self._pattern, moved = Pattern.of(state["bounds"], state["columns"])
        self._weights = with_room(len(self._pattern.columns))
        self._weights[moved] = state["weights"]
        self._bias = np.append(state["bias"], with_room(0))
        self._views = layout.views(self._tags)
        self._widths = [len(table.places) * self._tags for table in layout.tables]
        self._scores = np.zeros((0, self._tags), np.float32)
        self._table = with_room(2 * _MOST_SCORES)  # Only the pages in use take memory.
        self._forget()

    def scores(self, batch: Batch) -> Floats:
        """A row per token, then spare rows. It is overwritten by the next call."""
        if len(self._scores) < len(batch) + LANES:
            self._scores = np.zeros((len(batch) * 5 // 4 + LANES, self._tags), np.float32)
        flat = self._scores.ravel()
        sources = find_sources(self._rows(batch), self._outside, self._views, batch.sentence_bounds)
        score_tokens(sources, 0, len(batch), self._tags, self._table, self._bias, flat)
        for derived in self._layout.of_tokens(batch):
            self._add(derived, flat, 0, self._tags)
        return self._scores

    def _rows(self, batch: Batch) -> Ints:
        """Where each token's row starts, for each table."""
        layers = [batch.layer(table.layer) for table in self._layout.tables]
        known = sum(map(len, self._known))
        if self._used > _MOST_SCORES or known > _MOST_VALUES or self._characters > _MOST_CHARACTERS:
            self._forget()
        rows = np.empty((len(layers), len(batch)), np.int64)
        for number, layer in enumerate(layers):
            starts = np.fromiter(map(self._known[number].get, layer.values, repeat(-1)), np.int64)
            new = np.flatnonzero(starts < 0)
            if len(new):
                starts[new] = self._learn(number, [layer.values[each] for each in new.tolist()])
            rows[number] = starts[layer.ids]
        return rows

    def _learn(self, table: int, values: list[str]) -> Ints:
        width = self._widths[table]
        first = self._take(len(values) * width)
        for derived in self._layout.tables[table].derive(values):
            self._add(derived, self._table, first, width)
        starts = first + np.arange(len(values)) * width
        self._known[table].update(zip(values, starts.tolist(), strict=True))
        self._characters += sum(map(len, values))
        return starts

    def _forget(self) -> None:
        self._known: list[dict[str, int]] = [{} for _ in self._widths]
        self._used = self._characters = 0
        self._outside = np.array([self._take(width) for width in self._widths], np.int64)
        for table, first in zip(self._layout.tables, self._outside.tolist(), strict=True):
            self._add(table.outside(), self._table, first, 0)

    def _take(self, size: int) -> int:
        first, self._used = self._used, self._used + size
        if self._used + LANES > len(self._table):
            larger = with_room(2 * self._used)
            larger[:first] = self._table[:first]
            self._table = larger
        self._table[first : self._used] = 0
        return first

    def _add(self, derived: Derived, scores: Floats, first: int, width: int) -> None:
        features = derived.features
        count = len(features.bounds) - 1
        targets = first + np.arange(count) * width
        rows = Rows(features.bounds, self._index.find(features.keys), features.amounts, targets)
        score_rows(rows, 0, count, self._pattern, self._weights, scores, 0)
