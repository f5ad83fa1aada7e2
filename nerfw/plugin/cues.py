"""A language's cues: the words that give an entity its attributes, and those that end their scope.

Each entry is a pattern. In `not {been|} <seen>`, braces hold alternatives, of which one may be
empty, and `<seen>` stands for any pattern of that name in `words`.
"""

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Self

from pydantic import Field, model_validator

from nerfw.component import Options
from nerfw.errors import unknown_name

MOST_PHRASES = 200_000
_CHOICE = re.compile(r"(\{[^{}]*\}|<\w+>)")
_NAME = re.compile(r"<(\w+)>")

Patterns = list[str]


class Reaches(Options):
    """Cues, by how far their scope goes."""

    word: Patterns = Field(default_factory=list)
    """The nearest word."""
    phrase: Patterns = Field(default_factory=list)
    """A noun phrase, or a list that a disjunction closes."""
    pair: Patterns = Field(default_factory=list)
    """Past a conjunction too."""
    series: Patterns = Field(default_factory=list)
    """Past commas too."""
    clause: Patterns = Field(default_factory=list)
    """Past verbs and prepositions too."""


class AttributeCues(Options):
    """What gives one attribute."""

    before: Reaches = Field(default_factory=Reaches)
    """Cues that stand before the entity."""
    after: Reaches = Field(default_factory=Reaches)
    """Cues that stand after it, by the same five reaches. A cue can be on both sides."""
    sections: list[str] = Field(default_factory=list)
    """The kinds of section whose entities have the attribute."""
    ends: Patterns = Field(default_factory=list)
    """These end a scope. At the start of a sentence, they end a section too."""
    pauses: Patterns = Field(default_factory=list)
    """These leave out the rest of a list's item."""
    resumes: Patterns = Field(default_factory=list)
    """A scope goes on after these, though a preposition had paused it."""
    outsiders: Patterns = Field(default_factory=list)
    """An item with one of these is no longer part of the list."""
    overrides: list[str] = Field(default_factory=list)
    """Attributes that an entity loses when it gets this one."""


class Grammar(Options):
    """The function words that shape every scope."""

    fillers: Patterns = Field(default_factory=list)
    """Determiners, adverbs and the like, which every scope passes."""
    verbs: Patterns = Field(default_factory=list)
    """Verbs and subjects. After a scope's first noun, they show that a new clause has begun."""
    copulas: Patterns = Field(default_factory=list)
    """Verbs after which a cue speaks of the subject: "aspirin was stopped"."""
    relatives: Patterns = Field(default_factory=list)
    """Relative pronouns."""
    prepositions: Patterns = Field(default_factory=list)
    """What follows one is outside the scope, until the list's next item."""
    stops: Patterns = Field(default_factory=list)
    """These end every scope."""
    conjunctions: Patterns = Field(default_factory=list)
    """Words that mean "and"."""
    disjunctions: Patterns = Field(default_factory=list)
    """Words that mean "or"."""
    affirmations: Patterns = Field(default_factory=list)
    """Answers that mean yes."""


class Cues(Options):
    """The `[cues]` table of a language pack."""

    words: dict[str, Patterns] = Field(default_factory=dict)
    """Named sets of patterns, which may not name other sets."""
    pseudo: Patterns = Field(default_factory=list)
    """Phrases that are plain words, whatever else lists them or a part of them."""
    grammar: Grammar = Field(default_factory=Grammar)
    attributes: dict[str, AttributeCues] = Field(default_factory=dict)

    def phrases(self, patterns: Patterns) -> list[str]:
        """Every phrase that the patterns stand for, in lower case, with single spaces."""
        return [
            " ".join("".join(pieces).lower().split())
            for pattern in patterns
            for pieces in product(*map(self._alternatives, _CHOICE.split(pattern)))
        ]

    def _alternatives(self, piece: str) -> list[str]:
        if piece.startswith("{"):
            return piece[1:-1].split("|")
        if _NAME.fullmatch(piece):
            return self.phrases(self.words[piece[1:-1]])
        return [piece]

    def _patterns(self) -> Iterator[str]:
        lists = [self.pseudo, *vars(self.grammar).values()]
        for cues in self.attributes.values():
            lists += [*vars(cues.before).values(), *vars(cues.after).values()]
            lists += [cues.ends, cues.pauses, cues.resumes, cues.outsiders]
        return (pattern for patterns in lists for pattern in patterns)

    @model_validator(mode="after")
    def _check(self) -> Self:
        sizes = {name: sum(_size(word, {}) for word in words) for name, words in self.words.items()}
        if sum(_size(pattern, sizes) for pattern in self._patterns()) > MOST_PHRASES:
            raise ValueError(
                f"They stand for over {MOST_PHRASES:,} phrases. Use fewer alternatives"
            )
        for cues in self.attributes.values():
            if unknown := set(cues.overrides) - set(self.attributes):
                raise ValueError(unknown_name("attribute", min(unknown), self.attributes))
        return self


def _size(pattern: str, sets: dict[str, int]) -> int:
    """How many phrases a pattern stands for, given the size of each named set."""
    pieces = _CHOICE.split(pattern)
    plain, choices = "".join(pieces[::2]), pieces[1::2]
    if "{" in plain or "}" in plain or any("<" in choice[1:] for choice in choices):
        raise ValueError(f"In {pattern!r}, close each brace, and put only plain words in braces")
    for name in _NAME.findall(pattern):
        if name not in sets:
            raise ValueError(f"{pattern!r} cannot use <{name}>. Define it in [cues.words]")
    return prod(
        choice.count("|") + 1 if choice[0] == "{" else sets[choice[1:-1]] for choice in choices
    )
