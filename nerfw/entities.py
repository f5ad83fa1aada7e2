"""An entity: its fragments of a text, and the attributes that nerfw gives a meaning."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from msgspec import Struct

Fragment = tuple[int, int]
"""A start and an end, in characters of a document's text. The end is exclusive."""
EntityKey = tuple[tuple[Fragment, ...], str]

FLAGS = ("negated", "uncertain", "hypothetical", "historical", "family", "allergy")
"""The attributes that say whether the patient has it. Each is present only when true."""
CODE_ATTRIBUTES = ("concept", "concept_name", "concept_score")
"""The attributes that hold a code, its concept's name and its probability."""


class Entity(Struct, frozen=True, eq=False, gc=False):
    """A mention: one fragment of text, or several in order."""

    label: str
    fragments: tuple[Fragment, ...]
    """Each one's start and end, in code points of the text. The end is exclusive."""
    score: float | None = None
    """A prediction's probability. Gold has none."""
    attributes: Mapping[str, Any] = {}
    """Such as `negated`, present only when true, and `concept`."""
    text: str = ""
    """What the fragments cover, with a space between them. Its document fills it in."""

    @classmethod
    def at(
        cls, label: str, start: int, end: int, *, score: float | None = None, **attributes: Any
    ) -> "Entity":
        """An entity of one fragment: `Entity.at("Problem", 3, 8, negated=True)`."""
        return cls(label, ((start, end),), score, attributes)

    def with_attributes(self, attributes: Mapping[str, Any]) -> "Entity":
        """A copy that also has these attributes."""
        merged = {**self.attributes, **attributes}
        return Entity(self.label, self.fragments, self.score, merged, self.text)

    @property
    def start(self) -> int:
        """Where the first fragment starts."""
        return self.fragments[0][0]

    @property
    def end(self) -> int:
        """Where the last fragment ends."""
        return self.fragments[-1][1]

    @property
    def codes(self) -> list[str]:
        """The ids that its `concept` joins with `|`. The `-1` of PubTator's corpora is none."""
        concept = self.attributes.get("concept")
        return [] if concept is None else split_codes(str(concept))

    @property
    def key(self) -> EntityKey:
        """What strict scoring compares, and what entities sort by."""
        return self.fragments, self.label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entity) and _compared(self) == _compared(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.key)


_compared = attrgetter("label", "fragments", "score", "attributes")


def split_codes(concept: str) -> list[str]:
    """The ids in a code, as `Entity.codes` gives them."""
    return [code for code in map(str.strip, concept.split("|")) if code not in ("", "-1")]


def covered_text(text: str, fragments: Iterable[Fragment]) -> str:
    """The text of an entity with these fragments."""
    return " ".join([text[start:end] for start, end in fragments])


def join_fragments(text: str, fragments: Iterable[Fragment]) -> tuple[Fragment, ...]:
    """Sort fragments, and join those that overlap or have only white space between them."""
    joined: list[Fragment] = []
    for start, end in sorted(fragments):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)
