import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nerfw
from nerfw.io.cache import cached
from nerfw.plugin import Component
from nerfw.plugin.embeddings import EmbeddingSource
from nerfw.plugin.tokenizers import Tokenizer


@pytest.fixture
def tokenized(monkeypatch):
    """The sizes of the batches that were tokenized."""
    calls, tokenize = [], Tokenizer.tokenize

    def counted(self, documents):
        calls.append(len(documents))
        return tokenize(self, documents)

    monkeypatch.setattr(Tokenizer, "tokenize", counted)
    return calls


def test_the_key_is_the_text_and_the_options_and_not_the_place(notes, tmp_path, tokenized):
    def trains(name, language="en", **options):
        tokenized.clear()
        options = {"method": "svd", "dim": 4, "cache": tmp_path / "cache", **options}
        nerfw.embed(tmp_path / name, language, **options)
        return bool(tokenized)

    (tmp_path / "a.txt").write_text(notes[0].text)
    shutil.copy(tmp_path / "a.txt", tmp_path / "b.txt")
    assert trains("a.txt")
    assert not trains("b.txt", jobs=1)
    assert trains("a.txt", dim=5)
    assert trains("a.txt", seed=1)
    assert trains("a.txt", "sv")
    (tmp_path / "a.txt").write_text(notes[1].text)
    assert trains("a.txt")


def test_text_is_tokenized_once_and_leaves_no_file(
    notes, mentions, tokenized, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    settings = {"embeddings": "word2vec", "clusters": "brown"}
    nerfw.train(mentions[0], "en", unlabelled=notes, settings=settings)
    assert tokenized.count(len(notes)) == 1
    assert not list(tmp_path.iterdir())


def test_those_who_want_one_state_make_it_once_and_damage_is_repaired(tmp_path):
    made = []

    def make():
        made.append(time.sleep(0.05))
        return {"numbers": np.arange(9), "words": ["a"]}

    def get(_=None):
        return cached(tmp_path, "test", lambda: 1, make)["numbers"].sum()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(get, range(3))) == [36] * 3
    assert len(made) == 1
    next(tmp_path.glob("*/*.safetensors")).write_bytes(b"cut")
    assert (get(), get(), len(made)) == (36, 36, 2)


def test_the_commands_take_reading_options_and_settings(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.csv").write_text("a,b\n" + "x y,Ödem i fot\n" * 5, "cp1252")
    common = "notes.csv --lang sv --encoding cp1252 --text-column b --set privacy.min_notes=1"
    for command in (
        f"embed {common} --method glove --dim 3 --set embeddings.lowercase=false -o v.txt",
        f"cluster {common} --clusters 2 --min-count 1 -o paths",
    ):
        cli(command)
        assert "change the input" in cli(f"{command} -o notes.csv", 1).stderr
    assert (tmp_path / "v.txt").read_text("utf-8").splitlines()[3].startswith("Ödem ")
    assert "\tödem\t5\n" in (tmp_path / "paths").read_text("utf-8")


def test_an_edited_plugin_is_trained_again(notes, tmp_path):
    class Before(EmbeddingSource):
        def fit(self, corpus):
            self.keep(["gout"], [[1.0]])

    class After(EmbeddingSource):
        def fit(self, corpus):
            self.keep(["gout"], [[2.0]])

    registry = nerfw.Registry.discover()
    for source, value in (Before, 1), (After, 2):
        registry.register("embedding", Component("own", "", source))
        vectors = nerfw.embed(notes, "en", method="own", cache=tmp_path, registry=registry)
        assert vectors.matrix[0, 0] == value
