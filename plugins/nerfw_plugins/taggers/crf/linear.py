"""The `linear` member: a weight for each feature, window offset and tag.

    emissions[t, tag] = bias[tag] + Σ_k Σ_f amount(token t + offset k, f) · W[f, k * tags + tag]

Its state has W as a CSR matrix (`indptr`, `indices`, `weights`) with a row for each of `hashes`,
and `examples`: common words by which `inspect` names the strongest features.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from nerfw.native.arrays import Flags, Floats, bounds_of, ranges
from nerfw.native.hashing import HashTable
from nerfw.native.simd import LANES, padded_copy, padded_zeros
from nerfw.plugin import (
    Batch,
    ConfigError,
    Context,
    DevSet,
    Evidence,
    Gold,
    Member,
    ModelError,
    Scores,
    State,
    Transitions,
)
from nerfw_plugins.taggers.crf import LinearOptions
from nerfw_plugins.taggers.crf.cache import RowCache, RowCaches
from nerfw_plugins.taggers.crf.kernels import Pattern, add_rows, tokens_forward
from nerfw_plugins.taggers.crf.layout import Derived, Layout


class LinearMember(Member[LinearOptions]):
    """The classical feature-based CRF (Lafferty et al. 2001)."""

    def __init__(self, options: LinearOptions, context: Context) -> None:
        super().__init__(options, context)
        if not context.features:
            raise ConfigError("The crf tagger needs features. Name some with --features.")
        self._scheme, self._layout = context.scheme, Layout(context.features)

    def fit(self, train: Batch, gold: Gold, dev: DevSet | None) -> None:
        # Imported here, so that tagging starts without SciPy.
        from nerfw_plugins.taggers.crf.evidence import examples
        from nerfw_plugins.taggers.crf.problem import Problem

        may_tie = self.options.engine != "crfsuite"
        problem = Problem(self._layout, train, gold, self._scheme.chains, may_tie=may_tie)
        engine = import_module(f"{__package__}.{self.options.engine}")
        learned = engine.train(problem, self.options.settings(train), self.context.jobs)
        weights, rest = np.split(learned, [len(problem.indices)])
        bias, transitions = problem.split(rest.copy())
        # Private features train like any other, and are dropped only now. Without them, the rest
        # would learn that a spelling which has features of its own is an entity.
        nonzero = weights != 0
        counts = np.diff(bounds_of(nonzero)[problem.indptr])
        features = np.flatnonzero(counts)
        features = features[self._layout.permitted(problem.hashes[features], train)]
        features = features[np.argsort(problem.hashes[features])]
        entries = ranges(problem.indptr[features], np.diff(problem.indptr)[features])
        entries = entries[nonzero[entries]]
        state: dict[str, Any] = {
            "hashes": problem.hashes[features],
            "indptr": bounds_of(counts[features]),
            "indices": problem.indices[entries].astype(np.int32),
            "weights": weights[entries],
            "bias": bias + problem.tag_mask,
            "slices": self._layout.slices(problem.tags),
            **{f"transitions.{chain}": matrix for chain, matrix in enumerate(transitions)},
        }
        words = examples(state, self._layout, self._scheme, train, self.context.privacy)
        self.restore(state | {"examples": words})

    def score(self, batch: Batch) -> Scores:
        emissions = np.empty((len(batch) + LANES, self._tags), np.float32)
        emissions[len(batch) :] = 0
        with self._caches.borrowed() as cache:
            indices = cache.indices(batch, self._slices)
            tokens_forward(indices, self._tags, cache.table, self._bias, emissions.ravel())
        for derived in self._layout.of_tokens(batch, emphasized=True):
            self._add(derived, emissions.ravel(), self._tags)
        return Scores(emissions, self._transitions)

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._tags = int(self._scheme.tag_bounds[-1])
        self._slices = self._layout.slices(self._tags)
        if len(state["bias"]) != self._tags or not np.array_equal(state["slices"], self._slices):
            raise ModelError("The model's weights don't fit its features and scheme. Retrain it.")
        self._state, self._features = state, HashTable(state["hashes"])
        self._pattern, positions = Pattern.of(state["indptr"], state["indices"])
        self._weights = padded_zeros(len(self._pattern.indices))
        self._weights[positions] = state["weights"]
        self._bias = padded_copy(state["bias"])
        chains = range(len(self._scheme.chains))
        self._transitions = [Transitions(state[f"transitions.{chain}"]) for chain in chains]
        self._widths = [len(rows.window) * self._tags for rows in self._layout.layers]
        self._caches = RowCaches(self._new_cache, self.context.jobs)

    def holds(self, words: Sequence[str]) -> Flags:
        return super().holds(words) | self._layout.holds(self._features, words)

    def strongest(self, words: Sequence[str]) -> list[Evidence]:
        from nerfw_plugins.taggers.crf.evidence import named

        candidates = [*self._state.get("examples", []), *words]
        return named(self._state, self._layout, self._scheme, candidates)

    def _new_cache(self) -> RowCache:
        outside = list(map(padded_zeros, self._widths))
        for rows, row in zip(self._layout.layers, outside, strict=True):
            self._add(rows.outside(), row, 0)
        layers = [rows.layer for rows in self._layout.layers]
        return RowCache(layers, [row[:-LANES] for row in outside], self._fill)

    def _fill(self, layer: int, values: list[str], table: Floats) -> None:
        for derived in self._layout.layers[layer].derive(values):
            self._add(derived, table, self._widths[layer])

    def _add(self, derived: Derived, table: Floats, width: int) -> None:
        """Add the features' scores to a flat, padded table of rows of this width."""
        features = derived.features
        if len(features.hashes):
            known = self._features.hashes, self._features.slots
            rows = features.indptr, features.hashes, features.data
            add_rows(*rows, *known, *self._pattern, self._weights, table, width)
