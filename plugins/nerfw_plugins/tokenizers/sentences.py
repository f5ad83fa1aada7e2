"""Where sentences start. In doubt the sentence goes on, because no entity can cross a break."""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Hashes, Ints
from nerfw.native.compiling import borrowing_helper, kernel
from nerfw.plugin import Break, Language
from nerfw_plugins.tokenizers.characters import (
    ATTACHED,
    BULLET,
    CLASS,
    CLOSER,
    CONTINUER,
    DIGIT,
    ENDER,
    FIRST_UNSPACED,
    LOWER,
    MARK,
    UPPER,
    CharacterTable,
)
from nerfw_plugins.tokenizers.lines import Lines, find_lines, measure_lines
from nerfw_plugins.tokenizers.text import (
    BAR,
    DOT,
    OPENING_BRACKET,
    CodedText,
    is_among,
    is_word,
    marker_length,
    spelling_hash,
    spelling_hashes,
)
from nerfw_plugins.tokenizers.wraps import LINE_IF_ENDED, mark_line_breaks

_STOP, _CELL, _LINE, _ITEM, _, _NOTE = map(int, Break)
_LONGEST_ABBREVIATION, _CLEAR_LEAD = 16, 6


class Spellings(NamedTuple):
    """The pack's lists, as `spelling_hashes`."""

    abbreviations: Hashes
    before_numbers: Hashes
    headers: Hashes

    @classmethod
    def of(cls, language: Language, characters: CharacterTable) -> "Spellings":
        rules = language.sentences
        lists = (
            " ".join(rules.abbreviations).split(),
            " ".join(rules.abbreviations_before_numbers).split(),
            [header for headers in language.sections.values() for header in headers],
        )
        return cls(*(spelling_hashes(phrases, characters) for phrases in lists))


@kernel
def find_sentences(
    text: CodedText, text_bounds: Ints, document_bounds: Ints, spellings: Spellings, lines: Lines
) -> Ints:
    """The `Break` before each token, or 0. `lines` is room for the longest note's."""
    gaps = np.zeros(len(text.starts), np.int8)
    for document in range(len(document_bounds) - 1):
        first, stop = document_bounds[document], document_bounds[document + 1]
        if first == stop:
            continue
        count = find_lines(text, first, stop, lines, gaps)
        if count > 1:
            measure_lines(text, lines[:count], stop, text_bounds[document], spellings.headers)
            mark_line_breaks(lines[:count], gaps)
        gaps[first] = _NOTE
        _mark_sentences(text, first, stop, spellings, gaps)
    return gaps


@borrowing_helper
def _mark_sentences(
    text: CodedText, first: int, stop: int, spellings: Spellings, gaps: Ints
) -> None:
    """Add full stops and markers to a note's `gaps`, and drop line ends after abbreviations."""
    codes, starts, traits = text.codes, text.starts, text.traits
    lower_case_opens = _opens_in_lower_case(text, first, stop, spellings)
    ended, opening, marker_stop, after_marker = False, first, first, 0
    for token in range(first, stop):
        gap = gaps[token]
        if not (gap or ended or token <= marker_stop) and traits[token] & CLASS != MARK:
            continue
        if token < marker_stop:
            gaps[token] = 0
            continue
        if token == marker_stop > first:
            gap, ended = max(gap, after_marker), False
        elif ended and gap == _LINE:
            listed = marker_length(text, token, stop)
            gap = 0 if not listed and _is_abbreviation(text, token, opening, spellings) else gap
        elif ended and gap <= 0:
            ends = _ends_sentence(text, token, opening, stop, lower_case_opens, spellings)
            gap = 0 if not ends else _LINE if gap == LINE_IF_ENDED else _STOP
        gap = max(gap, 0)
        if traits[token] & CLASS == MARK and codes[starts[token]] == BAR:
            gap, marker_stop, after_marker = max(gap, _CELL), token + 1, _CELL
        elif gap or traits[token] & BULLET:
            length = marker_length(text, token, stop)
            if length:
                gap = _NOTE if gap == _NOTE else _ITEM
                marker_stop, after_marker = token + length, _ITEM
        gaps[token] = gap
        if gap:
            opening = token
        closes = ended and traits[token] & CLOSER and traits[token] & CLASS == MARK
        ended = bool(traits[token] & ENDER or closes)


@borrowing_helper
def _opens_in_lower_case(text: CodedText, first: int, stop: int, spellings: Spellings) -> bool:
    """Whether this writer starts most sentences without a capital."""
    starts, ends, traits = text.starts, text.ends, text.traits
    lead = int(traits[first] & CLASS == LOWER) - int(traits[first] & CLASS == UPPER)
    for token in range(first + 2, stop):
        if abs(lead) >= _CLEAR_LEAD:
            break
        if traits[token - 1] & ENDER and starts[token] > ends[token - 1]:
            kind = traits[token] & CLASS
            if kind == UPPER:
                lead -= 1
            elif kind == LOWER and not _is_initial(text, token, first):
                lead += not _is_abbreviation(text, token, first, spellings)
    return lead > 0


@borrowing_helper
def _ends_sentence(
    text: CodedText,
    token: int,
    opening: int,
    stop: int,
    lower_case_opens: bool,
    spellings: Spellings,
) -> bool:
    """Whether a new sentence starts at this token, which follows an ender."""
    starts, ends, traits = text.starts, text.ends, text.traits
    last, kind = text.codes[starts[token - 1]], traits[token] & CLASS
    unspaced = last > FIRST_UNSPACED and not traits[token] & CLOSER
    if traits[token] & ENDER or not (ends[token - 1] < starts[token] or unspaced):
        return False
    if traits[token] & (CLOSER | CONTINUER):  # A dash or a bracket: the word after it decides.
        kind = traits[min(token + 1, stop - 1)] & CLASS
        if kind not in (UPPER, LOWER):
            return False
    if kind == LOWER and not lower_case_opens:
        return False
    if last != DOT or token - opening < 2:
        return True
    # "1 . 5" is a number in text that was tokenized before.
    decimal = traits[token - 2] & CLASS == DIGIT == kind and ends[token - 2] < starts[token - 1]
    # A capital after "b.i.d." tells of a new sentence. Without one, nothing does.
    cased = kind != LOWER and traits[token - 2] & CLASS == LOWER
    initial = not cased and _is_initial(text, token, opening)
    return not (decimal or initial or _is_abbreviation(text, token, opening, spellings))


@borrowing_helper
def _is_initial(text: CodedText, token: int, opening: int) -> bool:
    """Whether one letter and a mark stand before this token, but not as in "U/L." or "°C."."""
    start = text.starts[token - 2]
    if not is_word(text.traits[token - 2]) or text.ends[token - 2] - start > 1:
        return False
    attached = token - opening > 2 and text.ends[token - 3] == start
    return bool(not attached or text.codes[start - 1] in (DOT, OPENING_BRACKET))


@borrowing_helper
def _is_abbreviation(text: CodedText, token: int, opening: int, spellings: Spellings) -> bool:
    """Whether the run of letters and dots before this token is one of the pack's."""
    codes, end = text.codes, text.ends[token - 1]
    if codes[end - 1] != DOT:
        return False
    start = end
    while start > max(text.starts[opening], end - _LONGEST_ABBREVIATION):
        traits = text.table[codes[start - 1]]
        if not (codes[start - 1] == DOT or is_word(traits) or traits & CLASS == ATTACHED):
            break
        start -= 1
    hashed, at_number = spelling_hash(text, start, end), text.traits[token] & CLASS == DIGIT
    return is_among(hashed, spellings.abbreviations) or (
        at_number and is_among(hashed, spellings.before_numbers)
    )
