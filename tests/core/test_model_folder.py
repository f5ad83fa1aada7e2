import json
import shutil
from datetime import date
from pathlib import Path

import pytest

import nerfw
from nerfw import folder
from nerfw.demo import read_demo
from nerfw.io import atomic

TRAIN, TEST = read_demo("es")
WEIGHTS = Path("tagger", "arrays.safetensors")


@pytest.fixture(scope="module")
def model():
    return nerfw.train(TRAIN, "es")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def failure(cli):
    def message(*arguments):
        result = cli(arguments, 1)
        assert result.stderr.count("Error:") == 1 and not result.stdout
        return result.stderr

    return message


def edit_manifest(saved, change, version=1):
    """Format 1 has no hash of the config, so there each part must notice what does not fit."""
    manifest = json.loads((saved / folder.MANIFEST).read_text()) | {"format_version": version}
    change(manifest)
    (saved / folder.MANIFEST).write_text(json.dumps(manifest))


def test_a_moved_model_tags_the_same(model, saved):
    loaded = nerfw.load(shutil.move(saved, saved.with_name("moved")))
    assert list(loaded.tag_many(TEST)) == list(model.tag_many(TEST))
    assert nerfw.load(model.files()).fingerprint == loaded.fingerprint
    assert (loaded.config, loaded.labels) == (model.config, model.labels)


@pytest.mark.parametrize("name", [WEIGHTS, folder.MANIFEST, "scheme/state.json"])
def test_a_file_cut_in_half_is_named(saved, name, failure):
    whole = (saved / name).read_bytes()
    (saved / name).write_bytes(whole[: len(whole) // 2])
    assert f"{name}: The model is damaged" in failure("tag", saved, "--text", "tos")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=99), "newer nerfw"),
        (
            lambda manifest: manifest["components"]["tagger"].update(state_version=9),
            "needs a newer",
        ),
        (lambda manifest: manifest["components"].pop("scheme"), "damaged"),
        (lambda manifest: manifest["files"].clear(), "damaged"),
        (lambda manifest: manifest["config"].pop("tagger"), "manifest.json"),
        (lambda manifest: manifest["config"]["scheme"].update(tags="bio"), "don't fit"),
        (lambda manifest: manifest["config"]["features"]["word"].update(window=3), "don't fit"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(saved, change, message, failure):
    edit_manifest(saved, change)
    assert message in failure("tag", saved, "--text", "tos")


@pytest.mark.parametrize("stop", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("step", ["write", "rename"])
def test_a_failed_save_leaves_the_old_model_whole(model, saved, monkeypatch, stop, step):
    before = nerfw.load(saved).fingerprint

    def fail(*_):
        raise stop

    monkeypatch.setattr(
        *((folder, "write_file") if step == "write" else (atomic, "_exchange")), fail
    )
    with pytest.raises(stop):
        model.save(saved)
    assert nerfw.load(saved).fingerprint == before
    assert list(saved.parent.iterdir()) == [saved]


def test_output_replaces_a_model_and_nothing_else(model, saved, tmp_path, failure):
    model.save(saved)
    nerfw.write(TRAIN, data := tmp_path / "train.jsonl")
    (saved / "notes.txt").write_text("mine")
    for target in (saved, tmp_path, data):
        assert "left alone" in failure("train", data, "--lang", "es", "-o", target)
    assert (saved / "notes.txt").read_text() == "mine" and nerfw.read(data) == TRAIN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no documents"),
        ('{"text": "tos", "entities": []}', "no entities"),
        ('{"text": "tos"}\n{"text": ', "line 2"),
    ],
)
def test_bad_training_data_is_one_message(saved, tmp_path, content, message, failure):
    (data := tmp_path / "train.jsonl").write_text(content)
    assert message in failure("train", data, "--lang", "es", "-o", saved)
    assert nerfw.load(saved).labels


def test_unannotated_documents_are_not_trained_on(model, tmp_path, caplog):
    raw = nerfw.Document("raw", TRAIN[0].text, annotated=False)
    assert list(nerfw.train([*TRAIN, raw], "es").tag_many(TEST)) == list(model.tag_many(TEST))
    assert "no annotations" in caplog.text


def test_empty_cells_of_a_data_frame_keep_their_places(model):
    tagged = model.tag_many(["tos", None, float("nan"), "fiebre"])
    assert [note.text for note in tagged] == ["tos", "", "", "fiebre"]
    with pytest.raises(TypeError, match="Text 1 is a list"):
        model.tag(["tos"])


@pytest.mark.parametrize("tagger", ["crf", "crf-hidden", "bilstm-crf", "transformer"])
def test_a_model_of_format_1_still_tags_as_it_did(tagger):
    """Never regenerate these. A change that fails here needs a migration."""
    saved = Path(__file__).with_name("format-1")
    expected = nerfw.read(saved / f"{tagger}.jsonl")
    found = nerfw.load(saved / tagger).tag_many(expected)
    then, now = (
        {(note.id, entity.key): entity.score for note in documents for entity in note.entities}
        for documents in (expected, found)
    )
    assert len(then) > 10 and now == pytest.approx(then, abs=0.005)


def test_swapped_features_are_noticed(saved, failure):
    def swap(manifest):
        first, second, *rest = manifest["config"]["features"].items()
        manifest["config"]["features"] = dict([second, first, *rest])

    edit_manifest(saved, lambda manifest: None, folder.FORMAT_VERSION)
    assert nerfw.load(saved).labels
    edit_manifest(saved, swap, folder.FORMAT_VERSION)
    assert "changed since it was saved" in failure("tag", saved, "--text", "tos")


def test_a_model_records_its_training(tmp_path):
    model = nerfw.train(TRAIN, "es", dev=TEST, jobs=1)
    model.save(tmp_path / "model")
    loaded = nerfw.load(tmp_path / "model")
    record = loaded.training
    assert abs(date.fromisoformat(record.date) - date.today()).days <= 1
    assert record.documents == len(TRAIN)
    assert record.entities == sum(len(document.entities) for document in TRAIN)
    assert record.dev["f1"] == pytest.approx(nerfw.evaluate(model, TEST).f1, abs=1e-4)
    assert loaded.fingerprint == model.fingerprint != nerfw.train(TEST, "es").fingerprint


def test_a_model_of_format_1_can_be_saved_again(tmp_path):
    old = nerfw.load(Path(__file__).with_name("format-1") / "crf")
    old.save(tmp_path / "model")
    texts = [document.text for document in read_demo("en")[1]]
    assert list(nerfw.load(tmp_path / "model").tag_many(texts)) == list(old.tag_many(texts))


def test_predictions_are_not_trained_on(model, caplog):
    predicted = list(model.tag_many(TEST))
    with pytest.raises(nerfw.NerfwError, match="nobody has reviewed"):
        nerfw.train(predicted, "es")
    assert nerfw.train([*TRAIN, *predicted], "es").training.documents == len(TRAIN)
    assert f"{len(TEST)} of the" in caplog.text and "left out" in caplog.text
