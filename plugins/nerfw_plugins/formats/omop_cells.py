"""What an entity gives for the text columns of OMOP's NOTE_NLP."""

import re
from collections.abc import Mapping
from typing import Any

from nerfw.io.rows import text_of
from nerfw.plugin import FLAGS, Entity

SHORT_TEXT, LONG_TEXT = 250, 2000
"""The columns' widths. Some databases count them in bytes, so nerfw does too."""
_CONTEXT = 40
"""Characters of a snippet on each side of its entity."""
_WHITE_SPACE = re.compile(r"[\s\0]+")
_SEPARATORS = str.maketrans({"%": "%25", ";": "%3B", "=": "%3D"})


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
    return "=".join(one_line(part).translate(_SEPARATORS) for part in (name, text_of(value)))


def one_line(text: str) -> str:
    return _WHITE_SPACE.sub(" ", text).strip()


def cut_to_bytes(text: str, width: int) -> str:
    return text.encode()[:width].decode(errors="ignore")


def snippet_of(text: str, entity: Entity) -> str | None:
    """Whole words around an entity. It starts with a word, so that it is never a formula."""
    low, high = max(0, entity.start - _CONTEXT), entity.end + _CONTEXT
    before, after = text[low : entity.start], text[entity.end : high]
    before = re.sub(r"^\S*\W*" if low else r"^\W*", "", before)
    after = re.sub(r"\S*$", "", after) if high < len(text) else after
    snippet = one_line(before + text[entity.start : entity.end][:SHORT_TEXT] + after)
    return cut_to_bytes(snippet, SHORT_TEXT - 1) or None
