"""What each character is to the rule tokenizer: a class in the low bits, and flags above."""

from unicodedata import category

import numpy as np

from nerfw.native.arrays import CodePoints, Ints
from nerfw.native.compiling import kernel
from nerfw.plugin import Language

UNSEEN, SPACE, LINE_BREAK, LOWER, UPPER, CASELESS, DIGIT, MARK, ATTACHED = range(9)
CLASS = 15
BETWEEN_DIGITS, BETWEEN_LETTERS, ENDER, CLOSER, CONTINUER = (16 << bit for bit in range(5))

_CLASSES = {"Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Lo": CASELESS, "Lm": CASELESS, "Nd": DIGIT}


class CharacterTable:
    """Filled in as characters turn up: all of Unicode would take longer than most jobs."""

    def __init__(self, language: Language) -> None:
        tokens, sentences = language.tokens, language.sentences
        self._single_letters = tokens.single_letters
        self._flags = {
            BETWEEN_DIGITS: tokens.between_digits,
            BETWEEN_LETTERS: tokens.between_letters,
            ENDER: sentences.enders,
            CLOSER: sentences.closers,
            CONTINUER: sentences.continuers,
        }
        self._table = np.zeros(0x110000, np.int16)

    def covering(self, codes: CodePoints) -> Ints:
        for code in set(_unseen(codes, self._table).tolist()):
            flags = sum(flag for flag, marks in self._flags.items() if chr(code) in marks)
            self._table[code] = self._class_of(chr(code)) | flags
        return self._table

    def _class_of(self, character: str) -> int:
        kind = category(character)
        if character in "\n\r\v\f\x85\u2028\u2029":
            return LINE_BREAK
        if kind[0] == "M" or character in "\u00ad\u200c\u200d\u2060":
            return ATTACHED
        if kind[0] == "Z" or kind in ("Cc", "Cf"):
            return SPACE
        if any(first <= character <= last for first, last in self._single_letters):
            return MARK
        return _CLASSES.get(kind, MARK)


@kernel
def _unseen(codes: CodePoints, table: Ints) -> CodePoints:
    unseen = np.empty(len(codes), np.uint32)
    count = 0
    for code in codes:
        if table[code] == UNSEEN:
            unseen[count] = code
            count += 1
    return unseen[:count]
