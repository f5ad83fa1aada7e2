import random

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

import nerfw
from nerfw import Document, Entity
from nerfw.errors import ConfigError, InputError
from nerfw.evaluation.shapes import shapes_of
from nerfw.plugin import Component, Slip
from nerfw.plugin.scorers import Outcome

TEXT = "x" * 60
MODES = nerfw.default_registry().names("scorer")


def entity(label, *offsets):
    return Entity(label, tuple(zip(offsets[::2], offsets[1::2], strict=True)))


def note(*entities, id="n", text=TEXT, **fields):
    return Document(id, text, [entity(*stated) for stated in entities], **fields)


def counts(scores):
    return scores.tp, scores.fp, scores.fn


def random_note(rng, id="n"):
    def one():
        start = rng.randrange(20)
        return rng.choice("AB"), *sorted(rng.sample(range(start, start + 7), rng.choice([2, 2, 4])))

    return note(*(one() for _ in range(rng.randrange(10))), id=id)


def characters(entity):
    return {offset for start, end in entity.fragments for offset in range(start, end)}


def test_flat_scores_match_seqeval():
    rng = random.Random(0)

    def annotate(tags, id):
        spans = []
        for position, tag in enumerate(tags):
            if tag[0] == "B":
                spans.append([tag[2:], position, position + 1])
            elif tag[0] == "I":
                spans[-1][2] += 1
        return note(*spans, id=str(id))

    def legal(tags):
        return [
            f"B{tag[1:]}" if tag[0] == "I" and tag[1:] != before[1:] else tag
            for before, tag in zip(["O", *tags], tags, strict=False)
        ]

    names = ["O", "O", "B-Drug", "I-Drug", "I-Drug", "B-Body-part", "I-Body-part", "B-Test"]
    gold = [legal(rng.choices(names, k=30)) for _ in range(60)]
    noisy = [legal([t if rng.random() < 0.8 else rng.choice(names) for t in s]) for s in gold]
    scores = nerfw.score(map(annotate, gold, range(60)), map(annotate, noisy, range(60)))
    expected = classification_report(gold, noisy, mode="strict", scheme=IOB2, output_dict=True)
    assert set(scores.types) == {"Drug", "Body-part", "Test"}
    for name, ours in {**scores.types, "micro avg": scores}.items():
        theirs = [expected[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [ours.precision, ours.recall, ours.f1, ours.tp + ours.fn] == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("strict", (1, 4, 4)),
        ("span-relaxed", (2, 3, 3)),
        ("type-relaxed", (2, 3, 3)),
        ("both-relaxed", (4, 1, 1)),
        ("i2b2-exact", (1, 5, 4)),
        ("semeval-strict", (2, 3, 3)),
        ("semeval-relaxed", (4, 1, 1)),
    ],
)
def test_each_mode_on_each_kind_of_error(mode, expected):
    gold = note(("A", 0, 4), ("A", 10, 14), ("A", 20, 24), ("A", 30, 34), ("A", 40, 44))
    predicted = note(
        ("A", 0, 4), ("A", 0, 4), ("A", 11, 14), ("B", 20, 24), ("B", 31, 36), ("A", 44, 48)
    )
    scores = nerfw.score([gold], [predicted], mode=mode)
    assert counts(scores) == expected
    assert f"({mode})" in str(scores)


def test_relaxed_is_one_to_one_but_semeval_is_not():
    gold, predicted = note(("A", 0, 4), ("A", 5, 9)), note(("A", 0, 9))
    assert counts(nerfw.score([gold], [predicted], mode="span-relaxed")) == (1, 0, 1)
    gold, predicted = note(("A", 0, 14), ("A", 20, 25)), note(("A", 0, 4), ("A", 10, 14))
    assert counts(nerfw.score([gold], [predicted], mode="semeval-relaxed")) == (2, 0, 1)


def test_relaxed_matching_is_maximum():
    rng = random.Random(1)
    for _ in range(300):
        gold, predicted = random_note(rng), random_note(rng)
        edges = np.zeros((10, 10), bool)
        for row, a in enumerate(set(gold.entities)):
            for column, b in enumerate(set(predicted.entities)):
                edges[row, column] = bool(characters(a) & characters(b))
        best = (maximum_bipartite_matching(csr_array(edges)) >= 0).sum()
        assert nerfw.score([gold], [predicted], mode="both-relaxed").tp == best


def test_relaxed_credits_the_exact_match():
    gold, predicted = note(("A", 0, 9), ("B", 5, 9)), note(("B", 5, 9))
    assert nerfw.score([gold], [predicted], mode="both-relaxed").types["B"].recall == 1


@pytest.mark.parametrize("mode", MODES)
def test_order_never_matters(mode):
    rng = random.Random(2)

    def shuffled(notes):
        notes = [n.with_entities(rng.sample(n.entities, len(n.entities))) for n in notes]
        return rng.sample(notes, len(notes))

    gold = [random_note(rng, str(id)) for id in range(40)]
    predicted = [random_note(rng, str(id)) for id in range(3, 43)]
    scores = nerfw.score(gold, predicted, mode=mode)
    assert scores == nerfw.score(shuffled(gold), shuffled(predicted), mode=mode)
    assert tuple(np.sum([counts(of_type) for of_type in scores.types.values()], 0)) == counts(
        scores
    )


def test_shapes_match_their_definition():
    rng = random.Random(3)
    for _ in range(300):
        entities = set(random_note(rng).entities)
        for mention in entities:
            others = [span for other in entities - {mention} for span in other.fragments]
            if len(mention.fragments) > 1:
                expected = "discontinuous"
            elif any(start <= mention.start and mention.end <= end for start, end in others):
                expected = "inner"
            else:
                touched = any(start < mention.end and mention.start < end for start, end in others)
                expected = "outer" if touched else "flat"
            assert shapes_of(entities)[mention.key] == expected


def test_shapes_are_scored_apart():
    gold = note(("A", 0, 9), ("B", 5, 9), ("A", 20, 22, 25, 29), ("A", 40, 44))
    shapes = nerfw.score([gold], [note(("B", 5, 9), ("A", 20, 29), ("A", 40, 44))]).shapes
    assert {name: counts(each) for name, each in shapes.items()} == {
        "flat": (1, 1, 0),
        "nested": (1, 0, 1),
        "inner": (1, 0, 0),
        "outer": (0, 0, 1),
        "discontinuous": (0, 0, 1),
    }


def test_a_document_missing_from_either_side_counts():
    gold = [note(("A", 0, 4), id="both"), note(("A", 0, 4), ("A", 5, 9), id="gold")]
    predicted = [note(("A", 0, 4), id="both"), note(("A", 0, 4), id="extra")]
    assert counts(nerfw.score(gold, predicted)) == (1, 1, 2)


def test_files_without_shared_ids_pair_by_text():
    gold = [note(("A", 0, n), id=f"gold:{n}", text="x" * (20 + n % 3)) for n in range(1, 13)]
    predicted = [Document(n.id.replace("gold", "out"), n.text, n.entities) for n in gold]
    assert counts(nerfw.score(gold, predicted[::-1])) == (12, 0, 0)


def test_slips_that_were_left_out_stay_missed():
    slips = [Slip("", "n.ann", 1, "B", repaired=False), Slip("", "n.ann", 2, "A", repaired=True)]
    scores = nerfw.score([note(("A", 0, 4), slips=slips)], [note(("A", 0, 4))])
    assert counts(scores) == (1, 0, 1)
    assert counts(scores.types["B"]) == counts(scores.shapes["unplaced"]) == (0, 0, 1)


def test_unannotated_gold_is_not_scored_as_empty():
    gold = [note(("A", 0, 4), id="a"), note(id="b", annotated=False)]
    assert nerfw.score(gold, [note(("A", 0, 4), id="a"), note(("A", 0, 4), id="b")]).f1 == 1
    with pytest.raises(InputError, match="no annotated documents"):
        nerfw.score(gold[1:], gold[:1])


def test_mistakes_get_a_message():
    with pytest.raises(InputError, match=r"'n' differs .* character 3"):
        nerfw.score([note(text="No rash")], [note(text="No  rash")])
    with pytest.raises(InputError, match="have the id 'n'"):
        nerfw.score([note(), note()], [note()])
    with pytest.raises(InputError, match="plain text"):
        nerfw.score([note()], [note(annotated=False)])
    with pytest.raises(ConfigError, match="Did you mean 'strict'"):
        nerfw.score([note()], [note()], mode="strcit")


def test_a_registered_function_is_a_mode():
    registry = nerfw.Registry()
    registry.register(
        "scorer", Component("harsh", "", lambda gold, given: Outcome([], given, gold))
    )
    same = [note(("A", 0, 4))]
    assert counts(nerfw.score(same, same, mode="harsh", registry=registry)) == (0, 1, 1)
