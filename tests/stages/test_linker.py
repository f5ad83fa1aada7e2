import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import nerfw
from nerfw import Document, Entity
from nerfw.testing import check_component
from nerfw_plugins.stages.linker.comparing import BEST_COSINE
from nerfw_plugins.stages.linker.evidence import find_candidates

TERMS = """\
code,label,term
P1,Problem,Breast cancer
P2,Problem,Ovarian cancer
P3,Problem,Type 1 diabetes
P4,Problem,Type 2 diabetes
P5,Problem,Multiple sclerosis
P6,Problem,Mitral stenosis
P5,Problem,MS
P6,Problem,MS
P7,Problem,Anemia
P8,Problem,Overactive bladder syndrome
P9,Problem,Insulin resistance
D1|RX5,Drug,Insulin
D2,Drug,Enalapril
"""
ONLY_LINKER = {"tagger": False, "stages": ["linker"]}


def note(text, *mentions, label="Problem"):
    """A mention is its text, or its text and its code."""
    entities, start = [], 0
    for mention in mentions:
        words, *code = [mention] if isinstance(mention, str) else mention
        start = text.index(words, start)
        entities.append(
            Entity.at(
                label, start, start + len(words), **dict(zip(["concept"], code, strict=False))
            )
        )
        start += len(words)
    return Document(text, text, entities)


def linker_of(tmp_path, terms=TERMS, gold=None, language="en"):
    (path := tmp_path / "terms.csv").write_text(terms, "utf-8")
    model = nerfw.train(gold, language, terms=[path], recipe=ONLY_LINKER, jobs=1)
    return nerfw.load(model.files())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return linker_of(tmp_path_factory.mktemp("terms"))


def codes(model, document):
    return [e.attributes.get("concept") for e in model.tag(document, keep_entities=True).entities]


@pytest.mark.parametrize(
    ("mention", "code"),
    [
        ("BREAST CANCERS", "P1"),
        ("cancer, ovarian", "P2"),
        ("diabetes type 2", "P4"),
        ("type-1 diabetis", "P3"),
        ("anaemia", "P7"),
        ("ane-\nmia", "P7"),
        ("breast and ovarian cancer", "P1|P2"),
        ("fractured wrist", None),
        ("?", None),
    ],
)
def test_a_mention_gets_its_code_or_none(model, mention, code):
    assert codes(model, note(f"She has had {mention} for years.", mention)) == [code]


@pytest.mark.parametrize("mention", ["type 3 diabetes", "leg pain", "diabetes", "mild asthma"])
def test_a_short_list_doubts_a_name_that_differs_by_a_word(tmp_path, mention):
    terms = TERMS.replace("P3,Problem,Type 1 diabetes", "P3,Problem,Chest pain")
    model = linker_of(tmp_path, terms.replace("Mitral stenosis", "Asthma"))
    [entity] = model.tag(note(mention, mention), keep_entities=True).entities
    assert entity.attributes.get("concept_score", 0) < 0.5


def test_a_code_has_its_name_and_score_and_fits_the_label(model):
    [entity] = model.tag(note("insulins", "insulins", label="Drug"), keep_entities=True).entities
    assert entity.attributes["concept"] == "D1|RX5"
    assert entity.attributes["concept_name"] == "Insulin"
    assert 0.8 < entity.attributes["concept_score"] <= 1
    assert codes(model, note("lisinopril", "lisinopril", label="Drug")) == [None]
    assert codes(model, note("insulin", "insulin")) != ["D1|RX5"]


def test_the_note_tells_what_an_abbreviation_means(model):
    assert codes(model, note("Mitral stenosis (MS). The MS is mild.", "MS", "MS")) == ["P6"] * 2
    both = note("MS is mild. An echo shows mitral stenosis.", "MS", "mitral stenosis")
    assert codes(model, both) == ["P6"] * 2
    undefined = note(
        "Overactive bladder syndrome. OABS is worse.", "Overactive bladder syndrome", "OABS"
    )
    assert codes(model, undefined) == ["P8"] * 2
    assert codes(model, note("OABS is worse.", "OABS")) == [None]


def test_a_tie_goes_to_the_first_in_the_list_and_says_so(model):
    [entity] = model.tag(note("MS", "MS"), keep_entities=True).entities
    assert entity.attributes["concept"] == "P5"
    assert entity.attributes["concept_score"] == pytest.approx(0.5, abs=0.02)


def test_a_given_code_stays(model):
    assert codes(model, note("anemia", ("anemia", "X9"))) == ["X9"]


def test_coded_mentions_are_names_and_bring_their_own_codes(tmp_path):
    gold = [note("Has sugar sickness and gout.", ("sugar sickness", "P4"), ("gout", "G1"))]
    model = linker_of(tmp_path, gold=gold)
    assert codes(model, note("Sugar sickness, gout", "Sugar sickness", "gout")) == ["P4", "G1"]
    linker = model.pipeline.stages["stages.linker"]
    assert linker.holds(["Sugar", "cancers", "wrist"]).tolist() == [True, True, False]


def words(rng, count):
    return ["".join(rng.choices("bdfgklmnprt", k=rng.randint(5, 8))) for _ in range(count)]


def test_it_learns_from_the_lists_synonyms_that_words_replace_each_other(tmp_path):
    *known, new = words(random.Random(0), 61)
    rows = [
        f"{organ}{n},Problem,{organ} {word}"
        for n, word in enumerate([*known, new])
        for organ in ("liver", "kidney", "heart")
    ]
    rows += [f"kidney{n},Problem,renal {word}" for n, word in enumerate(known)]
    model = linker_of(tmp_path, "\n".join(["code,label,term", *rows]))
    assert codes(model, note(f"renal {new}", f"renal {new}")) == ["kidney60"]


def test_cosines_are_those_of_tf_idf_and_do_not_depend_on_the_batch(tmp_path):
    rng = random.Random(1)
    vocabulary = words(rng, 40)
    names = sorted({" ".join(rng.sample(vocabulary, rng.randint(1, 3))) for _ in range(150)})
    mentions = [f"{name[1:]} {rng.choice(vocabulary)}" for name in rng.sample(names, 30)]
    rows = [f"C{number},Problem,{name}" for number, name in enumerate(names)]
    model = linker_of(tmp_path, "\n".join(["code,label,term", *rows]))
    linker = model.pipeline.stages["stages.linker"]
    found = find_candidates(linker.index, linker.queries([("Problem", text) for text in mentions]))

    counts = CountVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(names + mentions)
    counts = counts.toarray()
    vectors = counts * (np.log((1 + len(names)) / (1 + counts[: len(names)].sum(axis=0))) + 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors[len(names) :] @ vectors[: len(names)].T
    owners = np.repeat(np.arange(len(mentions)), np.diff(found.indptr))
    assert found.evidence[:, BEST_COSINE] == pytest.approx(
        cosines[owners, found.concepts], abs=0.02
    )
    assert all(best in found.concepts[owners == n] for n, best in enumerate(cosines.argmax(axis=1)))

    notes = [note(text, text) for text in mentions]
    together = list(model.tag_many(notes, keep_entities=True))
    assert together == [nerfw.load(model.files()).tag(one, keep_entities=True) for one in notes]


def test_it_is_on_where_there_are_codes(tmp_path, corpus):
    (path := tmp_path / "terms.csv").write_text(TERMS)
    [entity] = nerfw.train(language="en", terms=[path]).tag("Denies anemia.").entities
    assert (entity.attributes["concept"], entity.attributes["negated"]) == ("P7", True)
    assert "linker" not in nerfw.train(corpus[0][:9], "en").config.stages
    coded = nerfw.train([note("Has gout.", ("gout", "G1"))] * 3, "en")
    assert coded.tag("Has gout.").entities[0].attributes["concept"] == "G1"


def test_gold_that_only_says_no_code_trains_and_gives_none(caplog):
    model = nerfw.train([note("Has gout.", ("gout", "-1"))] * 3, "en")
    assert [entity.attributes for entity in model.tag("Has gout.").entities] == [{}]
    assert "no entity gets one" in caplog.text


def test_it_keeps_the_contract_of_a_stage():
    documents = [note("Has gout and anemia.", ("gout", "G1"), "anemia"), note("Gouts", "Gouts")]
    check_component("stage", "linker", language="en", documents=documents)
