"""Lemmas from simplemma's dictionaries. They ignore context, so each word is looked up once."""

from collections.abc import Mapping, Sequence
from functools import partial

from simplemma import lemmatize
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from nerfw.plugin import Annotator, Batch, ConfigError, Layer, Options, unknown_name


class Simplemma(Annotator[Options]):
    """Lemmas from simplemma's dictionaries."""

    def check(self, layers: Sequence[str]) -> None:
        if (code := self.context.language.code) not in SUPPORTED_LANGUAGES:
            raise ConfigError(unknown_name("simplemma language", code, SUPPORTED_LANGUAGES))

    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        lemma = partial(lemmatize, lang=self.context.language.code)
        return {"lemma": batch.layer("word").map(lemma)}
