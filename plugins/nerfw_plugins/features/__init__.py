"""Feature derivers that need no unlabelled text."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from nerfw.plugin import Component, Options, Window, WindowOptions, hookimpl

Lengths = Annotated[list[Annotated[int, Field(ge=1, le=12)]], Field(min_length=1)]


class AccentOptions(Options):
    """For a feature that can ignore accents."""

    accents: bool = True
    """Whether words differ by their accents. If not, notes without them lose nothing."""


class WordOptions(AccentOptions, WindowOptions):
    """The options of `lemma` and `word`."""


class OwnOptions(WindowOptions):
    """For a feature that by default only its own token sees."""

    window: Window = 0


class AffixOptions(WordOptions):
    """The options of `affixes`."""

    window: Window = 1
    lengths: Lengths = Field([1, 2, 3, 4, 5])
    """Of the prefixes and suffixes, in characters."""
    scale: PositiveFloat = 0.5
    """Each feature's amount. The smaller it is, the more the penalties hold its weights back."""


class CharacterOptions(WordOptions):
    """The options of `char-ngrams`."""

    window: Window = 0
    lengths: Lengths = Field([3, 4, 5])
    """In characters."""


class NgramOptions(AccentOptions):
    """The options of `word-ngrams`."""

    window: Window = 1
    """The n-grams lie within this many tokens on each side."""
    lengths: Lengths = Field([2])
    """In tokens."""


class PosNgramOptions(NgramOptions):
    """The options of `pos-ngrams`."""

    window: Window = 2
    """The n-grams lie within this many tokens on each side."""
    lengths: Lengths = Field([2, 3])
    """In tokens."""


class BagOptions(AccentOptions):
    """The options of `bag`."""

    window: int = Field(4, ge=1, le=20)
    """How many tokens on each side are in the bag."""
    scale: PositiveFloat = 0.5
    """Each feature's amount. The smaller it is, the more the penalties hold its weights back."""


class GazetteerOptions(Options):
    """The options of `gazetteer`."""

    path: Path
    """A term per line, or a table."""
    column: PositiveInt | str | None = None
    """A table's column of terms: its name or, with tabs or bars and no header, its number."""
    class_column: PositiveInt | str | None = None
    """A column that sorts the terms into a few classes."""
    encoding: str = "utf-8"
    """The file's encoding."""

    @model_validator(mode="after")
    def _named_alike(self) -> Self:
        if self.class_column and type(self.class_column) is not type(self.column):
            raise ValueError("Give `column` and `class_column` both by name, or both by number")
        return self


class ListedOptions(Options):
    """The options of `terms`."""

    scale: PositiveFloat = 8.0
    """Each feature's amount. The larger it is, the fewer annotations make the model rely on it."""
    emphasis: PositiveFloat = 1.0
    """Multiplies the learned weights, to make up for members that don't read this feature."""


_FEATURES: list[tuple[str, str, str, type[Options]]] = [
    ("word", "The word in lower case", "values:Word", WordOptions),
    ("shape", "The word's pattern of cases, digits and marks", "spelling:Shape", WindowOptions),
    ("affixes", "Prefixes and suffixes", "spelling:Affixes", AffixOptions),
    ("char-ngrams", "Runs of characters in the word", "spelling:CharacterNgrams", CharacterOptions),
    ("word-ngrams", "Runs of words around the token", "ngrams:WordNgrams", NgramOptions),
    ("bag", "The words to the left and to the right, in any order", "values:Bag", BagOptions),
    (
        "abbreviations",
        "The long form given in the note",
        "abbreviations:Abbreviations",
        AccentOptions,
    ),
    ("gazetteer", "The terms of your own list", "gazetteer:Gazetteer", GazetteerOptions),
    ("terms", "The mentions of what --terms lists", "gazetteer:ListedTerms", ListedOptions),
    ("lemma", "The lemma in lower case", "values:Lemma", WordOptions),
    ("pos", "The part of speech", "values:Pos", WindowOptions),
    ("pos-ngrams", "Runs of parts of speech", "ngrams:PosNgrams", PosNgramOptions),
    ("word-pos", "The word together with its part of speech", "values:WordWithPos", OwnOptions),
    ("section", "The section that the token is in", "values:Section", OwnOptions),
    ("note-type", "The document's note type", "values:NoteType", OwnOptions),
]


@hookimpl
def nerfw_features() -> list[Component]:
    return [
        Component(name, summary, f"{__name__}.{target}", options)
        for name, summary, target, options in _FEATURES
    ]
