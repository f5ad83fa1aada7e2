import logging
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch

import nerfw
from nerfw import Document
from nerfw.errors import ConfigError
from nerfw.native.arrays import items_of
from nerfw.pipeline import Pipeline
from nerfw.representations.fitting import corpus_of, fit_representations
from nerfw_plugins.taggers.neural import pretraining
from nerfw_plugins.taggers.neural.inputs import InputReader
from nerfw_plugins.taggers.neural.options import BiLSTMOptions

BILSTM = {
    "units": 16,
    "character_units": 4,
    "character_dim": 4,
    "feature_dim": 8,
    "max_epochs": 1,
    "min_updates": 1,
    "device": "cpu",
}
SMALL = {"embeddings.dim": 8, "tagger.members.bilstm": BILSTM, "tagger.members.window.units": 8}


@pytest.fixture(scope="module")
def notes(corpus):
    return [Document(f"u{n}", document.text) for n, document in enumerate(corpus[0])]


@pytest.fixture
def train(corpus, notes):
    def run(settings=None, **arguments):
        arguments = {"unlabelled": notes, "settings": SMALL | (settings or {})} | arguments
        return nerfw.train(corpus[0], "en", recipe="balanced", jobs=1, **arguments)

    return run


def pipeline_for(notes):
    config = nerfw.configure(
        "en", tagger="bilstm-crf", settings={"embeddings.dim": 8}, unlabelled=True
    )
    pipeline = Pipeline(config, jobs=1)
    fit_representations(pipeline, notes)
    return pipeline, corpus_of(pipeline, notes, "word").text(min_count=1, lowercase=False)


def weights_of(model):
    return model.pipeline.tagger.members["bilstm"].state()


def test_the_sample_has_whole_sentences_in_pieces_and_no_rare_word():
    long = " ".join(["then", "more"] * 50)
    notes = [
        Document(str(n), f"Takes warfarin daily, says Name{'x' * n}.\n\n{long}") for n in range(9)
    ]
    words, numbers, bounds = pretraining.sample(pipeline_for(notes)[1], 10**6, seed=0)
    pieces = [" ".join(words[n] for n in numbers[start:end]) for start, end in pairwise(bounds)]
    wanted = [
        "Takes warfarin daily , says \0 .",
        " ".join(["then", "more"] * 32),
        " ".join(["then", "more"] * 18),
    ]
    assert Counter(pieces) == dict.fromkeys(wanted, 9 * pretraining._MOST_REPEATS)


def test_the_sample_is_about_as_large_as_asked_and_follows_the_seed(notes):
    text = pipeline_for(notes)[1]
    first, again, other = (pretraining.sample(text, 800, seed)[1] for seed in (0, 0, 1))
    assert 600 < len(first) < 1000
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_loss_is_that_of_a_plain_loop_which_sees_no_later_word(notes):
    pipeline, text = pipeline_for(notes)
    options = BiLSTMOptions(**BILSTM)
    reader = InputReader(pipeline, options)
    _, inputs = reader.fit_words(*pretraining.sample(text, 10**6, seed=0))
    network = pretraining.LanguageModel(options, reader.letters, inputs).eval()
    torch.nn.init.normal_(network.prediction_bias, std=0.1)
    sentences = np.array(random.Random(0).sample(range(len(inputs.sentence_bounds) - 1), 4))
    candidates = sorted({*inputs.kinds[items_of(inputs.sentence_bounds, sentences)[0]].tolist()})
    targets = torch.tensor(inputs.vectors[candidates]) * pretraining._TARGET_SCALE
    bias = network.prediction_bias[candidates] * pretraining._BIAS_RATE

    def surprise(side, seen, token):
        states = network.states(inputs, np.array(seen), np.array([len(seen)])).chunk(2, dim=1)
        query = network.predictions[side](states[side][0 if side else -1])
        return -(targets @ query + bias).log_softmax(0)[candidates.index(inputs.kinds[token])]

    total = 0
    for sentence in sentences:
        start, end = inputs.sentence_bounds[sentence : sentence + 2]
        for token in (token for token in range(start, end) if inputs.kinds[token]):
            total += surprise(0, range(start, token), token) if token > start else 0
            total += surprise(1, range(token + 1, end), token) if token < end - 1 else 0
    assert network(inputs, sentences).item() == pytest.approx(total.item(), rel=1e-4)


def test_training_starts_from_the_pretrained_weights(train):
    model = train({"tagger.members.bilstm.learning_rate": 1e-9})
    member = model.pipeline.tagger.members["bilstm"]
    pretrained = {name: array for name, array in member._pretrained.items() if "_l0" in name}
    assert len(pretrained) == 16
    for name, array in pretrained.items():
        assert np.allclose(
            weights_of(model)[name][tuple(map(slice, array.shape))], array, atol=1e-6
        )


def test_the_cache_spares_pretraining_until_what_it_depends_on_changes(train, tmp_path, caplog):
    caplog.set_level(logging.INFO, "nerfw")

    def pretrains(settings=None, **arguments):
        caplog.clear()
        model = train(settings, cache=tmp_path, **arguments)
        return "Pretraining" in caplog.text, weights_of(model)

    (first, fresh), (second, cached) = pretrains(), pretrains()
    assert first and not second
    assert all(np.array_equal(fresh[name], cached[name]) for name in fresh)
    assert not pretrains({"tagger.members.bilstm.dropout": 0.1})[0]
    assert pretrains({"embeddings.dim": 6})[0]
    assert pretrains({"privacy.min_notes": 2})[0]


def test_balanced_holds_nothing_back_and_tags_alike_once_saved(train, corpus, tmp_path, caplog):
    caplog.set_level(logging.INFO, "nerfw")
    model = train({"tagger.members.bilstm.max_epochs": 3})
    assert "holding back" not in caplog.text and "Epoch 3" in caplog.text
    assert list(model.pipeline.tagger.members) == ["linear", "window", "bilstm"]
    model.save(tmp_path / "model")
    texts = [document.text for document in corpus[1]]
    found = [document.entities for document in model.tag_many(texts)]
    assert any(found)
    assert found == [
        document.entities for document in nerfw.load(tmp_path / "model").tag_many(texts)
    ]


def test_balanced_trains_without_unlabelled_text(corpus):
    settings = {"tagger.members.bilstm": BILSTM}
    model = nerfw.train(corpus[0], "en", recipe="balanced", settings=settings, jobs=1)
    assert list(model.pipeline.tagger.members) == ["linear", "bilstm"]


def test_pretraining_says_what_it_lacks(train, corpus, vectors):
    with pytest.raises(ConfigError, match="pretrained on word vectors"):
        train(lemmatizer="simplemma", combiner="lemmas")
    tagger = {"use": "bilstm-crf", "pretraining_tokens": 100}
    with pytest.raises(ConfigError, match="Give some with --unlabelled"):
        nerfw.train(corpus[0], "en", tagger=tagger, embeddings=vectors)
