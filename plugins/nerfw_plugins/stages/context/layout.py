"""Scopes that span sentences: lists under a cue, and sections. Arguments are as in `forward`."""

from typing import NamedTuple

from nerfw.native.arrays import Flags, Ints
from nerfw.native.compiling import kernel_helper
from nerfw.plugin import Break
from nerfw_plugins.stages.context.forward import CUT_AT_ONCE, mark_forward
from nerfw_plugins.stages.context.syntax import (
    CLAUSE,
    COLON,
    DASH,
    FILLER,
    OUTSIDER,
    RELATIVE,
    SECTION,
    VERB,
    YES,
    TokenRoles,
)

_STOP, _LINE, _ITEM = int(Break.STOP), int(Break.LINE), int(Break.ITEM)
_PARAGRAPH, _NOTE = int(Break.PARAGRAPH), int(Break.NOTE)
_LONGEST_LIST, _LONGEST_HEADER = 200, 6


class SentenceLayout(NamedTuple):
    """A batch's layout."""

    bounds: Ints
    """(sentences + 1,)"""
    breaks: Ints
    """(sentences,): what opens each."""
    sections: Ints
    """(sentences,): the number of each one's kind of section."""


@kernel_helper
def mark_list(
    tokens: TokenRoles,
    sentences: SentenceLayout,
    effects: Ints,
    before: Ints,
    reach: int,
    heading: int,
    cue: int,
    marks: Ints,
) -> None:
    """Mark the bullets or lines under a sentence such as "Denies:"."""
    bounds, breaks = sentences.bounds, sentences.breaks
    first_indent = _indent(tokens, bounds[heading + 1]) if heading + 1 < len(breaks) else 0
    for sentence in range(heading + 1, min(len(breaks), heading + _LONGEST_LIST)):
        start, stop, opening = bounds[sentence], bounds[sentence + 1], breaks[sentence]
        is_first, bulleted = sentence == heading + 1, breaks[heading + 1] == _ITEM
        if opening == _NOTE or sentences.sections[sentence] != sentences.sections[heading]:
            return
        if opening == _STOP and not is_first:
            continue
        if not is_first and (opening == _PARAGRAPH or (opening == _ITEM) != bulleted):
            return
        if not bulleted and tokens.roles[bounds[heading + 1] - 1] != COLON:
            return
        is_bullet = stop == start + 1 and tokens.roles[start] == DASH
        if breaks[heading] == _ITEM and is_bullet and _indent(tokens, start) < first_indent:
            return
        is_statement = False
        for token in range(start, stop):
            role = tokens.roles[token]
            if role == COLON and (token + 1 == stop or not bulleted):
                return
            is_outsider = effects[tokens.phrases[token]] == OUTSIDER and role != FILLER
            is_clause = VERB <= role < RELATIVE and reach < CLAUSE
            is_statement = is_statement or is_outsider or is_clause or role == YES
        if not is_statement:
            mark_forward(tokens, effects, before, reach, start, stop, cue, marks)
        elif not bulleted:
            return


@kernel_helper
def _indent(tokens: TokenRoles, token: int) -> int:
    return int(tokens.starts[token] - tokens.ends[token - 1])


@kernel_helper
def mark_sections(
    tokens: TokenRoles,
    sentences: SentenceLayout,
    kinds: Flags,
    effects: Ints,
    before: Ints,
    marks: Ints,
) -> None:
    """Mark the sections of these kinds, each up to where the note has plainly moved on."""
    bounds, sections = sentences.bounds, sentences.sections
    header, moved_on = 0, False
    for sentence in range(len(sections)):
        opening = sentences.breaks[sentence]
        if opening == _NOTE or sections[sentence] != sections[sentence - 1]:
            header, moved_on = sentence, False
        if moved_on or not kinds[sections[sentence]]:
            continue
        start, stop = bounds[sentence], bounds[sentence + 1]
        has_verb = has_cue = False
        for token in range(start, stop):
            has_verb = has_verb or VERB <= tokens.roles[token] < RELATIVE
            has_cue = has_cue or before[tokens.phrases[token]] > 0
        is_later = sentence > header + _is_bare_header(tokens, sentences, header)
        if is_later and opening in (_LINE, _PARAGRAPH) and has_verb and not has_cue:
            moved_on = True
            continue
        ending = mark_forward(tokens, effects, before, CLAUSE, start, stop, SECTION, marks)
        moved_on = is_later and ending == CUT_AT_ONCE and not has_cue


@kernel_helper
def _is_bare_header(tokens: TokenRoles, sentences: SentenceLayout, header: int) -> bool:
    """Whether a section's first sentence is only its header, unlike "Allergies: codeine"."""
    start, stop = sentences.bounds[header], sentences.bounds[header + 1]
    if stop - start > _LONGEST_HEADER:
        return False
    while start < stop - 1 and tokens.roles[start] != COLON:
        start += 1
    return bool(start == stop - 1)
