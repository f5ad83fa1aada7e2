import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import nerfw
from nerfw import Document
from nerfw.errors import ConfigError
from nerfw.pipeline import Pipeline
from nerfw.representations.fitting import corpus_of
from nerfw_plugins.embeddings import glove, word2vec
from nerfw_plugins.embeddings.ranking import RankingNetwork

METHODS = {
    "svd": {},
    "word2vec": {"window": 2},
    "fasttext": {"window": 2, "min_n": 4},
    "glove": {"window": 2, "epochs": 100, "rate": 0.2},
    "ranking": {"window": 2, "hidden": 32, "epochs": 60},
}


def embed(notes, method, **options):
    options = {"dim": 16, "jobs": 1, **METHODS[method], **options}
    return nerfw.embed(notes, "en", method=method, **options)


def slopes(loss, array):
    """Central differences."""
    found = np.zeros(array.shape)
    for place in np.ndindex(array.shape):
        start = array[place]
        array[place] = start + 1e-6
        above = loss()
        array[place] = start - 1e-6
        found[place] = (above - loss()) / 2e-6
        array[place] = start
    return found


@pytest.mark.parametrize("method", METHODS)
def test_drugs_lie_near_drugs_and_only_subwords_give_unknown_words_a_vector(method, notes, kinds):
    vectors = embed(notes, method)
    for words in kinds.values():
        assert all(vectors.neighbors(word, 1)[0][0] in words for word in words)
    known, capital, unknown = vectors.lookup(["aspirin", "Aspirin", "warfarin"])
    assert np.array_equal(known, capital)
    assert unknown.any() == (method in ("svd", "fasttext"))


@pytest.mark.parametrize("method", ["svd", "fasttext"])
def test_subwords_place_an_unknown_word_unless_turned_off(method, notes, kinds):
    assert embed(notes, method).neighbors("warfarin", 1)[0][0] in kinds["Drug"]
    assert not embed(notes, method, subwords=False).neighbors("warfarin")


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_decides_the_vectors_and_only_gensims_depend_on_jobs(method, notes):
    jobs = 1 if method in ("word2vec", "fasttext") else 3
    first, other = (embed(notes[:2], method, seed=seed).matrix for seed in (1, 2))
    assert np.array_equal(first, embed(notes[:2], method, seed=1, jobs=jobs).matrix)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("method", METHODS)
def test_two_words_are_enough(method):
    vectors = embed([Document("1", "no pain\n" * 5)], method, settings={"privacy.min_notes": 1})
    assert vectors.matrix.shape == (2, 16)
    assert np.isfinite(vectors.lookup(["no", "", "nothing"])).all()


def test_gensim_also_trains_where_an_open_file_has_no_name(notes, kinds, monkeypatch, tmp_path):
    monkeypatch.setattr(word2vec, "_OPEN_FILES", tmp_path / "missing")
    assert embed(notes, "word2vec").neighbors("gout", 1)[0][0] in kinds["Problem"]


def test_training_that_diverges_is_an_error(notes):
    with pytest.raises(ConfigError, match="diverged"):
        embed(notes, "glove", rate=1e30)


def test_glove_counts_pairs_by_distance_within_a_line_and_without_rare_words():
    random = np.random.default_rng(0)
    lines = [[f"w{'abcdefgh'[n % 8] * n}" for n in random.zipf(1.5, 9) % 30] for _ in range(60)]
    pipeline = Pipeline(nerfw.configure("en"))
    documents = [Document(str(n), " ".join(line)) for n, line in enumerate(lines)]
    text = corpus_of(pipeline, documents, "word").text(min_count=5)
    expected = Counter()
    for line in lines:
        kept = [text.words.index(word) for word in line if word in text.words]
        for first, second in np.ndindex(len(kept), len(kept)):
            if 0 < abs(first - second) <= 3:
                expected[kept[first], kept[second]] += 1 / abs(first - second)
    cells = glove.cooccurrences(text, 3)
    found = dict(zip(zip(cells.row, cells.col, strict=True), cells.data, strict=True))
    assert found == pytest.approx(dict(expected), rel=1e-5)


@pytest.mark.parametrize("count", [2.5, 40.0])
def test_a_glove_step_follows_the_gradient(count):
    weights = np.random.default_rng(0).normal(size=(2, 3, 6))

    def loss():
        word, context = weights[0, 1], weights[1, 2]
        error = word[:-1] @ context[:-1] + word[-1] + context[-1] - np.log(count)
        return min(1, (count / 10) ** 0.75) * error**2 / 2

    after, squares = weights.astype(np.float32), np.full(weights.shape, 4, np.float32)
    glove.descend(np.int32([1]), np.int32([2]), np.float32([count]), after, squares, 0.1, 10.0)
    step = 0.1 * slopes(loss, weights)
    assert weights - after == pytest.approx(step / 2, abs=1e-5)
    assert squares == pytest.approx(4 + step**2, abs=1e-5)


def test_a_ranking_step_follows_the_gradient():
    random, negatives = np.random.default_rng(0), 2
    network = RankingNetwork(*(random.normal(size=size) / 2 for size in [(7, 3), (9, 8), 8, 8]))
    network.output *= 4  # Some pairs then keep their margin, and give no gradient.
    windows = random.integers(0, 7, (6, 3))

    def score(window):
        hidden = network.vectors[window].ravel() @ network.hidden + network.bias
        return network.output @ np.clip(hidden, -1, 1)

    def hinges():
        return [
            max(0, 1 - score(window) + score([windows[(n + k) % 6, 0], *window[1:]])) / negatives
            for n, window in enumerate(windows)
            for k in range(1, negatives + 1)
        ]

    assert 0 in hinges()
    after = RankingNetwork(*(each.astype(np.float32) for each in vars(network).values()))
    assert after.step(windows, negatives, 0.1) == pytest.approx(sum(hinges()), rel=1e-5)
    for name, before in vars(network).items():
        expected = 0.1 * slopes(lambda: sum(hinges()), before)
        assert before - getattr(after, name) == pytest.approx(expected, abs=1e-5)


def test_tagging_with_fasttext_imports_nothing_heavy(notes, mentions, tmp_path):
    choices = {"embeddings": {"use": "fasttext", "dim": 8}, "features": "word,binemb,kmeans"}
    nerfw.train(mentions[0], "en", unlabelled=notes[:1], **choices).save(tmp_path / "model")
    script = f"""import sys, nerfw
assert nerfw.load({str(tmp_path / "model")!r}).tag("Noted gouty here.").entities
assert not {{"gensim", "scipy.sparse", "sklearn"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
