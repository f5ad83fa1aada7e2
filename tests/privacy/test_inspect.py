import json
from pathlib import Path

import pytest

import nerfw
from nerfw import Document, Entity

RELEASED = Path(__file__).parents[1] / "core/format-1"
TUMOURS = ["lipoma", "sarcoma", "myeloma", "glioma", "adenoma", "Teratoma", "fibroma"]


@pytest.fixture(scope="module")
def notes():
    return [
        Document(f"{word}{n}", f"Shows {word} in 1a {n}.", [Entity.at("Tumour", 6, 6 + len(word))])
        for word in TUMOURS
        for n in range(3)
    ] + [Document(word, f"Shows {word} in Åre.") for word in ["fluid", "air", "fat", "blood"]]


def test_the_command_describes_a_model_and_finds_its_words(notes, cli, tmp_path):
    model = nerfw.train(notes, "en", dev=notes, jobs=1)
    model.save(tmp_path / "m")
    lines = "\ufeffGLIOMA\r\n\r\n fluid \r\nlymphoma\r\nshows Vexlund\r\nÅre\r\nin-shows\r\n"
    (tmp_path / "words.txt").write_text(lines, "utf-8", newline="")
    command = ["inspect", tmp_path / "m", "--words", tmp_path / "words.txt"]
    found = json.loads(cli([*command, "--json"]).stdout)
    assert found["known"] == ["GLIOMA", "Åre", "in-shows"]
    assert found["partly_known"] == {"shows Vexlund": ["shows"]}
    assert (found["labels"], found["identity"]) == (["Tumour"], model.fingerprint)
    assert found["training"]["documents"] == 25
    assert found["training"]["dev"]["f1"] == round(nerfw.evaluate(model, notes).f1, 4) > 0.9
    assert found["recipe"]["privacy"] == {"min_notes": 3}
    assert "GLIOMA" in cli(command).stdout
    assert "known" not in json.loads(cli([*command[:2], "--json"]).stdout)


def test_each_holder_of_a_word_is_named_once():
    text = "the gout of the toe and the ear " * 5
    notes = [Document(str(n), f"{text}{n}", [Entity.at("Problem", 4, 8)]) for n in range(12)]
    holders = nerfw.inspect(nerfw.train(notes, "en", jobs=1), ["The"]).holders
    assert holders["The"].count("manifest") == 1


def test_the_strongest_features_have_names(notes):
    model = nerfw.train(notes, "en", features=["affixes"], jobs=1)
    strongest = nerfw.inspect(model).strongest
    assert ("Tumour", "affixes", "…oma", "0") in [evidence[:4] for evidence in strongest]


def test_a_word_is_found_in_its_pieces_or_pairs_where_it_has_no_feature_of_its_own(notes):
    for features in ["char-ngrams"], ["word-ngrams"]:
        model = nerfw.train(notes, "en", features=features, jobs=1)
        word = "Teratoma" if features == ["char-ngrams"] else "Shows"
        assert nerfw.inspect(model, [word, "Teratomic", "Vexlund"]).known == [word]


@pytest.mark.parametrize("name", ["crf", "crf-hidden", "bilstm-crf", "transformer"])
def test_it_reads_released_models(name):
    found = nerfw.inspect(RELEASED / name, ["the", "Vexlund"])
    assert found.known == ["the"]
    assert found.unsearched == (["tagger"] if name == "transformer" else [])
    assert "OFF" in str(found)


def test_bad_input_gets_one_message(cli, tmp_path):
    (tmp_path / "empty.txt").write_text("\n")
    words = ["inspect", RELEASED / "crf", "--words"]
    assert "has no words" in cli([*words, tmp_path / "empty.txt"], 1).stderr
    assert "missing.txt" in cli([*words, tmp_path / "missing.txt"], 1).stderr
    assert "not a model" in cli(["inspect", tmp_path], 1).stderr
