"""From a batch's cues, sections and entities to the cue behind each attribute of each entity."""

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.native.compiling import kernel, kernel_helper
from nerfw.plugin import Break
from nerfw_plugins.stages.context.backward import mark_backward
from nerfw_plugins.stages.context.forward import AWAITS_LIST, mark_forward
from nerfw_plugins.stages.context.layout import SentenceLayout, mark_list, mark_sections
from nerfw_plugins.stages.context.syntax import (
    CLOSE,
    COLON,
    COMMA,
    CONTENT,
    COPULA,
    DASH,
    FILLER,
    NO_CUE,
    OPEN,
    PAIR,
    STOP,
    VERB,
    WORD,
    YES,
    CueLexicon,
    TokenRoles,
    past_fillers,
    read_tokens,
)

_CELL, _LINE = int(Break.CELL), int(Break.LINE)


@kernel
def find_cues(
    matches: Ints,
    spans: Ints,
    starts: Ints,
    ends: Ints,
    sentences: SentenceLayout,
    lexicon: CueLexicon,
    section_attributes: Flags,
) -> Ints:
    """(entities, attributes): the row of `matches` that gives it, `SECTION` or `NO_CUE`.

    `section_attributes` is (kinds of section, attributes). For the rest, see `read_tokens`.
    """
    tokens = read_tokens(matches, spans, lexicon.roles, starts, ends)
    candidates = _candidates(matches, sentences.bounds, lexicon)
    cues = np.full((len(spans), lexicon.before.shape[1]), NO_CUE, np.int32)
    # Cues before an entity are read at its first token, and cues after it at its last.
    at_first, at_last = np.empty(len(starts), np.int32), np.empty(len(starts), np.int32)
    for attribute in range(cues.shape[1]):
        at_first.fill(NO_CUE)
        at_last.fill(NO_CUE)
        effects, before = lexicon.effects[:, attribute], lexicon.before[:, attribute]
        after, kinds = lexicon.after[:, attribute], section_attributes[:, attribute]
        mark_sections(tokens, sentences, kinds, effects, before, at_first)
        for cue, sentence in candidates:
            if before[matches[cue, 2]] or after[matches[cue, 2]]:
                columns, marks = (before, after, effects), (at_first, at_last)
                _mark_cue(tokens, sentences, columns, sentence, matches[cue], cue, marks)
        for entity in range(len(spans)):
            start, end = spans[entity, 0], spans[entity, 1]
            if start == end:
                continue
            cue, later = at_first[start], at_last[end - 1]
            # Its own cue must reach its end: "non-tender", but not "non-small cell cancer".
            is_own = cue >= 0 and matches[cue, 0] >= start
            if is_own and not (matches[cue, 1] < end and at_first[end - 1] == cue):
                cue = NO_CUE
            if cue < 0 <= later and matches[later, 0] > start:
                cue = later
            cues[entity, attribute] = cue
    return cues


@kernel_helper
def _candidates(matches: Ints, bounds: Ints, lexicon: CueLexicon) -> list[tuple[int, int]]:
    """The matches that are cues of any attribute, each with its sentence."""
    candidates, sentence = [], 0
    for match in range(len(matches)):
        if lexicon.is_cue[matches[match, 2]]:
            while bounds[sentence + 1] <= matches[match, 0]:
                sentence += 1
            candidates.append((match, sentence))
    return candidates


@kernel_helper
def _mark_cue(
    tokens: TokenRoles,
    sentences: SentenceLayout,
    columns: tuple[Ints, Ints, Ints],
    sentence: int,
    match: Ints,
    cue: int,
    marks: tuple[Ints, Ints],
) -> None:
    """Decide which way a cue looks, and mark its scope. `columns` are its attribute's."""
    at_first, at_last = marks
    before, after, effects = columns
    start, end, phrase = match[0], match[1], match[2]
    forward, backward = int(before[phrase]), int(after[phrase])
    floor, stop = sentences.bounds[sentence], sentences.bounds[sentence + 1]
    entity_start, entity_end = tokens.entity_starts[start], tokens.entity_ends[start]
    if entity_start < start and end < entity_end:
        # "Migraine without aura" says nothing of what stands around it.
        floor, stop = max(floor, entity_start), min(stop, entity_end)
    asked_from = _question_start(tokens.roles, sentences, sentence, start)
    if asked_from >= 0 and _stands_alone(tokens, end, stop):
        floor, forward, backward = asked_from, 0, max(backward, PAIR)
    elif forward and backward and _looks_back(tokens, forward, floor, start, end, stop):
        forward = 0
    if forward:
        for token in range(start, end):
            if at_first[token] == NO_CUE:
                at_first[token] = cue
        ending = mark_forward(tokens, effects, before, forward, end, stop, cue, at_first)
        if ending == AWAITS_LIST and forward > WORD:
            mark_list(tokens, sentences, effects, before, forward, sentence, cue, at_first)
    elif not (end == stop < len(tokens.roles) and _is_yes(tokens, sentences, sentence + 1)):
        mark_backward(tokens, effects, backward, floor, start, cue, at_last)
        if start > floor and tokens.entity_ends[start - 1] == end:
            at_last[end - 1] = cue


@kernel_helper
def _is_yes(tokens: TokenRoles, sentences: SentenceLayout, sentence: int) -> bool:
    is_near = sentences.breaks[sentence] <= _LINE
    return bool(is_near and tokens.roles[sentences.bounds[sentence]] == YES)


@kernel_helper
def _question_start(roles: Ints, sentences: SentenceLayout, sentence: int, start: int) -> int:
    """If a cue may be the answer in "fever: no", where the question's sentence starts, or -1."""
    bounds, opening = sentences.bounds, sentences.breaks[sentence]
    if start > bounds[sentence]:
        return int(bounds[sentence]) if roles[start - 1] in (COLON, DASH, OPEN) else -1
    if opening == _CELL and sentence > 1 and bounds[sentence] - bounds[sentence - 1] == 1:
        is_bar = roles[start - 1] == DASH and sentences.breaks[sentence - 1] == _CELL
        return int(bounds[sentence - 2 if is_bar else sentence - 1])
    if opening == _CELL or (opening <= _LINE and roles[start - 1] == COLON):
        return int(bounds[sentence - 1])
    return -1


@kernel_helper
def _stands_alone(tokens: TokenRoles, end: int, stop: int) -> bool:
    """Whether nothing follows a cue but the end of its statement, or the next question."""
    token = past_fillers(tokens.roles, end, stop)
    if token == stop or tokens.roles[token] in (COMMA, STOP, CLOSE, OPEN):
        return True
    token = max(token + 1, tokens.entity_ends[token])
    return bool(token + 1 < stop and tokens.roles[token] == COLON)


@kernel_helper
def _looks_back(
    tokens: TokenRoles, reach: int, floor: int, start: int, end: int, stop: int
) -> bool:
    """For a cue that can stand on either side: "stopped aspirin", "aspirin was stopped"."""
    roles, labels = tokens.roles, tokens.labels
    following, previous = past_fillers(roles, end, stop), start - 1
    while previous > max(floor, start - 4) and roles[previous] == FILLER:
        previous -= 1
    if previous < floor:
        return False
    if following == stop or roles[previous] == COPULA:
        return True
    if roles[following] not in (CONTENT, COLON) and (reach == WORD or roles[following] != VERB):
        return True
    has_object = labels[following] or (following + 1 < stop and labels[following + 1])
    return bool(labels[start - 1] and not labels[start] and (reach == WORD or not has_object))
