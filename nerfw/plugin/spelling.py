"""Case and accents, which typists and exports do not keep."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from nerfw.native.arrays import CodePoints, Flags, Hashes, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import pack, slice_hashes

UPPER, LOWER, MIXED = 1, 2, 3
_CAPITALS_PER_OTHER, _NOT_ONE = 4, 0x110000
_ACCENTS = re.compile("[\u0300-\u0337\u0339-\u036f]")  # But not the stroke of "≠".


def fold(text: str) -> str:
    """In lower case and without accents: what is left of a word however it is typed."""
    if text.isascii():
        return text.lower()
    return normalize("NFC", _ACCENTS.sub("", normalize("NFD", text.casefold())))


class _Letters:
    """Each character's case and folded form, filled in as characters turn up."""

    def __init__(self) -> None:
        self.cases = np.zeros(0x110000, np.int8)
        self.folded = np.zeros(0x110000, np.uint32)
        """0 until it is seen, and `_NOT_ONE` if it folds to no character or to several."""

    def fold(self, codes: CodePoints) -> tuple[CodePoints, bool]:
        """Also whether any of them is `_NOT_ONE`."""
        folded, lowest, highest = _looked_up(self.folded, codes)
        if lowest:
            return folded, highest == _NOT_ONE
        for code in set(codes[folded == 0].tolist()):
            character = chr(code)
            self.cases[code] = UPPER * character.isupper() | LOWER * character.islower()
            bare = fold(character)
            self.folded[code] = ord(bare) if len(bare) == 1 and code else _NOT_ONE
        return self.fold(codes)


_LETTERS = _Letters()


@kernel
def _looked_up(table: CodePoints, codes: CodePoints) -> tuple[CodePoints, int, int]:
    """Each code's entry, and the lowest and the highest of those."""
    entries, lowest, highest = np.empty(len(codes), np.uint32), _NOT_ONE, 0
    for position, code in enumerate(codes):
        entries[position] = table[code]
        lowest, highest = min(lowest, table[code]), max(highest, table[code])
    return entries, lowest, highest


class SharedValues(list[str]):
    """Strings that several derivers will read, for which `pack_folded` then works only once."""

    folded: tuple[CodePoints, Ints] | None = None


def pack_folded(
    strings: Sequence[str], packed: tuple[CodePoints, Ints] | None = None
) -> tuple[CodePoints, Ints]:
    """`pack` of the folded strings, if they are in NFC. `packed` is their own, if it is at hand."""
    if not isinstance(strings, SharedValues):
        return _pack_folded(strings, *(packed or pack(strings)))
    strings.folded = strings.folded or _pack_folded(strings, *pack(strings))
    return strings.folded


def _pack_folded(
    strings: Sequence[str], codes: CodePoints, bounds: Ints
) -> tuple[CodePoints, Ints]:
    folded, any_odd = _LETTERS.fold(codes)
    if any_odd:
        strings, odd = list(strings), np.flatnonzero(folded == _NOT_ONE)
        for number in set((np.searchsorted(bounds, odd, "right") - 1).tolist()):
            strings[number] = fold(strings[number])
        codes, bounds = pack(strings)
        folded, _ = _LETTERS.fold(codes)
        folded = np.where(folded == _NOT_ONE, codes, folded)
    folded.setflags(write=False)  # As `pack` gives them, or kernels would compile twice.
    return folded, bounds


def cases_of(codes: CodePoints, bounds: Ints) -> Ints:
    _LETTERS.fold(codes)
    return _cases(_LETTERS.cases, codes, bounds)


@kernel
def _cases(table: Ints, codes: CodePoints, bounds: Ints) -> Ints:
    cases = np.zeros(len(bounds) - 1, np.int8)
    for word in range(len(cases)):
        for position in range(bounds[word], bounds[word + 1]):
            cases[word] |= table[codes[position]]
    return cases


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
