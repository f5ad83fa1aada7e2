import random

import numpy as np
import pytest
import torch
from torchcrf import CRF

import nerfw
from nerfw import Document, Entity
from nerfw.errors import ConfigError
from nerfw_plugins.taggers.crf import cache, window, window_inputs, window_training
from nerfw_plugins.taggers.crf.threads import ThreadPool

SMALL = {"embeddings.dim": 10, "embeddings.min_count": 1, "tagger.hidden": 20}


@pytest.fixture(scope="module")
def model(corpus):
    return nerfw.train(corpus[0], "en", unlabelled=corpus[0], settings=SMALL, jobs=1)


def test_it_learns_what_no_sum_of_features_can():
    """A word is an entity if its neighbours are alike, which neither of them tells alone."""
    choose, documents = random.Random(0).choice, []
    for number in range(400):
        left, right = choose(["red", "tan"]), choose(["red", "tan"])
        entities = [Entity("Spot", ((4, 8),))] if left == right else []
        documents.append(Document(str(number), f"{left} spot {right}", entities))
    scores = [
        nerfw.evaluate(
            nerfw.train(documents, "en", unlabelled=documents, settings={"tagger.hidden": units}),
            documents,
        ).f1
        for units in (0, 32)
    ]
    assert scores[0] < 0.9 and scores[1] == 1


@pytest.mark.filterwarnings("ignore:where received a uint8")
def test_scores_and_gradients_are_those_of_torch(corpus, monkeypatch):
    monkeypatch.setattr(window_training, "_DROPOUT", 0)
    monkeypatch.setattr(window_training, "_FEATURE_DROPOUT", 0)
    settings = SMALL | {"scheme": "bio"}
    pipeline = nerfw.train(corpus[0][:20], "en", unlabelled=corpus[0], settings=settings).pipeline
    batch, reader = pipeline.batch(corpus[0][:20]), window_inputs.ValueReader(pipeline)
    gold, [chain] = pipeline.scheme.gold(batch), pipeline.scheme.chains
    network = window_training.WindowTrainer(
        reader, batch, gold, 20, pipeline, np.random.default_rng(0)
    )
    sentences = np.arange(len(batch.sentence_bounds) - 1)
    monkeypatch.setattr(window_training, "_LEAST_SHARD_TOKENS", 20)
    with ThreadPool(1) as pool:
        sample = network.update(network.sample(sentences), 1, sentences, pool)  # No weight stays 0.
        taken = {}

        def record(weights, grad, *_):
            taken[weights.ctypes.data] = grad.copy()

        monkeypatch.setattr(window_training, "_rmsprop", record)
        network.update(sample, 1, sentences, pool)

    arrays = {**network.weights, "embeddings": network.embeddings.vectors}
    weights = {name: torch.tensor(each, requires_grad=True) for name, each in arrays.items()}
    words, numbers = batch.layer("word").strings(), {key: n for n, key in enumerate(network.hashes)}
    amounts = torch.zeros(len(words), len(numbers))
    for features in reader.features(words):
        rows = np.repeat(np.arange(len(words)), np.diff(features.indptr))
        for row, key, amount in zip(rows, features.hashes, features.data, strict=True):
            if key in numbers:
                amounts[row, numbers[key]] += float(amount)
    inputs = torch.hstack([amounts @ weights["embeddings"], torch.tensor(reader.vectors(words))])
    filters = weights["hidden_weights"].view(-1, 3, 20).permute(2, 0, 1)
    crf = CRF(len(chain.tags))
    del crf.transitions, crf.start_transitions, crf.end_transitions
    crf.transitions = weights["transitions.0"] - 1e4 * torch.tensor(~chain.allowed)
    crf.start_transitions = -1e4 * torch.tensor(~chain.may_start)
    crf.end_transitions = -1e4 * torch.tensor(~chain.may_end)
    lengths = np.diff(batch.sentence_bounds).tolist()
    scores = [
        torch.conv1d(own.T, filters, weights["hidden_bias"], padding=1).T.relu()
        @ weights["output_weights"]
        for own in inputs.split(lengths)
    ]
    expected = -sum(
        crf((own + weights["output_bias"])[:, None], tags[:, None])
        for own, tags in zip(scores, torch.tensor(gold.tags[0]).long().split(lengths), strict=True)
    )
    expected.backward()
    assert network.loss == pytest.approx(expected.item(), rel=1e-4)
    for name, array in arrays.items():
        gradient = taken[array.ctypes.data].reshape(array.shape)
        assert gradient == pytest.approx(weights[name].grad.numpy(), abs=2e-3), name

    monkeypatch.setattr(window, "_CHUNK", 7)
    member = pipeline.tagger.members["window"]
    member.restore(arrays | {"hashes": network.hashes})
    found = member.score(batch).emissions - arrays["output_bias"]
    assert found == pytest.approx(torch.cat(scores).detach().numpy(), abs=1e-4)


def test_a_note_is_tagged_alike_alone_after_loading_and_with_a_full_cache(
    model, corpus, tmp_path, monkeypatch
):
    notes = [*corpus[1], Document("empty", "")]
    expected = list(model.tag_many(notes))
    assert nerfw.score(notes[:-1], expected[:-1]).f1 > 0.7
    model.save(tmp_path / "model")
    monkeypatch.setattr(cache, "_MOST_SCORES", 100)
    monkeypatch.setattr(cache, "_AT_ONCE", 3)
    assert list(map(nerfw.load(tmp_path / "model").tag, notes)) == expected


def test_a_seed_fixes_the_model_whatever_the_jobs(corpus, monkeypatch):
    monkeypatch.setattr(window_training, "_LEAST_SHARD_TOKENS", 10)
    monkeypatch.setattr(window_training, "_LEAST_UPDATES", 0)
    one, three = (
        nerfw.train(corpus[0], "en", unlabelled=corpus[0], settings=SMALL, jobs=jobs)
        for jobs in (1, 3)
    )
    assert one.fingerprint == three.fingerprint


def test_it_reads_vectors_of_lemmas_too(corpus):
    settings = {"combiner": "concat", "lemma_embeddings": "svd", "lemmatizer": "simplemma"}
    trained = nerfw.train(corpus[0], "en", unlabelled=corpus[0], settings=settings)
    assert trained.config.tagger.options["hidden"]
    assert nerfw.evaluate(trained, corpus[1]).f1 > 0.6


def test_it_needs_no_feature_of_its_own_layer(corpus):
    settings = {"embeddings": "svd", "embeddings.min_count": 1, "tagger.hidden": 64}
    trained = nerfw.train(
        corpus[0], "en", features="word-ngrams", unlabelled=corpus[0], settings=settings
    )
    plain = nerfw.train(corpus[0], "en", features="word-ngrams")
    assert nerfw.evaluate(trained, corpus[1]).f1 > nerfw.evaluate(plain, corpus[1]).f1


def test_the_crf_gets_one_whenever_it_has_vectors(tmp_path):
    def units(**choices):
        return nerfw.configure("en", **choices).tagger.options.get("hidden")

    assert units(unlabelled=True) == units(embeddings="svd", features="word,binemb") == 128
    assert units() == 0
    pack = {"code": "xx", "name": "X", "recipe": {"tagger": "transformer"}}
    assert nerfw.configure(pack, unlabelled=True).tagger.use == "transformer"


def test_without_vectors_it_is_refused(corpus):
    with pytest.raises(ConfigError, match="hidden layer reads word vectors"):
        nerfw.train(corpus[0], "en", settings={"tagger.hidden": 8})


@pytest.mark.parametrize("base", ["crf", "fast", "transformer"])
def test_a_recipe_that_extends_another_gets_its_vector_features(base, tmp_path):
    (tmp_path / "mine.toml").write_text(f'extends = "{base}"\nseed = 3')
    mine = nerfw.configure("en", recipe=tmp_path / "mine.toml", unlabelled=True)
    assert mine == nerfw.configure("en", recipe=base, seed=3, unlabelled=True)
    assert "unitemb-word" in mine.features
