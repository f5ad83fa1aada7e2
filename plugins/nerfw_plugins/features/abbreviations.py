"""Abbreviations that a document defines, as in "myotonic dystrophy (DM)".

Wherever the abbreviation stands in that document, it has features of the words that it stands for.
"""

from collections.abc import Iterator, Sequence

from nerfw.plugin import Batch, Features, TokenFeatures, fold
from nerfw.terms.abbreviations import definitions_by_capitals, uses
from nerfw_plugins.features import AccentOptions


class Abbreviations(TokenFeatures[AccentOptions]):
    """An abbreviation's features are those of its long form's words."""

    def of_tokens(self, batch: Batch) -> Features:
        words, defined = batch.layer("word"), definitions_by_capitals(batch)
        if not defined:
            return Features.none(len(batch))
        spelling, rows = str.lower if self.options.accents else fold, []
        for short, start, _ in defined:
            tokens = map(words.values.__getitem__, words.ids[start:short].tolist())
            rows.append(_names([spelling(word) for word in tokens if word.isalpha()]))
        return Features.from_names([*rows, []]).rows(uses(batch, defined))

    def telltales(self, words: Sequence[str]) -> Features:
        kinds = "first", "last", "has"
        return Features.from_names([f"{kind} {word}" for kind in kinds] for word in words)


def _names(long_form: list[str]) -> Iterator[str]:
    yield from ("defined", f"first {long_form[0]}", f"last {long_form[-1]}")
    yield f"ends {long_form[-1][-3:]}"
    for word in long_form:
        yield from (f"has {word}", f"prefix {word[:4]}", f"suffix {word[-4:]}")
