"""The scope of a cue that stands after its entities. The arguments are as in `forward`."""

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
    FILLER,
    LONGEST_SCOPE,
    OPEN,
    OR,
    OUTSIDER,
    PAIR,
    PREPOSITION,
    RELATIVE,
    SERIES,
    STOP,
    VERB,
    WORD,
    YES,
    TokenRoles,
)


@kernel_helper
def mark_backward(
    tokens: TokenRoles, effects: Ints, reach: int, floor: int, end: int, cue: int, marks: Ints
) -> None:
    """Mark tokens from `floor` up to `end`, where the cue starts."""
    roles = tokens.roles
    floor = max(floor, end - LONGEST_SCOPE)
    if reach == WORD:
        while end > floor and roles[end - 1] == FILLER:
            end -= 1
        if end > floor and effects[tokens.phrases[end - 1]] != ENDS:
            marks[end - 1] = cue
        return
    # Pass what links the cue to its noun, as in "cultures, which were negative".
    has_relative = False
    while end > floor and roles[end - 1] not in (CONTENT, CLOSE):
        role = roles[end - 1]
        if role in (STOP, AND, OR, YES) or effects[tokens.phrases[end - 1]] == ENDS:
            return
        has_relative = has_relative or role == RELATIVE
        end -= 1
    start = _item_start(tokens, effects, reach, floor, end)
    label = _mark_head(tokens, reach, start, end, cue, marks)
    first = _list_start(tokens, effects, reach, floor, start)
    # In "had fever and cultures were negative", the earlier items belong to another verb.
    if first > floor and VERB <= roles[first - 1] < RELATIVE and not has_relative:
        return
    while start > first:
        end = start - 1
        start = _item_start(tokens, effects, reach, floor, end)
        if not _is_parallel(tokens, effects, start, end, label):
            return
        _mark_head(tokens, reach, start, end, cue, marks)


@kernel_helper
def _item_start(tokens: TokenRoles, effects: Ints, reach: int, floor: int, end: int) -> int:
    """Where the noun phrase that ends at `end` starts."""
    depth = 0
    for token in range(end - 1, floor - 1, -1):
        role = tokens.roles[token]
        depth += int(role == CLOSE) - int(role == OPEN)
        if depth > 0:
            continue
        ended = depth < 0 or effects[tokens.phrases[token]] == ENDS
        verbal = VERB <= role <= RELATIVE and reach < CLAUSE
        if ended or verbal or role in (STOP, COLON, DASH, YES) or COMMA <= role <= OR:
            return token + 1
    return floor


@kernel_helper
def _list_start(tokens: TokenRoles, effects: Ints, reach: int, floor: int, start: int) -> int:
    """Where the list starts whose last item starts at `start`."""
    coordinated = False
    while start > floor:
        role = tokens.roles[start - 1]
        if role == OR or (role == AND and reach >= PAIR):
            coordinated = True
        elif role != COMMA or not (coordinated or reach >= SERIES):
            break
        start = _item_start(tokens, effects, reach, floor, start - 1)
    return start


@kernel_helper
def _is_parallel(tokens: TokenRoles, effects: Ints, start: int, end: int, label: int) -> bool:
    """Whether an earlier item is like the last: "CRP 5" and "CMV positive" are statements."""
    has_tail, depth = False, 0
    for token in range(end - 1, start - 1, -1):
        role = tokens.roles[token]
        depth += int(role == CLOSE) - int(role == OPEN)
        if effects[tokens.phrases[token]] == OUTSIDER and role != FILLER:
            return False
        if tokens.labels[token] and depth == 0:
            return not has_tail and (label == 0 or label == tokens.labels[token])
        has_tail = has_tail or (role == CONTENT and depth == 0)
    return True


@kernel_helper
def _mark_head(tokens: TokenRoles, reach: int, start: int, end: int, cue: int, marks: Ints) -> int:
    """Mark "culture", not "knee", in "culture from the knee". Give the last entity's label."""
    has_noun, label = False, 0
    for token in range(start, end):
        role = tokens.roles[token]
        if has_noun and role == PREPOSITION and reach < CLAUSE:
            break
        has_noun = has_noun or role == CONTENT
        marks[token], label = cue, tokens.labels[token] or label
    return label
