"""What each character is to the rule tokenizer: a class in the low bits, and flags above."""

from unicodedata import category

import numpy as np

from nerfw.native.arrays import CodePoints, Ints
from nerfw.native.compiling import kernel
from nerfw.plugin import Language, fold

UNSEEN, SPACE, LINE_BREAK, LOWER, UPPER, CASELESS, DIGIT, MARK, ATTACHED, HIDDEN = range(10)
CLASS = 15
BETWEEN_DIGITS, BETWEEN_LETTERS, ENDER, CLOSER, CONTINUER = (16 << bit for bit in range(5))
BULLET, DASH, COLON, SEMICOLON = (512 << bit for bit in range(4))

# What markup and hyphenation are overwritten with.
HIDDEN_CODE = 0xFFFF
"""Nothing: it neither parts a word nor belongs to its edge."""
CUT_CODE = 0xFFFE
"""Likewise, but a line of the page ended here."""
PADDING_CODE = 0x2060
"""Part of the character before it."""
ROW_CODE, ITEM_CODE = 0x1D, 0x1E
"""Line ends that are never wraps. The second opens a list item."""
FIRST_UNSPACED = 0x3000
"""From here on, scripts put no space between words or sentences."""

_LINE_ENDS = f"\n\r\v\f\x85\u2028\u2029{ROW_CODE:c}{ITEM_CODE:c}"
_BULLETS = "•◦▪▫■□●○‣⁃►▶➢➤✓✔☐☑☒\uf0a7\uf0b7\uf0d8"  # The last are Word's, in its symbol fonts.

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
            BULLET: _BULLETS,
            DASH: "-–—*#>·",
            COLON: ":：",
            SEMICOLON: ";；",
        }
        self._table = np.zeros(0x110000, np.int16)
        self.folded: CodePoints = np.zeros(0x110000, np.uint32)
        """Each covered letter in lower case, without its accent."""

    def covering(self, codes: CodePoints) -> Ints:
        for code in set(_unseen(codes, self._table).tolist()):
            flags = sum(flag for flag, marks in self._flags.items() if chr(code) in marks)
            self.folded[code] = ord(fold(chr(code))[:1] or "\0")
            self._table[code] = self._class_of(chr(code)) | flags
        return self._table

    def _class_of(self, character: str) -> int:
        kind = category(character)
        if ord(character) in (HIDDEN_CODE, CUT_CODE):
            return HIDDEN
        if character in _LINE_ENDS:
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
