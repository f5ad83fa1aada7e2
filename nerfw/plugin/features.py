"""Feature derivers. A feature is a 64-bit key with an amount; no two derivers share features."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nerfw.plugin.arrays import Floats, Ints, Keys, bounds_of, kernel, ranges
from nerfw.plugin.batch import Batch
from nerfw.plugin.keys import keys_of, salted
from nerfw.plugin.part import OptionsT, Part

Place = tuple[int, ...]
"""Offsets from the tagged token that share their weights: one offset, or several for a bag."""


@dataclass(frozen=True, eq=False)
class Features:
    """A sparse matrix: row `n` has the entries from `bounds[n]` up to `bounds[n + 1]`."""

    bounds: Ints
    keys: Keys
    amounts: Floats

    @classmethod
    def from_names(cls, rows: Iterable[Iterable[str] | Mapping[str, float]]) -> "Features":
        """From each row's feature names, or its names with their amounts."""
        named = [row if isinstance(row, Mapping) else dict.fromkeys(row, 1.0) for row in rows]
        amounts = np.array([amount for row in named for amount in row.values()], np.float32)
        keys = keys_of([name for row in named for name in row])
        return cls(bounds_of(list(map(len, named))), keys, amounts)

    @classmethod
    def from_keys(cls, keys: Keys, amount: float = 1.0) -> "Features":
        """From a matrix of keys, where 0 means no feature."""
        present = keys != 0
        kept = keys[present]
        return cls(bounds_of(present.sum(axis=1)), kept, np.full(len(kept), amount, np.float32))

    @classmethod
    def from_matrix(cls, matrix: Any) -> "Features":
        """From a dense matrix of amounts, with a feature per column."""
        keys = salted(np.arange(matrix.shape[1], dtype=np.uint64), 0)
        count = int(np.count_nonzero(matrix != 0))
        return cls(*_nonzero(np.ascontiguousarray(matrix), keys, count))

    def rows(self, chosen: Ints) -> "Features":
        """These rows, in this order."""
        lengths = np.diff(self.bounds)[chosen]
        entries = ranges(self.bounds[:-1][chosen], lengths)
        return Features(bounds_of(lengths), self.keys[entries], self.amounts[entries])


@kernel
def _nonzero(matrix: Any, names: Keys, count: int) -> tuple[Ints, Keys, Floats]:
    bounds = np.zeros(len(matrix) + 1, np.int64)
    keys, amounts = np.empty(count + 1, np.uint64), np.empty(count + 1, np.float32)
    found = np.uint64(0)
    for row in range(len(matrix)):
        for column in range(len(names)):
            # A zero is written too, and then overwritten: that is faster than a branch.
            keys[found], amounts[found] = names[column], matrix[row, column]
            found += np.uint64(matrix[row, column] != 0)
        bounds[row + 1] = found
    return bounds, keys[:count], amounts[:count]


class FeatureDeriver(Part[OptionsT]):
    """Subclass `WordFeatures`, `ValueFeatures` or `TokenFeatures`."""

    def fit(self, batch: Batch) -> None:
        """Learn from the training batch. Its documents have their gold entities."""


class ValueFeatures(FeatureDeriver[OptionsT], ABC):
    """Features that depend on one value of a layer alone, and so are derived once per value."""

    from_vectors: ClassVar[bool] = False
    """Whether they only restate the word vectors, which a network can read for itself."""

    @property
    def layer(self) -> str:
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


class WordFeatures(ValueFeatures[OptionsT]):
    """The simplest deriver: one function from a word to its features."""

    @abstractmethod
    def of_word(self, word: str) -> Iterable[str] | Mapping[str, float]: ...

    def of_values(self, values: Sequence[str]) -> Features:
        return Features.from_names(map(self.of_word, values))


class TokenFeatures(FeatureDeriver[OptionsT], ABC):
    """Features that depend on a token's context."""

    @abstractmethod
    def of_tokens(self, batch: Batch) -> Features:
        """One row per token."""
