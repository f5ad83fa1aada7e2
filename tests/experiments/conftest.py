import random

import pytest

import nerfw
from nerfw.plugin import Component, Document, Entity, Options
from nerfw.plugin.embeddings import EmbeddingSource
from nerfw.plugin.taggers import Tagger

DRUGS = [f"drug{letter}" for letter in "abcdefghijklmnopqrst"]


class MemoryOptions(Options):
    min_count: int = 1
    label: str = "Drug"
    vectors: bool = False
    fail: bool = False


class VectorOptions(Options):
    dim: int = 2
    seed: int | None = None


def notes(count, seed=0, prefix="n"):
    """Two notes per patient, each with one drug."""
    choose = random.Random(seed).choice
    made = []
    for number in range(count):
        drug = choose(DRUGS)
        text = f"{drug} given at visit {prefix} {number}"
        entity = Entity("Drug", ((0, len(drug)),))
        made.append(
            Document(f"{prefix}{number}", text, [entity], {"patient": f"{prefix}{number // 2}"})
        )
    return made


def toy_registry(events):
    """A tagger that remembers words and a source of vectors, which both report to `events`."""

    class Memory(Tagger):
        def __init__(self, options, context):
            super().__init__(options, context)
            self.vectors = options.vectors and context.vectors

        def fit(self, train, dev):
            if self.options.fail:
                raise RuntimeError(train.documents[0].text)
            events.append(("fit", self.options, {each.id for each in train.documents}))
            seen = [entity.text for each in train.documents for entity in each.entities]
            self.words = {word for word in seen if seen.count(word) >= self.options.min_count}
            self.words.discard(DRUGS[self.context.seed])

        def tag(self, batch):
            assert not any(each.entities for each in batch.documents)
            events.append(("tag", self.options, {each.id for each in batch.documents}))
            words = [each.text.split()[0] for each in batch.documents]
            return [
                [Entity(self.options.label, ((0, len(word)),))] * (word in self.words)
                for word in words
            ]

    class Ones(EmbeddingSource):
        def fit(self, corpus):
            events.append(("embed", self.options, None))
            self.keep(["given"], [[1.0] * self.options.dim])

    registry = nerfw.Registry.discover()
    registry.register("tagger", Component("memory", "", Memory, MemoryOptions))
    registry.register("embedding", Component("ones", "", Ones, VectorOptions))
    return registry


@pytest.fixture
def events():
    return []


@pytest.fixture
def make_notes():
    return notes


@pytest.fixture
def study(events):
    """Makes an experiment on the toy components. Hashes go over its defaults."""
    registry = toy_registry(events)
    data = {"train": notes(40), "test": notes(20, 1, "t")}

    def make(source=None, **hashes):
        base = {"language": "en", "tagger": "memory", "data": data}
        return nerfw.Experiment(source or base, registry=registry, **hashes)

    return make
