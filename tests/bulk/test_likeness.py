import pytest

import nerfw
from nerfw.demo import read_demo


def unlike(model, documents, tmp_path):
    nerfw.write(documents, path := tmp_path / "notes.jsonl")
    return nerfw.tag_files(model, path, tmp_path / "out.jsonl", jobs=1)


@pytest.mark.parametrize("language", ["es", "sv"])
def test_another_language_is_told(model, tmp_path, language):
    summary = unlike(model, read_demo(language)[1], tmp_path)
    assert summary.unlike > 0.7 and "unlike what the model was trained on" in str(summary)
    mixed = unlike(model, [*read_demo("en")[0], *read_demo(language)[0]], tmp_path)
    assert 0.3 < mixed.unlike < 0.7


@pytest.mark.parametrize("spelling", [str, str.upper])
def test_the_models_own_language_is_not(model, tmp_path, spelling):
    documents = [nerfw.Document(note.id, spelling(note.text)) for note in read_demo("en")[1]]
    assert "\n" not in str(unlike(model, documents, tmp_path))


def test_a_name_is_no_common_word_however_often_one_note_has_it():
    documents = [*read_demo("en")[0], nerfw.Document("z", "Zebulon is here. " * 100)]
    words = nerfw.train(documents, "en", jobs=1).training.common.words
    assert "with" in words and "zebulon" not in words and words == sorted(words)
