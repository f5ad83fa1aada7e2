"""The `crf` tagger."""

from collections.abc import Sequence
from importlib import import_module
from threading import Lock

import numpy as np

from nerfw.plugin import ConfigError, Entity, ModelError
from nerfw.plugin.arrays import Floats, Ints, bounds_of
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import Context, State
from nerfw.plugin.schemes import Transitions
from nerfw.plugin.taggers import Tagger
from nerfw_plugins.taggers.crf import CrfOptions
from nerfw_plugins.taggers.crf.layout import Layout
from nerfw_plugins.taggers.crf.scorer import Scorer


class Crf(Tagger[CrfOptions]):
    def __init__(self, options: CrfOptions, context: Context) -> None:
        super().__init__(options, context)
        if not context.features:
            raise ConfigError("The crf tagger needs features. Name some with --features.")
        self._scheme, self._layout = context.scheme, Layout(context.features)
        self._tagging = Lock()  # The scorer's cache and scores serve one thread at a time.

    def fit(self, train: Batch, dev: Batch | None) -> None:
        # Imported here, so that tagging starts without SciPy.
        from nerfw_plugins.taggers.crf.problem import Problem

        problem = Problem(self._layout, train, self._scheme.encode(train), self._scheme.tag_bounds)
        engine = import_module(f"{__package__}.{self.options.engine}")
        settings = self.options.settings(train.entity_count)
        learned = engine.train(problem, settings, self.context.jobs)
        weights, rest = np.split(learned, [len(problem.columns)])
        bias, between = problem.split(rest.copy())
        counts = np.diff(bounds_of(weights != 0)[problem.bounds])
        self.restore(
            {
                "keys": problem.keys[counts > 0],
                "bounds": bounds_of(counts[counts > 0]),
                "columns": problem.columns[weights != 0].astype(np.int32),
                "weights": weights[weights != 0],
                "bias": bias + problem.handicaps,
                "views": self._views(),
                **{f"transitions.{chain}": scores for chain, scores in enumerate(between)},
            }
        )

    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        with self._tagging:
            return self._scheme.decode(batch, self._scorer.scores(batch), self.transitions)

    def scores(self, batch: Batch) -> Floats:
        """Each token's score for each tag."""
        with self._tagging:
            return self._scorer.scores(batch)[: len(batch), : self._scheme.tag_bounds[-1]].copy()

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        fits = len(state["bias"]) == self._scheme.tag_bounds[-1]
        if not (fits and np.array_equal(state["views"], self._views())):
            raise ModelError("The model's weights don't fit its features and scheme. Retrain it.")
        self._state, self._scorer = state, Scorer(self._layout, state)
        chains = range(len(self._scheme.chains))
        self.transitions = [Transitions(state[f"transitions.{chain}"]) for chain in chains]

    def _views(self) -> Ints:
        return self._layout.views(int(self._scheme.tag_bounds[-1]))
