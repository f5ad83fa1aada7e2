"""What no model may hold however often it occurs: long numbers, and the words of a list."""

import re
from collections.abc import Iterable, Sequence
from random import Random
from string import ascii_lowercase, digits
from unicodedata import normalize

import numpy as np
from msgspec.structs import replace

from nerfw.data import Document, Fragment
from nerfw.native.arrays import Flags

# Five digits in a row, or six in groups, as in dates and telephone numbers.
_NUMBER = re.compile(r"\d(?:(?: ?[-‐‑–./)]? ?\d){5,}|\d{4})")
_ATTACHED = "\u0300-\u036f\u00ad\u200c\u200d\u2060"
_DROPPED = re.compile(f"[{_ATTACHED}]")
_RUN = re.compile(rf"[^\W\d_]+(?:[{_ATTACHED}]+[^\W\d_]*)*|\d+")
_RUN_TOGETHER = re.compile(r"(?<=[a-zß-ÿ]{3})(?=[A-ZÀ-Þ])")
_SHORTEST_GENITIVE = 4


class Secrets:
    """The numbers, if `numbers` is true, and the words on the lines of a list."""

    def __init__(self, lines: Iterable[str], *, numbers: bool) -> None:
        self._numbers = numbers
        # The groups of a long number, and initials, are everyday tokens when they stand alone.
        parts = (_NUMBER.sub(" ", line) if numbers else line for line in lines)
        self.words = {word for part in parts for word in words_of(part) if len(word) > 1}
        self._spellings = self.words | {
            f"{word}s" for word in self.words if len(word) >= _SHORTEST_GENITIVE
        }

    def listed(self, values: Sequence[str]) -> Flags:
        """Whether each value has a listed word in it, in any case and with any accents."""
        if not self.words:
            return np.zeros(len(values), np.bool_)
        return np.array([not self._spellings.isdisjoint(words_of(text)) for text in values], bool)

    def found_in(self, values: Sequence[str]) -> Flags:
        """Whether each value has a listed word or a long number in it."""
        found = self.listed(values)
        if self._numbers:
            found |= np.fromiter(map(bool, map(_NUMBER.search, values)), np.bool_, len(values))
        return found

    def scrambled(self, document: Document) -> Document:
        """A copy in which each secret is random characters of the same shape."""
        if not (spans := self._spans(document.text)):
            return document
        characters = list(document.text)
        places = sorted({place for start, end in spans for place in range(start, end)})
        for place in places:
            characters[place] = shape_of(characters[place])
        # The seed ignores the secrets, so nothing depends on them, and copies stay copies.
        random = Random("".join(characters).encode(errors="surrogatepass"))
        for place in places:
            if alphabet := _ALPHABETS.get(characters[place]):
                characters[place] = random.choice(alphabet)
        return with_text(document, "".join(characters))

    def _spans(self, text: str) -> list[Fragment]:
        spans = [match.span() for match in _NUMBER.finditer(text)] if self._numbers else []
        if self.words:
            runs = set(_RUN.findall(text))
            if listed := {run for run in runs if self._spellings.intersection(words_of(run))}:
                spans += [match.span() for match in _RUN.finditer(text) if match[0] in listed]
        return spans


_ALPHABETS = {"0": digits, "x": ascii_lowercase, "X": ascii_lowercase.upper()}


def shape_of(character: str) -> str:
    """`X`, `x` or `0`. A mark is itself."""
    if character.isalpha():
        return "X" if character.isupper() else "x"
    return "0" if character.isdecimal() else character


def with_text(document: Document, text: str) -> Document:
    """A copy with another text of the same length."""
    entities = [
        entity
        if text[entity.start : entity.end] == entity.text
        else replace(entity, text="")  # The document fills it in.
        for entity in document.entities
    ]
    return document.with_fields(text=text, entities=entities)


def words_of(text: str) -> list[str]:
    """The runs of letters and of digits, each made `plain`. "painNo" is also its two words."""
    runs, apart = _RUN.findall(text), _RUN_TOGETHER.sub(" ", text)
    return list(map(plain, runs if apart == text else runs + _RUN.findall(apart)))


def plain(word: str) -> str:
    """Without case, accents and invisible characters."""
    return word.lower() if word.isascii() else _DROPPED.sub("", normalize("NFD", word.casefold()))
