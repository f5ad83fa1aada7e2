"""Feature derivers. A feature is a 64-bit hash with an amount; no two derivers share features."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nerfw.native.arrays import Floats, Hashes, Ints, bounds_of, lengths_of, ranges
from nerfw.native.compiling import kernel
from nerfw.native.hashing import hashes_of, namespaced
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import OptionsT, Part, TrainingData

Place = tuple[int, ...]
"""Offsets from the tagged token that share their weights: one offset, or several for a bag."""


def bag_places(window: int) -> list[Place]:
    """One bag for the tokens to the left, and one for those to the right."""
    return [tuple(range(-window, 0)), tuple(range(1, window + 1))]


@dataclass(frozen=True, eq=False)
class Features:
    """Some rows of features, as a CSR matrix."""

    indptr: Ints
    """Row `n` has the entries from `indptr[n]` up to `indptr[n + 1]`."""
    hashes: Hashes
    """Each entry's feature."""
    data: Floats
    """Each entry's amount."""

    @classmethod
    def from_names(cls, rows: Iterable[Iterable[str] | Mapping[str, float]]) -> "Features":
        """From each row's feature names, or its names with their amounts."""
        named = [row if isinstance(row, Mapping) else dict.fromkeys(row, 1.0) for row in rows]
        amounts = np.array([amount for row in named for amount in row.values()], np.float32)
        hashes = hashes_of([name for row in named for name in row])
        return cls(bounds_of(list(map(len, named))), hashes, amounts)

    @classmethod
    def from_hashes(cls, hashes: Hashes, amount: float = 1.0) -> "Features":
        """From a matrix of hashes, where 0 means no feature."""
        return cls(*_present(np.ascontiguousarray(hashes), float(amount)))

    @classmethod
    def none(cls, rows: int) -> "Features":
        """Rows that have no features."""
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.uint64), np.empty(0, np.float32))

    @classmethod
    def from_matrix(cls, matrix: Any) -> "Features":
        """From a dense matrix of amounts, with a feature per column."""
        hashes = namespaced(np.arange(matrix.shape[1], dtype=np.uint64), 0)
        count = int(np.count_nonzero(matrix != 0))
        return cls(*_nonzero(np.ascontiguousarray(matrix), hashes, count))

    @property
    def owners(self) -> Ints:
        """Each entry's row."""
        return np.repeat(np.arange(len(self.indptr) - 1), lengths_of(self.indptr))

    def rows(self, chosen: Ints) -> "Features":
        """These rows, in this order."""
        lengths = lengths_of(self.indptr)[chosen]
        entries = ranges(self.indptr[:-1][chosen], lengths)
        return Features(bounds_of(lengths), self.hashes[entries], self.data[entries])


@kernel
def _present(matrix: Hashes, amount: float) -> tuple[Ints, Hashes, Floats]:
    indptr, hashes = np.zeros(len(matrix) + 1, np.int64), np.empty(matrix.size, np.uint64)
    amounts, found = np.empty(matrix.size, np.float32), 0
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            hashes[found], amounts[found] = matrix[row, column], amount
            found += matrix[row, column] != 0
        indptr[row + 1] = found
    return indptr, hashes[:found], amounts[:found]


@kernel
def _nonzero(matrix: Any, names: Hashes, count: int) -> tuple[Ints, Hashes, Floats]:
    indptr = np.zeros(len(matrix) + 1, np.int64)
    hashes, amounts = np.empty(count + 1, np.uint64), np.empty(count + 1, np.float32)
    found = np.uint64(0)
    for row in range(len(matrix)):
        for column in range(len(names)):
            # A zero is written too, and then overwritten: that is faster than a branch.
            hashes[found], amounts[found] = names[column], matrix[row, column]
            found += np.uint64(matrix[row, column] != 0)
        indptr[row + 1] = found
    return indptr, hashes[:count], amounts[:count]


class FeatureDeriver(Part[OptionsT]):
    """Gives features. Subclass `WordFeatures`, `ValueFeatures` or `TokenFeatures`."""

    def fit_to(self, data: TrainingData) -> None:
        # Most learn nothing, and redacting takes time.
        if type(self).fit is not FeatureDeriver.fit:
            self.fit(self.context.privacy.redacted(data.train))

    def fit(self, batch: Batch) -> None:
        """Learn from the training batch. It has its entities, and shapes for private words."""

    def permitted(self, batch: Batch) -> Hashes:
        """The features that a tagger trained on this batch may keep, in any order."""
        raise NotImplementedError


class ValueFeatures(FeatureDeriver[OptionsT], ABC):
    """Features that depend on one value of a layer alone, and so are derived once per value."""

    from_vectors: ClassVar[bool] = False
    """Whether they only restate the word vectors, which a network can read for itself."""

    @property
    def layer(self) -> str:
        """The layer whose values `of_values` gets."""
        return "word"

    @property
    def places(self) -> Sequence[Place]:
        """Where a token sees these features: by default, at the offsets of a `window` option."""
        window = getattr(self.options, "window", 0)
        return [(offset,) for offset in range(-window, window + 1)]

    @property
    def needs(self) -> Sequence[str]:
        return [self.layer]

    @abstractmethod
    def of_values(self, values: Sequence[str]) -> Features:
        """One row per value."""

    def permitted(self, batch: Batch) -> Hashes:
        """Those of permitted words. Pieces that only rare names share would hint at each."""
        return self.of_values(self.context.privacy.redacted(batch).layer(self.layer).values).hashes


class WordFeatures(ValueFeatures[OptionsT]):
    """The simplest deriver: one function from a word to its features."""

    @abstractmethod
    def of_word(self, word: str) -> Iterable[str] | Mapping[str, float]:
        """The names of the word's features, or their names with their amounts."""

    def of_values(self, values: Sequence[str]) -> Features:
        return Features.from_names(map(self.of_word, values))


class TokenFeatures(FeatureDeriver[OptionsT], ABC):
    """Features that depend on a token's context."""

    @property
    def emphasis(self) -> float:
        """After training, the linear member multiplies these features' weights by this."""
        return 1.0

    @abstractmethod
    def of_tokens(self, batch: Batch) -> Features:
        """One row per token."""

    def permitted(self, batch: Batch) -> Hashes:
        """Of those that permitted words give, the ones in several notes or at a gold entity.

        Elsewhere two common words are not enough, as together they may be one person's name.
        """
        privacy = self.context.privacy
        features = self.of_tokens(privacy.redacted(batch))
        tokens = features.owners
        at_entities = features.hashes[privacy.inside_gold(batch)[tokens]]
        return np.append(at_entities, privacy.shared(batch, features.hashes, tokens))

    def telltales(self, words: Sequence[str]) -> Features:
        """For `inspect`: a row per word, with features that no text without that word has."""
        return Features.none(len(words))
