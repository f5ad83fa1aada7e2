"""Which line ends are hard wraps, from the note's own layout.

A program that wraps at W columns ends a line only when the next word does not fit:

    width(line) <= W < width(line) + 1 + width(next line's first word)

Such a line is *full*. The note's W is the one that makes most lines full and fewest too long.
A list's longest item is full too, so a wrap also needs some sign of prose.
"""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.native.compiling import borrowing_helper, kernel_helper
from nerfw.plugin import Break
from nerfw_plugins.tokenizers.lines import Line, Lines

_LINE, _PARAGRAPH = int(Break.LINE), int(Break.PARAGRAPH)
LINE_IF_ENDED = -1
"""In `gaps`: a wrap if the sentence goes on here, and otherwise `Break.LINE`."""

# In columns. Below _NARROW nothing is full, and terms in a list seldom reach _WIDE.
_NARROW, _USUAL, _WIDE, _WIDEST = 20, 30, 60, 140
_ENOUGH_WRAPS, _LONGEST_TERM = 3, 5  # In lines, and in words.


class Page(NamedTuple):
    """What holds for a whole note of L lines."""

    spacing: int  # Line ends between two lines of a paragraph: 2 if it is double-spaced.
    width: int  # W, or 0.
    sure: bool  # Enough lines of prose are full.
    full: Flags  # (L,)
    short: Flags  # (L,): it stops before W, with no mark, and its paragraph goes on.
    short_count: int


@kernel_helper
def mark_line_breaks(lines: Lines, gaps: Ints) -> None:
    """Put the `Break` before each line's first token in `gaps`, unless the line before wraps."""
    page = _page(lines)
    # From each line on: whether full lines lead to a full stop, and how any open lines do.
    prose = np.zeros(len(lines), np.bool_)
    lines_to_stop, words_to_stop = np.zeros(len(lines), np.int64), np.zeros(len(lines), np.int64)
    for number in range(len(lines) - 2, -1, -1):
        after = lines[number + 1]
        if _is_open(lines[number], after, page.spacing):
            prose[number] = page.full[number] and (after.has_stop or prose[number + 1])
            if after.has_stop or lines_to_stop[number + 1]:
                onward = 0 if after.has_stop else 1
                lines_to_stop[number] = 1 + onward * lines_to_stop[number + 1]
                words_to_stop[number] = lines[number].words + onward * words_to_stop[number + 1]

    has_wider_gaps = False
    for line in lines:
        has_wider_gaps |= line.line_ends > page.spacing
    # A note whose paragraphs are all one line long is not double-spaced for that.
    usual = _LINE if page.spacing == 1 or page.sure or has_wider_gaps else _PARAGRAPH
    opening = 0  # The line that the present one continues, or itself.
    for number in range(len(lines) - 1):
        line, after = lines[number], lines[number + 1]
        if after.certain:
            gap = after.certain
        elif after.line_ends > page.spacing:
            gap = _PARAGRAPH
        elif _must_break(lines, number, opening, page):
            gap = usual
        elif line.ended:
            gap = usual
            if page.full[number] and page.width >= _USUAL:
                gap = 0 if page.sure else LINE_IF_ENDED if page.spacing == 1 else usual
        elif line.continued:
            gap = 0 if page.spacing == 1 or page.full[number] else usual
        elif page.full[number] and _full_line_wraps(lines, number, opening, page, prose[number]):
            gap = 0
        else:
            run = lines_to_stop[number], words_to_stop[number]
            gap = 0 if _short_line_wraps(lines, number, opening, page, *run) else usual
        gaps[after.first] = gap
        if gap:
            opening = number + 1


@borrowing_helper
def _is_open(line: Line, after: Line, spacing: int) -> bool:
    """Whether nothing but the layout tells if the line goes on in the next."""
    closed = line.ended or line.colon or line.header or after.certain
    return bool(after.line_ends == spacing and not closed)


@kernel_helper
def _page(lines: Lines) -> Page:
    spacing, singles, open_doubles = lines[1].line_ends, 0, 0
    for number in range(len(lines) - 1):
        line, after = lines[number], lines[number + 1]
        spacing = min(spacing, after.line_ends)
        singles += after.line_ends == 1
        open_doubles += _is_open(line, after, 2) and line.width >= _USUAL and not after.capitalised
    if open_doubles > max(singles, _ENOUGH_WRAPS):  # Double-spaced, but for a letterhead.
        spacing = max(spacing, 2)

    # The score of each W, as differences: +1 for a full line, and less for one that is too long.
    steps = np.zeros(_WIDEST + 2, np.int64)
    for number, line in enumerate(lines):
        low = min(line.width, _WIDEST + 1)
        if line.words > 1:
            penalty = 1 + line.width // _WIDE
            steps[0] -= penalty
            steps[low] += penalty
        if number + 1 < len(lines) and lines[number + 1].line_ends == spacing:
            steps[low] += 1
            steps[min(line.width + lines[number + 1].first_width + 1, _WIDEST + 1)] -= 1
    width = best = score = 0
    for columns in range(_WIDEST + 1):
        score += steps[columns]
        if score > best and columns >= _NARROW:
            width, best = columns, score

    full, short = np.zeros(len(lines), np.bool_), np.zeros(len(lines), np.bool_)
    wraps = short_count = 0
    has_prose = False
    for number in range(len(lines) - 1):
        line, after = lines[number], lines[number + 1]
        reach = line.width + 1 + after.first_width
        full[number] = 0 < width < reach and line.width < 1.25 * width
        if _is_open(line, after, spacing) and not (after.marked or line.continued):
            wraps += full[number] and not after.capitalised
            has_prose |= full[number] and (line.has_stop or after.has_stop)
            short[number] = not full[number]
            short_count += short[number]
    sure = has_prose and width >= _USUAL and wraps >= max(_ENOUGH_WRAPS, short_count / 4)
    return Page(spacing, width, sure, full, short, short_count)


@borrowing_helper
def _must_break(lines: Lines, number: int, opening: int, page: Page) -> bool:
    line, after = lines[number], lines[number + 1]
    # In a note with capitals, a header in lower case is the end of a wrapped sentence.
    cased = lines[0].capitalised
    if after.line_ends < page.spacing or (line.header and opening == number):
        return True
    if after.header and not (after.starts_lower and (cased or page.full[number])):
        return True
    if after.marked:  # Unless a wrap happens to put a dash or a number first.
        in_list = lines[opening].marked or (number + 2 < len(lines) and lines[number + 2].marked)
        closed = line.ended or line.colon
        return bool(in_list or closed or not (page.full[number] and page.width >= _USUAL))
    # Among sentences with capitals, a few words that open in lower case are an item.
    is_item = cased and line.starts_lower and opening == number > 0 and not line.marked
    if is_item and line.words <= _LONGEST_TERM and not (line.has_stop or line.continued):
        return True
    if after.labelled and not (line.continued or line.ended):
        shouted = line.has_lower and not after.has_lower
        return bool(after.capitalised or shouted or (line.labelled and opening == number))
    return False


@borrowing_helper
def _full_line_wraps(lines: Lines, number: int, opening: int, page: Page, prose: bool) -> bool:
    line, after = lines[number], lines[number + 1]
    if line.colon:
        runs_on = page.sure or (len(lines) <= _ENOUGH_WRAPS and page.width >= _WIDE)
        return bool(runs_on and not page.short[number + 1])
    if opening < number or (page.sure and (prose or page.width >= _WIDE)):
        return bool(page.sure or prose or not after.capitalised)
    if after.capitalised:
        return bool(prose and page.width >= _USUAL and not page.short_count)
    if line.marked or ((prose or line.has_stop) and line.words >= 3):
        return True
    in_list = page.short[number + 1] or (number and page.short[number - 1])
    in_list = in_list or (number and lines[number - 1].colon)
    fits_note = page.sure or not page.short_count
    return bool(fits_note and not in_list and page.width >= _USUAL and line.words >= 4)


@borrowing_helper
def _short_line_wraps(
    lines: Lines, number: int, opening: int, page: Page, lines_to_stop: int, words_to_stop: int
) -> bool:
    """Text that was wrapped twice, by hand, or in a proportional font has ragged lines."""
    line, after = lines[number], lines[number + 1]
    if line.colon or after.capitalised or (opening == number and line.words < 2):
        return False
    nearly_full = line.width + 1 + after.first_width > 0.9 * page.width
    if page.sure and nearly_full and not page.short[number + 1]:
        return True
    only_cut = lines_to_stop == 1 or (len(lines) == 2 and page.spacing == 1 and not line.labelled)
    # A list's items start alike. A sentence starts with a capital and goes on without.
    if lines[opening].capitalised and (after.has_lower or not after.words):
        if page.sure and page.width >= _WIDE and line.width > 0.7 * page.width:
            return True
        return bool(only_cut or (lines_to_stop and words_to_stop >= 3 * lines_to_stop))
    alike = line.has_lower == after.has_lower
    return bool(alike and lines_to_stop == 1 and len(lines) == 2 and page.spacing == 1)
