import pytest

import nerfw
from nerfw.data import Document, GivenTokens
from nerfw.errors import ConfigError, InputError


def pairs(batch, layer):
    return list(zip(batch.layer("word").strings(), batch.layer(layer).strings(), strict=True))


@pytest.mark.parametrize(
    ("language", "text", "lemmas"),
    [
        ("en", "swollen feet", ["swell", "foot"]),
        ("es", "tiene úlceras", ["tener", "úlcera"]),
        ("sv", "fick tabletterna", ["få", "tablett"]),
    ],
)
def test_simplemma_gives_lemmas(batch_of, language, text, lemmas):
    batch = batch_of(["", text], "lemma", language=language, lemmatizer="simplemma")
    assert batch.layer("lemma").strings() == lemmas


def test_simplemma_refuses_a_language_that_it_lacks(tmp_path):
    pack = tmp_path / "zz.toml"
    pack.write_text('name = "Invented"')
    with pytest.raises(ConfigError, match="simplemma language 'zz'"):
        nerfw.train([], pack, lemmatizer="simplemma", features=["lemma"])


def test_columns_carry_over_by_offset(batch_of):
    layers = {"pos": ["NOUN", "X", "X", "VERB"], "lemma": ["_", "a", "b", "rise"]}
    given = GivenTokens([0, 8, 10, 15], [7, 10, 12, 19], [0], layers)
    document = Document("d", "HLA-B27 abcd ? rose !", tokens=given)
    settings = {"lemmatizer": "column", "annotators.pos": "column"}
    batch = batch_of([" ", document, document], "pos", "lemma", **settings)
    assert batch.layer("pos").strings() == 2 * [*4 * ["NOUN"], "X", "_", "VERB", "_"]
    assert batch.layer("lemma").strings() == 2 * ["HLA", "-", "B", "27", "a", "?", "rise", "!"]


def test_a_column_refuses_raw_text(batch_of):
    with pytest.raises(InputError, match=r"own pos column.*'n0'.*annotators\.pos=NAME"):
        batch_of(["Has gout."], "pos", **{"annotators.pos": "column"})


@pytest.mark.parametrize(
    ("language", "text", "section"),
    [
        ("en", "CHIEF COMPLAINT\n\nword", "complaint"),
        ("en", "Seen.\r\n  Past  Medical History :\r\nword", "history"),
        ("en", "\ufeff## Allergies\nword", "allergies"),
        ("en", "**Plan:** word", "plan"),
        ("en", "HPI: Cough. Family history: word", "family_history"),
        ("en", "Exam:\nBlood pressure: word", "examination"),
        ("en", "HPI: She refused all\ntreatment\nword", "present_illness"),
        ("en", "HPI: Here is the plan: word", "present_illness"),
        ("en", "Plan for today is a word", ""),
        ("es", "EXPLORACION FISICA: word", "examination"),
        ("es", "Juicio cli\u0301nico\nword", "assessment"),
        ("sv", "Status\nu.a.\u2028BEDÖMNING\u2028word", "assessment"),
    ],
)
def test_section_headers(batch_of, language, text, section):
    batch = batch_of([text], "section", language=language)
    assert pairs(batch, "section")[-1] == ("word", section)


def test_a_section_starts_at_its_header_and_ends_with_its_note(batch_of):
    batch = batch_of(["Hi\nPlan: rest", "", "Next", "Meds"], "section")
    assert batch.layer("section").strings() == ["", "plan", "plan", "plan", "", "medications"]


def test_note_type_comes_from_metadata(batch_of, caplog):
    documents = [
        Document("a", "x y", meta={"note_type": "discharge", "kind": 7}),
        Document("b", "", meta={"note_type": "letter"}),
        Document("c", "z"),
    ]
    assert batch_of(documents, "note_type").layer("note_type").strings() == [*2 * ["discharge"], ""]
    assert "such as 'c'" in caplog.text
    batch = batch_of(documents, "note_type", **{"annotators.note_type.key": "kind"})
    assert batch.layer("note_type").strings() == ["7", "7", ""]
