"""The tags of CoNLL files: IO, IOB1, IOB2, BIOES and BILOU."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

NOT_ANNOTATED = "_"
UNNAMED = "Entity"
"""The label of an entity whose file gives it none."""
_OUTSIDE = {"O", "0", "o", NOT_ANNOTATED}
_PREFIXED = re.compile(r"([BIESLUM](?=[-_].)|[bieslu](?=-..)|[BIES]$)[-_]?(.*)")
_PREFIXES = {"iob2": "BIIB", "bioes": "BIES", "bilou": "BILU"}
"""For an entity's first, inner, last and only token."""


def has_prefix(tag: str) -> bool:
    return bool(_PREFIXED.fullmatch(tag))


@lru_cache(maxsize=4096)
def is_tag(word: str) -> bool:
    """Whether a word says by itself that it is a tag, as a label without a prefix does not."""
    return word in _OUTSIDE or has_prefix(word)


@lru_cache(maxsize=4096)
def _parse(tag: str) -> tuple[str, bool, bool]:
    """A tag's label if it has one, whether it opens an entity, and whether it closes one."""
    if not (found := _PREFIXED.fullmatch(tag)):
        return "" if tag in _OUTSIDE or tag == "-" else tag, False, False
    prefix = found[1].upper()
    return found[2] or UNNAMED, prefix in "BSU", prefix in "ESLU"


def spans(tags: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each entity of a sentence: its label, its first token and its last."""
    current, first, closed = "", 0, False
    for number, (label, opens, closes) in enumerate(map(_parse, [*tags, "O"])):
        if opens or closed or (label != current and label.lower() != current.lower()):
            if current:
                yield current, first, number - 1
            current, first = label, number
        closed = closes


def entity_tags(label: str, length: int, kind: str, follows_same: bool) -> list[str]:
    first, inner, last, only = list(_PREFIXES.get(kind, "BIIB" if follows_same else "IIII"))
    prefixes = only if length == 1 else first + inner * (length - 2) + last
    return [f"{prefix}-{label}" for prefix in prefixes]
