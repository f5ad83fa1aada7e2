"""Sources of word vectors, combiners, and the vectors that a pipeline makes of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, ClassVar
from unicodedata import normalize

import msgspec
import numpy as np

from nerfw.native.arrays import Flags, Floats
from nerfw.plugin.batch import JOINER
from nerfw.plugin.corpus import Representation, Vocabulary
from nerfw.plugin.part import OptionsT, Part, State

_DECIMALS = 6
_MOST_REMEMBERED = 4096


def unit_rows(matrix: Floats) -> Floats:
    """Each row scaled to length 1. Zero rows stay zero."""
    return matrix / _lengths(matrix)[:, None]


def _lengths(matrix: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    lengths[lengths == 0] = 1
    return lengths


class EmbeddingSource(Representation[OptionsT]):
    """A table of word vectors. `fit` ends with a call of `keep`."""

    matrix: Floats
    """A row per word of the vocabulary."""

    @property
    def dim(self) -> int:
        """The vectors' size. Before `fit`, it is the option `dim`, or 0 if there is none."""
        fitted = hasattr(self, "matrix")
        return int(self.matrix.shape[1] if fitted else getattr(self.options, "dim", 0))

    def keep(self, words: list[str], matrix: Floats) -> None:
        """Take the vocabulary and its vectors, (words, dim)."""
        self.vocabulary, self.matrix = Vocabulary(words), np.asarray(matrix, np.float32)

    def forget(self, unwanted: Flags) -> None:
        self.keep(list(compress(self.vocabulary.words, ~unwanted)), self.matrix[~unwanted])

    def lookup(self, values: Sequence[str]) -> Floats:
        """A new float32 matrix, with a row per value."""
        numbers = self.vocabulary.find(values)
        if not getattr(self.options, "accents", True):
            missing = np.flatnonzero(numbers < 0)
            numbers[missing] = self.vocabulary.find_folded([values[n] for n in missing.tolist()])
        rows = self.matrix[numbers]
        unknown = np.flatnonzero(numbers < 0)
        rows[unknown] = self.of_unknown([values[place] for place in unknown.tolist()])
        return rows

    def of_unknown(self, values: Sequence[str]) -> Floats:
        """The vectors of words that the vocabulary lacks."""
        return np.zeros((len(values), self.dim), np.float32)

    def neighbors(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words, each with its cosine. Empty for a word with no vector."""
        word = normalize("NFC", word)
        vector = unit_rows(self.lookup([word]))[0]
        if not vector.any():
            return []
        cosines = self.matrix @ vector / _lengths(self.matrix)
        order = np.argsort(-cosines, kind="stable")
        nearest = order[order != self.vocabulary.find([word])[0]][:count]
        return [(self.vocabulary.words[number], float(cosines[number])) for number in nearest]

    def lines(self) -> Iterator[bytes]:
        """The vocabulary's vectors as word2vec text."""
        yield b"%d %d\n" % self.matrix.shape
        for word, row in zip(self.vocabulary.spellings(), self.matrix, strict=True):
            # The JSON encoder prints numbers several times as fast as Python does.
            numbers = msgspec.json.encode(row.astype(float).round(_DECIMALS).tolist())
            yield b"%s %s\n" % (word.encode(), numbers[1:-1].replace(b",", b" "))

    def state(self) -> State:
        return {"words": self.vocabulary.words, "matrix": self.matrix}

    def restore(self, state: State) -> None:
        self.keep(state["words"], state["matrix"])


class Combiner(Part[OptionsT], ABC):
    """Makes one vector of a word's and its lemma's."""

    layers: ClassVar[Sequence[str]] = ("word", "lemma")
    """The layers whose vectors it takes: `word`, `lemma` or both."""

    @abstractmethod
    def combine(self, matrices: Sequence[Floats]) -> Floats:
        """One matrix from one per layer. Raise `ConfigError` if their sizes don't suit.

        It is first called on matrices with no rows, before anything is trained.
        """


@dataclass(frozen=True, eq=False)
class Vectors:
    """A pipeline's word vectors: its sources, combined.

    Read `dim` in `fit` or later, never in `__init__`.
    """

    combiner: Combiner[Any]
    sources: Mapping[str, EmbeddingSource[Any]]
    """By layer."""
    _last: list[tuple[list[str], Floats]] = field(default_factory=list, init=False, repr=False)

    @property
    def layer(self) -> str:
        """The layer whose values `lookup` takes, such as `word` or `word+lemma`."""
        return "+".join(self.combiner.layers)

    @property
    def dim(self) -> int:
        """The size of a combined vector."""
        empty = [np.zeros((0, self.sources[name].dim), np.float32) for name in self.combiner.layers]
        return int(self.combiner.combine(empty).shape[1])

    def check(self) -> None:
        """Raise if the sources' sizes are known and don't suit the combiner."""
        if all(source.dim for source in self.sources.values()):
            _ = self.dim

    def lookup(self, values: Sequence[str]) -> Floats:
        """A new float32 matrix, with a row per value."""
        # Several parts ask for the same values in turn.
        for asked, found in self._last[:]:
            if asked == list(values):
                return found.copy()
        matrix = self.combiner.combine(
            [source.lookup(words) for source, words in self._split(values)]
        )
        if 0 < len(values) <= _MOST_REMEMBERED:
            self._last[:] = [(list(values), matrix.copy())]
        return matrix

    def known(self, values: Sequence[str]) -> Flags:
        """Whether some source has the value in its vocabulary."""
        found = [source.vocabulary.find(words) >= 0 for source, words in self._split(values)]
        return np.asarray(np.any(found, axis=0))

    def _split(self, values: Sequence[str]) -> list[tuple[EmbeddingSource[Any], Sequence[str]]]:
        sources = [self.sources[name] for name in self.combiner.layers]
        if len(sources) == 1:
            return [(sources[0], values)]
        parts = [value.split(JOINER) for value in values]
        return [(source, [value[n] for value in parts]) for n, source in enumerate(sources)]
