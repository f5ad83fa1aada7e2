"""Case and accents, which typists and exports do not keep."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from nerfw.native.arrays import CodePoints, Flags, Hashes, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import pack, slice_hashes

UPPER, LOWER, MIXED = 1, 2, 3
_CAPITALS_PER_OTHER = 4
_ACCENTS = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """In lower case and without accents: what is left of a word however it is typed."""
    if text.isascii():
        return text.lower()
    return normalize("NFC", _ACCENTS.sub("", normalize("NFD", text.casefold())))


def pack_folded(strings: Sequence[str]) -> tuple[CodePoints, Ints]:
    """`pack` of the folded strings, if they are in NFC. It folds each character only once."""
    codes, bounds = pack(list(map(str.casefold, strings)))
    others = np.flatnonzero(codes > 127)
    if len(others):
        codes = codes.copy()
        codes[others] = list(map(_BARE_LETTERS.__getitem__, codes[others].tolist()))
        if not codes[others].all():  # An accent that stood by itself.
            return pack(list(map(fold, strings)))
    return codes, bounds


class _BareLetters(dict[int, int]):
    def __missing__(self, code: int) -> int:
        bare = fold(chr(code))
        return self.setdefault(code, ord(bare) if len(bare) == 1 else 0)


_BARE_LETTERS = _BareLetters()


def folded_hashes_of(strings: Sequence[str]) -> Hashes:
    codes, bounds = pack_folded(strings)
    return slice_hashes(codes, bounds[:-1], bounds[1:])


@kernel
def caseless_sentences(
    cases: Ints, ids: Ints, sentence_bounds: Ints, document_bounds: Ints
) -> Flags:
    """`cases` has UPPER, LOWER, MIXED or 0 for each word, and `ids` each token's word."""
    caseless = np.zeros(len(sentence_bounds) - 1, np.bool_)
    first = document = note_upper = note_others = 0
    for sentence in range(len(caseless)):
        upper = lower = mixed = 0
        for token in range(sentence_bounds[sentence], sentence_bounds[sentence + 1]):
            case = cases[ids[token]]
            upper, lower = upper + (case == UPPER), lower + (case == LOWER)
            mixed += case == MIXED
        # Units such as "mg" keep their case among capitals.
        in_capitals = upper > _CAPITALS_PER_OTHER * (lower + mixed)
        caseless[sentence] = (in_capitals and upper > 1) or (lower and not upper + mixed)
        note_upper, note_others = note_upper + upper, note_others + lower + mixed
        while document_bounds[document] < sentence_bounds[sentence + 1]:
            document += 1
        if document_bounds[document] == sentence_bounds[sentence + 1]:
            if note_upper > _CAPITALS_PER_OTHER * note_others:
                for earlier in range(first, sentence + 1):
                    caseless[earlier] = True
            first, note_upper, note_others = sentence + 1, 0, 0
    return caseless
