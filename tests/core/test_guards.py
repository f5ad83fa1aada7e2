"""What kernels would otherwise trust, and what would otherwise be lost in silence."""

import numba
import numpy as np
import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.native.compiling import kernel
from nerfw.pipeline import Pipeline
from nerfw.plugin import Document, GivenTokens, PluginError


@pytest.fixture(scope="module")
def model():
    return nerfw.train(read_demo("en")[0][:20], "en", jobs=1)


@pytest.mark.parametrize(
    ("starts", "ends", "sentences"),
    [([0], [99], [0]), ([0, 3], [2], [0]), ([0, 3], [2, 7], [1]), ([0], [2], [0, 0])],
)
def test_tokens_must_fit_their_text_and_sentences(starts, ends, sentences):
    pipeline = Pipeline(nerfw.configure("en", settings={"tokenizer": "given"}))
    document = Document("a", "No pain", tokens=GivenTokens(starts, ends, sentences))
    with pytest.raises(PluginError, match="The tokenizer gave"):
        pipeline.batch([document], [])


@pytest.mark.parametrize("shape", [(1, 99), (2, 1)])
def test_scores_must_cover_every_token_and_tag(model, shape):
    pipeline = model.pipeline
    batch = pipeline.batch([Document("a", "No pain")])
    with pytest.raises(PluginError, match="shape"):
        pipeline.scheme.decode(batch, np.zeros(shape), pipeline.tagger.score(batch).transitions)


def test_a_tagger_cannot_drop_a_document(model, monkeypatch):
    monkeypatch.setattr(model.pipeline.tagger, "tag", lambda batch: [[]])
    with pytest.raises(PluginError, match="each document"):
        list(model.tag_many(["One.", "Two."]))


def test_kernels_run_where_nothing_can_be_written(monkeypatch, caplog):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(lambda number: number + 1)(1) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text
