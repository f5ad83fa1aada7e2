import random

import pytest
from seqeval.metrics import f1_score
from sklearn.metrics import precision_recall_fscore_support

import nerfw
from nerfw import Document, Entity
from nerfw.evaluation.attributes import mistake_table
from nerfw.highlight import to_html, to_terminal
from nerfw.plugin import Component, Stage


def note(*attributes, shift=0):
    """An entity of four letters every ten characters."""
    entities = [
        Entity.at("Problem", 10 * n + shift, 10 * n + 4, **given)
        for n, given in enumerate(attributes)
    ]
    return Document("n", "gout here " * len(attributes), entities)


def counts(scores):
    return scores.tp, scores.fp, scores.fn


def test_attributes_score_as_in_scikit_learn():
    rng = random.Random(0)
    sides = [
        [
            {"negated": rng.random() < 0.3, "status": rng.choice(["old", "new", None])}
            for _ in range(99)
        ]
        for _ in range(2)
    ]
    scores = nerfw.score([note(*sides[0])], [note(*sides[1])]).attributes
    for key, name, values in [
        ("negated", "negated", ["True"]),
        ("status=old", "status", ["old"]),
        ("status", "status", ["old", "new"]),
    ]:
        columns = [[str(given[name]) for given in side] for side in sides]
        expected = precision_recall_fscore_support(*columns, labels=values, average="micro")
        assert [scores[key].precision, scores[key].recall, scores[key].f1] == pytest.approx(
            expected[:3]
        )


def test_an_attribute_on_the_wrong_span_is_wrong_in_any_mode():
    gold, shifted = note({"negated": True}), note({"negated": True}, shift=1)
    scores = nerfw.score([gold], [shifted], mode="span-relaxed")
    assert (scores.f1, counts(scores.attributes["negated"])) == (1, (0, 1, 1))


def test_only_what_the_gold_annotates_is_judged():
    gold = note({"negated": True, "family": True, "concept": "D1", "note": "ask"}, {})
    scores = nerfw.score([gold], [note({"negated": True}, {"historical": True})])
    assert {name: counts(found) for name, found in scores.attributes.items()} == {
        "family": (0, 0, 1),
        "negated": (1, 0, 0),
    }
    assert scores.codes is None
    assert "not scored: concept." in str(scores)


def test_one_shared_id_is_right_and_uncoded_gold_is_left_out():
    gold = note(*({"concept": code} for code in ("A|B", " C", "-1", "D|-1", "E", "F")), {})
    given = [{"concept": code} for code in ("X|B", "C", "Y", "-1", "Z")]
    predicted = note(*given, {}, {"concept": "W"}, {"concept": "V"})
    scores = nerfw.score([Document("n", predicted.text, gold.entities)], [predicted])
    assert counts(scores.codes) == (2, 2, 3)  # Z is wrong, and V is on no gold entity.
    assert scores.to_dict()["codes"]["accuracy"] == 2 / 5
    assert [row[3:] for row in mistake_table([(gold, predicted)]).rows] == [
        ("D|-1", "-1"),
        ("E", "Z"),
        ("F", "no"),
    ]


class DenyFirst(Stage):
    def apply(self, batch, entities):
        return [[found[0].with_attributes({"negated": True}), *found[1:]] for found in entities]


def test_on_gold_spans_the_model_never_sees_the_golds_attributes():
    registry = nerfw.Registry.discover()
    registry.register("stage", Component("deny", "", DenyFirst))
    recipe = {"tagger": False, "stages": ["deny"]}
    model = nerfw.train(language="en", recipe=recipe, registry=registry)
    gold = [note({"negated": True}, {"negated": True}, {})]
    scores = nerfw.evaluate(model, gold, keep_entities=True)
    assert (scores.f1, counts(scores.attributes["negated"])) == (1, (1, 0, 1))
    assert "attribute (on gold spans)" in str(scores)


def test_macro_f1_is_seqevals():
    rng = random.Random(1)
    sides = [rng.choices(["O", "B-A", "B-A", "B-B", "B-C"], k=200) for _ in range(2)]
    gold, predicted = (
        Document(
            "n",
            "x " * 200,
            [Entity.at(tag[2:], 2 * n, 2 * n + 1) for n, tag in enumerate(tags) if tag != "O"],
        )
        for tags in sides
    )
    expected = f1_score([sides[0]], [sides[1]], average="macro")
    assert nerfw.score([gold], [predicted]).macro_f1 == pytest.approx(expected)


def test_attributes_and_codes_are_shown_as_text():
    document = note({"negated": True, "concept": "M10", "concept_name": "<Gout>\x1b", "old": False})
    assert "[negated, M10 <Gout> ]" in to_terminal(document)
    assert 'data-label="Problem · negated, M10"' in to_html(document)
    assert "<Gout>" not in to_html(document)
