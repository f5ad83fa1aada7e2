import logging

import numpy as np
import pytest
import torch
from torch import nn

import nerfw
from nerfw.data import Document, Entity
from nerfw.errors import ConfigError
from nerfw.pipeline import Pipeline
from nerfw_plugins.taggers.chain.dev import hold_back, strict_f1
from nerfw_plugins.taggers.neural import training
from nerfw_plugins.taggers.neural.options import TrainingOptions


def same_weights(first, second):
    first, second = (model.pipeline.tagger.state() for model in (first, second))
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture
def pipeline():
    return Pipeline(nerfw.configure("en", tagger="bilstm-crf"), jobs=1)


@pytest.fixture
def interrupt(train_tiny, caplog):
    """Trains until the first epoch is reported, as if Ctrl-C came then."""

    def stop(record):
        if record.getMessage().startswith("Epoch 1: loss"):
            raise KeyboardInterrupt
        return True

    def run(**arguments):
        log = logging.getLogger("nerfw")
        log.addFilter(stop)
        try:
            with pytest.raises(KeyboardInterrupt):
                train_tiny(**arguments)
        finally:
            log.removeFilter(stop)

    caplog.set_level(logging.INFO, "nerfw")
    return run


def test_the_seed_decides_the_weights_and_torch_is_left_as_it_was(train_tiny):
    before = torch.get_rng_state(), torch.get_num_threads()
    first = train_tiny(seed=1)
    assert torch.equal(before[0], torch.get_rng_state()) and before[1] == torch.get_num_threads()
    assert same_weights(first, train_tiny(seed=1))
    assert not same_weights(first, train_tiny(seed=2))


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    train_tiny, interrupt, tmp_path, caplog
):
    interrupt(cache=tmp_path)
    resumed = train_tiny(options={"max_epochs": 3}, cache=tmp_path)
    assert "Resuming after epoch 1." in caplog.messages
    assert same_weights(resumed, train_tiny(options={"max_epochs": 3}))
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_of_other_data_or_options_is_not_resumed(
    train_tiny, interrupt, corpus, tmp_path, caplog
):
    interrupt(cache=tmp_path)
    first, *rest = corpus[0]
    train_tiny([first.with_entities(first.entities[1:]), *rest], cache=tmp_path)
    train_tiny(options={"dropout": 0.3}, cache=tmp_path)
    train_tiny(features=["word"], cache=tmp_path)
    assert "Resuming" not in caplog.text


def test_a_damaged_checkpoint_is_reported_and_training_starts_again(
    train_tiny, interrupt, tmp_path, caplog
):
    interrupt(cache=tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:5000])
    assert same_weights(train_tiny(cache=tmp_path), train_tiny())
    assert "is damaged" in caplog.text


def scripted(f1s, seen, slope=1.0):
    def dev_f1(weights):
        seen.append(weights["bias"].copy())
        return f1s[len(seen) - 1]

    return training.Task(
        lambda: nn.Linear(1, 1),
        lambda network, sentences: slope * network(torch.ones(1)).float().sum(),
        np.arange(4),
        dev_f1,
        [],
    )


@pytest.mark.parametrize(
    ("f1s", "epochs", "best"),
    [([0.2, 0.6, 0.5, 0.4, 0.9], 4, 1), ([0, 0, 0, 0, 0.3, 0.1, 0.3, 0.9], 7, 6)],
)
def test_it_stops_when_patience_ends_and_keeps_the_best_epoch(pipeline, f1s, epochs, best):
    seen = []
    options = TrainingOptions(patience=2, min_updates=1, device="cpu")
    weights = training.train(scripted(f1s, seen), options, pipeline)
    assert len(np.unique(seen)) == epochs
    assert weights["bias"] == seen[best]


def test_the_rate_warms_up_and_decays(pipeline):
    seen = []
    settings = {"max_epochs": 4, "min_updates": 1, "averaging": 0, "device": "cpu"}
    options = TrainingOptions(learning_rate=0.3, warmup=2, decay=0.5, **settings)
    training.train(scripted([0] * 4, seen), options, pipeline)
    # Under a constant gradient, each of Adam's steps is as long as its rate.
    np.testing.assert_allclose(-np.diff(np.ravel(seen)), [0.1, 0.075, 0.0375], rtol=1e-4)


def test_divergence_is_an_error_that_names_the_fix(pipeline):
    with pytest.raises(ConfigError, match="learning_rate"):
        training.train(scripted([], [], np.inf), TrainingOptions(device="cpu"), pipeline)


def test_a_gpu_that_is_asked_for_must_exist(train_tiny, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ConfigError, match="no CUDA GPU"):
        train_tiny(options={"device": "cuda"})


def note(name, sentences):
    """Every fourth sentence has an entity."""
    text = "".join(f"Fever on day {number:03}. " for number in range(sentences))
    starts = range(0, len(text), 4 * 18)
    return Document(name, text, [Entity("Problem", ((start, start + 5),)) for start in starts])


@pytest.mark.parametrize("documents", [1, 20])
def test_held_back_data_is_apart_from_the_rest_and_keeps_its_entities(pipeline, documents):
    batch = pipeline.batch([note(str(number), 80 // documents) for number in range(documents)])
    pipeline.scheme.fit(batch)
    rest, held = hold_back(batch, 0.1, seed=0)

    places = [set(zip(part.document_ids, part.starts, strict=True)) for part in (rest, held)]
    assert (len(held), len(places[0] | places[1])) == (len(batch) // 10, len(batch))
    assert documents == 1 or not set(rest.document_ids) & set(held.document_ids)
    for part, entities in (rest, 18), (held, 2):
        assert sum(len(document.entities) for document in part.documents) == entities
        assert strict_f1(part, pipeline.scheme.round_trip(part)) == 1


def test_a_single_sentence_trains_with_a_warning(train_tiny, caplog):
    model = train_tiny([note("1", 1)], {"min_updates": 20})
    assert "too little to hold any back" in caplog.text
    assert [entity.text for entity in model.tag("Fever on day 000.").entities] == ["Fever"]
