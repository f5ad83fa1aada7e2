"""The `window` member: one hidden layer over a token and its two neighbours.

    x(v)         = [Σ_f amount(v, f) · embeddings[f], vector(v)]            (inputs,)
    row(v)       = x(v) @ hidden_weights                                    (3 * units,)
    hidden[t]    = relu(hidden_bias + Σ_k row(value[t + OFFSETS[k]])[slice k])    (units,)
    emissions[t] = hidden[t] @ output_weights + output_bias                 (tags,)

It can weigh one word by another, as no sum of features can. In tagging, a value's row is computed
once (Devlin et al. 2014; Chen and Manning 2014).
"""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Flags, Floats
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable
from nerfw.native.simd import padded_copy, padded_zeros
from nerfw.plugin import (
    Batch,
    ConfigError,
    Context,
    DevSet,
    Gold,
    Member,
    Scores,
    State,
    Transitions,
)
from nerfw_plugins.taggers.crf import WindowNetworkOptions
from nerfw_plugins.taggers.crf.cache import RowCache, RowCaches
from nerfw_plugins.taggers.crf.kernels import Rows, tokens_forward
from nerfw_plugins.taggers.crf.window_inputs import OFFSETS, EmbeddingBag, ValueReader
from nerfw_plugins.taggers.neural.lstm import Linear

_CHUNK = 1024  # The units of this many tokens stay in the processor's cache.


class WindowMember(Member[WindowNetworkOptions]):
    """The window network of Collobert et al. 2011: the `crf` tagger's hidden layer."""

    def __init__(self, options: WindowNetworkOptions, context: Context) -> None:
        super().__init__(options, context)
        if not context.has_vectors:
            raise ConfigError(
                "The hidden layer reads word vectors. Give --embeddings, or --set tagger.hidden=0."
            )
        self._scheme, self.reader = context.scheme, ValueReader(context)

    @property
    def needs(self) -> Sequence[str]:
        return [self.reader.layer]

    def fit(self, train: Batch, gold: Gold, dev: DevSet | None) -> None:
        from nerfw_plugins.taggers.crf import window_training  # Tagging starts without it.

        units = self.options.units
        state = window_training.train(self.reader, train, gold, units, self.context)
        kept = self.reader.layout.permitted(state["hashes"], train)
        self.restore(state | {name: state[name][kept] for name in ("hashes", "embeddings")})

    def score(self, batch: Batch) -> Scores:
        units = self.options.units
        emissions, hidden = (
            np.empty((len(batch), self._tags), np.float32),
            padded_zeros(_CHUNK * units),
        )
        with self._caches.borrowed() as cache:
            indices = cache.indices(batch, self._slices)
            for begin in range(0, len(batch), _CHUNK):
                chunk = indices[begin : begin + _CHUNK]
                tokens_forward(chunk, units, cache.table, self._hidden_bias, hidden)
                used = hidden[: len(chunk) * units]
                _relu(used)
                output = self._output(used.reshape(-1, units))
                emissions[begin : begin + _CHUNK] = output[:, : self._tags]
        return Scores(emissions, self._transitions)

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state, self._features = state, HashTable(state["hashes"])
        self._embeddings = EmbeddingBag(state["embeddings"].astype(np.float32))
        units, self._tags = state["output_weights"].shape
        self._slices = np.array([(0, offset, n * units) for n, offset in enumerate(OFFSETS)])
        self._outside = np.zeros(len(OFFSETS) * units, np.float32)
        self._hidden = Linear(state["hidden_weights"].T, np.zeros_like(self._outside))
        self._hidden_bias = padded_copy(state["hidden_bias"])
        self._output = Linear(state["output_weights"].T, state["output_bias"])
        chains = range(len(self._scheme.chains))
        self._transitions = [Transitions(state[f"transitions.{chain}"]) for chain in chains]
        self._caches = RowCaches(self._new_cache, self.context.jobs)

    def holds(self, words: Sequence[str]) -> Flags:
        return self.reader.layout.holds(self._features, words)

    def _new_cache(self) -> RowCache:
        return RowCache([self.reader.layer], [self._outside], self._fill)

    def _fill(self, layer: int, values: list[str], table: Floats) -> None:
        targets, width = np.arange(len(values)) * self._embeddings.dim, len(self._outside)
        blocks = [
            Rows(features.indptr, self._features.find(features.hashes), features.data, targets)
            for features in self.reader.features(values)
        ]
        inputs = np.hstack(
            [self._embeddings.sums(blocks, len(values)), self.reader.vectors(values)]
        )
        table[: len(values) * width].reshape(-1, width)[:] = self._hidden(inputs)[:, :width]


@kernel
def _relu(values: Floats) -> None:
    for position in range(len(values)):
        values[position] = max(values[position], np.float32(0))
