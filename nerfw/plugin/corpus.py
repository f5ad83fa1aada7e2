"""Unlabelled text, and the base of the parts that learn from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import ClassVar
from unicodedata import normalize
from weakref import finalize

import numpy as np

from nerfw.data import PathName
from nerfw.errors import InputError
from nerfw.io.atomic import write_file
from nerfw.native.arrays import Ints
from nerfw.native.cooccurrence import END as END
from nerfw.native.hashing import HashTable, hashes_of
from nerfw.plugin.batch import Batch, Layer
from nerfw.plugin.part import OptionsT, Part
from nerfw.progress import log, progress

RARE = -2
"""Among word numbers: a word that is not in the vocabulary."""
_NO_BREAK = "\u00a0"


@dataclass(frozen=True, eq=False)
class Text:
    """A corpus as numbers into a vocabulary."""

    words: list[str]
    """The most frequent come first."""
    counts: Ints
    chunks: Callable[[], Iterator[Ints]]
    """Reads the corpus, some whole sentences at a time. Each is followed by `END`."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """One layer of tokenized text. It is tokenized once, however many parts read it."""

    batches: Callable[[], Iterator[Batch]]
    layer: str
    digest: Callable[[], str]
    """A hash of the text and of whatever made its tokens."""

    def text(self, *, min_count: int = 1, lowercase: bool = True) -> Text:
        tokens = self._tokens
        spellings = Layer.of(map(str.lower, tokens.words) if lowercase else tokens.words)
        counts = np.bincount(spellings.ids, tokens.counts).astype(np.int64)
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        if len(kept) < 2:
            raise InputError(
                f"The unlabelled text is too short: fewer than two words occur {min_count} times "
                "or more. Give more text, or lower the option min_count."
            )
        ranks = np.full(len(counts), RARE, np.int32)
        ranks[kept] = np.arange(len(kept))
        numbers = np.append(ranks[spellings.ids], np.int32(END))
        words = [spellings.values[number] for number in kept.tolist()]
        return Text(words, counts[kept], lambda: (numbers[ids] for ids in tokens.chunks()))

    @cached_property
    def _tokens(self) -> "_Tokens":
        return _Tokens(self.batches(), self.layer)


class _Tokens:
    """Each token's number goes to a file with no name, so memory follows the vocabulary."""

    def __init__(self, batches: Iterator[Batch], layer: str) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        finalize(self, self._file.close)
        self._bounds = [0]
        numbers: dict[str, int] = {}
        counts = np.zeros(0, np.int64)
        with progress("Reading unlabelled tokens") as advance:
            for batch in filter(len, batches):
                column = batch.layer(layer)
                found = [numbers.setdefault(value, len(numbers)) for value in column.values]
                ids = np.array(found, np.int32)[column.ids]
                counts = np.pad(counts, (0, len(numbers) - len(counts)))
                counts += np.bincount(ids, minlength=len(numbers))
                self._file.write(np.insert(ids, batch.sentence_bounds[1:], END).tobytes())
                self._bounds.append(self._file.tell())
                advance(len(batch))
        if not numbers:
            raise InputError("The unlabelled text is empty. Give files that hold some text.")
        self.words, self.counts = list(numbers), counts
        log.info("Unlabelled text: %s tokens.", f"{counts.sum():,}")

    def chunks(self) -> Iterator[Ints]:
        for start, size in zip(self._bounds, np.diff(self._bounds).tolist(), strict=False):
            self._file.seek(start)
            yield np.frombuffer(self._file.read(size), np.int32)


class Vocabulary:
    """Distinct words, numbered in order."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._index = HashTable(hashes_of(words))

    def __len__(self) -> int:
        return len(self.words)

    def find(self, values: Sequence[str]) -> Ints:
        """The number of each value as it is spelled, or else in lower case, or else -1."""
        numbers = self._index.find(hashes_of(values))
        missing = np.flatnonzero(numbers < 0)
        lowered = [values[place].lower() for place in missing.tolist()]
        numbers[missing] = self._index.find(hashes_of(lowered))
        return numbers

    def spellings(self) -> list[str]:
        """The words as files hold them: no-break spaces stand for any white space inside."""
        return [_NO_BREAK.join(word.split()) or _NO_BREAK for word in self.words]

    @staticmethod
    def from_spellings(spellings: Sequence[str]) -> tuple[list[str], Ints]:
        """The distinct words of a file, and where each first stands in it."""
        words = [normalize("NFC", each).replace(_NO_BREAK, " ") for each in spellings]
        firsts = HashTable(hashes_of(words)).firsts
        if repeats := len(words) - len(firsts):
            log.warning("Repeated words in the file: %d. The first of each is used.", repeats)
        return [words[first] for first in firsts.tolist()], firsts


class Representation(Part[OptionsT], ABC):
    """What is known of words from outside the labelled data."""

    needs_text: ClassVar[bool] = True
    """False for one that reads a file instead."""
    vocabulary: Vocabulary

    @property
    def seed(self) -> int:
        """The option `seed` where it is set, and otherwise the model's."""
        own: int | None = getattr(self.options, "seed", None)
        return self.context.seed if own is None else own

    @abstractmethod
    def fit(self, corpus: Corpus | None) -> None:
        """Learn from the corpus, which is `None` unless `needs_text`."""

    @abstractmethod
    def lines(self) -> Iterator[bytes]:
        """What was learned, in the text format that other tools read."""

    def save(self, path: PathName) -> None:
        """Write `lines`, gzipped if the name ends in .gz."""
        write_file(Path(path), self.lines())
