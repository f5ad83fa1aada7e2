import numpy as np
import pytest

import nerfw
from nerfw import Document
from nerfw.data import GivenTokens
from nerfw.errors import ConfigError
from nerfw.pipeline import Pipeline
from nerfw.plugin.batch import JOINER
from nerfw.representations.fitting import fit_representations
from nerfw_plugins.embeddings.trained import Trained
from nerfw_plugins.representation_features.prototypes import normalised_pmi


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return write


def fitted(unlabelled=(), **recipe):
    pipeline = Pipeline(nerfw.configure("en", recipe={"lemmatizer": "column", **recipe}), jobs=1)
    pipeline.check()
    fit_representations(pipeline, unlabelled)
    return pipeline


def rows(features):
    return [set(hashes.tolist()) for hashes in np.split(features.hashes, features.indptr[1:-1])]


@pytest.mark.parametrize(
    "features",
    [
        "rawemb",
        "unitemb",
        "binemb",
        "brown",
        "brown-pairs",
        [{"use": "protoemb", "threshold": 0.8}],
        [{"use": "kmeans", "sizes": [6, 9]}],
    ],
)
def test_unlabelled_text_tells_the_kind_of_a_word_never_annotated(
    features, notes, mentions, tmp_path
):
    settings = {"embeddings": {"use": "svd", "dim": 12}, "clusters": "brown"}
    settings["clusters.clusters"] = 20
    model = nerfw.train(mentions[0], "en", features=features, unlabelled=notes, settings=settings)
    model.save(tmp_path / "model")
    assert nerfw.evaluate(nerfw.load(tmp_path / "model"), mentions[1]).f1 > 0.85


def test_the_default_set_learns_what_the_annotations_cannot_tell(notes, mentions):
    train, test = mentions
    assert nerfw.evaluate(nerfw.train(train, "en"), test).f1 < 0.8
    model = nerfw.train(train, "en", unlabelled=notes, settings={"embeddings.dim": 12})
    assert nerfw.evaluate(model, test).f1 > 0.85


def test_a_model_outlives_its_vector_file(notes, mentions, tmp_path):
    nerfw.embed(notes, "en", method="svd").save(tmp_path / "vectors.txt")
    model = nerfw.train(mentions[0], "en", embeddings=tmp_path / "vectors.txt")
    model.save(tmp_path / "model")
    (tmp_path / "vectors.txt").unlink()
    assert nerfw.load(tmp_path / "model").tag(mentions[1][0]) == model.tag(mentions[1][0])
    assert nerfw.load_vectors(tmp_path / "model").neighbors("gout")


def test_binemb_cuts_at_the_means_of_the_whole_vocabulary(file):
    vectors = file("v.txt", "a 1 -1\nb 3 -5\nc -2 0\nd -4 -4\ne 2.5 -1")
    deriver = fitted(embeddings=vectors, features="binemb").features[0]
    deriver.fit(None)
    a, b, c, d, e, unknown = rows(deriver.of_values(list("abcde?")))
    assert a == c == unknown == set()
    assert (len(b), len(d), len(e)) == (2, 2, 1)
    assert b & d == b - e


def test_normalised_pmi_runs_from_never_to_always():
    words, tagged = np.array([0, 0, 1, 1, 2, 2]), np.array([1, 1, 1, 0, 0, 0], bool)
    assert normalised_pmi(words, tagged, 4) == pytest.approx([np.log(2) / np.log(3), 0, -1, -1])


def test_brown_features_are_the_path_and_its_prefixes(file):
    paths = file("paths", "00000\ta\t1\n00001\tb\t1\n0011\tc\t1\n1\td\t1\n")
    deriver = fitted(clusters=paths, features="brown").features[0]
    a, b, c, d, unknown = rows(deriver.of_values(list("abcd?")))
    assert [len(a & other) for other in (a, b, c, d, unknown)] == [3, 2, 1, 0, 0]


@pytest.mark.parametrize(
    ("combiner", "expected"),
    [
        ("words", [6.5, 2.0]),
        ("lemmas", [0.6, 23.2]),
        ("concat", [6.5, 2.0, 0.6, 23.2]),
        ("sum", [7.1, 25.2]),
        ("subtract", [5.9, -21.2]),
    ],
)
def test_the_papers_worked_example(combiner, expected, file):
    words, lemmas = file("w.txt", "aches 6.5 2.0"), file("l.txt", "ache 0.6 23.2")
    recipe = {"embeddings": words, "lemma_embeddings": lemmas, "combiner": combiner}
    vectors = fitted(**recipe, features="rawemb").vectors
    value = vectors.layer.replace("word", "aches").replace("lemma", "ache").replace("+", JOINER)
    values = [value, value.replace("ache", "x")]
    assert vectors.lookup(values) == pytest.approx(np.array([expected, [0] * vectors.dim]))
    assert vectors.known(values).tolist() == [True, False]


@pytest.mark.parametrize("from_file", [False, True])
def test_unequal_sizes_fail_before_any_training(from_file, notes, file, monkeypatch):
    monkeypatch.setattr(Trained, "fit", lambda *_: pytest.fail("Training began."))
    lemmas = file("l.txt", "ache 1 2") if from_file else {"use": "svd", "dim": 2}
    with pytest.raises(ConfigError, match="100 dimensions and lemma vectors have 2"):
        fitted(notes, embeddings="glove", lemma_embeddings=lemmas, combiner="sum")


@pytest.mark.parametrize("method", ["svd", "word2vec", "fasttext", "glove", "ranking"])
def test_one_method_trains_both_tables_and_lemmas_may_hold_spaces(method):
    tokens = GivenTokens([0, 4], [3, 6], [0], {"lemma": ["have", "diabetes mellitus"]})
    documents = [Document("1", "has DM", tokens=tokens)] * 5
    recipe = {"embeddings": {"use": method, "dim": 4}, "privacy": {"min_notes": 1}}
    pipeline = fitted(documents, combiner="concat", **recipe)
    words, lemmas = pipeline.vectors.sources.values()
    assert words.vocabulary.words == ["dm", "has"]
    assert lemmas.vocabulary.words == ["diabetes mellitus", "have"]
    assert pipeline.vectors.dim == 8
