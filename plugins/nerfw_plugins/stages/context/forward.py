"""The scope of a cue that stands before its entities.

A scope is marked by writing the cue's number into `marks`, which is (tokens,). In all functions,
`effects` is (phrases,), for the cue's attribute, and no token from `stop` on is read.
"""

from nerfw.native.arrays import Ints
from nerfw.native.compiling import kernel_helper
from nerfw_plugins.stages.context.syntax import (
    AND,
    CLAUSE,
    CLOSE,
    COLON,
    COMMA,
    CONTENT,
    DASH,
    ENDS,
    LONGEST_SCOPE,
    OPEN,
    OR,
    OUTSIDER,
    PAIR,
    PAUSES,
    PREPOSITION,
    RELATIVE,
    RESUMES,
    SERIES,
    STOP,
    VERB,
    WORD,
    YES,
    TokenRoles,
    past_fillers,
)

# How a scope came to its end.
FINISHED, AWAITS_LIST, CUT_AT_ONCE = range(3)
_LONGEST_ITEM = 12


@kernel_helper
def mark_forward(
    tokens: TokenRoles,
    effects: Ints,
    before: Ints,
    reach: int,
    start: int,
    stop: int,
    cue: int,
    marks: Ints,
) -> int:
    """`before` is (phrases,): the reaches of this attribute's cues."""
    roles, labels = tokens.roles, tokens.labels
    stop = min(stop, start + LONGEST_SCOPE)
    has_noun = paused = left_out = False
    items, marked_label, paused_label = 1, 0, 0
    token = start
    while token < stop:
        role, effect = roles[token], effects[tokens.phrases[token]]
        bounded = has_noun and reach < CLAUSE
        if effect == ENDS:
            return FINISHED if has_noun else CUT_AT_ONCE
        if effect in (PAUSES, RESUMES):
            if role == CONTENT and not paused:
                marks[token], has_noun = cue, True  # "No change in X" denies the change.
            paused = left_out = effect == PAUSES
        elif role in (STOP, CLOSE) or (role == YES and reach < CLAUSE):
            break
        elif role == COLON and token + 1 == stop:
            return FINISHED if bounded else AWAITS_LIST
        elif bounded and (role in (COLON, DASH) or VERB <= role <= RELATIVE):
            break
        elif bounded and role == PREPOSITION:
            paused = True
        elif role == OPEN:
            token = _mark_aside(roles, token, stop, paused, cue, marks)
        elif COMMA <= role <= OR:
            if role == COMMA and token + 1 < stop and AND <= roles[token + 1] <= OR:
                token += 1
                if roles[token] == AND and items == 1 and reach < CLAUSE:
                    break  # "No fever, and the rash ..." joins clauses.
            if reach < CLAUSE and not _list_goes_on(tokens, effects, before, reach, token, stop):
                break
            # In "pain in the chest or abdomen", the last item belongs to the preposition.
            following = past_fillers(roles, token + 1, stop)
            label = labels[following] if following < stop else 0
            is_parallel = label != 0 and label == paused_label and label != marked_label
            paused = left_out = paused and (is_parallel or (left_out and role == AND))
            has_noun, items = True, items + 1
        elif role == CONTENT:
            has_noun = True
        if paused:
            paused_label = labels[token] or paused_label
        else:
            marks[token], marked_label = cue, labels[token] or marked_label
        token += 1
        # "Not allergic to X": another attribute's cue is not the one word.
        one_word = reach == WORD and role == CONTENT and tokens.phrases[token - 1] == 0
        if one_word and not (token < stop and roles[token] == OR):
            break
    return AWAITS_LIST if start == stop else FINISHED


@kernel_helper
def _mark_aside(roles: Ints, start: int, stop: int, paused: bool, cue: int, marks: Ints) -> int:
    """Parentheses share the scope up to their first clause. Give the token that closes them."""
    token = start
    while token + 1 < stop and roles[token] != CLOSE:
        token += 1
        paused = paused or roles[token] in (STOP, PREPOSITION) or VERB <= roles[token] <= RELATIVE
        if not paused:
            marks[token] = cue
    return token


@kernel_helper
def _list_goes_on(
    tokens: TokenRoles, effects: Ints, before: Ints, reach: int, separator: int, stop: int
) -> bool:
    """Whether what follows a comma or a conjunction is another item of the cue's list."""
    roles = tokens.roles
    if roles[separator] == OR:
        return True
    closer = _closer(tokens, effects, before, separator, stop)
    if roles[separator] == AND:
        allowed = reach >= PAIR
    else:
        allowed = reach >= SERIES or closer == OR or (closer == AND and reach == PAIR)
    if not allowed:
        return False
    is_certain = closer == OR and roles[separator] == COMMA
    for token in range(separator + 1, min(stop, separator + _LONGEST_ITEM)):
        role, effect = roles[token], effects[tokens.phrases[token]]
        if effect == OUTSIDER and not is_certain:
            return False
        is_certain = is_certain or role == PREPOSITION
        if effect in (PAUSES, RESUMES) or COMMA <= role <= OR or role in (STOP, OPEN, RELATIVE):
            break
        if role in (COLON, YES) or VERB <= role < RELATIVE:
            return False
    return True


@kernel_helper
def _closer(tokens: TokenRoles, effects: Ints, before: Ints, separator: int, stop: int) -> int:
    """The role of the conjunction before this list's last item, or `CONTENT` for none."""
    depth, closer = 0, CONTENT
    for token in range(separator + 1, stop):
        role, phrase = tokens.roles[token], tokens.phrases[token]
        depth += int(role == OPEN) - int(role == CLOSE)
        if depth > 0:
            continue
        if role == OR:
            return OR
        new_clause = role in (STOP, COLON, DASH) or VERB <= role <= RELATIVE
        adjunct = role == PREPOSITION and tokens.roles[token - 1] == COMMA
        if depth < 0 or new_clause or adjunct or before[phrase] > WORD or effects[phrase] == ENDS:
            break
        if role == AND:
            closer = AND
    return closer
