import random

import numpy as np
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.pipeline import Pipeline
from nerfw.plugin.schemes import Transitions


def marked(text, *entities):
    """Each entity is a label and the strings of its fragments."""
    spans = [
        Entity(label, tuple((text.index(part), text.index(part) + len(part)) for part in parts))
        for label, *parts in entities
    ]
    return Document("note", text, spans)


def fitted(name, documents):
    pipeline = Pipeline(nerfw.configure("en", settings={"scheme": name}))
    batch = pipeline.batch(documents, [])
    pipeline.scheme.fit(batch)
    return pipeline.scheme, batch


def keys(entities):
    return {entity.key for entity in entities}


def round_trip(name, document):
    scheme, batch = fitted(name, [document])
    return keys(scheme.round_trip(batch)[0])


def random_document(rng, overlapping, discontinuous):
    length, entities = 30, set()

    def span(start, end):
        return 2 * start, 2 * end - 1

    for slot in range(0, length, 10):
        for _ in range(rng.randint(0, 3 if overlapping else 1)):
            start = slot + rng.randrange(9)
            entities.add(
                Entity(rng.choice("ABC"), (span(start, rng.randint(start + 1, slot + 10)),))
            )
        if discontinuous:
            cuts = [slot + cut for cut in sorted(rng.sample(range(10), rng.choice([4, 6, 8])))]
            pieces = [span(*cuts[n : n + 2]) for n in range(0, len(cuts), 2)]
            lefts, label = rng.randrange(1, len(pieces)), rng.choice("ABC")
            entities |= {Entity(label, (a, b)) for a in pieces[:lefts] for b in pieces[lefts:]}
    return Document("", "w " * length, sorted(entities, key=lambda entity: entity.key))


@pytest.mark.parametrize(
    ("name", "overlapping", "discontinuous"),
    [
        *((name, False, False) for name in ("bio", "bioes", "biohd", "auto")),
        ("auto", True, False),
        ("auto", True, True),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_random_entities_survive_a_round_trip(name, overlapping, discontinuous, seed):
    rng = random.Random(seed)
    documents = [random_document(rng, overlapping, discontinuous) for _ in range(20)]
    scheme, batch = fitted(name, documents)
    assert list(map(keys, scheme.round_trip(batch))) == [keys(each.entities) for each in documents]
    assert (len(scheme.chains) > 1) == overlapping
    for chain, tags in zip(scheme.chains, scheme.encode(batch), strict=True):
        sentences = tags.reshape(len(documents), -1)
        assert chain.allowed[sentences[:, :-1], sentences[:, 1:]].all()
        assert chain.may_start[sentences[:, 0]].all() and chain.may_end[sentences[:, -1]].all()


@pytest.mark.parametrize("name", ["bio", "bioes", "biohd", "auto"])
def test_any_legal_sequence_decodes_to_valid_entities(name):
    rng = random.Random(0)
    documents = [random_document(rng, True, True) for _ in range(50)]
    scheme, batch = fitted({"use": name, "min_probability": 0}, documents)
    scores = np.random.default_rng(0).normal(0, 5, (len(batch), scheme.tag_bounds[-1]))
    transitions = [Transitions(np.zeros_like(chain.allowed, float)) for chain in scheme.chains]
    for document, found in zip(documents, scheme.decode(batch, scores, transitions), strict=True):
        assert found and len(keys(found)) == len(found)
        assert [each.start for each in found] == sorted(each.start for each in found)
        # A document checks offsets, and works out the fragments and text anew.
        checked = document.with_entities([Entity(each.label, each.fragments) for each in found])
        assert [(e.key, e.text) for e in checked.entities] == [(e.key, e.text) for e in found]
        assert all(0 <= each.score <= 1 for each in found)


@pytest.mark.parametrize("name", ["auto", "biohd"])
def test_entities_that_share_a_piece(name):
    document = marked(
        "The aortic root and ascending aorta are dilated",
        ("Problem", "aortic root", "dilated"),
        ("Problem", "ascending aorta", "dilated"),
    )
    assert round_trip(name, document) == keys(document.entities)


def test_only_the_default_tells_independent_mentions_apart():
    document = marked(
        "Ankle is swollen and skin looks dry",
        ("Problem", "Ankle", "swollen"),
        ("Problem", "skin", "dry"),
    )
    assert round_trip("auto", document) == keys(document.entities)
    assert [len(fragments) for fragments, _ in round_trip("biohd", document)] == [4]


@pytest.mark.parametrize("name", ["bio", "bioes", "biohd", "auto"])
def test_odd_labels_survive(name):
    labels = ["Body-part", "Body part", "Fynd/Sjukdom", "O", "B-O"]
    document = marked("aa bb cc dd ee", *zip(labels, ["aa", "bb", "cc", "dd", "ee"], strict=True))
    assert round_trip(name, document) == keys(document.entities)


def test_a_flat_scheme_keeps_the_longest_and_says_what_it_lost(caplog):
    document = marked(
        "Left knee pain. Rash today",
        ("Problem", "Left knee pain"),
        ("Part", "knee"),
        ("Problem", "pain. Rash"),
        ("Time", "oday"),
    )
    scheme, batch = fitted("bio", [document])
    assert [each.text for each in scheme.round_trip(batch)[0]] == ["Left knee pain", "today"]
    scheme.report_losses(batch)
    for told in ("1 widened", "1 left out for crossing", "1 left out because"):
        assert told in caplog.text
