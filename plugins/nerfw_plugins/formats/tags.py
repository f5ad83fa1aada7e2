"""The tags of CoNLL files: IO, IOB1, IOB2, BIOES and BILOU."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from nerfw_plugins.formats.columns import TAG

_OUTSIDE = {"O", "0", "o", "_", "-"}
UNNAMED = "Entity"
"""The label of an entity whose file gives it none."""
_PREFIXES = {"iob2": "BIIB", "bioes": "BIES", "bilou": "BILU"}
"""For an entity's first, inner, last and only token."""


@lru_cache(maxsize=4096)
def _parse(tag: str) -> tuple[str | None, bool, bool]:
    """A tag's label, whether it opens an entity, and whether it closes one."""
    if tag in _OUTSIDE:
        return None, False, False
    found = TAG.fullmatch(tag)
    if not found:
        return tag, False, False
    prefix = (found[1] or found[3] or found[5]).upper()
    return found[2] or found[4] or UNNAMED, prefix in "BSU", prefix in "ESLU"


def spans(tags: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each entity of a sentence: its label, its first token and its last."""
    current, first, closed = None, 0, False
    for number, (label, opens, closes) in enumerate(map(_parse, [*tags, "O"])):
        if label != current or opens or closed:
            if current is not None:
                yield current, first, number - 1
            current, first = label, number
        closed = closes


def entity_tags(label: str, length: int, kind: str, follows_same: bool) -> list[str]:
    first, inner, last, only = _PREFIXES.get(kind, "BIIB" if follows_same else "IIII")
    prefixes = only if length == 1 else first + inner * (length - 2) + last
    return [f"{prefix}-{label}" for prefix in prefixes]
