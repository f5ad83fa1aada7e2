"""Where sentences start. In doubt the sentence goes on, because no entity can cross a break."""

import numpy as np

from nerfw.native.arrays import CodePoints, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable, hashes_of, slice_hashes
from nerfw.plugin.language import SentenceRules
from nerfw_plugins.tokenizers.characters import (
    CLASS,
    CLOSER,
    CONTINUER,
    DIGIT,
    ENDER,
    LINE_BREAK,
    LOWER,
    MARK,
    UPPER,
)

_LONGEST_ABBREVIATION = 16
_DOT, _BRACKET, _CARRIAGE_RETURN, _LINE_FEED = map(ord, ".(\r\n")
_CJK = 0x3000  # From here on, scripts put no space after a sentence.


class SentenceSplitter:
    def __init__(self, rules: SentenceRules) -> None:
        self._always = _spellings(rules.abbreviations)
        self._before_numbers = _spellings(rules.abbreviations_before_numbers)

    def split(
        self, codes: CodePoints, table: Ints, starts: Ints, ends: Ints, document_bounds: Ints
    ) -> Ints:
        firsts, dotted_starts, dotted_ends = _breaks(codes, table, starts, ends, document_bounds)
        dotted = slice_hashes(codes, dotted_starts, dotted_ends)
        at_number = table[codes[starts[firsts]]] & CLASS == DIGIT
        abbreviated = self._always.find(dotted) >= 0
        abbreviated |= at_number & (self._before_numbers.find(dotted) >= 0)
        return firsts[~abbreviated]


def _spellings(abbreviations: list[str]) -> HashTable:
    parts = [part for abbreviation in abbreviations for part in abbreviation.split()]
    cases = (str, str.lower, str.capitalize, str.upper)
    return HashTable(hashes_of([case(part) for part in parts for case in cases]))


@kernel
def _line_breaks(codes: CodePoints, table: Ints, start: int, end: int) -> int:
    count = 0
    for position in range(start, end):
        half = codes[position] == _CARRIAGE_RETURN and codes[position + 1] == _LINE_FEED
        count += table[codes[position]] & CLASS == LINE_BREAK and not half
    return count


@kernel
def _dotted_start(codes: CodePoints, table: Ints, end: int, limit: int) -> int:
    """Where the run of letters and dots that stops at `end` begins."""
    start = end
    while start > max(limit, end - _LONGEST_ABBREVIATION):
        code = codes[start - 1]
        if code != _DOT and not LOWER <= table[code] & CLASS < DIGIT:
            break
        start -= 1
    return start


@kernel
def _breaks(
    codes: CodePoints, table: Ints, starts: Ints, ends: Ints, document_bounds: Ints
) -> tuple[Ints, Ints, Ints]:
    """Each token that starts a sentence, unless the dotted run before it is an abbreviation."""
    firsts = np.empty(len(starts), np.int64)
    dotted_starts, dotted_ends = np.empty_like(firsts), np.empty_like(firsts)
    count = 0
    for document in range(len(document_bounds) - 1):
        ended, first = False, document_bounds[document]
        for token in range(first, document_bounds[document + 1]):
            traits = table[codes[starts[token]]]
            kind, run_start, run_end = traits & CLASS, 0, 0
            breaks = token == document_bounds[document]
            if not breaks:
                end, last = ends[token - 1], codes[starts[token - 1]]
                lines = _line_breaks(codes, table, end, starts[token])
                if lines:
                    wrapped = (kind == LOWER and not ended) or table[last] & CONTINUER
                    breaks = lines > 1 or not wrapped
                elif ended and kind != LOWER and not traits & ENDER:
                    breaks = end < starts[token] or (last > _CJK and not traits & CLOSER)
                    if traits & (CLOSER | CONTINUER):  # A bullet or a bracket, before a capital.
                        following = min(token + 1, document_bounds[document + 1] - 1)
                        breaks &= table[codes[starts[following]]] & CLASS == UPPER
                if breaks and last == _DOT and lines < 2 and token - first > 1:
                    run_start, run_end = _dotted_start(codes, table, end, starts[first]), end
                    before = table[codes[ends[token - 2] - 1]] & CLASS
                    letter = starts[token - 2]
                    initial = before == UPPER and ends[token - 2] - letter == 1
                    if initial and token - first > 2 and ends[token - 3] == letter:
                        initial = codes[letter - 1] in (_DOT, _BRACKET)  # Unlike "U/L." or "°C."
                    # "1 . 5" is a number in text that was tokenized before.
                    decimal = before == DIGIT == kind and ends[token - 2] < starts[token - 1]
                    numbering = before == DIGIT and token - first == 2
                    breaks = lines > 0 or not (initial or decimal or numbering)
            if breaks:
                firsts[count], dotted_starts[count], dotted_ends[count] = token, run_start, run_end
                count += 1
                first = token
            ended = bool(traits & ENDER or (ended and traits & CLOSER and kind == MARK))
    return firsts[:count], dotted_starts[:count], dotted_ends[:count]
