"""Features that are just a layer's value, in lower case."""

from collections.abc import Sequence
from typing import Any

from nerfw.native.hashing import hashes_of
from nerfw.plugin import Features, ValueFeatures
from nerfw.plugin.features import Place


class Word(ValueFeatures[Any]):
    @property
    def amount(self) -> float:
        return 1.0

    def of_values(self, values: Sequence[str]) -> Features:
        return Features.from_hashes(hashes_of(list(map(str.lower, values)))[:, None], self.amount)


class Bag(Word):
    @property
    def amount(self) -> float:
        return float(self.options.scale)

    @property
    def places(self) -> Sequence[Place]:
        window = self.options.window
        return [tuple(range(-window, 0)), tuple(range(1, window + 1))]


class Lemma(Word):
    layer = "lemma"


class Pos(Word):
    layer = "pos"


class WordWithPos(Word):
    layer = "lower+pos"


class Section(Word):
    layer = "section"


class NoteType(Word):
    layer = "note_type"
