"""A note's lines as they stand on the page, each measured for the choice between wrap and break."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import Hashes, Ints
from nerfw.native.compiling import kernel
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
    Text,
    is_among,
    is_word,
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
_RETURN, _FEED, _FORM_FEED, _PARAGRAPH_SEPARATOR = map(ord, "\r\n\f\u2029")
_COLUMN_GAP = 4  # In spaces. Typists and justified text use fewer.
_LONGEST_LABEL, _LONGEST_HEADER = 4, 8  # In words.
_TAB_WIDTH = 8


@kernel
def find_lines(text: Text, first: int, stop: int, lines: Lines, gaps: Ints) -> int:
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


@kernel
def measure(text: Text, line: Line, stop: int, note_start: int, headers: Hashes) -> None:
    """Fill in the rest of a line, which ends before the token `stop`."""
    starts, ends, traits, first = text.starts, text.ends, text.traits, line.first
    _measure_width(text, line, stop, note_start)
    marker = marker_length(text, first, stop)
    line.marked, line.labelled, line.has_stop = marker > 0, False, False
    words, only_words, opening = 0, True, 0
    for token in range(first + marker, stop):
        kind = traits[token] & CLASS
        apart = token + 1 == stop or starts[token + 1] > ends[token]
        if is_word(kind) or kind == DIGIT:
            words += apart or not (is_word(traits[token + 1]) or traits[token + 1] & CLASS == DIGIT)
            opening = opening or kind
            only_words &= kind != DIGIT
        elif traits[token] & COLON:
            line.labelled |= only_words and 0 < words <= _LONGEST_LABEL and apart
            only_words = False
        elif traits[token] & ENDER:
            initial = token > first and ends[token - 1] - starts[token - 1] == 1
            line.has_stop |= (apart and not initial) or text.codes[starts[token]] > FIRST_UNSPACED
            only_words = False
        else:
            words += text.codes[starts[token]] > FIRST_UNSPACED
    last = stop - 1
    while last > first and traits[last] & CLOSER:
        last -= 1
    line.words, line.starts_lower = words, opening == LOWER
    line.capitalised = opening == UPPER and line.has_lower
    line.ended = traits[last] & ENDER > 0
    line.has_stop |= line.ended
    line.colon = traits[stop - 1] & (COLON | SEMICOLON) > 0
    line.continued = traits[stop - 1] & CONTINUER > 0
    line.header = (
        words <= _LONGEST_HEADER
        and (only_words or line.colon)
        and not line.continued
        and is_among(spelling_hash(text, starts[min(first + marker, last)], ends[last]), headers)
    )


@kernel
def _measure_width(text: Text, line: Line, stop: int, note_start: int) -> None:
    codes, table = text.codes, text.table
    start = first_start = text.starts[line.first]
    floor = max(note_start, text.ends[line.first - 1] if line.line_ends else 0)
    while start > floor and table[codes[start - 1]] & CLASS != LINE_BREAK:
        start -= 1
    width = indent = first_width = 0
    has_lower = False
    for position in range(start, text.ends[stop - 1]):
        code = codes[position]
        kind = table[code] & CLASS
        has_lower |= kind == LOWER
        if position == first_start:
            indent = width
        elif not first_width and position > first_start:
            parts = kind == SPACE or code == CUT_CODE or (kind < ATTACHED and code > FIRST_UNSPACED)
            first_width = width - indent if parts else 0
        if code == CUT_CODE:
            width = 0
        elif code == TAB:
            width += _TAB_WIDTH - width % _TAB_WIDTH
        else:
            width += kind < ATTACHED
    line.width, line.first_width, line.has_lower = width, first_width or width - indent, has_lower
