import gzip
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

import nerfw
from nerfw.errors import InputError

WORDS = ["fever", "Fever", "hjärta", "2", "<b>&"]
MATRIX = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


@pytest.fixture
def table():
    vectors = KeyedVectors(4)
    vectors.add_vectors(WORDS, MATRIX)
    return vectors


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.vec", {}),
        ("v.txt", {"write_header": False}),
        ("v.txt.gz", {}),
        ("text.bin", {}),
        ("v.bin", {"binary": True}),
        ("v.bin.gz", {"binary": True}),
    ],
)
def test_what_gensim_writes_is_read(name, options, table, tmp_path):
    table.save_word2vec_format(str(tmp_path / name), **options)
    found = nerfw.load_vectors(tmp_path / name).lookup([*WORDS, "FEVER", "cough"])
    assert found == pytest.approx(np.vstack([MATRIX, MATRIX[0], np.zeros(4)]))


def test_text_is_read_as_people_save_it_and_gensim_reads_the_export(tmp_path):
    lines = "\ufeffdiabetes mellitus 1 2 \r\n\r\nulceracio\u0301n\t3\t4\r\ncovid\xa019  5 6"
    (tmp_path / "v.txt").write_text(f"\ufeff4 2\r\n{lines[1:]}\r\nulceración 7 8", "utf-8")
    nerfw.load_vectors(tmp_path / "v.txt").save(tmp_path / "out.txt.gz")
    found = nerfw.load_vectors(tmp_path / "out.txt.gz")
    assert found.vocabulary.words == ["diabetes mellitus", "ulceración", "covid 19"]
    assert found.matrix.tolist() == [[1, 2], [3, 4], [5, 6]]
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / "out.txt.gz"))
    assert np.array_equal(theirs.vectors, found.matrix)


@pytest.mark.parametrize(("min_n", "max_n"), [(1, 2), (3, 6)])
def test_fasttext_files_give_gensims_vectors_for_unknown_words(min_n, max_n, tmp_path):
    sentences = [["hjärtsvikt", "Ödem", "糖尿病", "🙂ok"]] * 5
    model = FastText(sentences, vector_size=4, min_n=min_n, max_n=max_n, bucket=7, workers=1)
    save_facebook_model(model, str(tmp_path / "v.bin"))
    words = ["hjärtsvikt", "Hjärtat", "尿", "a🙂", "x"]
    found = nerfw.load_vectors(tmp_path / "v.bin").lookup(words)
    assert found == pytest.approx(model.wv[words], abs=1e-6)
    whole = (tmp_path / "v.bin").read_bytes()
    for size in range(8, 200):  # The header, the vocabulary and the start of the matrix.
        (tmp_path / "v.bin").write_bytes(whole[:size])
        with pytest.raises(InputError, match="fastText"):
            nerfw.load_vectors(tmp_path / "v.bin")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"a 1 2\nb 1\n", "line 2: Expected a word and 2 numbers"),
        ("v.txt", b"a 1 2\n\nb 0.5 1 2\n", "line 3: Expected a word and 2 numbers"),
        ("v.txt", b"a 1 2\nb 1 2 3\n", "line 2: Expected a word and 2 numbers"),
        ("v.txt", b"2 2\na 1 2\nb 1 x\n", "line 3: .* finite numbers"),
        ("v.txt", b"a 1 2\nb 1 nan\n", "line 2: .* finite numbers"),
        ("v.txt", b"a 1 2\nb 1 1e99\n", "line 2: .* finite numbers"),
        ("v.txt", b"a 1 2\n\xe5 1 2\n", "line 2: .*UTF-8"),
        ("v.txt", b"3 2\na 1 2\n", "line 1: The header promises 3 vectors, but 1 follow"),
        ("v.txt", b"", "no vectors"),
        ("v.txt.gz", gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "whole gzip"),
        ("v.bin", b"2 1\na \0\0\0\0b \0", "Vector 2 of 2 is cut off"),
        ("v.bin", b"1 1\na \0\0\xc0\x7f", "NaN"),
        ("v.bin", b"1 1\na \0\0\0\0b \0\0\0\0", "More than"),
        ("v.bin", b"\0\1", "neither"),
    ],
)
def test_a_malformed_file_is_explained(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        nerfw.load_vectors(tmp_path / name)


def test_neighbors_lists_and_plots(table, tmp_path, cli):
    file, plot = str(tmp_path / "v.txt"), str(tmp_path / "plot.svg")
    table.save_word2vec_format(file)
    result = cli(["neighbors", file, "fever", "--json", "--plot", plot])
    found = json.loads(result.stdout)["fever"]
    assert list(found) == [word for word, _ in table.most_similar("fever")]
    assert found == pytest.approx(dict(table.most_similar("fever")), abs=1e-6)
    assert set(WORDS) <= set(ElementTree.parse(plot).getroot().itertext())
    result = cli(["neighbors", file, "cough"], 1)
    assert "no vector for: cough" in result.stderr
