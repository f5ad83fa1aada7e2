import pytest

import nerfw
from nerfw import Document, Entity


@pytest.fixture
def train(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nerfw.write(corpus[0][:20], "train.jsonl")
    return lambda flags, status=0: cli(f"train train.jsonl --lang en {flags}", status).stderr


def test_unlabelled_notes_have_their_own_options_and_share_the_encoding(train, tmp_path):
    (tmp_path / "notes.csv").write_text("id,prose\n" + "1,Úlcera leve hoy\n" * 5, "cp1252")
    train("-o m --unlabelled notes.csv --encoding cp1252 --unlabelled-option text_column=prose")
    assert nerfw.load("m").config.embeddings


def test_a_choice_that_nothing_uses_is_told(train):
    assert "has no effect" in train("-o m --lemmatizer simplemma")
    assert "has no effect" not in train("-o m --lemmatizer simplemma --features lemma")


def test_a_place_that_cannot_be_written_is_refused_before_training(train):
    message = train("-o train.jsonl/new/model", 1)
    assert "Cannot save" in message and "Training data" not in message


def test_no_model_comes_of_entities_that_are_all_left_out():
    across = Document("1", "Has pain. Severe too.", [Entity("Problem", ((4, 16),))])
    with pytest.raises(nerfw.NerfwError, match="No entity is left"):
        nerfw.train([across], "en")


def test_a_folder_with_its_test_part_is_told(train, cli):
    cli("split train.jsonl -o parts")
    assert "held out" in cli("train parts --lang en -o m", 1).stderr


def test_a_model_inside_the_corpus_is_no_part_of_it(train, cli):
    cli("convert train.jsonl -o corpus --to brat")
    cli("train corpus --lang en -o corpus/model")
    assert len(nerfw.read("corpus")) == 20


def test_vectors_of_another_language_show_in_their_coverage(train, tmp_path):
    (tmp_path / "sv.vec").write_text("2 2\nfeber 1 0\nhosta 0 1\n")
    assert "know 0% of" in train("-o m --embeddings sv.vec")
