import shutil

import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.testing import check_component


@pytest.fixture
def swedish(tmp_path):
    nerfw.train(read_demo("sv")[0], "sv").save(tmp_path / "swedish")
    return tmp_path / "swedish"


def test_the_language_keeps_the_contract():
    check_component("language", "da", language="da")


def test_the_feature_keeps_the_contract(swedish):
    check_component("feature", "stacking", language="da", options={"path": swedish})


def test_an_abbreviation_ends_no_sentence():
    model = nerfw.train(read_demo("da")[0], "da")
    note = nerfw.Document("note", "Indlagt pga. KOL. CRP er ca. 40 i dag. Går hjem.")
    assert len(model.pipeline.batch([note]).sentence_bounds) - 1 == 3


def test_a_saved_model_holds_the_other(swedish, tmp_path):
    train, test = read_demo("da")
    model = nerfw.train(train, "da", features=[{"use": "stacking", "path": str(swedish)}])
    model.save(tmp_path / "danish")
    shutil.rmtree(swedish)
    assert nerfw.evaluate(nerfw.load(tmp_path / "danish"), test).f1 > 0.2
