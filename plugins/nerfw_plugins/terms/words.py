"""What the words of names and of notes are compared by."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from struct import Struct
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import Hashes, Ints
from nerfw.plugin import Batch, fold
from nerfw.plugin.language import TermRules
from nerfw.terms.stems import Stemmer

JOINER, APOSTROPHE, POSSESSIVE, MARK, COMMA, LINK, FUNCTION, GENERAL, SMALL, CAPITAL = (
    1 << bit for bit in range(10)
)
"""A word's traits. SMALL: it has a small letter. CAPITAL: it has a capital after its first letter,
or is one."""
MOST_REORDERED = 5
"""In words, without links."""
LONGEST_ACRONYM, LONGEST_AMBIGUOUS = 5, 3
"""In letters. A name as short as the second is often another abbreviation too."""

_TRAITS = {"s": POSSESSIVE, ",": COMMA}
_TRAITS |= dict.fromkeys("-‐‑–−", JOINER) | dict.fromkeys("'’´`′", JOINER | APOSTROPHE)
_ROW = Struct("<8sIIii")
_COLUMNS = np.dtype(
    [("stem", "<u8"), ("folded", "<u4"), ("written", "<u4"), ("letters", "<i4"), ("traits", "<i4")]
)
_WORDS_REMEMBERED = 100_000
_ANY = "surrogatepass"


class TermWords(NamedTuple):
    """A batch's tokens, without the hyphens and possessive endings that may come and go."""

    tokens: Ints
    """Each word's number in the batch."""
    bounds: Ints
    """Of the sentences, or of the names, among these words."""
    stems: Hashes
    """The same for all forms of a word."""
    folded: NDArray[np.uint32]
    """A checksum of the word in lower case without accents."""
    written: NDArray[np.uint32]
    """A checksum of the word as it stands, but for an abbreviation's plural."""
    letters: Ints
    traits: Ints


class WordReader:
    """Applies a language's rules. `lemmas` serves a language that has no rewrites."""

    def __init__(self, rules: TermRules, lemmas: Mapping[str, str]) -> None:
        self._stemmer = Stemmer(rules)
        self._lemmas = lemmas
        self._traits = dict(_TRAITS)
        for words, traits in (rules.function_words, FUNCTION), (rules.links, FUNCTION | LINK):
            self._traits |= {form: traits for word in words for form in (word.lower(), fold(word))}
        self._general = {self.stem(word) for word in rules.general_words}
        self._row = lru_cache(_WORDS_REMEMBERED)(self._row_of)

    def stem(self, word: str) -> str:
        return self._stem_of_folded(fold(word))

    def stems(self, words: Sequence[str]) -> list[str]:
        """`stem` of many words, each without a line feed. One pass over them all is far faster."""
        stems = self._stemmer("\n".join(map(fold, words))).split("\n") if words else []
        return [self._lemmas.get(stem, stem) for stem in stems] if self._lemmas else stems

    def read(self, batch: Batch, bounds: Ints) -> TermWords:
        """`bounds` is the batch's sentence or document bounds."""
        layer = batch.layer("word")
        rows = np.frombuffer(b"".join(map(self._row, layer.values)), _COLUMNS)
        traits = rows["traits"][layer.ids]
        dropped = traits & JOINER > 0
        dropped[1:] |= (traits[:-1] & APOSTROPHE > 0) & (traits[1:] & POSSESSIVE > 0)
        tokens = np.flatnonzero(~dropped)
        ids = layer.ids[tokens]
        columns = (rows[name][ids] for name in _COLUMNS.names or ())
        return TermWords(tokens, np.searchsorted(tokens, bounds), *columns)

    def _row_of(self, word: str) -> bytes:
        if word[-1:] == "s" and len(word) > 2 and word[-2].isupper():
            word = word[:-1]
        folded, lower, rest = fold(word), word.lower(), word[1:] or word
        letters = len(word) if word.isalpha() else sum(map(str.isalpha, word))
        stem = self._stem_of_folded(folded) if letters else folded
        traits = self._traits.get(lower, 0) | GENERAL * (stem in self._general)
        traits |= MARK * (not word[:1].isalnum()) | SMALL * (word != word.upper())
        traits |= CAPITAL * (rest != rest.lower())
        hashed = blake2b(stem.encode(errors=_ANY), digest_size=8).digest()
        checksums = crc32(folded.encode(errors=_ANY)), crc32(word.encode(errors=_ANY))
        return _ROW.pack(hashed, *checksums, letters, traits)

    def _stem_of_folded(self, folded: str) -> str:
        stem = self._stemmer(folded)
        return self._lemmas.get(stem, stem)


def is_acronym(text: str) -> bool:
    return len(text) <= LONGEST_ACRONYM and not text[1:].islower()


def sums(values: NDArray[Any], starts: Ints, ends: Ints) -> NDArray[Any]:
    """The sum of each span of values. Sums of hashes wrap around, and ignore the words' order."""
    totals = np.zeros(len(values) + 1, np.int32 if values.dtype == bool else values.dtype)
    np.cumsum(values, out=totals[1:], dtype=totals.dtype)
    return totals[ends] - totals[starts]
