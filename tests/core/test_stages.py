import runpy
from pathlib import Path

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.plugin import Component, PluginError, Stage
from nerfw.testing import check_component

EXAMPLE = Path(__file__).parents[2] / "examples/consistent_labels.py"


class Counting(Stage):
    """Notes how much gold it was fitted on, and which stages ran before it."""

    def fit(self, train, dev):
        self.restore({"gold": train.entity_count})

    def state(self):
        return {"gold": self.gold}

    def restore(self, state):
        self.gold = state["gold"]

    def apply(self, batch, entities):
        seen = {"gold": self.gold, "visible": batch.entity_count}
        return [[e.with_attributes({**seen, "as": e.label}) for e in found] for found in entities]


class InPlace(Stage):
    def apply(self, batch, entities):
        for found in entities:
            for entity in found:
                entity.attributes["seen"] = True
        return entities


class Lemmas(Stage):
    needs = ("lemma",)

    def apply(self, batch, entities):
        return entities


class Late(Stage):
    def fit(self, train, dev):
        self.vectors = self.context.vectors

    def apply(self, batch, entities):
        return entities


@pytest.fixture(scope="module")
def registry():
    registry = nerfw.Registry.discover()
    consistent = runpy.run_path(str(EXAMPLE))["ConsistentLabels"]
    stages = {"consistent": consistent, "counting": Counting, "in-place": InPlace, "late": Late}
    for name, stage in (stages | {"lemmas": Lemmas}).items():
        registry.register("stage", Component(name, "A test's stage", stage))
    return registry


COLD = Document(
    "1",
    "Cold, cold and a cold.",
    [Entity.at("Problem", 17, 21), Entity.at("Drug", 6, 10), Entity.at("Problem", 0, 4)],
)


def test_the_example_stage_makes_labels_consistent_with_no_tagger(registry):
    assert len(EXAMPLE.read_text().splitlines()) < 25
    check_component("stage", "consistent", language="en", registry=registry)
    recipe = {"tagger": False, "stages": ["consistent"]}
    model = nerfw.train(language="en", recipe=recipe, registry=registry)
    tagged = model.tag(COLD, keep_entities=True)
    assert tagged.entities == tuple(Entity.at("Problem", start, start + 4) for start in (0, 6, 17))
    with pytest.raises(nerfw.NerfwError, match="no tagger"):
        model.tag("A cold.")
    with pytest.raises(nerfw.NerfwError, match="no entities to keep"):
        model.tag(Document("1", "A cold.", annotated=False), keep_entities=True)


@pytest.mark.parametrize(
    ("order", "label"),
    [(["consistent", "counting"], "Problem"), (["counting", "consistent"], "Drug")],
)
def test_stages_learn_are_saved_and_run_in_order(corpus, registry, order, label):
    gold = corpus[0][:30]
    model = nerfw.train(gold, "en", recipe={"stages": order}, registry=registry, jobs=1)
    model = nerfw.load(model.files(), registry=registry)
    assert model.tag(COLD, keep_entities=True).entities[1].attributes["as"] == label
    attributes = model.tag(gold[0]).entities[0].attributes
    assert attributes["gold"] == sum(len(document.entities) for document in gold)
    assert attributes["visible"] == 0


def test_a_model_without_one_of_its_stages_is_saved_without_what_only_that_read(corpus, registry):
    recipe = {"features": ["word"], "stages": ["lemmas"], "lemmatizer": "simplemma"}
    model = nerfw.train(corpus[0][:30], "en", recipe=recipe, registry=registry, jobs=1)
    assert "lemmatizer" in model.pipeline.parts
    adjusted = model.adjusted({"stages.lemmas": False})
    loaded = nerfw.load(adjusted.files(), registry=registry)
    assert loaded.tag(corpus[0][0]) == model.tag(corpus[0][0])


def test_an_adjusted_model_is_analyzed_with_its_vectors(corpus):
    gold = corpus[0][:60]
    model = nerfw.train(gold, "en", unlabelled=gold, settings={"embeddings.dim": 4}, jobs=1)
    assert "OOEV" in nerfw.analyze(model.adjusted({"stages.context": False}), gold).tokens.columns


def test_the_check_catches_a_stage_that_changes_its_input(registry):
    documents = [Document("1", "A cold.", [Entity.at("Problem", 2, 6)])]
    with pytest.raises(AssertionError, match="in place"):
        check_component("stage", "in-place", language="en", documents=documents, registry=registry)


def test_a_part_cannot_be_added_once_the_pipeline_is_assembled(corpus, registry):
    with pytest.raises(PluginError, match="too late"):
        nerfw.train(corpus[0][:9], "en", recipe={"stages": ["late"]}, registry=registry)
