"""Scores tokens with trained weights."""

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.native.hashing import HashTable
from nerfw.native.simd import LANES
from nerfw.plugin import Batch, State
from nerfw_plugins.taggers.crf.cache import RowCache
from nerfw_plugins.taggers.crf.hidden import HiddenLayer
from nerfw_plugins.taggers.crf.kernels import Pattern, Rows, score_rows, score_tokens, with_room
from nerfw_plugins.taggers.crf.layout import Derived, Layout


class Scorer:
    def __init__(self, layout: Layout, state: State, hidden: HiddenLayer | None) -> None:
        self._layout, self._tags = layout, len(state["bias"])
        self._index = HashTable(state["keys"])
        self._pattern, moved = Pattern.of(state["bounds"], state["columns"])
        self._weights = with_room(len(self._pattern.columns))
        self._weights[moved] = state["weights"]
        self._bias = np.append(state["bias"], with_room(0))
        self._scores = np.zeros((0, self._tags), np.float32)
        self._views, self._hidden = [layout.views(self._tags)], hidden
        widths = {table.layer: len(table.places) * self._tags for table in layout.tables}
        if hidden:
            # Its stretches end the rows of its layer, so a word is looked up once for both.
            column = widths.setdefault(hidden.layer, 0)
            self._views.append(hidden.views(list(widths).index(hidden.layer), column))
            widths[hidden.layer] += hidden.width
        self._layers, self._widths = list(widths), list(widths.values())
        outside = list(map(with_room, self._widths))
        for table, row in zip(layout.tables, outside, strict=False):
            self._add(table.outside(), row, 0)
        outside = [row[:-LANES] for row in outside]
        self._cache = RowCache(self._layers, outside, self._fill, len(self._views))

    def scores(self, batch: Batch) -> Floats:
        """A row per token, then spare rows. It is overwritten by the next call."""
        if len(self._scores) < len(batch) + LANES:
            self._scores = np.zeros((len(batch) * 5 // 4 + LANES, self._tags), np.float32)
        flat, sources = self._scores.ravel(), self._cache.sources(batch, *self._views)
        score_tokens(sources[0], 0, len(batch), self._tags, self._cache.table, self._bias, flat)
        for derived in self._layout.of_tokens(batch):
            self._add(derived, flat, self._tags)
        if self._hidden:
            self._hidden.add_to(self._scores, sources[1], self._cache.table)
        return self._scores

    def _fill(self, number: int, values: list[str], rows: Floats) -> None:
        width, hidden = self._widths[number], self._hidden
        if number < len(self._layout.tables):
            for derived in self._layout.tables[number].derive(values):
                self._add(derived, rows, width)
        if hidden and hidden.layer == self._layers[number]:
            rows[: len(values) * width].reshape(-1, width)[:, -hidden.width :] = hidden.rows(values)

    def _add(self, derived: Derived, scores: Floats, width: int) -> None:
        features = derived.features
        count = len(features.indptr) - 1
        found, targets = self._index.find(features.hashes), np.arange(count) * width
        rows = Rows(features.indptr, found, features.data, targets)
        score_rows(rows, 0, count, self._pattern, self._weights, scores, 0)
