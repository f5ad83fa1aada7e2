"""Names and mentions as words, and words as character trigrams."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import CodePoints, Hashes, Ints, bounds_of, items_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import hashes_of, mix, pack, slice_hash
from nerfw.plugin import Layer, fold
from nerfw.plugin.language import TermRules
from nerfw.terms.stems import Stemmer

# Marks are left out, as lists and notes hyphenate and punctuate differently. "+" can be meaning.
_WORD_OR_END = re.compile(r"\n|\d+|\+|(?:[^\W\d_]|[\u0900-\u0dff\u0e31-\u0e4e])+")
_GRAM = 3


class Lists(NamedTuple):
    """Lists of numbers in CSR form: row `n` is `indices[indptr[n] : indptr[n + 1]]`."""

    indptr: Ints
    indices: Ints

    @property
    def lengths(self) -> Ints:
        return np.diff(self.indptr)

    def take(self, rows: Ints) -> "Lists":
        entries, lengths = items_of(self.indptr, rows)
        return Lists(bounds_of(lengths), self.indices[entries])

    def transposed(self, columns: int) -> "Lists":
        """For each column, the rows that have it, in order."""
        indptr = bounds_of(np.bincount(self.indices, minlength=columns))
        return Lists(indptr, _fill_transposed(self, indptr[:-1].copy()))


class StemmedPhrases(NamedTuple):
    """Some strings, each as a row of numbers into `words`."""

    rows: Lists
    words: list[str]
    """Distinct stems."""
    spellings: Hashes
    """A hash of each phrase as it is spelled and ordered, before stemming."""

    def hashes(self) -> tuple[Hashes, Hashes]:
        """Of each word, and of each phrase's words in any order."""
        words = hashes_of(self.words)
        return words, _phrase_hashes(self.rows, words)[0]

    def trigrams(self) -> tuple[Ints, Hashes]:
        """Each word's trigrams, with a space on both sides of it: `indptr` and their hashes."""
        codes, bounds = pack([f" {word} " for word in self.words])
        return bounds_of(np.diff(bounds) - _GRAM + 1), _gram_hashes(codes, bounds)


class PhraseReader:
    """Splits names and mentions alike into stems, without words such as "of" and "unspecified"."""

    def __init__(self, rules: TermRules) -> None:
        self._stemmer = Stemmer(rules)
        qualifiers = sorted(map(fold, rules.qualifiers), key=len, reverse=True)
        # Only after another word: "other X" is a heading of its own, beside "X, unspecified".
        alternatives = "|".join(map(re.escape, qualifiers)) or "(?!)"
        # A link of one letter may be a name's own, as in "hepatitis A en fase aguda".
        links = "|".join(re.escape(fold(link)) for link in rules.links if len(link) > 1) or "(?!)"
        self._left_out = re.compile(rf" (?:(?:{alternatives})(?=$|[,)])|(?:{links})(?= ))", re.M)

    def __call__(self, chunks: Iterable[Sequence[str]]) -> StemmedPhrases:
        numbers = {"\n": -1}
        columns = [np.zeros(0, np.int32)]
        for strings in filter(None, chunks):
            lines = fold("\n".join([string.replace("\n", " ") for string in strings]) + "\n")
            found = _WORD_OR_END.findall(self._left_out.sub("", lines))
            new = [word for word in dict.fromkeys(found) if word not in numbers]
            numbers.update(zip(new, count(len(numbers) - 1)))
            columns.append(np.fromiter(map(numbers.__getitem__, found), np.int32, len(found)))
        ids, words = np.concatenate(columns), [*numbers][1:]
        stems = Layer.of(self._stemmer("\n".join(words)).split("\n") if words else ())
        ends = np.flatnonzero(ids < 0)
        indptr = np.append(0, ends - np.arange(len(ends)))
        ids = ids[ids >= 0]
        spellings = _phrase_hashes(Lists(indptr, ids), hashes_of(words))[1]
        return StemmedPhrases(Lists(indptr, stems.ids[ids]), stems.values, spellings)


@kernel
def _fill_transposed(rows: Lists, cursors: Ints) -> Ints:
    indices = np.empty(len(rows.indices), np.int32)
    for row in range(len(rows.indptr) - 1):
        for column in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
            indices[cursors[column]] = row
            cursors[column] += 1
    return indices


@kernel
def _phrase_hashes(rows: Lists, word_hashes: Hashes) -> tuple[Hashes, Hashes]:
    bags = np.zeros(len(rows.indptr) - 1, np.uint64)
    sequences = np.zeros_like(bags)
    for row in range(len(bags)):
        for word in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
            bags[row] += word_hashes[word]  # A sum, so that one word can be taken out again.
            sequences[row] = mix(sequences[row], word_hashes[word])
    return bags, sequences


@kernel
def _gram_hashes(codes: CodePoints, bounds: Ints) -> Hashes:
    hashes = np.empty(len(codes) - (_GRAM - 1) * (len(bounds) - 1), np.uint64)
    filled = 0
    for word in range(len(bounds) - 1):
        for start in range(bounds[word], bounds[word + 1] - _GRAM + 1):
            hashes[filled] = slice_hash(codes, start, start + _GRAM, np.int64(0))
            filled += 1
    return hashes
