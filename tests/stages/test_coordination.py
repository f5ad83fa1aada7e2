"""The stage `coordination`, on an invented language in which "ko" and "," join a list's items."""

from itertools import product
from random import Random

import numpy as np
import pytest
from scipy.optimize import minimize
from threadpoolctl import threadpool_info, threadpool_limits

import nerfw
from nerfw import Document, Entity
from nerfw.chain.spans import Spans
from nerfw.plugin.part import TrainingData
from nerfw_plugins.stages.coordination.candidates import find_candidates
from nerfw_plugins.stages.coordination.regression import fit_logistic, probabilities

ORGANS = ["hepal", "renal", "kardal", "pulmal", "dermal", "neural", "ostal"]
DISEASES = ["febris", "tussis", "astma"]
FLAT = {"scheme": "bio", "stages.context": False, "tagger.iterations": 15}


def note(number, random):
    """Organs share the head after them, and drugs the words before. A disease stands alone."""
    text, entities = "", []

    def add(words):
        nonlocal text
        text += words + " "
        return len(text) - len(words) - 1, len(text) - 1

    add("Pat habet")
    items = []
    for word in random.sample(ORGANS + DISEASES, random.randint(1, 3)):
        items.append((word, add(word)))
        add(random.choice([",", "ko"]))
    items.append(("", add(random.choice(ORGANS))))
    head = add(random.choice(["morbus", "defekt"]))
    entities += [Entity("Ill", (at,) if word in DISEASES else (at, head)) for word, at in items]
    add(".\nPat fert")
    shared = add("alergi pro")
    for drug, after in zip(random.sample(["axin", "bexin", "cixin"], 2), ["ko", "."], strict=True):
        entities.append(Entity("Allergy", (shared, add(drug))))
        add(after)
    return Document(str(number), f"{text}\nNota {number}.", entities)


def keys(document):
    return {entity.key for entity in document.entities}


@pytest.fixture(scope="module")
def notes():
    random = Random(0)
    return [note(number, random) for number in range(100)]


@pytest.fixture(scope="module")
def model(notes):
    return nerfw.train(notes[:80], "en", settings=FLAT, jobs=1)


def test_a_flat_tagger_gets_the_discontinuous_entities_of_both_sides(model, notes):
    for gold, found in zip(notes[80:], model.tag_many(notes[80:]), strict=True):
        assert keys(found) == keys(gold)
        assert [entity.key for entity in found.entities] == sorted(keys(found))
        assert model.tag(gold.text).entities == found.entities
    assert "kardal morbus" in [
        e.text for e in model.tag("Pat habet kardal ko renal morbus .").entities
    ]


def test_it_is_saved_and_can_be_tuned_or_skipped(model, notes, tmp_path):
    model.save(tmp_path / "model")
    assert list(nerfw.load(tmp_path / "model").tag_many(notes)) == list(model.tag_many(notes))
    for setting in {"stages.coordination.min_probability": 1}, {"stages.coordination": False}:
        found = nerfw.load(tmp_path / "model").adjusted(settings=setting).tag(notes[0].text)
        assert {len(entity.fragments) for entity in found.entities} == {1}
    anchors = notes[0].with_entities([e for e in notes[0].entities if len(e.fragments) == 1])
    assert keys(model.tag(anchors, keep_entities=True)) == keys(anchors)


def test_corrections_come_after_it(model, tmp_path):
    (tmp_path / "wrong.csv").write_text("term,action\nkardal morbus,never\n")
    corrected = model.adjusted(corrections=tmp_path / "wrong.csv")
    found = corrected.tag("Pat habet kardal , hepal ko renal morbus .")
    assert [entity.text for entity in found.entities] == ["hepal morbus", "renal morbus"]


def test_the_taggers_own_entities_gain_from_agreement_or_are_dropped(model):
    batch = model.pipeline.batch([Document("1", "Pat habet kardal ko renal morbus .")])
    anchor = Entity.at("Ill", 20, 32, score=0.5)
    agreed = Entity("Ill", ((10, 16), (26, 32)), 0.1, {"checked": True})
    doubtful, sure = Entity("Ill", ((0, 3), (26, 32)), 0.1), Entity("Ill", ((4, 9), (26, 32)))
    stage = model.pipeline.stages["stages.coordination"]
    [(alone, _)] = stage.apply(batch, [[anchor]])
    [found] = stage.apply(batch, [[doubtful, sure, agreed, anchor]])
    assert 0.4 < alone.score < 0.5
    assert [entity.key for entity in found] == [sure.key, agreed.key, anchor.key]
    assert found[1].score == pytest.approx(1 - 0.9 * (1 - alone.score), abs=1e-4)
    assert found[1].attributes == agreed.attributes


def test_it_needs_a_tagger_and_enough_coordinated_gold(notes):
    flat = [n.with_entities([e for e in n.entities if len(e.fragments) == 1]) for n in notes]
    assert "coordination" not in nerfw.train(flat[:5], "en", settings=FLAT).config.stages
    assert "coordination" not in nerfw.train(notes, "en", settings={"tagger": False}).config.stages
    few = nerfw.train(notes[:5], "en", settings=FLAT)
    assert few.pipeline.stages["stages.coordination"].state() == {"labels": []}
    assert {len(entity.fragments) for entity in few.tag(notes[0].text).entities} == {1}


def test_gold_whose_joiners_never_recur_teaches_nothing(notes):
    unique = [
        Document(
            str(n),
            f"hepal x{n:02} renal morbus",
            [Entity("Ill", ((0, 5), (16, 22))), Entity.at("Ill", 10, 22)],
        )
        for n in range(40)
    ]
    model = nerfw.train(unique, "en", settings=FLAT)
    assert model.pipeline.stages["stages.coordination"].state() == {"labels": []}


@pytest.mark.parametrize("min_notes", [1, 3])
def test_a_name_in_one_notes_lists_is_not_kept(notes, min_notes):
    def state(name):
        text = f"Pat habet {name} ko renal morbus {name} .\n" * 20
        starts = [start for start in range(len(text)) if text.startswith("renal", start)]
        named = Document("named", text, [Entity.at("Ill", at, at + 12) for at in starts])
        model = nerfw.train(
            [*notes[:40], named], "en", settings=FLAT | {"privacy.min_notes": min_notes}
        )
        stage = model.pipeline.stages["stages.coordination"]
        assert stage.holds([name, "Absent", "morbus", "ko"]).tolist() == [
            min_notes == 1,
            False,
            True,
            True,
        ]
        return stage.state()

    one, other = state("Quenby"), state("Zofrak")
    assert all(np.array_equal(one[key], other[key]) for key in one) == (min_notes == 3)


def test_unknown_text_gives_no_negative_examples(notes):
    def score(unknown):
        text = "Pat habet hepal ko renal morbus .\nNota "
        unmarked = [
            Document(f"u{n}", f"{text}{n}.", [Entity.at("Ill", 19, 31)], unknown=unknown)
            for n in range(60)
        ]
        pipeline = nerfw.train(notes[:3], "en", settings=FLAT).pipeline
        stage, batch = pipeline.stages["stages.coordination"], pipeline.batch(notes + unmarked)
        stage.fit_to(TrainingData(batch, batch, None))
        [found] = stage.apply(pipeline.batch(unmarked[:1]), [unmarked[0].entities])
        return max((entity.score for entity in found if len(entity.fragments) > 1), default=0)

    assert score(()) < 0.5 < 0.8 < score([(10, 15)])


def test_candidates_are_those_of_a_plain_search(model):
    random = Random(1)
    lines = [
        " ".join(random.choices(["a", ","], [2, 1], k=random.randint(1, 16))) for _ in range(60)
    ]
    batch = model.pipeline.batch([Document(str(n), line) for n, line in enumerate(lines)])
    joins, expected, anchors = [w == "," for w in batch.layer("word").strings()], set(), []
    for first, stop in zip(batch.sentence_bounds[:-1], batch.sentence_bounds[1:], strict=True):
        start = random.randrange(first, stop)
        end = random.randint(start + 1, min(stop, start + 8))
        anchors.append((0, [(start, end, 0)]))
        for split, left, right in product(range(start + 1, end), *[range(first, stop + 1)] * 2):
            if not 0 < right - left <= 4 or any(joins[left:right]):
                continue
            if right < start:
                walk, gap, pieces = (
                    joins[left:start],
                    joins[right:start],
                    [(left, right), (split, end)],
                )
            else:
                walk, gap, pieces = (
                    joins[end:right],
                    joins[end:left],
                    [(start, split), (left, right)],
                )
            if gap and gap[0] and gap[-1] and "00000" not in "".join(str(int(j)) for j in walk):
                expected.add((0, tuple((*piece, 0) for piece in pieces)))
    spans = Spans.of(anchors)
    found = find_candidates(batch, spans, np.array(joins)).spans(spans).tolist()
    assert len(expected) > 50
    assert sorted(found) == sorted(expected)


def test_the_regression_finds_the_minimum_of_its_loss():
    random = np.random.default_rng(0)
    features = random.integers(0, 5, (3, 2000)) + np.array([[0], [5], [10]])
    features[2, :200] = -1
    targets, weights = random.random(2000) < (features[0] + 1) / 20, random.uniform(0.5, 2, 2000)
    dense = (features[:, :, None] == np.arange(15)).sum(axis=0)
    fitted = fit_logistic(features, targets, weights, 15)
    expected = 1 / (1 + np.exp(4 - dense @ fitted[:15]))
    assert probabilities(features, fitted) == pytest.approx(expected, abs=1e-6)
    assert (weights * (expected - targets)) @ dense + 4 * fitted[:15] == pytest.approx(0, abs=0.1)


def test_the_regression_sums_on_one_thread_so_that_cores_change_no_weight(monkeypatch):
    threads = set()

    def watched(*arguments, **options):
        threads.update(pool["num_threads"] for pool in threadpool_info())
        return minimize(*arguments, **options)

    monkeypatch.setattr("scipy.optimize.minimize", watched)
    with threadpool_limits(2):
        fit_logistic(np.array([[0, 1]]), np.array([True, False]), np.ones(2), 2)
    assert threads == {1}
