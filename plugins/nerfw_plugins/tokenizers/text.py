"""A batch's characters and tokens as the layout kernels read them, and small questions on them."""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import CodePoints, Hashes, Ints
from nerfw.native.compiling import borrowing_helper, kernel
from nerfw.native.hashing import mix, pack
from nerfw_plugins.tokenizers.characters import (
    BULLET,
    CASELESS,
    CLASS,
    DASH,
    DIGIT,
    LOWER,
    CharacterTable,
)

DOT, OPENING_BRACKET, CLOSING_BRACKET, HYPHEN, TAB, BAR = map(ord, ".()-\t|")


class CodedText(NamedTuple):
    """Shapes: C characters, T tokens, and all of Unicode for the two tables."""

    codes: CodePoints  # (C,)
    table: Ints
    folded: CodePoints
    starts: Ints  # (T,)
    ends: Ints  # (T,)
    traits: Ints  # (T,): the table's entry for each token's first character.


def spelling_hashes(phrases: list[str], characters: CharacterTable) -> Hashes:
    """Sorted, for `is_among`."""
    codes, bounds = pack(phrases)
    table, none = characters.covering(codes), np.zeros(0, np.int64)
    text = CodedText(codes, table, characters.folded, none, none, table[:0])
    return np.sort(_phrase_hashes(text, bounds))


@kernel
def _phrase_hashes(text: CodedText, bounds: Ints) -> Hashes:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for phrase in range(len(hashes)):
        hashes[phrase] = spelling_hash(text, bounds[phrase], bounds[phrase + 1])
    return hashes


@borrowing_helper
def spelling_hash(text: CodedText, start: int, end: int) -> np.uint64:
    """Of the letters and dots between two characters, whatever their case and accents."""
    hashed = np.uint64(0)
    for position in range(start, end):
        code = text.codes[position]
        if LOWER <= text.table[code] & CLASS <= CASELESS or code == DOT:
            hashed = mix(hashed, np.uint64(text.folded[code]))
    return hashed


@borrowing_helper
def is_among(hashed: np.uint64, hashes: Hashes) -> bool:
    low, high = 0, len(hashes)
    while low < high:  # Not np.searchsorted, which takes a second to compile.
        middle = (low + high) // 2
        low, high = (middle + 1, high) if hashes[middle] < hashed else (low, middle)
    return bool(low < len(hashes) and hashes[low] == hashed)


@borrowing_helper
def is_word(traits: int) -> bool:
    return LOWER <= traits & CLASS <= CASELESS


@borrowing_helper
def marker_length(text: CodedText, token: int, stop: int) -> int:
    """How many tokens from here are a list's marker: "•", "-", "1.", "2.-", "#3", "b)", "(c)"."""
    codes, starts, ends, traits = text.codes, text.starts, text.ends, text.traits
    if traits[token] & BULLET:
        return 1
    first, counter = codes[starts[token]], token
    if traits[token] & DASH:
        after = token + 1
        while after < stop and codes[starts[after]] == first and starts[after] == ends[after - 1]:
            after += 1
        if after < stop and (starts[after] > ends[after - 1] or is_word(traits[after])):
            return 0 if first == ord(">") and not is_word(traits[after]) else after - token
    if first == OPENING_BRACKET or first == ord("#"):
        counter += 1
    if counter + 1 >= stop or ends[counter] - starts[counter] > 2 + is_word(traits[counter]):
        return 0
    is_number = traits[counter] & CLASS == DIGIT
    closer = codes[starts[counter + 1]] if starts[counter + 1] == ends[counter] else 0
    if not (is_number or _is_letter_counter(text, counter)):
        return 0
    if closer != CLOSING_BRACKET and not (closer == DOT and is_number):
        is_bullet = first == ord("o") and codes[ends[token]] == TAB  # Word's second level.
        return counter + 1 - token if is_bullet or (first == ord("#") and is_number) else 0
    after = counter + 2
    if after < stop and codes[starts[after]] == HYPHEN and starts[after] == ends[after - 1]:
        after += 1
        if after < stop and closer == CLOSING_BRACKET and starts[after] == ends[after - 1]:
            return 0  # As in "(R)-ketamine".
    apart = after < stop and (starts[after] > ends[after - 1] or is_word(traits[after]))
    return after - token if apart else 0


@borrowing_helper
def _is_letter_counter(text: CodedText, token: int) -> bool:
    """One letter, or a small Roman number."""
    start, end = text.starts[token], text.ends[token]
    roman = True
    for position in range(start, end):
        letter = text.folded[text.codes[position]]
        roman &= letter == ord("i") or letter == ord("v")
    return is_word(text.traits[token]) and (roman or end - start == 1)
