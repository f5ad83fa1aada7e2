"""Turns a batch into the numbers that the BiLSTM reads, once for each distinct word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse

from nerfw.native.arrays import CodePoints, Flags, Floats, Hashes, Ints
from nerfw.native.hashing import HashTable, namespaced, pack, pair_hashes
from nerfw.plugin import (
    Batch,
    Context,
    FeatureDeriver,
    Features,
    State,
    TokenFeatures,
    ValueFeatures,
)
from nerfw_plugins.taggers.counts import MIN_COUNT, common_hashes, uses_of
from nerfw_plugins.taggers.neural.options import BiLSTMOptions

# Vectors are scaled to this root mean square, which is about that of the character LSTM's output.
_VECTOR_SIZE = 0.5


@dataclass(frozen=True, eq=False)
class Inputs:
    """Tokens that have the same word, vector and features are of one kind."""

    sentence_bounds: Ints
    kinds: Ints
    """Each token's kind."""
    words: Ints
    """Each kind's word, whose characters lie within `character_bounds`."""
    characters: Ints
    character_bounds: Ints
    vector_rows: Ints
    """Each kind's row of `vectors`."""
    vectors: Floats
    features: Any
    """A sparse matrix with a row for each kind."""

    def arrays(self) -> list[Any]:
        dense = [value for value in vars(self).values() if value is not self.features]
        return [*dense, self.features.indptr, self.features.indices, self.features.data]


class InputReader:
    """Knows the letters and features of the training data, and the scales of the inputs."""

    def __init__(self, context: Context, options: BiLSTMOptions) -> None:
        self._vectors = context.vectors if context.has_vectors else None
        features = context.named_features
        self._derivers = [
            features[name] for name in features if name not in options.skipped_features
        ]
        self._privacy, self._max_characters = context.privacy, options.max_characters

    @property
    def needs(self) -> Sequence[str]:
        return [self._vectors.layer] if self._vectors else []

    def fit(self, batch: Batch, pretrained: State | None = None) -> None:
        """A pretrained network brings what `fit_words` gave for it."""
        if pretrained:
            state = dict(pretrained)
        else:
            permitted = self._privacy.redacted(batch).layer("word").values
            state = self._word_state(batch.layer("word").values, permitted, *self._look_up(batch))
        for number, deriver in enumerate(self._derivers):
            hashes, state[f"scale.{number}"] = _survey(*_derive(deriver, batch))
            if self._privacy.active:  # Before training, so that no checkpoint has the others.
                hashes = hashes[np.isin(hashes, deriver.permitted(batch))]
            state[f"hashes.{number}"] = hashes
        self.restore(state)

    def fit_words(self, words: list[str], ids: Ints, sentence_bounds: Ints) -> tuple[State, Inputs]:
        """For running text, as numbers into permitted words: what `fit` needs, and the inputs."""
        assert self._vectors
        vectors, numbers = self._vectors.lookup(words), np.arange(len(words))
        state = self._word_state(words, words, ids, vectors)
        self._set_alphabet(state)
        vectors *= np.float32(state["vector_scale"])
        features = sparse.csr_array((len(words), 0), dtype=np.float32)
        characters = self._characters(words)
        return state, Inputs(sentence_bounds, ids, numbers, *characters, numbers, vectors, features)

    def restore(self, state: State) -> None:
        self.state = state
        self._set_alphabet(state)
        self._known = [
            HashTable(state[f"hashes.{number}"]) for number in range(len(self._derivers))
        ]

    def encode(self, batch: Batch) -> Inputs:
        words = batch.layer("word").ids
        vector_rows, vectors = self._look_up(batch)
        derived = [_derive(deriver, batch) for deriver in self._derivers]
        columns = [words, vector_rows, *(rows for rows, _ in derived)]
        kinds = HashTable(reduce(pair_hashes, (column.astype(np.uint64) for column in columns)))
        blocks = [
            self._matrix(number, features)[rows[kinds.firsts]]
            for number, (rows, features) in enumerate(derived)
        ]
        return Inputs(
            batch.sentence_bounds,
            kinds.ids,
            words[kinds.firsts],
            *self._characters(batch.layer("word").values),
            vector_rows[kinds.firsts],
            vectors * np.float32(self.state["vector_scale"]),
            sparse.hstack([sparse.csr_array((len(kinds), 0), dtype=np.float32), *blocks], "csr"),
        )

    def holds(self, words: Sequence[str]) -> Flags:
        """Which words the known features confirm."""
        from nerfw.plugin.probing import held_words

        def has(table: HashTable, hashes: Hashes) -> Flags:
            return table.find(hashes) >= 0

        tables = zip(self._derivers, self._known, strict=True)
        return held_words([(deriver, partial(has, table)) for deriver, table in tables], words)

    def _word_state(
        self, words: Sequence[str], permitted: Sequence[str], rows: Ints, vectors: Floats
    ) -> dict[str, Any]:
        """The letters worth knowing, and the scale of the vectors. `rows` is (tokens,)."""
        letters, counts = np.unique(self._spellings(words)[0], return_counts=True)
        known = np.isin(letters, self._spellings(permitted)[0]) & (counts >= MIN_COUNT)
        size = np.sqrt(np.square(vectors).sum(axis=1)[rows].mean() / max(vectors.shape[1], 1))
        return {
            "alphabet": letters[known].astype(np.uint64),
            "vector_scale": _VECTOR_SIZE / float(size or _VECTOR_SIZE),
        }

    def _set_alphabet(self, state: State) -> None:
        self._alphabet = HashTable(namespaced(state["alphabet"], 0))
        self.letters = len(self._alphabet) + 1  # 0 is the unknown one.

    def _characters(self, words: Sequence[str]) -> tuple[Ints, Ints]:
        """The number of each letter, and each word's bounds among them."""
        codes, bounds = self._spellings(words)
        return self._alphabet.find(namespaced(codes.astype(np.uint64), 0)) + 1, bounds

    def _spellings(self, words: Sequence[str]) -> tuple[CodePoints, Ints]:
        most, half = self._max_characters, self._max_characters // 2
        return pack(
            [word if len(word) <= most else word[: most - half] + word[-half:] for word in words]
        )

    def _look_up(self, batch: Batch) -> tuple[Ints, Floats]:
        if not self._vectors:
            return np.zeros(len(batch), np.int32), np.zeros((1, 0), np.float32)
        layer = batch.layer(self._vectors.layer)
        return layer.ids, self._vectors.lookup(layer.values)

    def _matrix(self, number: int, features: Features) -> Any:
        columns = self._known[number].find(features.hashes)
        known = columns >= 0
        bounds = np.append(0, np.cumsum(known))[features.indptr]
        amounts = features.data[known] * self.state[f"scale.{number}"]
        shape = len(bounds) - 1, len(self._known[number])
        return sparse.csr_array((amounts, columns[known], bounds), shape, np.float32)


def _derive(deriver: FeatureDeriver[Any], batch: Batch) -> tuple[Ints, Features]:
    """Each token's row, and the rows. A window has no use here: the LSTM reads the neighbours."""
    if isinstance(deriver, ValueFeatures):
        layer = batch.layer(deriver.layer)
        return layer.ids, deriver.of_values(layer.values)
    assert isinstance(deriver, TokenFeatures)
    rows, features = np.arange(len(batch)), deriver.of_tokens(batch)
    # Tokens without features share a row, or each would be a kind of its own and be read apart.
    [empty] = (np.diff(features.indptr) == 0).nonzero()
    rows[empty] = empty[:1]
    return rows, features


def _survey(rows: Ints, features: Features) -> tuple[Hashes, float]:
    """The features to keep, and a scale that gives every deriver the same weight at the start."""
    squares = np.dot(uses_of(rows, features), np.square(features.data))
    size = np.sqrt(squares / max(np.count_nonzero(np.diff(features.indptr)[rows]), 1))
    return common_hashes(rows, [features]), 1 / float(size or 1)
