"""Features that are just a layer's value, in lower case."""

from collections.abc import Sequence
from typing import Any

from nerfw.native.arrays import CodePoints, Ints
from nerfw.native.hashing import pack, slice_hashes
from nerfw.plugin import Features, ValueFeatures
from nerfw.plugin.features import Place, bag_places
from nerfw.plugin.spelling import pack_folded


def pack_in_lower_case(values: Sequence[str], *, accents: bool) -> tuple[CodePoints, Ints]:
    return pack(list(map(str.lower, values))) if accents else pack_folded(values)


class Word(ValueFeatures[Any]):
    """The word itself, and the base of the features that are a layer's value."""

    @property
    def amount(self) -> float:
        return 1.0

    def of_values(self, values: Sequence[str]) -> Features:
        codes, bounds = pack_in_lower_case(values, accents=getattr(self.options, "accents", True))
        hashes = slice_hashes(codes, bounds[:-1], bounds[1:])
        return Features.from_hashes(hashes[:, None], self.amount)


class Bag(Word):
    """The words on each side, in any order."""

    @property
    def amount(self) -> float:
        return float(self.options.scale)

    @property
    def places(self) -> Sequence[Place]:
        return bag_places(self.options.window)


class Lemma(Word):
    """The lemma."""

    layer = "lemma"


class Pos(Word):
    """The part of speech."""

    layer = "pos"


class WordWithPos(Word):
    """The word together with its part of speech."""

    layer = "lower+pos"


class Section(Word):
    """The kind of section that the token is in."""

    layer = "section"


class NoteType(Word):
    """The document's note type."""

    layer = "note_type"
