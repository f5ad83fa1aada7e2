"""Each check of `nerfw.testing` catches the mistake that it is there for."""

import numpy as np
import pytest

import nerfw
from nerfw.plugin import Component, Entity
from nerfw.plugin.annotators import Annotator
from nerfw.plugin.batch import Layer
from nerfw.plugin.embeddings import Combiner
from nerfw.plugin.features import Features, TokenFeatures, WordFeatures
from nerfw.plugin.formats import Format
from nerfw.plugin.scorers import Outcome
from nerfw.plugin.taggers import Tagger
from nerfw.plugin.tokenizers import Tokenizer
from nerfw.testing import check_component


class Forgetful(WordFeatures):
    seen = ()

    def fit(self, batch):
        self.seen = set(batch.layer("word").values)

    def of_word(self, word):
        return [f"seen={word in self.seen}"]


class Positional(TokenFeatures):
    def of_tokens(self, batch):
        return Features.from_names([str(number)] for number in range(len(batch)))


class NotFinite(WordFeatures):
    def of_word(self, word):
        return {"amount": float("nan")}


class NeedsAToken(Annotator):
    def annotate(self, batch, layers):
        return {"lemma": Layer.of([batch.layer("word").values[0]] * len(batch))}


class DropsAToken(Annotator):
    def annotate(self, batch, layers):
        return {"lemma": Layer.of(batch.layer("word").strings()[1:])}


class Centred(Combiner):
    def combine(self, matrices):
        return matrices[0] - matrices[1].sum(axis=0)


class Overlapping(Tokenizer):
    def split(self, documents, codes, text_bounds):
        starts = np.arange(len(codes))
        return starts, np.minimum(starts + 2, len(codes)), np.unique(text_bounds[:-1])


class Headed(Format):
    def render(self, documents):
        return "".join(["id\n", *(f"{note.id}\n" for note in documents)]).encode()


def tagger(find):
    class Fixed(Tagger):
        def fit(self, train, dev):
            pass

        def tag(self, batch):
            return list(map(find, batch.documents))

    return Fixed


MISTAKES = [
    ("feature", Forgetful, "after saving and loading"),
    ("feature", Positional, "alone and in a batch"),
    ("feature", NotFinite, "not finite"),
    ("lemmatizer", DropsAToken, "rows for"),
    ("combiner", Centred, "alone and in a batch"),
    ("tokenizer", Overlapping, "overlap"),
    ("format", Headed, "one at a time"),
    ("scorer", lambda gold, predicted: Outcome(gold, [], []), "only false_negatives"),
    ("tagger", tagger(lambda note: []), "no result"),
    ("tagger", tagger(lambda note: note.entities), "depends on its gold"),
    ("tagger", tagger(lambda note: [Entity("X", ((0, len(note.text) + 1),))]), "outside the text"),
    ("tagger", tagger(lambda note: [Entity("X", ((0, 1),), text="?")] * bool(note.text)), "cover"),
]


def check(kind, target):
    registry = nerfw.Registry.discover()
    registry.register(kind, Component("flawed", "Has a mistake", target))
    settings = {"embeddings": "svd", "lemmatizer": "column"} if kind == "combiner" else {}
    check_component(kind, "flawed", language="en", settings=settings, registry=registry)


@pytest.mark.parametrize(("kind", "target", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_caught(kind, target, message):
    with pytest.raises(AssertionError, match=message):
        check(kind, target)


def test_a_crash_on_empty_input_names_the_document():
    with pytest.raises(IndexError, match="The documents were: empty"):
        check("lemmatizer", NeedsAToken)
