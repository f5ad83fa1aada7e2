"""The tags of CoNLL files: IO, IOB1, IOB2, BIOES and BILOU."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from nerfw.plugin import InputError

NOT_ANNOTATED = "_"
UNNAMED = "Entity"
"""The label of an entity whose file gives it none."""
_OUTSIDE = {"O", "0", "o", NOT_ANNOTATED}
_PREFIXED = re.compile(r"([BIESLUM](?=[-_].)|[bieslu](?=-..)|[BIES]$)[-_]?(.*)")
_SUFFIXED = re.compile(r"(.+)[-_]([BIESLU])")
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


def parse_names(names: str | None) -> dict[str, str]:
    """`O,B-Drug` or `7=Drug`, as the name of each number."""
    items = [item.rpartition("=") for item in (names or "").split(",")]
    return {key.strip() or str(n): name.strip() for n, (key, _, name) in enumerate(items) if name}


@lru_cache(maxsize=4096)
def _is_number(tag: str) -> bool:
    return tag.removeprefix("-").isdecimal()


def named(tag: str, names: Mapping[str, str]) -> str:
    if tag in names or not _is_number(tag):
        return names.get(tag, tag)
    raise InputError(
        "Tags or labels are numbers, and the file lacks their names. Give them all, from 0 or in "
        "pairs: --format-option tag_names=O,B-Drug,I-Drug or tag_names=7=Drug,8=Problem."
    )


def are_suffixed(column: Sequence[str]) -> bool:
    """Whether the tags are such as `Drug-B`."""
    inside = set(column) - _OUTSIDE
    found = [_SUFFIXED.fullmatch(tag) for tag in inside]
    return bool(inside) and all(found) and not all(map(has_prefix, inside))


class Spelling(NamedTuple):
    """How a file spells its tags."""

    names: Mapping[str, str]
    suffixed: bool

    @classmethod
    def of(cls, sample: Sequence[str], names: Mapping[str, str]) -> "Spelling":
        return cls(names, are_suffixed(sample))

    def standard(self, column: Sequence[str]) -> Sequence[str]:
        """The tags as `B-Drug`."""
        if not (self.names or self.suffixed or any(map(_is_number, column))):
            return column
        changes = {tag: new for tag in set(column) if (new := self._standard(tag)) != tag}
        return [changes.get(tag, tag) for tag in column] if changes else column

    def _standard(self, tag: str) -> str:
        if self.suffixed and (found := _SUFFIXED.fullmatch(tag)):
            return f"{found[2]}-{found[1]}"
        return tag if tag == "0" and not self.names else named(tag, self.names)


class Strictness(NamedTuple):
    """Whether a file's entities must open with a tag such as B, and close with one such as E."""

    opens: bool = False
    closes: bool = False

    @classmethod
    def of(cls, sample: Sequence[str]) -> "Strictness":
        # In IOB1, B stands only between two entities of one type.
        found = [
            (_parse(sample[first])[1], _parse(sample[last])[2])
            for label, first, last in spans(sample)
            if not first or _parse(sample[first - 1])[0] != label
        ]
        opened, closed = (sum(marks[side] for marks in found) for side in (0, 1))
        opens = opened > len(found) / 10
        return cls(opens, opens and closed > len(found) / 10)

    def allows(self, first: str, last: str) -> bool:
        return (not self.opens or _parse(first)[1]) and (not self.closes or _parse(last)[2])


def entity_tags(label: str, length: int, kind: str, follows_same: bool) -> list[str]:
    first, inner, last, only = list(_PREFIXES.get(kind, "BIIB" if follows_same else "IIII"))
    prefixes = only if length == 1 else first + inner * (length - 2) + last
    return [f"{prefix}-{label}" for prefix in prefixes]
