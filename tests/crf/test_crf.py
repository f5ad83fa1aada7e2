import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.plugin import Component, Options
from nerfw.plugin.features import WordFeatures
from nerfw_plugins.taggers.crf import cache, factored, optimiser

TRAIN, TEST = read_demo("en")
CONVERGED = {"tagger.iterations": 1000, "tagger.tolerance": 1e-9, "tagger.c2": 0.5}
CONVERGED["tagger.temperature"] = 1


class Signed(WordFeatures[Options]):
    """Real amounts, and one whose sum is below zero, which CRFsuite would drop by default."""

    def of_word(self, word):
        return {"length": -len(word) / 10, "vowels": sum(map(word.count, "aeiou")) / 3 - 0.4}


@pytest.fixture(scope="module")
def model():
    return nerfw.train(TRAIN, "en")


def weights(model):
    state = model.pipeline.tagger.members["linear"].state()
    hashes = np.repeat(state["hashes"], np.diff(state["indptr"])).tolist()
    entries = zip(hashes, state["indices"].tolist(), strict=True)
    found = dict(zip(entries, state["weights"], strict=True))
    for name in state.keys() - {"hashes", "indptr", "indices", "weights", "slices", "examples"}:
        found |= {(name, number): value for number, value in enumerate(state[name].ravel())}
    return found


def assert_same_weights(one, other):
    """To what single precision allows: far less than a wrong objective would differ by."""
    one, other = weights(one), weights(other)
    assert max(map(abs, one.values())) > 1
    assert max(abs(one.get(key, 0) - other.get(key, 0)) for key in one | other) < 0.02


@pytest.mark.parametrize(("scheme", "c1"), [("bio", 0), ("auto", 0), ("bioes", 0.2)])
def test_both_engines_reach_the_same_weights(scheme, c1):
    registry = nerfw.Registry.discover()
    registry.register("feature", Component("signed", "", Signed))
    ours, crfsuite = (
        nerfw.train(
            TRAIN[:80],
            "en",
            features="word,shape,affixes,bag,word-ngrams,signed",
            settings={**CONVERGED, "scheme": scheme, "tagger.c1": c1, "tagger.engine": engine},
            registry=registry,
        )
        for engine in ("factored", "crfsuite")
    )
    assert_same_weights(ours, crfsuite)


def test_threads_reach_exactly_the_weights_of_one(monkeypatch):
    monkeypatch.setattr(factored, "_TOKENS_PER_THREAD", 200)
    monkeypatch.setattr(optimiser, "_LEAST_PART", 1000)
    documents = [*TRAIN[:-20], *(note.with_fields(labels=["Drug"]) for note in TRAIN[-20:])]
    one, three = (nerfw.train(documents, "en", jobs=jobs) for jobs in (1, 3))
    assert weights(one) == weights(three)


def test_many_labels_are_learned_with_tied_transitions():
    """Each of 60 words has a label of its own, and entities stand side by side."""
    words = [first + second for first in "bcdfghjklm" for second in "aeiouy"]
    documents = []
    for number, row in enumerate(np.random.default_rng(0).choice(words, (400, 2)).tolist()):
        text = f"took {row[0]} mg {row[1]} mg today"
        entities = [nerfw.Entity.at(row[0], 5, 10), nerfw.Entity.at(row[1], 11, 16)]
        documents.append(nerfw.Document(str(number), text, entities))
    settings = {"embeddings.dim": 8, "tagger.hidden": 32}
    model = nerfw.train(documents[:350], "en", unlabelled=documents, settings=settings, jobs=1)
    state = model.pipeline.tagger.state()
    assert state["linear.transitions.0"].size == state["window.transitions.0"].size < 5 * 121
    assert nerfw.evaluate(nerfw.load(model.files()), documents[350:]).f1 > 0.97


def test_it_learns_nested_and_discontinuous_entities(model):
    shapes = nerfw.evaluate(model, TRAIN).shapes
    assert shapes["inner"].f1 > 0.95 and shapes["discontinuous"].f1 > 0.95
    assert nerfw.evaluate(model, TEST).f1 > 0.71


@pytest.mark.parametrize("features", ["word", "word-ngrams", "bag", "char-ngrams", "section,shape"])
def test_any_set_of_features_trains(features):
    assert nerfw.evaluate(nerfw.train(TRAIN, "en", features=features), TRAIN).tp > 0


def test_a_note_is_tagged_alike_alone_and_beside_others(model):
    long = "Has " + "x" * 60 + " and asthma, " * 500
    together = list(model.tag_many([long, "", *TEST, "  "]))
    assert [each.entities for each in together[2:-1]] == [model.tag(each).entities for each in TEST]
    assert together[1].entities == together[-1].entities == ()


def test_the_last_word_of_a_very_long_sentence_is_tagged(model):
    text = "ok " * 50_000 + "started metformin"
    assert model.tag(text).entities[-1].fragments == ((len(text) - 9, len(text)),)


def test_a_full_cache_changes_nothing(model, monkeypatch):
    expected = list(model.tag_many(TEST))
    monkeypatch.setattr(cache, "_MOST_SCORES", 100)
    tagger = model.pipeline.tagger
    tagger.restore(tagger.state())
    assert list(map(model.tag, TEST)) == expected


def test_threads_can_share_a_model(model):
    expected = list(model.tag_many(TRAIN))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(model.tag, TRAIN)) == expected


def test_the_hash_seed_does_not_change_the_model(tmp_path):
    nerfw.write(TRAIN, tmp_path / "train.jsonl")
    for seed in "12":
        code = "from nerfw.cli import main; main()"
        arguments = ["train", "train.jsonl", "--lang", "en", "-o", seed, "--jobs", "1"]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run(
            [sys.executable, "-c", code, *arguments], cwd=tmp_path, env=environment, check=True
        )
    assert nerfw.load(tmp_path / "1").fingerprint == nerfw.load(tmp_path / "2").fingerprint


def test_the_temperature_divides_every_score():
    models = [nerfw.train(TRAIN, "en", settings={"tagger.temperature": t}) for t in (1, 2)]
    batch = models[0].pipeline.batch(TEST)
    one, two = (model.pipeline.tagger.score(batch) for model in models)
    assert np.array_equal(two.emissions[: len(batch)], one.emissions[: len(batch)] / 2)
    assert np.array_equal(two.transitions[0].matrix, one.transitions[0].matrix / 2)


def test_dev_data_sets_the_temperature():
    """A third of the dev entities have the other label, so no score should be near 1."""

    def notes(labels):
        return [
            nerfw.Document(str(n), f"Has {word} now.", [nerfw.Entity(label, ((4, 8),))])
            for n, (word, label) in enumerate(labels * 200)
        ]

    train = notes([("gout", "Problem"), ("zinc", "Drug")])
    dev = notes([("gout", "Problem"), ("gout", "Problem"), ("gout", "Drug")])
    guessed, fitted = (
        nerfw.train(train, "en", dev=given, settings={"privacy.min_notes": 1})
        .tag("Has gout now.")
        .entities[0]
        .score
        for given in (None, dev)
    )
    assert 0.5 < fitted < 0.92 < 0.98 < guessed
