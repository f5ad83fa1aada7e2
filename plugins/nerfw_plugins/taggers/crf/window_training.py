"""Trains the window network as a CRF of its own, by RMSprop with dropout. It needs no torch.

An update's sentences are cut into shards, by their length alone, and threads run the shards'
passes at once. Their gradients are added up in order, and then RMSprop takes its step:

    mean_square += _DECAY · (grad² - mean_square);   weight -= rate · grad / √(mean_square + ε)
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from nerfw.native.arrays import Floats, Ints, bounds_of, items_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable
from nerfw.native.simd import LANES, padded_zeros
from nerfw.plugin import Batch, Context, Gold, Scores, Transitions, crf_loss, progress
from nerfw_plugins.taggers.counts import common_hashes
from nerfw_plugins.taggers.crf.kernels import Rows, rows_backward
from nerfw_plugins.taggers.crf.threads import ThreadPool, divide
from nerfw_plugins.taggers.crf.window_inputs import OFFSETS, EmbeddingBag, ValueReader
from nerfw_plugins.taggers.crf.window_passes import Sample, Shard

_FEATURE_DIM = 64
_PASSES, _LEAST_UPDATES, _MOST_TOKENS = 12, 600, 1200
_RATE, _EMBEDDING_RATE, _DECAY, _WARMUP = 0.004, 0.005, 0.01, 50
_FEATURE_DROPOUT, _DROPOUT = 0.75, 0.1875
_MOST_SHARDS, _LEAST_SHARD_TOKENS = 4, 250  # BLAS is slow on fewer rows.


def train(
    reader: ValueReader, batch: Batch, gold: Gold, units: int, context: Context
) -> dict[str, Any]:
    """Give the state of a `WindowMember`."""
    random = np.random.default_rng(context.seed)
    trainer = WindowTrainer(reader, batch, gold, units, context, random)
    steps = list(_steps(np.diff(batch.sentence_bounds), random))
    with (
        threadpool_limits(1),  # BLAS's own threads would change the order of its sums.
        ThreadPool(min(context.jobs, _MOST_SHARDS)) as pool,
        progress("Training the hidden layer", len(steps)) as advance,
    ):
        sample = trainer.sample(steps[0])
        for number, following in enumerate([*steps[1:], steps[0]]):
            rate = min((number + 1) / _WARMUP, 1, 2 * (1 - number / len(steps)))
            sample = trainer.update(sample, rate, following, pool)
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
        self._d_embeddings = EmbeddingBag(self._embedding_mean_squares)
        self.loss = 0.0
        """That of the latest update."""

    def sample(self, sentences: Ints) -> Sample:
        tokens, gold = self._gold.select(sentences)
        values = self._ids[tokens]
        features = [self._drop_features(*block, values) for block in self._blocks]
        sizes = len(self.weights["hidden_weights"]), len(self.weights["hidden_bias"])
        input_draws, hidden_draws = (self._random_bytes(len(tokens), size) for size in sizes)
        return Sample(gold, values, features, input_draws, hidden_draws, int(256 * _DROPOUT))

    def update(self, sample: Sample, rate: float, following: Ints, pool: ThreadPool) -> Sample:
        """Take one step. Give the sample of the `following` sentences, drawn in the meantime."""
        tokens = len(sample.values)
        count = min(max(tokens // _LEAST_SHARD_TOKENS, 1), _MOST_SHARDS)
        parts = divide(sample.gold.sentence_bounds, count)
        shards = pool.over(parts, Shard, sample, self._vectors, self.embeddings, self.weights)

        names = [f"transitions.{number}" for number in range(len(self._chains))]
        emissions = np.concatenate([shard.emissions for shard in shards])
        scores = Scores(emissions, [Transitions(self.weights[name]) for name in names])
        tasks: list[Any] = [
            partial(crf_loss, self._chains, sample.gold, scores),
            partial(self.sample, following),
        ]
        (self.loss, d_scores), next_sample = pool.run(tasks)

        flat_d_sums = padded_zeros(tokens * _FEATURE_DIM)
        d_sums = flat_d_sums[:-LANES].reshape(tokens, -1)
        by_shard = pool.run(partial(shard.backward, d_scores.emissions, d_sums) for shard in shards)
        gradients = {name: [shard[name] for shard in by_shard] for name in by_shard[0]}
        for name, d_transitions in zip(names, d_scores.transitions, strict=True):
            gradients[name] = [d_transitions.matrix.astype(np.float32)]
        step_embeddings = partial(self._step_embeddings, sample.features, flat_d_sums, rate)
        pool.run([partial(self._step_weights, gradients, rate), step_embeddings])
        return next_sample  # type: ignore[no-any-return]

    def _step_weights(self, gradients: dict[str, list[Floats]], rate: float) -> None:
        for name, (total, *others) in gradients.items():
            for other in others:
                total += other
            arrays = self.weights[name], total, self._mean_squares[name]
            weights, grad, mean_squares = (array.reshape(1, -1) for array in arrays)
            _rmsprop(weights, grad, mean_squares, np.zeros(1, int), rate * _RATE)

    def _step_embeddings(self, features: Sequence[Rows], d_sums: Floats, rate: float) -> None:
        """Only the sample's features move. `d_sums` is (tokens * _FEATURE_DIM + LANES,)."""
        gradient, used = self._d_embeddings, np.zeros(len(self.hashes), bool)
        for rows in features:
            rows_backward(rows, 0, len(rows.targets), gradient.pattern, gradient.flat, d_sums, 0)
            used[rows.features] = True
        arrays = self.embeddings.vectors, gradient.vectors, self._embedding_mean_squares
        _rmsprop(*arrays, np.flatnonzero(used), rate * _EMBEDDING_RATE)

    def _drop_features(self, indptr: Ints, features: Ints, amounts: Floats, values: Ints) -> Rows:
        """A row for each of `values`, from a CSR matrix of all values, after dropout."""
        entries, counts = items_of(indptr, values)
        kept = (self._random.random(len(entries)) >= _FEATURE_DROPOUT) & (features[entries] >= 0)
        entries, targets = entries[kept], np.arange(len(values)) * _FEATURE_DIM
        scaled = amounts[entries] / np.float32(1 - _FEATURE_DROPOUT)
        return Rows(bounds_of(kept)[bounds_of(counts)], features[entries], scaled, targets)

    def _random_bytes(self, rows: int, columns: int) -> Any:
        """For dropout, a random byte is far cheaper than a random float."""
        draws = self._random.bit_generator.random_raw(rows * columns // 8 + 1).view(np.uint8)
        return draws[: rows * columns].reshape(rows, columns)


@kernel
def _rmsprop(weights: Floats, grad: Floats, mean_squares: Floats, rows: Ints, rate: float) -> None:
    """One step in some rows of three arrays of one 2-D shape. It zeroes their gradient."""
    for row in rows:
        weight, d_weight, square = weights[row], grad[row], mean_squares[row]
        for at in range(len(weight)):
            square[at] += np.float32(_DECAY) * (d_weight[at] * d_weight[at] - square[at])
            weight[at] -= np.float32(rate) * d_weight[at] / np.sqrt(square[at] + np.float32(1e-4))
            d_weight[at] = 0
