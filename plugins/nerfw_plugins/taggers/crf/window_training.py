"""Trains the window network as a CRF of its own, by RMSprop with dropout. It needs no torch.

`window` has the forward pass. Backward, from d_emissions, the gradient of the CRF loss:

    d_hidden                        = d_emissions @ output_weights.T, where a unit was active
    d_rows[t + OFFSETS[k], slice k] = d_hidden[t]
    d_inputs                        = d_rows @ hidden_weights.T

and each matrix's gradient is its input, transposed, times its output's gradient. RMSprop is

    mean_square += _DECAY · (grad² - mean_square);   weight -= rate · grad / √(mean_square + ε)
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from nerfw.native.arrays import Floats, Ints, bounds_of, items_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable
from nerfw.native.simd import padded_copy
from nerfw.plugin import Batch, Context, Gold, Scores, Transitions, crf_loss, progress
from nerfw_plugins.taggers.counts import common_hashes
from nerfw_plugins.taggers.crf.kernels import Rows, rows_backward
from nerfw_plugins.taggers.crf.window import OFFSETS, EmbeddingBag, ValueReader

_FEATURE_DIM = 64
_PASSES, _LEAST_UPDATES, _MOST_TOKENS = 12, 600, 1200
_RATE, _EMBEDDING_RATE, _DECAY, _WARMUP = 0.004, 0.005, 0.01, 50
_FEATURE_DROPOUT, _DROPOUT = 0.75, 0.1875


def train(
    reader: ValueReader, batch: Batch, gold: Gold, units: int, context: Context
) -> dict[str, Any]:
    """Give the state of a `WindowMember`."""
    random = np.random.default_rng(context.seed)
    trainer = WindowTrainer(reader, batch, gold, units, context, random)
    steps = list(_steps(np.diff(batch.sentence_bounds), random))
    # On one thread, the number of jobs does not change the result.
    with threadpool_limits(1), progress("Training the hidden layer", len(steps)) as advance:
        for number, sentences in enumerate(steps):
            trainer.update(sentences, min((number + 1) / _WARMUP, 1, 2 * (1 - number / len(steps))))
            advance(1)
    embeddings = trainer.embeddings.vectors.astype(np.float16)
    return {"hashes": trainer.hashes, "embeddings": embeddings, **trainer.weights}


def _steps(lengths: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """The sentences of each update. A small corpus gets smaller updates, and more passes."""
    count = min(len(lengths), max(25, int(lengths.sum()) // _MOST_TOKENS))
    for _ in range(max(_PASSES, _LEAST_UPDATES // count)):
        yield from np.array_split(random.permutation(len(lengths)), count)


class WindowTrainer:
    """The network's weights, and RMSprop's state."""

    def __init__(
        self,
        reader: ValueReader,
        batch: Batch,
        gold: Gold,
        units: int,
        context: Context,
        random: np.random.Generator,
    ) -> None:
        self._gold, self._chains, self._random = gold, context.scheme.chains, random
        layer = batch.layer(reader.layer)
        self._ids = layer.ids
        self._vectors, blocks = reader.vectors(layer.values), reader.features(layer.values)
        self.hashes = common_hashes(layer.ids, blocks)
        known = HashTable(self.hashes)
        self._blocks = [(block.indptr, known.find(block.hashes), block.data) for block in blocks]

        def normal(rows: int, columns: int, deviation: float) -> Floats:
            return random.standard_normal((rows, columns), np.float32) * np.float32(deviation)

        self.embeddings = EmbeddingBag(normal(len(self.hashes), _FEATURE_DIM, 0.1))
        inputs, counts = _FEATURE_DIM + self._vectors.shape[1], gold.tag_counts()
        self.weights = {
            "hidden_weights": normal(inputs, len(OFFSETS) * units, (9 * inputs) ** -0.5),
            "hidden_bias": np.zeros(units, np.float32),
            "output_weights": normal(units, len(counts), (3 * units) ** -0.5),
            "output_bias": np.log((counts + 1) / gold.token_weights.sum(), dtype=np.float32),
        } | {
            f"transitions.{number}": np.zeros(chain.graph.shape, np.float32)
            for number, chain in enumerate(self._chains)
        }
        self._mean_squares = {name: np.zeros_like(array) for name, array in self.weights.items()}
        self._embedding_mean_squares = np.zeros_like(self.embeddings.vectors)
        self.d_embeddings = EmbeddingBag(self._embedding_mean_squares)

    def update(self, sentences: Ints, rate: float) -> None:
        _, gradients, features = self.gradients(sentences)
        for name, gradient in gradients.items():
            arrays = self.weights[name], gradient.astype(np.float32), self._mean_squares[name]
            weights, grad, mean_squares = (array.reshape(1, -1) for array in arrays)
            _rmsprop(weights, grad, mean_squares, np.zeros(1, int), rate * _RATE)
        arrays = self.embeddings.vectors, self.d_embeddings.vectors, self._embedding_mean_squares
        _rmsprop(*arrays, features, rate * _EMBEDDING_RATE)

    def gradients(self, sentences: Ints) -> tuple[float, dict[str, Floats], Ints]:
        """The loss, the weights' gradients, and the features that got one in `d_embeddings`."""
        tokens, gold = self._gold.select(sentences)
        weights, values, bounds = self.weights, self._ids[tokens], gold.sentence_bounds
        blocks = [self._drop_features(*block, values) for block in self._blocks]
        inputs = np.hstack([self.embeddings.sums(blocks, len(tokens)), self._vectors[values]])
        input_dropout = self._dropout(inputs.shape)
        inputs *= input_dropout
        hidden_dropout = self._dropout((len(tokens), len(weights["hidden_bias"])))
        rows = inputs @ weights["hidden_weights"]
        hidden = _hidden_forward(rows, weights["hidden_bias"], hidden_dropout, bounds)
        emissions = hidden @ weights["output_weights"] + weights["output_bias"]
        names = [f"transitions.{number}" for number in range(len(self._chains))]
        scores = Scores(emissions, [Transitions(weights[name]) for name in names])
        loss, (d_emissions, d_transitions) = crf_loss(self._chains, gold, scores)

        d_hidden, d_rows = d_emissions @ weights["output_weights"].T, rows  # Its memory is reused.
        _hidden_backward(d_hidden, hidden, hidden_dropout, bounds, d_rows)
        d_sums = d_rows @ weights["hidden_weights"][:_FEATURE_DIM].T
        d_sums = padded_copy(d_sums * input_dropout[:, :_FEATURE_DIM])
        pattern, d_embeddings = self.d_embeddings.pattern, self.d_embeddings.flat
        for block in blocks:
            rows_backward(block, 0, len(tokens), pattern, d_embeddings, d_sums, 0)
        gradients = {
            "hidden_weights": inputs.T @ d_rows,
            "hidden_bias": d_hidden.sum(axis=0),
            "output_weights": hidden.T @ d_emissions,
            "output_bias": d_emissions.sum(axis=0),
        } | {name: chain.matrix for name, chain in zip(names, d_transitions, strict=True)}
        features = np.concatenate([np.zeros(0, int), *(block.features for block in blocks)])
        return loss, gradients, np.unique(features)

    def _drop_features(self, indptr: Ints, features: Ints, amounts: Floats, values: Ints) -> Rows:
        """A row for each of `values`, from a CSR matrix of all values, after dropout."""
        entries, counts = items_of(indptr, values)
        kept = (self._random.random(len(entries)) >= _FEATURE_DROPOUT) & (features[entries] >= 0)
        entries, targets = entries[kept], np.arange(len(values)) * _FEATURE_DIM
        scaled = amounts[entries] / np.float32(1 - _FEATURE_DROPOUT)
        return Rows(bounds_of(kept)[bounds_of(counts)], features[entries], scaled, targets)

    def _dropout(self, shape: tuple[int, ...]) -> Floats:
        """Dropout's factors. A random byte for each is far cheaper than a random float."""
        size = shape[0] * shape[1]
        draws = self._random.bit_generator.random_raw(size // 8 + 1).view(np.uint8)[:size]
        kept: Floats = (draws.reshape(shape) >= int(256 * _DROPOUT)) / np.float32(1 - _DROPOUT)
        return kept


@kernel
def _hidden_forward(
    rows: Floats,  # (tokens, 3 * units)
    bias: Floats,  # (units,)
    dropout: Floats,  # (tokens, units)
    sentence_bounds: Ints,  # (sentences + 1,)
) -> Floats:
    """(tokens, units): from one slice of each token's row and one of each neighbour's."""
    hidden, units = np.empty_like(dropout), len(bias)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            total = hidden[token]
            for unit in range(units):
                total[unit] = bias[unit]
            for number, offset in enumerate(OFFSETS):
                if begin <= token + offset < end:
                    row_slice = rows[token + offset, number * units :]
                    for unit in range(units):
                        total[unit] += row_slice[unit]
            for unit in range(units):
                total[unit] = max(total[unit], np.float32(0)) * dropout[token, unit]
    return hidden


@kernel
def _hidden_backward(
    d_hidden: Floats,  # (tokens, units); overwritten with the gradient before the ReLU
    hidden: Floats,  # (tokens, units)
    dropout: Floats,  # (tokens, units)
    sentence_bounds: Ints,  # (sentences + 1,)
    d_rows: Floats,  # (tokens, 3 * units), written
) -> None:
    units = hidden.shape[1]
    d_rows[:] = 0
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            d_total = d_hidden[token]
            for unit in range(units):
                d_total[unit] *= dropout[token, unit] * np.float32(hidden[token, unit] > 0)
            for number, offset in enumerate(OFFSETS):
                if begin <= token + offset < end:
                    d_slice = d_rows[token + offset, number * units :]
                    for unit in range(units):
                        d_slice[unit] = d_total[unit]


@kernel
def _rmsprop(weights: Floats, grad: Floats, mean_squares: Floats, rows: Ints, rate: float) -> None:
    """One step in some rows of three arrays of one 2-D shape. It zeroes their gradient."""
    for row in rows:
        weight, d_weight, square = weights[row], grad[row], mean_squares[row]
        for at in range(len(weight)):
            square[at] += np.float32(_DECAY) * (d_weight[at] * d_weight[at] - square[at])
            weight[at] -= np.float32(rate) * d_weight[at] / np.sqrt(square[at] + np.float32(1e-4))
            d_weight[at] = 0
