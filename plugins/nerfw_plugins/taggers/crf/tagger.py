"""The `crf` tagger."""

from collections.abc import Sequence
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from nerfw.native.arrays import Ints, bounds_of
from nerfw.plugin import Batch, ConfigError, Context, Entity, ModelError, State, Tagger, Transitions
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.crf import CrfOptions
from nerfw_plugins.taggers.crf.hidden import HiddenLayer, Reader
from nerfw_plugins.taggers.crf.layout import Layout
from nerfw_plugins.taggers.crf.scorer import Scorer
from nerfw_plugins.taggers.scores import Scored, fit_weights

_HIDDEN = "hidden."
_ENOUGH_DEV_ENTITIES = 100  # With fewer, the temperature is better guessed than fitted.


class Crf(Tagger[CrfOptions]):
    def __init__(self, options: CrfOptions, context: Context) -> None:
        super().__init__(options, context)
        if not context.features:
            raise ConfigError("The crf tagger needs features. Name some with --features.")
        if options.hidden and not context.has_vectors:
            raise ConfigError(
                "The hidden layer reads word vectors. Give --embeddings, or --set tagger.hidden=0."
            )
        self._scheme, self._layout = context.scheme, Layout(context.features)
        self._reader = Reader(context) if options.hidden else None
        self._tagging = Lock()  # The scorer's cache and scores serve one thread at a time.

    @property
    def needs(self) -> Sequence[str]:
        return [self._reader.layer] if self._reader else []

    def fit(self, train: Batch, dev: Batch | None) -> None:
        gold = self._scheme.encode(train)
        state, share = self._fit_features(train, gold), 1.0
        if self._reader:
            from nerfw_plugins.taggers.crf import hidden_training  # Tagging starts without it.

            # Trained apart, neither leans on the other, and their mean is better than both.
            layer = hidden_training.train(
                self._reader, train, gold, self.options.hidden, self.context
            )
            state["bias"] += layer.pop("tag_bias")
            for name in self._transition_names:
                state[name] += layer.pop(name)
            state, share = state | prefixed(_HIDDEN, layer), 0.5
        if self.options.temperature:
            sureness = 1 / self.options.temperature
        elif dev is None or dev.entity_count < _ENOUGH_DEV_ENTITIES:
            sureness = self.options.guessed_sureness(train.entity_count)
        else:
            self.restore(self._scaled(state, share))
            [sureness] = fit_weights([self.score(dev)], self._scheme, dev)
        self.restore(self._scaled(state, share * sureness))

    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        with self._tagging:
            return self._scheme.decode(batch, self._scorer.scores(batch), self._transitions)

    def score(self, batch: Batch) -> Scored:
        with self._tagging:
            return Scored(self._scorer.scores(batch)[: len(batch)].copy(), self._transitions)

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        fits = len(state["bias"]) == self._scheme.tag_bounds[-1]
        if not (fits and np.array_equal(state["views"], self._views())):
            raise ModelError("The model's weights don't fit its features and scheme. Retrain it.")
        hidden = HiddenLayer(self._reader, under(_HIDDEN, state)) if self._reader else None
        self._state, self._scorer = state, Scorer(self._layout, state, hidden)
        self._transitions = [Transitions(state[name]) for name in self._transition_names]

    def _fit_features(self, train: Batch, gold: Ints) -> dict[str, Any]:
        # Imported here, so that tagging starts without SciPy.
        from nerfw_plugins.taggers.crf.problem import Problem

        problem = Problem(self._layout, train, gold, self._scheme.tag_bounds)
        engine = import_module(f"{__package__}.{self.options.engine}")
        settings = self.options.settings(train.entity_count)
        learned = engine.train(problem, settings, self.context.jobs)
        weights, rest = np.split(learned, [len(problem.columns)])
        bias, between = problem.split(rest.copy())
        counts = np.diff(bounds_of(weights != 0)[problem.bounds])
        return {
            "keys": problem.hashes[counts > 0],
            "bounds": bounds_of(counts[counts > 0]),
            "columns": problem.columns[weights != 0].astype(np.int32),
            "weights": weights[weights != 0],
            "bias": bias + problem.handicaps,
            "views": self._views(),
            **dict(zip(self._transition_names, between, strict=True)),
        }

    def _scaled(self, state: State, factor: float) -> State:
        names = {"weights", "bias", _HIDDEN + "output", *self._transition_names}
        return {name: each * factor if name in names else each for name, each in state.items()}

    @property
    def _transition_names(self) -> list[str]:
        return [f"transitions.{chain}" for chain in range(len(self._scheme.chains))]

    def _views(self) -> Ints:
        return self._layout.views(int(self._scheme.tag_bounds[-1]))
