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

    def __init__(self, context: Context, max_characters: int) -> None:
        self._vectors = context.vectors if context.has_vectors else None
        self._derivers = context.features
        self._privacy, self._max_characters = context.privacy, max_characters

    @property
    def needs(self) -> Sequence[str]:
        return [self._vectors.layer] if self._vectors else []

    def fit(self, batch: Batch) -> None:
        codes, _ = self._spellings(batch)
        letters, counts = np.unique(codes, return_counts=True)
        permitted = np.isin(letters, self._spellings(self._privacy.redacted(batch))[0])
        rows, vectors = self._look_up(batch)
        size = np.sqrt(np.square(vectors).sum(axis=1)[rows].mean() / max(vectors.shape[1], 1))
        state: dict[str, Any] = {
            "alphabet": letters[permitted & (counts >= MIN_COUNT)].astype(np.uint64),
            "vector_scale": _VECTOR_SIZE / float(size or _VECTOR_SIZE),
        }
        for number, deriver in enumerate(self._derivers):
            hashes, state[f"scale.{number}"] = _survey(*_derive(deriver, batch))
            if self._privacy.active:  # Before training, so that no checkpoint has the others.
                hashes = hashes[np.isin(hashes, deriver.permitted(batch))]
            state[f"hashes.{number}"] = hashes
        self.restore(state)

    def restore(self, state: State) -> None:
        self.state = state
        self._alphabet = HashTable(namespaced(state["alphabet"], 0))
        self.letters = len(self._alphabet) + 1  # 0 is the unknown one.
        self._known = [
            HashTable(state[f"hashes.{number}"]) for number in range(len(self._derivers))
        ]

    def encode(self, batch: Batch) -> Inputs:
        words = batch.layer("word").ids
        codes, character_bounds = self._spellings(batch)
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
            self._alphabet.find(namespaced(codes.astype(np.uint64), 0)) + 1,
            character_bounds,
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

    def _spellings(self, batch: Batch) -> tuple[CodePoints, Ints]:
        most, half = self._max_characters, self._max_characters // 2
        return pack(
            [
                word if len(word) <= most else word[: most - half] + word[-half:]
                for word in batch.layer("word").values
            ]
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
    return np.arange(len(batch)), deriver.of_tokens(batch)


def _survey(rows: Ints, features: Features) -> tuple[Hashes, float]:
    """The features to keep, and a scale that gives every deriver the same weight at the start."""
    squares = np.dot(uses_of(rows, features), np.square(features.data))
    size = np.sqrt(squares / max(np.count_nonzero(np.diff(features.indptr)[rows]), 1))
    return common_hashes(rows, [features]), 1 / float(size or 1)
