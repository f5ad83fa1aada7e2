import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import nerfw
from nerfw.chain.calibration import fit_weights, mix
from nerfw.errors import ConfigError
from nerfw.testing import check_component
from nerfw_plugins.taggers.neural import training
from nerfw_plugins.taggers.transformer import int8
from nerfw_plugins.taggers.transformer.inference import TrainedEncoder

ENCODERS = "nerfw_plugins.taggers.transformer.encoders"


def entities(model, documents):
    return [document.entities for document in model.tag_many(documents)]


def scores(model, documents, quantised=True):
    pipeline = model.pipeline
    network = TrainedEncoder(
        pipeline.tagger.members["encoder"].state(), pipeline.scheme.chains, quantised
    )
    return network.score(pipeline.batch(documents), 1).emissions


def test_it_learns_nested_entities(train_tiny, corpus):
    # A random encoder has to learn each word in both cases, which takes more updates.
    model = train_tiny({"max_epochs": 3, "min_updates": 100})
    found = nerfw.evaluate(model, corpus[0])
    assert found.f1 > 0.62
    assert found.shapes["nested"].tp


def test_it_keeps_the_contract_of_taggers(tiny):
    check_component("tagger", "transformer", language="en", options=tiny)


def test_a_saved_model_needs_no_encoder_folder(train_tiny, encoders, corpus, tmp_path):
    shutil.copytree(encoders / "bert", tmp_path / "encoder")
    trained = train_tiny({"encoder": str(tmp_path / "encoder")}, features=None)
    trained.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    files = [path for path in (tmp_path / "model").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    found = entities(nerfw.load(tmp_path / "model", jobs=2), corpus[1])
    assert any(found)
    assert found == entities(trained, corpus[1])


def test_entities_are_the_same_alone_and_in_a_batch(model, corpus):
    alone = [model.tag(document).entities for document in corpus[1]]
    assert [[entity.key for entity in each] for each in alone] == [
        [entity.key for entity in each] for each in entities(model, corpus[1])
    ]


def test_a_sentence_of_many_windows_is_tagged_to_its_end(model):
    text = "The patient has chest pain and " * 100
    assert model.tag(text).entities[-1].start > len(text) - 40


def test_int8_is_close_to_float32(model, corpus):
    exact = scores(model, corpus[1], quantised=False)
    assert 0 < np.abs(scores(model, corpus[1]) - exact).mean() < 0.03 * exact.std()


def test_int8_gives_the_same_scores_without_its_instructions(model, corpus, monkeypatch):
    native = scores(model, corpus[1])
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: False)
    assert np.array_equal(scores(model, corpus[1]), native)


def test_integer_sums_are_exact_beyond_the_precision_of_float32():
    rows, weights = np.random.default_rng(0).integers(120, 128, (2, 5, 3001), np.int8)
    found = int8._product(torch.from_numpy(rows), torch.from_numpy(weights).T.float())
    assert np.array_equal(found, rows.astype(int) @ weights.T.astype(int))


def test_loading_says_how_the_encoder_computes(model, caplog):
    with caplog.at_level("INFO", "nerfw"):
        nerfw.load(model.files())
    assert "The encoder tags in 8-bit integers." in caplog.messages


def test_its_crf_is_tunable(train_tiny):
    few, many = (
        train_tiny({"c1": c1}, features=["word"]).pipeline.tagger.state()["linear.weights"]
        for c1 in (1, 0)
    )
    assert len(few) < len(many) / 2


def test_the_crf_makes_up_for_a_poor_encoder(train_tiny, corpus):
    crf = nerfw.train(corpus[0], "en", jobs=1)
    alone, joined = (train_tiny(features=features, dev=corpus[1]) for features in ([], None))
    f1 = {each: nerfw.evaluate(each, corpus[1]).f1 for each in (alone, joined, crf)}
    assert f1[alone] + 0.2 < f1[joined] > f1[crf] - 0.1


def test_scores_that_are_twice_as_sure_get_half_the_weight(model, corpus):
    scheme, dev = model.pipeline.scheme, model.pipeline.batch(corpus[1])
    scored = TrainedEncoder(
        model.pipeline.tagger.members["encoder"].state(), scheme.chains, True
    ).score(dev, 1)
    (twice,), (four_times,) = (
        fit_weights(scheme.chains, [mix(scheme.chains, [scored], [n])], scheme.gold(dev))
        for n in (2, 4)
    )
    assert four_times == pytest.approx(twice / 2, abs=0.01)


def test_lower_layers_stay_and_the_top_is_dropped(model, encoders):
    before, after = (
        load_file(encoders / "bert/model.safetensors"),
        model.pipeline.tagger.members["encoder"].state(),
    )
    name = "encoder.layer.{}.output.dense.weight".format
    assert np.array_equal(after[f"encoder.{name(0)}"], before[f"bert.{name(0)}"].half())
    assert not np.array_equal(after[f"encoder.{name(1)}"], before[f"bert.{name(1)}"].half())
    assert f"encoder.{name(2)}" not in after


@pytest.mark.parametrize("kind", ["bert", "roberta", "modernbert", "longformer"])
def test_scores_follow_the_encoders_own_states(kind, train_tiny, encoders):
    trained = train_tiny({"encoder": str(encoders / kind), "depth": 1, "frozen": 1})
    state, words = (
        trained.pipeline.tagger.members["encoder"].state(),
        ["No", "dyspnoea", "or", "pain"],
    )
    tokenizer = AutoTokenizer.from_pretrained(encoders / kind)
    inputs = tokenizer(" ".join(["", *words]), return_tensors="pt")
    states = AutoModel.from_pretrained(encoders / kind)(**inputs).last_hidden_state[0].detach()
    means = [states[slice(*inputs.word_to_tokens(word))].mean(0) for word in range(len(words))]
    expected = 4 * (np.stack(means) @ state["output.weight"].T + state["output.bias"])
    found = scores(trained, [nerfw.Document("1", " ".join(words))], quantised=False)
    assert np.allclose(found, expected, atol=0.02 * expected.std())
    # No window passes the encoder's last position, and each word is read.
    long = scores(trained, [nerfw.Document("1", "pain " * 200)])
    assert len(long) == 200 and np.isfinite(long).all() and np.ptp(long, axis=1).min() > 0


def test_a_longformer_can_lose_its_top_layers(train_tiny, encoders, corpus):
    trained = train_tiny({"encoder": str(encoders / "longformer")})
    assert trained.pipeline.tagger.state()["encoder.config"]["attention_window"] == [8, 8]
    loaded = nerfw.load(trained.files())
    assert np.array_equal(scores(loaded, corpus[1]), scores(trained, corpus[1]))


def test_a_resumed_training_gives_the_same_model(train_tiny, corpus, tmp_path, monkeypatch, caplog):
    whole, save = train_tiny({"max_epochs": 2}), training._Run.save

    def save_and_stop(run, path):
        save(run, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training._Run, "save", save_and_stop)
        train_tiny({"max_epochs": 2}, cache=tmp_path)
    with caplog.at_level("INFO", "nerfw"):
        resumed = train_tiny({"max_epochs": 2}, cache=tmp_path)
    assert "Resuming after epoch 1" in caplog.text
    assert np.array_equal(scores(resumed, corpus[1]), scores(whole, corpus[1]))


@pytest.mark.parametrize("language", ["en", "es", "sv"])
def test_accurate_asks_for_the_packs_encoder(language, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(f"{ENCODERS}.user_cache_path", lambda _: tmp_path)
    name = nerfw.configure(language).language.resources["encoder"]
    with pytest.raises(ConfigError, match=f"nerfw download encoder --set name={name}"):
        nerfw.train(corpus[0], language, recipe="accurate", jobs=1)


@pytest.mark.parametrize("unlabelled", [False, True])
def test_fast_is_the_default_and_accurate_adds_to_it(unlabelled):
    default, fast, accurate = (
        nerfw.configure("en", recipe=recipe, unlabelled=unlabelled)
        for recipe in (None, "fast", "accurate")
    )
    assert fast == default
    assert accurate.tagger.use == "transformer"
    assert (accurate.features, accurate.embeddings) == (default.features, default.embeddings)


def test_a_downloaded_encoder_is_found_by_name(train_tiny, encoders, tmp_path, monkeypatch, cli):
    # Transformers reads a folder OWNER/NAME as it does that name on the Hub.
    monkeypatch.setattr(f"{ENCODERS}.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(encoders / "bert", "owner/tiny")
    result = cli(["download", "encoder", "--set", "name=owner/tiny"])
    assert result.stdout.strip() == str(tmp_path / "cache/encoders/owner--tiny")
    shutil.rmtree("owner")
    assert train_tiny({"encoder": "owner/tiny"}).labels


def pickle_weights(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def lose_tokenizer(folder):
    (folder / "tokenizer.json").unlink()


def change_config(**changes):
    def change(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))
        (folder / "own.py").write_text("raise SystemExit")

    return change


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (pickle_weights, "only as a pickle.*nerfw download encoder"),
        (lose_tokenizer, "no vocabulary"),
        (change_config(num_hidden_layers=9), "weights lack encoder.layer"),
        (change_config(model_type="own", auto_map={"AutoConfig": "own.Config"}), "own code"),
    ],
)
def test_an_unfit_encoder_is_refused(damage, cause, train_tiny, encoders, tmp_path):
    damage(shutil.copytree(encoders / "bert", tmp_path / "encoder"))
    with pytest.raises(ConfigError, match=cause):
        train_tiny({"encoder": str(tmp_path / "encoder")})


def test_an_old_folder_is_converted_once(train_tiny, encoders, corpus, tmp_path, monkeypatch, cli):
    """Pickled weights, no `model_type`, and a cased vocabulary that does not say so."""
    monkeypatch.setattr(f"{ENCODERS}.user_cache_path", lambda _: tmp_path / "cache")
    old = shutil.copytree(encoders / "bert", tmp_path / "old")
    pickle_weights(old)
    config = json.loads((old / "config.json").read_text())
    del config["model_type"], config["architectures"]
    (old / "config.json").write_text(json.dumps(config))
    vocabulary = AutoTokenizer.from_pretrained(encoders / "bert").get_vocab()
    (old / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)), "utf-8")
    for path in old.glob("tokenizer*"):
        path.unlink()
    converted = cli(["download", "encoder", "--set", f"name={old}"]).stdout.strip()
    assert not list(Path(converted).glob("*.bin"))
    found, expected = (scores(train_tiny(o), corpus[1]) for o in ({"encoder": converted}, {}))
    assert np.array_equal(found, expected)


def test_a_pickle_of_more_than_weights_is_not_converted(encoders, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(f"{ENCODERS}.user_cache_path", lambda _: tmp_path / "cache")
    old = shutil.copytree(encoders / "bert", tmp_path / "old")
    pickle_weights(old)
    torch.save({"folder": tmp_path}, old / "pytorch_model.bin")
    assert "more than weights" in cli(["download", "encoder", "--set", f"name={old}"], 1).output


def test_with_vectors_its_crf_has_a_hidden_layer(train_tiny, corpus, tmp_path):
    trained = train_tiny(features=None, unlabelled=corpus[0], dev=corpus[1])
    trained.save(tmp_path / "model")
    loaded = nerfw.load(tmp_path / "model")
    assert loaded.pipeline.tagger.state()["window.output_weights"].any()
    assert list(loaded.tag_many(corpus[1])) == list(trained.tag_many(corpus[1]))
    assert nerfw.evaluate(loaded, corpus[1]).f1 > 0.7
