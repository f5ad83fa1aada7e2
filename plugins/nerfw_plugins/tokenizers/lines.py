"""A note's lines as they stand on the page, each measured for the choice between wrap and break."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import CodePoints, Hashes, Ints
from nerfw.native.compiling import borrowing_helper
from nerfw.plugin import Break
from nerfw_plugins.tokenizers.characters import (
    ATTACHED,
    CLASS,
    CLOSER,
    COLON,
    CONTINUER,
    CUT_CODE,
    DIGIT,
    ENDER,
    FIRST_UNSPACED,
    ITEM_CODE,
    LINE_BREAK,
    LOWER,
    ROW_CODE,
    SEMICOLON,
    SPACE,
    UPPER,
)
from nerfw_plugins.tokenizers.text import (
    TAB,
    CodedText,
    is_among,
    marker_length,
    spelling_hash,
)

Line = Any
Lines = NDArray[np.void]
LINE = np.dtype(
    [
        ("first", np.int64),  # Its first token.
        ("line_ends", np.int64),  # How many stand before it: 2 after a blank line.
        ("certain", np.int64),  # The `Break` that markup or a tab puts before it, or 0.
        ("width", np.int64),  # In columns, with its indent.
        ("first_width", np.int64),  # Of its first word, up to a space.
        ("words", np.int64),
        ("has_lower", np.bool_),
        ("starts_lower", np.bool_),
        ("capitalised", np.bool_),  # It starts with a capital, and is not all in capitals.
        ("marked", np.bool_),  # It starts with a bullet or a number.
        ("labelled", np.bool_),  # It starts like "Heart rate:".
        ("header", np.bool_),  # It is a header of the pack, and nothing else.
        ("has_stop", np.bool_),  # A sentence seems to end in it, or with it.
        ("ended", np.bool_),  # Its last mark is an ender,
        ("colon", np.bool_),  # or a colon or semicolon,
        ("continued", np.bool_),  # or a continuer.
    ],
    align=True,
)

_CELL, _LINE, _ITEM, _PARAGRAPH = map(int, (Break.CELL, Break.LINE, Break.ITEM, Break.PARAGRAPH))
_RETURN, _FORM_FEED, _PARAGRAPH_SEPARATOR = map(ord, "\r\f\u2029")
_COLUMN_GAP = 4  # In spaces. Typists and justified text use fewer.
_LONGEST_LABEL, _LONGEST_HEADER = 4, 8  # In words.
_MOST_TOKENS = 32  # Of a line. The rest would tell nothing new.
_TAB_WIDTH, _FIRST_ACCENT = 8, 0x300


@borrowing_helper
def find_lines(text: CodedText, first: int, stop: int, lines: Lines, gaps: Ints) -> int:
    """Start a line at each of a note's line ends, mark its cells in `gaps`, and count the lines."""
    codes, table, starts, ends = text.codes, text.table, text.starts, text.ends
    lines[0].first, lines[0].line_ends, lines[0].certain = first, 0, 0
    count = 1
    for token in range(first + 1, stop):
        start, end = ends[token - 1], starts[token]
        if end == start or (end == start + 1 and codes[start] == ord(" ")):
            continue
        returns = feeds = spaces = certain = 0
        tabbed = False
        for position in range(start, end):
            code = codes[position]
            if code == _RETURN:
                returns += 1
            elif code in (ROW_CODE, ITEM_CODE):
                certain = max(certain, _ITEM if code == ITEM_CODE else _LINE)
            elif table[code] & CLASS == LINE_BREAK:
                feeds += 1
                certain = _PARAGRAPH if code in (_FORM_FEED, _PARAGRAPH_SEPARATOR) else certain
            elif not returns + feeds:
                tabbed |= code == TAB
                spaces += table[code] & CLASS == SPACE
        if returns or feeds or certain:
            line = lines[count]
            # Returns count only where there is no feed: "\r\n" and "\r\r\n" are one line end.
            line.first, line.line_ends = token, feeds or returns or 1
            line.certain = certain or (_LINE if tabbed else 0)
            count += 1
        elif tabbed or spaces >= _COLUMN_GAP:
            gaps[token] = _CELL
    return count


@borrowing_helper
def measure_lines(
    text: CodedText, lines: Lines, stop: int, note_start: int, headers: Hashes
) -> None:
    """Fill in the rest of a note's lines. Its tokens end before `stop`."""
    codes, starts, ends, traits = text.codes, text.starts, text.ends, text.traits
    for number, line in enumerate(lines):
        first, line_stop = line.first, lines[number + 1].first if number + 1 < len(lines) else stop
        marker = marker_length(text, first, line_stop)
        last = line_stop - 1
        line.colon = traits[last] & (COLON | SEMICOLON) > 0
        line.continued = traits[last] & CONTINUER > 0
        while last > first and traits[last] & CLOSER:
            last -= 1
        line.marked, line.ended = marker > 0, traits[last] & ENDER > 0

        words = opening = 0
        only_words, labelled, has_stop = True, False, line.ended
        for token in range(first + marker, min(line_stop, first + _MOST_TOKENS)):
            kind = traits[token] & CLASS
            apart = token + 1 == line_stop or starts[token + 1] > ends[token]
            if kind <= DIGIT:
                words += apart or traits[token + 1] & CLASS > DIGIT
                opening = opening or kind
                only_words &= kind != DIGIT
                continue
            unspaced = codes[starts[token]] > FIRST_UNSPACED
            if traits[token] & COLON:
                labelled |= only_words and 0 < words <= _LONGEST_LABEL and apart
            elif traits[token] & ENDER:
                initial = token > first and ends[token - 1] - starts[token - 1] == 1
                has_stop |= (apart and not initial) or unspaced
            else:
                words += unspaced
            only_words &= not traits[token] & (COLON | ENDER)
        line.words, line.labelled, line.has_stop = words, labelled, has_stop

        floor = ends[first - 1] if number else note_start
        _measure_characters(codes, text.table, line, floor, starts[first], ends[line_stop - 1])
        line.starts_lower = opening == LOWER
        line.capitalised = opening == UPPER and line.has_lower
        line.header = False
        if words <= _LONGEST_HEADER and (only_words or line.colon) and not line.continued:
            hashed = spelling_hash(text, starts[min(first + marker, last)], ends[last])
            line.header = is_among(hashed, headers)


@borrowing_helper
def _measure_characters(
    codes: CodePoints, table: Ints, line: Line, floor: int, start: int, end: int
) -> None:
    """The line's words lie from `start` to `end`, and its indent begins at `floor` or later."""
    position = start
    while position < end and table[codes[position]] & CLASS != LOWER:
        position += 1
    line.has_lower = position < end

    line.first_width = 0
    for position in range(start, end):
        code, kind = codes[position], table[codes[position]] & CLASS
        if kind == SPACE or code == CUT_CODE:
            break
        line.first_width += kind < ATTACHED
        if kind < ATTACHED and code > FIRST_UNSPACED:
            break

    while start > floor and table[codes[start - 1]] & CLASS != LINE_BREAK:
        start -= 1
    unusual = 0
    for code in codes[start:end]:  # This loop is vectorised, and most lines need no other.
        unusual += (code == TAB) | (code >= _FIRST_ACCENT)
    line.width = end - start
    if unusual:
        line.width = 0
        for code in codes[start:end]:
            columns = _TAB_WIDTH - line.width % _TAB_WIDTH if code == TAB else 1
            columns *= table[code] & CLASS < ATTACHED
            line.width = 0 if code == CUT_CODE else line.width + columns
