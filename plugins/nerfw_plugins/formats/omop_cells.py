"""What an entity gives for the columns of OMOP's NOTE_NLP."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from nerfw.io.rows import text_of
from nerfw.plugin import FLAGS, Entity

LARGEST_INTEGER = 2**31 - 1
NO_MATCH = 0
"""OMOP's concept for a code that has none."""
SHORT_TEXT, LONG_TEXT = 250, 2000
"""The columns' widths. Some databases count them in bytes, so nerfw does too."""
_CONTEXT = 40
"""Characters of a snippet on each side of its entity."""
_CUT_WORD, _MARKS = re.compile(r"\S*\W*"), re.compile(r"\W*")
_SEPARATORS = str.maketrans({"%": "%25", ";": "%3B", "=": "%3D"})


def integer(text: str) -> int | None:
    fits = re.fullmatch(r"0|[1-9][0-9]{0,9}", text) and int(text) <= LARGEST_INTEGER
    return int(text) if fits else None


def stated_flags(attributes: Mapping[str, Any]) -> set[str]:
    """A corpus's own `Negated` or `Assertion=Negated` must not pass for a finding either."""
    stated = (
        word for pair in attributes.items() if pair[1] and "concept" not in pair[0] for word in pair
    )
    names = {word.lower() for word in stated if isinstance(word, str)}
    return names.intersection(FLAGS)


def needed_modifiers(entity: Entity) -> dict[str, str] | None:
    """Those that no row may lack, by name. None if they don't fit the column."""
    attributes = entity.attributes
    values = {"label": entity.label, "concept": attributes.get("concept")}
    values |= {flag: True for flag in FLAGS if attributes.get(flag)}
    values |= {"end": entity.end, "score": entity.score}
    needed = {name: modifier(name, value) for name, value in values.items() if value is not None}
    return needed if len(";".join(needed.values()).encode()) <= LONG_TEXT else None


def modifier(name: str, value: Any) -> str:
    text = str(value) if type(value) is int else _escaped(text_of(value))
    return f"{_escaped(name)}={text}"


@lru_cache(maxsize=1 << 14)
def _escaped(text: str) -> str:
    return one_line(text).translate(_SEPARATORS)


def one_line(text: str) -> str:
    return " ".join(text.replace("\0", " ").split())


def cut_to_bytes(text: str, width: int) -> str:
    return text.encode()[:width].decode(errors="ignore")


def snippet_of(text: str, entity: Entity) -> str | None:
    """Whole words around an entity. It starts with a word, so that it is never a formula."""
    low, high = max(0, entity.start - _CONTEXT), entity.end + _CONTEXT
    before, after = text[low : entity.start], text[entity.end : high]
    before = (_CUT_WORD if low else _MARKS).sub("", before, count=1)
    if high < len(text) and not after[-1].isspace():
        after = after.removesuffix(after.split()[-1])
    snippet = one_line(before + text[entity.start : entity.end][:SHORT_TEXT] + after)
    return cut_to_bytes(snippet, SHORT_TEXT - 1) or None
