"""Unlabelled text, and the base of the parts that learn from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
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
from nerfw.native.arrays import Flags, Ints
from nerfw.native.cooccurrence import END as END
from nerfw.native.hashing import HashTable, hashes_of
from nerfw.plugin.batch import Batch, Layer
from nerfw.plugin.part import OptionsT, Part
from nerfw.plugin.privacy import Privacy, PrivacyOptions
from nerfw.plugin.spelling import folded_hashes_of
from nerfw.privacy.notes import Notes
from nerfw.progress import log, progress

RARE = -2
"""Among word numbers: a word that is not in the vocabulary."""
_NO_BREAK = "\u00a0"
_TOO_FEW_NOTES = (
    "Nothing is learned from the unlabelled text: fewer than two of its words are in %d different "
    "notes or, in plain text, far enough apart. Give more text. If it names no patient, "
    "--set privacy.min_notes=1 keeps the words of single notes."
)


@dataclass(frozen=True, eq=False)
class Text:
    """A corpus as numbers into a vocabulary."""

    words: list[str]
    """The most frequent come first, and those of one count are in alphabetical order."""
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
    privacy: Privacy = field(default_factory=lambda: Privacy(PrivacyOptions()))
    _surveys: dict[bool, tuple[Layer, Flags]] = field(default_factory=dict, init=False, repr=False)

    def text(self, *, min_count: int = 1, lowercase: bool = True) -> Text:
        """The words that are frequent enough and that `privacy` permits. The rest are `RARE`."""
        tokens, (spellings, permitted) = self._tokens, self._survey(lowercase)
        counts = np.bincount(spellings.ids, tokens.counts).astype(np.int64)
        frequent = counts >= min_count
        if frequent.sum() < 2:
            raise InputError(
                f"The unlabelled text is too short: fewer than two words occur {min_count} times "
                "or more. Give more text, or lower the option min_count."
            )
        chosen = frequent & permitted
        if chosen.sum() < 2:
            log.warning(_TOO_FEW_NOTES, self.privacy.min_notes)
            spellings, counts, chosen = _stand_ins(spellings, counts)
        elif self.privacy.active:
            message = "The privacy rule leaves out %s of the %s words that are frequent enough."
            log.info(message, f"{frequent.sum() - chosen.sum():,}", f"{frequent.sum():,}")
        by_spelling = sorted(np.flatnonzero(chosen).tolist(), key=spellings.values.__getitem__)
        kept = np.array(by_spelling)[np.argsort(-counts[by_spelling], kind="stable")]
        ranks = np.full(len(counts), RARE, np.int32)
        ranks[kept] = np.arange(len(kept))
        numbers = np.append(ranks[spellings.ids], np.int32(END))
        words = [spellings.values[number] for number in kept.tolist()]
        return Text(words, counts[kept], lambda: (numbers[ids] for ids in tokens.chunks()))

    def withholds(self, words: Sequence[str]) -> Flags:
        """Whether each is a word of the text that `privacy` does not permit."""
        spellings, permitted = self._survey(True)
        withheld = {spellings.values[number] for number in np.flatnonzero(~permitted).tolist()}
        return np.array([word.lower() in withheld for word in words], np.bool_)

    def _survey(self, lowercase: bool) -> tuple[Layer, Flags]:
        """The spelling of each word of the tokens, and whether each spelling may be kept."""
        if lowercase not in self._surveys:
            words = self._tokens.words
            spellings = Layer.of(map(str.lower, words) if lowercase else words)
            permitted = np.ones(len(spellings.values), np.bool_)
            if self.privacy.min_notes > 1:
                permitted = self._tokens.shared(spellings)
            candidates = np.flatnonzero(permitted)
            values = [spellings.values[number] for number in candidates.tolist()]
            permitted[candidates] = ~self.privacy.secrets.found_in(values)
            self._surveys[lowercase] = spellings, permitted
        return self._surveys[lowercase]

    @cached_property
    def _tokens(self) -> "_Tokens":
        return _Tokens(self.batches(), self.layer, self.privacy.min_notes)


def _stand_ins(spellings: Layer, counts: Ints) -> tuple[Layer, Ints, Flags]:
    """Every method needs two words. These stand for the commonest word and for all the others."""
    others = (np.arange(len(counts)) != counts.argmax()).astype(np.int32)
    merged = Layer(others[spellings.ids], ["<->", "<+>"])
    return merged, np.bincount(others, counts).astype(np.int64), np.ones(2, np.bool_)


class _Tokens:
    """Each token's number goes to a file with no name, so memory follows the vocabulary."""

    def __init__(self, batches: Iterator[Batch], layer: str, min_notes: int) -> None:
        self.notes = Notes(min_notes)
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
                self.notes.add(batch.documents, batch.starts, batch.document_bounds)
                advance(len(batch))
        if not numbers:
            raise InputError("The unlabelled text is empty. Give files that hold some text.")
        self.words, self.counts = list(numbers), counts
        log.info("Unlabelled text: %s tokens.", f"{counts.sum():,}")

    def chunks(self) -> Iterator[Ints]:
        for start, size in zip(self._bounds, np.diff(self._bounds).tolist(), strict=False):
            self._file.seek(start)
            yield np.frombuffer(self._file.read(size), np.int32)

    def shared(self, spellings: Layer) -> Flags:
        """Whether each spelling is in several notes. `spellings.ids` has an entry per word."""
        tally, first = self.notes.tally(len(spellings.values)), 0
        for chunk in self.chunks():
            ids = spellings.ids[chunk[chunk != END]]
            tally.add(ids, np.arange(first, first + len(ids)))
            first += len(ids)
        return tally.shared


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

    def find_folded(self, values: Sequence[str]) -> Ints:
        """The number of the first word that differs from each value only in case and accents."""
        index = self._folded_index
        return np.append(index.firsts, -1)[index.find(folded_hashes_of(values))]

    @cached_property
    def _folded_index(self) -> HashTable:
        return HashTable(folded_hashes_of(self.words))

    def spellings(self) -> list[str]:
        """The words as files hold them: no-break spaces stand for any white space inside."""
        return [_NO_BREAK.join(word.split()) or _NO_BREAK for word in self.words]

    @staticmethod
    def from_spellings(spellings: Sequence[str]) -> tuple[list[str], Ints]:
        """The distinct words of a file, and where each first stands in it."""
        words = [normalize("NFC", word).replace(_NO_BREAK, " ") for word in spellings]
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
        seed: int | None = getattr(self.options, "seed", None)
        return self.context.seed if seed is None else seed

    @abstractmethod
    def fit(self, corpus: Corpus | None) -> None:
        """Learn from the corpus, which is `None` unless `needs_text`."""

    @abstractmethod
    def forget(self, unwanted: Flags) -> None:
        """Drop these words of the vocabulary. There is a flag for each word."""

    @abstractmethod
    def lines(self) -> Iterator[bytes]:
        """What was learned, in the text format that other tools read."""

    def save(self, path: PathName) -> None:
        """Write `lines`, gzipped if the name ends in .gz."""
        write_file(Path(path), self.lines())
