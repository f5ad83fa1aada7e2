"""What the scope kernels know of a batch's tokens."""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.native.compiling import kernel_helper

# A token's role. The verbal roles, and those that separate a list's items, are each a range.
CONTENT, FILLER, VERB, COPULA, RELATIVE, COMMA, AND, OR = range(8)
PREPOSITION, STOP, YES, COLON, DASH, OPEN, CLOSE = range(8, 15)
# A cue's reach. 0 is no cue.
WORD, PHRASE, PAIR, SERIES, CLAUSE = range(1, 6)
# A phrase's effect on the scopes of one attribute. 0 is none.
ENDS, PAUSES, RESUMES, OUTSIDER = range(1, 5)
# Marks that are not the number of a cue.
NO_CUE, SECTION = -1, -2

LONGEST_SCOPE = 150
"""In tokens. It keeps the time linear, however many cues a sentence has."""


class CueLexicon(NamedTuple):
    """A row per phrase of the pack. Row 0 is for every other word."""

    roles: Ints
    """(phrases,)"""
    is_cue: Flags
    """(phrases,): whether it has any reach."""
    before: Ints
    """(phrases, attributes): its reach as a cue before the entity."""
    after: Ints
    """(phrases, attributes)"""
    effects: Ints
    """(phrases, attributes)"""


class TokenRoles(NamedTuple):
    """Each array is (tokens,)."""

    roles: Ints
    phrases: Ints
    """The lexicon's row. Inside an entity it is 0: "pain on exertion" has no preposition."""
    labels: Ints
    """The label of the entity that covers it, numbered from 1, or 0."""
    entity_starts: Ints
    """That entity's tokens. Where entities overlap, the longest counts."""
    entity_ends: Ints
    starts: Ints
    """Its offsets in its document."""
    ends: Ints


@kernel_helper
def read_tokens(
    matches: Ints, spans: Ints, lexicon_roles: Ints, starts: Ints, ends: Ints
) -> TokenRoles:
    """`matches` is (matches, 3): start, end, phrase. `spans` is (entities, 3): start, end, label.

    `starts` and `ends` are the tokens' offsets.
    """
    size = len(starts)
    roles, phrases = np.zeros(size, np.int8), np.zeros(size, np.int32)
    labels = np.zeros(size, np.int32)
    entity_starts, entity_ends = np.zeros(size, np.int32), np.zeros(size, np.int32)
    for match in range(len(matches)):
        phrase = matches[match, 2]
        for token in range(matches[match, 0], matches[match, 1]):
            roles[token], phrases[token] = lexicon_roles[phrase], phrase
            after_word = token > 0 and ends[token - 1] == starts[token]
            before_word = token + 1 < size and ends[token] == starts[token + 1]
            if roles[token] == DASH and after_word and before_word:
                roles[token] = FILLER  # A hyphen.
    for entity in range(len(spans)):
        start, end = spans[entity, 0], spans[entity, 1]
        for token in range(start, end):
            if token > start:
                roles[token] = phrases[token] = 0
            if end - start > entity_ends[token] - entity_starts[token]:
                labels[token] = spans[entity, 2]
                entity_starts[token], entity_ends[token] = start, end
    return TokenRoles(roles, phrases, labels, entity_starts, entity_ends, starts, ends)


@kernel_helper
def past_fillers(roles: Ints, token: int, stop: int) -> int:
    """The first token from `token` on that is no filler, or `stop`."""
    stop = min(stop, token + LONGEST_SCOPE)
    while token < stop and roles[token] == FILLER:
        token += 1
    return token
