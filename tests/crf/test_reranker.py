"""Reranking: what the rest of a document says of a span, and how much that counts."""

import re

import numpy as np
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.pipeline import Pipeline
from nerfw.plugin import Scores, Transitions
from nerfw_plugins.taggers.chain.clues import CLUES, mention_hashes
from nerfw_plugins.taggers.chain.consistency import prior_weights
from nerfw_plugins.taggers.chain.reranker import Reranker

NO_WEIGHTS = dict.fromkeys(CLUES, 0.0)


@pytest.fixture(scope="module")
def pipeline():
    settings = {"scheme": {"use": "bioes", "min_probability": 0.4}}
    pipeline = Pipeline(nerfw.configure("en", settings=settings))
    pipeline.scheme.restore({"labels": ["A"]})
    return pipeline


def note(marked, **fields):
    """A document whose entities stand between stars."""
    bounds = [match.start() - n for n, match in enumerate(re.finditer(r"\*", marked))]
    entities = [Entity("A", [pair]) for pair in zip(bounds[::2], bounds[1::2], strict=True)]
    return Document(marked, marked.replace("*", ""), entities, **fields)


def scores_of(pipeline, batch, odds):
    """`odds` has those of some (token, tag letter) against `O`. Other tags are ruled out."""
    emissions = np.full((len(batch), 5), -30, np.float32)
    emissions[:, 0] = 0
    for (token, letter), ratio in odds.items():
        emissions[token, pipeline.scheme.chains[0].numbers[f"{letter}-A"]] = np.log(ratio)
    return Scores(emissions, [Transitions(np.zeros((5, 5)))])


def found(pipeline, texts, odds, **weights):
    batch = pipeline.batch([note(text) for text in texts], [])
    reranker = Reranker(pipeline.scheme, NO_WEIGHTS | weights)
    decoded = reranker.decode(batch, scores_of(pipeline, batch, odds))
    return [[(entity.text, entity.score) for entity in entities] for entities in decoded]


def test_a_sure_mention_helps_its_repeats_in_the_same_document_only(pipeline):
    texts, odds = ["Gout or gout", "gout"], {(0, "S"): 9, (2, "S"): 1 / 4, (3, "S"): 1 / 4}
    assert found(pipeline, texts, odds) == [[("Gout", 0.9)], []]
    raised = pytest.approx(1 / (1 + 4 * np.exp(-3 * (0.9 - 0.2))), abs=1e-4)
    assert found(pipeline, texts, odds, repeated=3) == [[("Gout", 0.9), ("gout", raised)], []]


@pytest.mark.parametrize(("long_form", "wanted"), [(20, ["dystrophy", "MD", "MD"]), (1e-3, [])])
def test_an_abbreviation_follows_its_long_form(pipeline, long_form, wanted):
    texts = ["muscular dystrophy (MD) and MD", "MD"]
    odds = {(1, "S"): long_form, (3, "S"): 1 / 4, (6, "S"): 1, (7, "S"): 1}
    defining, other = found(pipeline, texts, odds, abbreviated=4)
    assert [text for text, _ in defining] == wanted
    assert other == [("MD", 0.5)]


def test_bounds_move_to_close_a_bracket(pipeline):
    odds = {(0, "B"): 50, (1, "I"): 1, (2, "E"): 1.2, (2, "I"): 1, (3, "E"): 1}
    assert found(pipeline, ["factor (V) x"], odds)[0][0][0] == "factor (V"
    assert found(pipeline, ["factor (V) x"], odds, unbalanced=-3)[0][0][0] == "factor (V)"


@pytest.mark.parametrize(
    ("clue", "kept", "broken"),
    [
        ("repeated", "*gout* or *gout* or *bad gout*", "*gout* or gout"),
        ("abbreviated", "*muscular dystrophy* (*MD*)", "*muscular dystrophy* (MD)"),
        ("abbreviated", "*muscular dystrophy* (MD) or *MD*", "muscular dystrophy (*MD*)"),
        ("unbalanced", "*factor (V)*", "*factor (V*)"),
    ],
)
def test_a_clue_counts_as_far_as_the_gold_keeps_its_rule(pipeline, clue, kept, broken):
    def weight(*documents):
        return abs(prior_weights(pipeline.batch(documents, []), pipeline.scheme)[clue])

    assumed = weight(note("*gout*"))
    assert weight(*[note(kept)] * 30) > assumed > 0 == weight(*[note(broken)] * 30)
    assert weight(note("*gout*"), *[note(broken, predicted=True)] * 30) == assumed


@pytest.mark.parametrize(
    ("marked", "unknown"),
    [
        ("*muscular dystrophy* (MD)", (19, 23)),
        ("muscular dystrophy (*MD*)", (0, 18)),
        ("*muscular dystrophy* (MD)", (0, 23)),
    ],
)
def test_unknown_text_does_not_break_the_rule_of_abbreviations(pipeline, marked, unknown):
    def weight(*documents):
        return prior_weights(pipeline.batch(documents, []), pipeline.scheme)["abbreviated"]

    assert weight(*[note(marked, unknown=[unknown])] * 30) == weight(note("*gout*")) > 0


def test_no_repeat_is_looked_for_past_the_last_token(pipeline, monkeypatch):
    def checked(batch, starts, ends, labels=None):
        assert (ends <= len(batch)).all()
        return mention_hashes(batch, starts, ends, labels)

    monkeypatch.setattr("nerfw_plugins.taggers.chain.consistency.mention_hashes", checked)
    assert prior_weights(pipeline.batch([note("no *gout*")], []), pipeline.scheme)["repeated"] > 0


def test_dev_data_decides_whether_to_rerank(pipeline):
    def weights(marked, **fields):
        train, dev = (
            pipeline.batch([n] * 60, []) for n in (note("*gout*"), note(marked, **fields))
        )
        odds = {(token, "S"): ratio for token, ratio in enumerate([9, 1e-9, 1 / 4] * 60)}
        reranker = Reranker(pipeline.scheme)
        reranker.fit(train, dev, lambda batch: scores_of(pipeline, batch, odds))
        return reranker.weights

    assert weights("*gout* or *gout*")["repeated"] > 3
    assert weights("*gout* or gout") is None
    assert weights("*gout* or gout", unknown=[(8, 12)]) is None


def test_a_document_is_tagged_alike_in_any_batch_and_after_saving(corpus):
    model = nerfw.train(corpus[0][:15], "en", jobs=1)
    plain = nerfw.train(corpus[0][:15], "en", settings={"tagger.rerank": False}, jobs=1)
    texts = [" ".join(document.text for document in corpus[1][n : n + 8]) for n in range(20)]
    together = [document.entities for document in model.tag_many(texts)]
    loaded = nerfw.load(model.files())
    assert [loaded.tag(text).entities for text in texts] == together
    assert [document.entities for document in plain.tag_many(texts)] != together


def test_no_bonus_gives_the_likeliest_path(corpus):
    model = nerfw.train(corpus[0][:15], "en", settings={"scheme.bonus": 0}, jobs=1)
    assert model.pipeline.tagger.state()["clues"] is None
