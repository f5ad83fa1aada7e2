"""Trains the hidden layer as a CRF of its own, by RMSprop with dropout. It needs no torch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from nerfw.chain.tagset import Transitions
from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable
from nerfw.plugin import Batch, Context, progress
from nerfw_plugins.taggers.counts import common_hashes, tag_counts
from nerfw_plugins.taggers.crf.hidden import OFFSETS, Reader, Table
from nerfw_plugins.taggers.crf.kernels import Rows, blame_rows, with_room
from nerfw_plugins.taggers.neural.sequences import items_of
from nerfw_plugins.taggers.scores import Scored, loss_of

_FEATURE_DIM = 64
_PASSES, _LEAST_UPDATES, _MOST_TOKENS = 12, 600, 1200
_RATE, _TABLE_RATE, _FORGETTING, _WARMUP = 0.004, 0.005, 0.01, 50
_FEATURE_DROPOUT, _DROPOUT = 0.75, 0.1875


def train(reader: Reader, batch: Batch, gold: Ints, units: int, context: Context) -> dict[str, Any]:
    """Give the state of a `HiddenLayer`, with `tag_bias` and each chain's `transitions.N`."""
    random = np.random.default_rng(context.seed)
    network = Network(reader, batch, gold, units, context, random)
    steps = list(_steps(np.diff(batch.sentence_bounds), random))
    # On one thread, the number of jobs does not change the result.
    with threadpool_limits(1), progress("Training the hidden layer", len(steps)) as advance:
        for number, sentences in enumerate(steps):
            network.update(sentences, min((number + 1) / _WARMUP, 1, 2 * (1 - number / len(steps))))
            advance(1)
    table = network.table.vectors.astype(np.float16)
    return {"keys": network.hashes, "table": table, **network.weights}


def _steps(lengths: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """The sentences of each update. A small corpus gets smaller updates, and more passes."""
    count = min(len(lengths), max(25, int(lengths.sum()) // _MOST_TOKENS))
    for _ in range(max(_PASSES, _LEAST_UPDATES // count)):
        yield from np.array_split(random.permutation(len(lengths)), count)


class Network:
    def __init__(
        self,
        reader: Reader,
        batch: Batch,
        gold: Ints,
        units: int,
        context: Context,
        random: np.random.Generator,
    ) -> None:
        self._gold, self._chains, self._random = gold, context.scheme.chains, random
        layer = batch.layer(reader.layer)
        self._sentence_bounds, self._ids = batch.sentence_bounds, layer.ids
        self._vectors, blocks = reader.vectors(layer.values), reader.features(layer.values)
        self.hashes = common_hashes(layer.ids, blocks)
        known = HashTable(self.hashes)
        self._blocks = [(each.indptr, known.find(each.hashes), each.data) for each in blocks]

        def drawn(rows: int, columns: int, spread: float) -> Floats:
            return random.standard_normal((rows, columns), np.float32) * np.float32(spread)

        self.table = Table(drawn(len(self.hashes), _FEATURE_DIM, 0.1))
        width, tags = _FEATURE_DIM + self._vectors.shape[1], int(context.scheme.tag_bounds[-1])
        counts = tag_counts(gold, context.scheme.tag_bounds)
        self.weights = {
            "first": drawn(width, len(OFFSETS) * units, (9 * width) ** -0.5),
            "bias": np.zeros(units, np.float32),
            "output": drawn(units, tags, (3 * units) ** -0.5),
            "tag_bias": np.log((counts + 1) / len(batch), dtype=np.float32),
        } | {
            f"transitions.{number}": np.zeros(chain.allowed.shape, np.float32)
            for number, chain in enumerate(self._chains)
        }
        self._squares = {name: np.zeros_like(each) for name, each in self.weights.items()}
        self._table_squares = np.zeros_like(self.table.vectors)
        self.table_gradient = Table(self._table_squares)

    def update(self, sentences: Ints, rate: float) -> None:
        _, gradients, features = self.gradients(sentences)
        for name, gradient in gradients.items():
            arrays = self.weights[name], gradient.astype(np.float32), self._squares[name]
            weights, slopes, squares = (each.reshape(1, -1) for each in arrays)
            _descend(weights, slopes, squares, np.zeros(1, int), rate * _RATE)
        arrays = self.table.vectors, self.table_gradient.vectors, self._table_squares
        _descend(*arrays, features, rate * _TABLE_RATE)

    def gradients(self, sentences: Ints) -> tuple[float, dict[str, Floats], Ints]:
        """The loss, the weights' gradients, and the features whose vectors got one too."""
        tokens, lengths = items_of(self._sentence_bounds, sentences)
        weights, values, bounds = self.weights, self._ids[tokens], bounds_of(lengths)
        blocks = [self._thinned(*block, values) for block in self._blocks]
        inputs = np.hstack([self.table.sums(blocks, len(tokens)), self._vectors[values]])
        inputs *= (kept_inputs := self._kept(inputs.shape))
        kept_units = self._kept((len(tokens), len(weights["bias"])))
        stretches = inputs @ weights["first"]
        units = _activate(stretches, weights["bias"], kept_units, bounds)
        names = [f"transitions.{number}" for number in range(len(self._chains))]
        scores = units @ weights["output"] + weights["tag_bias"]
        scored = Scored(scores, [Transitions(weights[name]) for name in names])
        loss, (by_score, by_chain) = loss_of(self._chains, self._gold[:, tokens], lengths, scored)

        by_unit = by_score @ weights["output"].T
        _blame_stretches(by_unit, units, kept_units, bounds, stretches)
        by_sum = stretches @ weights["first"][:_FEATURE_DIM].T * kept_inputs[:, :_FEATURE_DIM]
        blame, table = np.append(by_sum, with_room(0)), self.table_gradient
        for rows in blocks:
            blame_rows(rows, 0, len(tokens), table.pattern, table.flat, blame, 0)
        gradients = {
            "first": inputs.T @ stretches,
            "bias": by_unit.sum(axis=0),
            "output": units.T @ by_score,
            "tag_bias": by_score.sum(axis=0),
        } | {name: each.between for name, each in zip(names, by_chain, strict=True)}
        features = np.concatenate([np.zeros(0, int), *(rows.features for rows in blocks)])
        return loss, gradients, np.unique(features)

    def _thinned(self, bounds: Ints, features: Ints, amounts: Floats, values: Ints) -> Rows:
        entries, counts = items_of(bounds, values)
        kept = (self._random.random(len(entries)) >= _FEATURE_DROPOUT) & (features[entries] >= 0)
        entries, targets = entries[kept], np.arange(len(values)) * _FEATURE_DIM
        scaled = amounts[entries] / np.float32(1 - _FEATURE_DROPOUT)
        return Rows(bounds_of(kept)[bounds_of(counts)], features[entries], scaled, targets)

    def _kept(self, shape: tuple[int, ...]) -> Floats:
        """Dropout's factors. A random byte for each is far cheaper than a random float."""
        size = shape[0] * shape[1]
        draws = self._random.bit_generator.random_raw(size // 8 + 1).view(np.uint8)[:size]
        kept: Floats = (draws.reshape(shape) >= int(256 * _DROPOUT)) / np.float32(1 - _DROPOUT)
        return kept


@kernel
def _activate(stretches: Floats, bias: Floats, kept: Floats, sentence_bounds: Ints) -> Floats:
    """Each token's units, from one stretch of its own row and one of each neighbour's."""
    units, size = np.empty_like(kept), len(bias)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            own = units[token]
            for unit in range(size):
                own[unit] = bias[unit]
            for place, offset in enumerate(OFFSETS):
                if begin <= token + offset < end:
                    stretch = stretches[token + offset, place * size :]
                    for unit in range(size):
                        own[unit] += stretch[unit]
            for unit in range(size):
                own[unit] = max(own[unit], np.float32(0)) * kept[token, unit]
    return units


@kernel
def _blame_stretches(
    blame: Floats, units: Floats, kept: Floats, sentence_bounds: Ints, stretches: Floats
) -> None:
    """The reverse of `_activate`. It overwrites `blame` and `stretches` with their gradients."""
    size = units.shape[1]
    stretches[:] = 0
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            own = blame[token]
            for unit in range(size):
                own[unit] *= kept[token, unit] * np.float32(units[token, unit] > 0)
            for place, offset in enumerate(OFFSETS):
                if begin <= token + offset < end:
                    stretch = stretches[token + offset, place * size :]
                    for unit in range(size):
                        stretch[unit] = own[unit]


@kernel
def _descend(weights: Floats, gradient: Floats, squares: Floats, rows: Ints, rate: float) -> None:
    """One RMSprop step in some rows, which it leaves with no gradient."""
    for row in rows:
        own, slopes, sums = weights[row], gradient[row], squares[row]
        for at in range(len(own)):
            sums[at] += np.float32(_FORGETTING) * (slopes[at] * slopes[at] - sums[at])
            own[at] -= np.float32(rate) * slopes[at] / np.sqrt(sums[at] + np.float32(1e-4))
            slopes[at] = 0
