"""The real Stanza Pipeline, on tiny models that are trained here."""

import json
import shutil
import sys
from hashlib import md5
from pathlib import Path

import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.errors import ModelError, PluginError
from nerfw.testing import check_component

stanza = pytest.importorskip("stanza")

TREEBANK = [
    "Hon/hon/PRON fick/få/VERB tabletter/tablett/NOUN ././PUNCT",
    "Han/han/PRON har/ha/VERB smärtor/smärta/NOUN ././PUNCT",
    "Såren/sår/NOUN läker/läka/VERB ././PUNCT",
]
TEXT = "Hon fick tabletter. Såren läker."
LEMMAS = ["hon", "få", "tablett", ".", "sår", "läka", "."]
TAGS = ["PRON", "VERB", "NOUN", "PUNCT", "NOUN", "VERB", "PUNCT"]
TAGGER = (
    "--no_pretrain --no_char --num_layers 1 --hidden_dim 16 --word_cutoff 1 --dropout 0 "
    "--word_dropout 0 --deep_biaff_hidden_dim 16 --composite_deep_biaff_hidden_dim 4 "
    "--lr 0.02 --max_steps 40 --eval_interval 40 --fix_eval_interval --lang sv"
)
FEATURES = ["word", "pos", "lemma"]


def conllu(sentence):
    rows = [word.split("/") for word in sentence.split()]
    return "".join(
        f"{number}\t{form}\t{lemma}\t{tag}\t{tag}\t_\t{number - 1}\tdep\t_\t_\n"
        for number, (form, lemma, tag) in enumerate(rows, 1)
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    from stanza.models import lemmatizer, tagger

    folder = tmp_path_factory.mktemp("stanza")
    treebank = folder / "treebank.conllu"
    treebank.write_text("".join(f"{conllu(each)}\n" for each in TREEBANK * 4), encoding="utf-8")
    pack = {"lang_name": "Swedish", "tokenize": {"tiny": {}}}
    for name, trainer, options in ("lemma", lemmatizer, "--dict_only"), ("pos", tagger, TAGGER):
        files = ["--train_file", treebank, "--eval_file", treebank]
        files += ["--save_dir", folder / "sv" / name, "--save_name", "tiny.pt"]
        trainer.main([*map(str, files), "--shorthand", "sv_tiny", "--cpu", *options.split()])
        model = (folder / "sv" / name / "tiny.pt").read_bytes()
        pack[name] = {"tiny": {"md5": md5(model).hexdigest()}}
    pack["packages"] = {"default": dict.fromkeys(["tokenize", "pos", "lemma"], "tiny")}
    (folder / "resources.json").write_text(
        json.dumps({"url": "mock/{lang}/{filename}", "sv": pack})
    )
    return folder


@pytest.fixture
def models(trained, tmp_path, monkeypatch):
    folder = shutil.copytree(trained, tmp_path / "models")
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(folder))
    return folder


@pytest.fixture
def runs(monkeypatch):
    """The sentences of each call to Stanza."""
    calls, call = [], stanza.Pipeline.__call__

    def spy(pipeline, sentences):
        calls.append(sentences)
        return call(pipeline, sentences)

    monkeypatch.setattr(stanza.Pipeline, "__call__", spy)
    return calls


@pytest.mark.parametrize(("kind", "layer"), [("lemmatizer", "lemma"), ("annotator", "pos")])
def test_it_passes_the_checks_of_every_component(models, kind, layer):
    check_component(kind, "stanza", language="sv", layer=layer, documents=read_demo("sv")[1])


def test_one_run_gives_pos_and_lemmas(models, batch_of, runs):
    batch = batch_of([TEXT, "", TEXT], "pos", "lemma", language="sv")
    assert batch.layer("lemma").strings() == 2 * LEMMAS
    assert batch.layer("pos").strings() == 2 * TAGS
    assert [len(sentences) for sentences in runs] == [2]


def test_long_sentences_and_words_are_bounded_and_kept(models, batch_of, runs):
    word = "x" * 5000
    lemmas = batch_of([f"{'har ' * 900}{word} _ tabletter"], "lemma", language="sv").layer("lemma")
    assert lemmas.strings() == [*900 * ["ha"], word, "_", "tablett"]
    assert max(len(" ".join(sentence)) for sentence in runs[0]) <= 1000


def test_the_privacy_rule_keeps_sentences_out_of_the_cache(models, batch_of, tmp_path):
    batch_of([TEXT], "lemma", language="sv", cache=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def test_without_the_rule_the_cache_keeps_each_sentence(models, batch_of, runs, tmp_path):
    options = {"language": "sv", "cache": tmp_path / "cache", "privacy": {"min_notes": 1}}
    for text in TEXT, "Såren läker. Han har smärtor.", TEXT:
        batch = batch_of([text], "pos", "lemma", **options)
    assert runs[1:] == [[["Han", "har", "smärtor", "."]]]
    assert batch.layer("lemma").strings() == LEMMAS
    assert batch.layer("pos").strings() == TAGS


def test_a_saved_model_names_its_stanza_models(models, tmp_path):
    train, test = read_demo("sv")
    model = nerfw.train(train[:40], "sv", features=FEATURES, jobs=1)
    model.save(tmp_path / "model")
    tagged = list(model.tag_many(test))
    assert any(document.entities for document in tagged)
    assert list(nerfw.load(tmp_path / "model").tag_many(test)) == tagged

    with (models / "sv/lemma/tiny.pt").open("ab") as file:
        file.write(b"another model")
    with pytest.raises(ModelError, match=r"lemma model tiny \(sha256"):
        nerfw.load(tmp_path / "model")


def test_after_an_upgrade_the_message_names_the_version_to_install(models, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("nerfw_plugins.annotators.stanza.version", lambda _: "1.12.0")
        nerfw.train(read_demo("sv")[0][:10], "sv", features=FEATURES, jobs=1).save(tmp_path / "m")

    def refuse(*_, **__):
        raise KeyError("a field that only newer files have")

    monkeypatch.setattr(stanza, "Pipeline", refuse)
    with pytest.raises(PluginError, match=r"pip install stanza==1\.12\.0"):
        nerfw.load(tmp_path / "m").tag(TEXT)
    (models / "sv/lemma/tiny.pt").write_bytes(b"the new version's")
    with pytest.raises(ModelError, match=r"pip install stanza==1\.12\.0"):
        nerfw.load(tmp_path / "m")


def test_a_missing_model_names_the_command_and_the_alternative(models):
    (models / "sv/lemma/tiny.pt").unlink()
    with pytest.raises(PluginError, match=r"`nerfw download sv`.*--lemmatizer simplemma"):
        nerfw.train([], "sv", features=FEATURES)
    with pytest.raises(PluginError, match=r"`nerfw download en`.*annotators\.pos=column"):
        nerfw.train([], "en", features="pos")


def test_a_damaged_model_is_one_message(models, batch_of):
    (models / "sv/pos/tiny.pt").write_bytes(b"cut short")
    with pytest.raises(PluginError, match=r"damaged.*`nerfw download sv`"):
        batch_of([TEXT], "pos", language="sv")


def test_without_the_extra_stanza_is_listed_and_says_what_to_install(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "stanza", None)
    assert "stanza" in cli(["plugins"]).stdout
    with pytest.raises(PluginError, match=r"pip install '\.\[stanza\]'"):
        nerfw.train([], "sv", features=FEATURES)
    assert "[stanza]" in cli(["download", "sv"], 1).stderr
    assert nerfw.train(read_demo("sv")[0][:20], "sv", jobs=1).labels


@pytest.fixture
def mock_server(trained, tmp_path, monkeypatch):
    def copy(url, path, *options):
        name = "resources.json" if url.endswith(".json") else url.removeprefix("mock/")
        shutil.copy(trained / name, path)

    monkeypatch.setattr("stanza.resources.common.download_file", copy)
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(tmp_path / "fetched"))


@pytest.mark.parametrize("arguments", ["sv", "stanza --set language=sv"])
def test_download_fetches_all_that_annotating_needs(
    mock_server, batch_of, tmp_path, arguments, cli
):
    result = cli(f"download {arguments}")
    assert result.stdout == f"{tmp_path / 'fetched'}\n"
    assert batch_of([TEXT], "lemma", language="sv").layer("lemma").strings() == LEMMAS


def test_the_identity_lemmatizer_needs_no_file(
    mock_server, trained, tmp_path, monkeypatch, batch_of, cli
):
    catalogue = json.loads((trained / "resources.json").read_text())
    catalogue["sv"]["packages"]["default"]["lemma"] = "identity"
    copy = stanza.resources.common.download_file

    def serve(url, path, *_):
        Path(path).write_text(json.dumps(catalogue)) if url.endswith(".json") else copy(url, path)

    monkeypatch.setattr("stanza.resources.common.download_file", serve)
    cli("download sv")
    assert batch_of(["Såren läker"], "lemma", language="sv").layer("lemma").strings() == [
        "Såren",
        "läker",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stanze", "Did you mean 'stanza'?"),
        ("stanza", "'language' is required"),
        ("es", "could not be downloaded"),
        ("sv --set package=mimic", "no package 'mimic'"),
    ],
)
def test_a_failed_download_is_one_message(mock_server, arguments, message, cli):
    result = cli(f"download {arguments}", 1)
    assert message in result.stderr
