"""Models on text in capitals, in lower case and without accents."""

import numpy as np
import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.native.hashing import hashes_of
from nerfw.pipeline import Pipeline
from nerfw.plugin import Layer, fold
from nerfw.terms.abbreviations import definitions

WITHOUT_ACCENTS = str.maketrans("áéíóúñÁÉÍÓÚÑ", "aeiounAEIOUN")


@pytest.fixture(scope="module")
def spanish():
    train, test = read_demo("es")
    return nerfw.train(train, "es", jobs=1), [document.text for document in test]


def found(model, texts):
    return {
        (number, entity.key)
        for number, document in enumerate(model.tag_many(texts))
        for entity in document.entities
    }


def tagger_words(texts, share=0.5, training=False):
    config = nerfw.configure("en", settings={"tokenizer.lower_case_share": share})
    pipeline = Pipeline(config, jobs=1)
    batch = pipeline.batch([nerfw.Document("n", text) for text in texts])
    written = batch.layer("word").strings()
    words = pipeline.tokenizer.for_tagger(batch, training=training).layer("word").strings()
    assert batch.layer("word").strings() == written
    return " ".join(words)


def test_the_default_model_does_not_depend_on_case_or_accents(spanish):
    model, texts = spanish
    clean, lower = found(model, texts), found(model, [text.lower() for text in texts])
    assert found(model, [text.upper() for text in texts]) == lower
    assert len(clean ^ lower) < 0.15 * len(clean)
    assert found(model, [text.translate(WITHOUT_ACCENTS) for text in texts]) == clean


@pytest.mark.parametrize("item", ["{}\n", "- {}\n", "3. {}\n", "{}\t", "{} | "])
def test_listed_terms_are_tagged_as_if_alone(spanish, item):
    model, _ = spanish
    terms = ["fiebre", "insuficiencia cardíaca", "tos", "metformina", "dolor abdominal", "disnea"]
    alone = [
        (entity.text, entity.label) for note in model.tag_many(terms) for entity in note.entities
    ]
    listed = model.tag("".join(map(item.format, terms))).entities
    assert len(alone) >= 4
    assert [(entity.text, entity.label) for entity in listed] == alone


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("HAS GOUT. Has HTN.\nCOPD", "has gout . Has HTN . COPD"),
        ("SHE TAKES 5 mg OF IT AT NIGHT. Ok", "she takes 5 mg of it at night . Ok"),
        ("HEART FAILURE (HF). HF (MILD)", "heart failure ( HF ) . HF ( mild )"),
        ("heart failure (hf). hf is mild", "heart failure ( HF ) . HF is mild"),
        ("ULCERACIO\u0301N ULCERACIÓN", "ulceración ulceración"),
    ],
)
def test_the_tagger_reads_caseless_sentences_in_one_spelling(text, words):
    assert tagger_words([text]) == words


def test_a_share_of_the_training_sentences_is_lowered():
    texts = ["Has gout"] * 200
    assert tagger_words(texts, 0.3, training=True).count("has") == pytest.approx(60, abs=2)
    assert tagger_words(texts, 0.3).count("has") == 0
    assert tagger_words(["HAS GOUT"], 0, training=True) == "HAS GOUT"


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_abbreviations_are_defined_in_any_case(batch_of, case):
    text = "Has deep vein thrombosis (DVT) in the lower leg (left), on much glucose (mg/l)."
    batch = batch_of([case(text)])
    assert [tuple(definition) for definition in definitions(batch)] == [(5, 1, 4)]


@pytest.mark.parametrize("words", [["Úlcera", "STRAßE", "µg", "한글", "ΐ"], ["x\u0301", "İz", ""]])
def test_folded_hashes_are_those_of_the_folded_words(words):
    assert np.array_equal(Layer.of(words).folded_hashes, hashes_of(list(map(fold, words))))


@pytest.mark.parametrize("accents", [True, False])
def test_a_word_without_its_accent_may_take_its_vector(accents):
    settings = {"embeddings.accents": accents}
    source = Pipeline(nerfw.configure("es", embeddings="svd", settings=settings)).part("embeddings")
    source.keep(["más", "úlcera", "mas"], np.eye(3))
    assert source.lookup(["mas", "ULCERA"]).tolist() == [[0, 0, 1], [0, not accents, 0]]
