"""Sources of word vectors, combiners, and the vectors that a pipeline makes of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nerfw.plugin.arrays import Flags, Floats
from nerfw.plugin.batch import JOINER
from nerfw.plugin.corpus import Representation, Vocabulary
from nerfw.plugin.part import OptionsT, Part, State


class EmbeddingSource(Representation[OptionsT]):
    """`fit` ends with a call of `keep`."""

    matrix: Floats
    """A row per word of the vocabulary."""

    @property
    def dim(self) -> int:
        """The vectors' size. Before `fit`, it is the option `dim`."""
        return int(self.matrix.shape[1] if hasattr(self, "matrix") else vars(self.options)["dim"])

    def keep(self, words: list[str], matrix: Floats) -> None:
        self.vocabulary, self.matrix = Vocabulary(words), np.asarray(matrix, np.float32)

    def lookup(self, values: Sequence[str]) -> Floats:
        """A new float32 matrix, with a row per value."""
        numbers = self.vocabulary.find(values)
        rows = self.matrix[numbers]
        unknown = np.flatnonzero(numbers < 0)
        rows[unknown] = self.of_unknown([values[place] for place in unknown.tolist()])
        return rows

    def of_unknown(self, values: Sequence[str]) -> Floats:
        """The vectors of words that the vocabulary lacks."""
        return np.zeros((len(values), self.dim), np.float32)

    def state(self) -> State:
        return {"words": self.vocabulary.words, "matrix": self.matrix}

    def restore(self, state: State) -> None:
        self.keep(state["words"], state["matrix"])


class Combiner(Part[OptionsT], ABC):
    layers: ClassVar[Sequence[str]] = ("word", "lemma")
    """The layers whose vectors it takes: `word`, `lemma` or both."""

    @abstractmethod
    def combine(self, matrices: Sequence[Floats]) -> Floats:
        """One matrix from one per layer. Raise `ConfigError` if their sizes don't suit.

        It is first called on matrices with no rows, before anything is trained.
        """


@dataclass(frozen=True, eq=False)
class Vectors:
    """A vector for each value of `layer`. Read `dim` in `fit` or later, never in `__init__`."""

    combiner: Combiner[Any]
    sources: Mapping[str, EmbeddingSource[Any]]

    @property
    def layer(self) -> str:
        return "+".join(self.combiner.layers)

    @property
    def dim(self) -> int:
        empty = [np.zeros((0, self.sources[name].dim), np.float32) for name in self.combiner.layers]
        return int(self.combiner.combine(empty).shape[1])

    def check(self) -> None:
        """Raise if the sources' sizes don't suit the combiner."""
        _ = self.dim

    def lookup(self, values: Sequence[str]) -> Floats:
        """A new float32 matrix, with a row per value."""
        return self.combiner.combine([source.lookup(own) for source, own in self._split(values)])

    def known(self, values: Sequence[str]) -> Flags:
        """Whether some source has the value in its vocabulary."""
        found = [source.vocabulary.find(own) >= 0 for source, own in self._split(values)]
        return np.asarray(np.any(found, axis=0))

    def _split(self, values: Sequence[str]) -> list[tuple[EmbeddingSource[Any], Sequence[str]]]:
        sources = [self.sources[name] for name in self.combiner.layers]
        if len(sources) == 1:
            return [(sources[0], values)]
        parts = [value.split(JOINER) for value in values]
        return [(source, [each[n] for each in parts]) for n, source in enumerate(sources)]
