"""What an output holds, and what it does not."""

import csv
import io
import json
import sys
from importlib.metadata import version

import bioc.pubtator
import pyarrow.parquet as pq
import pytest

import nerfw
from nerfw import Document, Entity, Registry
from nerfw.errors import ConfigError, InputError
from nerfw.io.stems import file_stem, id_of_stem
from nerfw.plugin import Component, Holds
from nerfw.testing import check_component
from nerfw_plugins.formats.jsonl import JsonLines

ATTRIBUTES = {
    "negated": True,
    "historical": True,
    "concept": "C1|MESH:D2",
    "concept_name": "Gouty arthritis",
    "concept_score": 0.75,
    "side": "left",
}
DENIED = Document("7", "No gout", [Entity("P", ((3, 7),), None, ATTRIBUTES)])
WRITERS = ["jsonl", "csv", "tsv", "parquet", "omop", "html", "conll", "brat", "pubtator", "i2b2"]
WRITERS += ["semeval", "bioc", "doccano", "label-studio", "prodigy"]


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("outputs") / "model"
    nerfw.train(corpus[0][:20], "en", jobs=1).save(path)
    return path


def content(path):
    if path.is_dir():
        return "".join(file.read_text() for file in path.iterdir())
    is_parquet = path.read_bytes().startswith(b"PAR1")
    return str(pq.read_table(path).to_pylist()) if is_parquet else path.read_text()


@pytest.mark.parametrize("format", WRITERS)
def test_tagging_writes_the_model_and_no_other_column(model, corpus, tmp_path, format):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "name", "text"), (1, "Quillfeather", corpus[0][0].text)])
    writing = {"format": format, "skip_unwritable": True}
    nerfw.tag_files(model, tmp_path / "in.csv", tmp_path / "out", writing=writing, jobs=1)
    written = content(tmp_path / "out")
    assert "Quillfeather" not in written
    assert (
        f"nerfw {version('clinical-nerfw')} model {nerfw.load(model).fingerprint[:16]}" in written
    )


def test_columns_and_text_on_request(model, save, cli):
    notes = save("in.csv", "id,name,ward,text\n1,Quillfeather,4B,Seen by Marchbanks.\n")
    record = json.loads(cli(["tag", model, notes, "--columns", "ward", "--no-text"]).stdout)
    assert (record["meta"], "text" in record) == ({"ward": "4B"}, False)
    with pytest.raises(InputError, match="--no-text"):
        nerfw.read(save("out.jsonl", json.dumps(record)))
    with pytest.raises(ConfigError, match="needs the notes' text"):
        nerfw.write([], notes.with_name("a.conll"), text=False)
    assert "model" in json.loads(cli(["tag", model, "--text", "gout"]).stdout)["predicted_by"]


def test_no_text_leaves_out_the_other_columns_too(save, cli):
    notes = save("in.csv", "id,text,dictation\n1,Has gout.,Marchbanks has gout\n")
    assert "Marchbanks" in cli(["convert", notes]).stdout
    assert json.loads(cli(["convert", notes, "--no-text"]).stdout) == {"id": "1"}


@pytest.mark.parametrize(
    ("format", "kept"),
    [
        *((name, ATTRIBUTES) for name in ("jsonl", "brat", "bioc", "label-studio", "prodigy")),
        *((name, ["concept"]) for name in ("pubtator", "semeval")),
        ("i2b2", ["negated"]),
        *((name, []) for name in ("conll", "doccano")),
    ],
)
def test_an_attribute_is_read_back_or_reported(tmp_path, caplog, format, kept):
    nerfw.write([DENIED], tmp_path / "out", format=format)
    (entity,) = nerfw.read(tmp_path / "out")[0].entities
    for name, value in ATTRIBUTES.items():
        assert entity.attributes.get(name) == (value if name in kept else None)
        assert (f"{name!r} (1)" in caplog.text) == (name not in kept)


def test_other_losses_are_reported(save, tmp_path, caplog):
    save("in/n.txt", "No gout")
    save("in/n.ann", "T1\tCue 0 2\tNo\nT2\tP 3 7\tgout\nR1\tDenies Arg1:T1 Arg2:T2\n")
    documents = nerfw.read(tmp_path / "in", meta_pattern="(?P<kind>n)", labels="P,Cue")
    nerfw.write(documents, tmp_path / "out", format="brat")
    for loss in "relations (1)", "metadata (1)", "passages were annotated (1)":
        assert loss in caplog.text


def test_tables_have_columns_for_attributes(tmp_path):
    documents = [Document("6", "gout", [Entity.at("P", 0, 4)]), DENIED]
    for name in "a.csv", "a.parquet":
        nerfw.write(documents, tmp_path / name)
    plain, denied = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert denied.items() >= {k: v for k, v in ATTRIBUTES.items() if k != "side"}.items()
    assert (plain["negated"], denied["attributes"]) == (False, '{"side":"left"}')
    plain, denied = csv.DictReader(io.StringIO(content(tmp_path / "a.csv")))
    assert (plain["negated"], denied["negated"], denied["concept_score"]) == (
        "false",
        "true",
        "0.75",
    )


def test_i2b2_assertions_in_a_folder_of_their_own(save, tmp_path):
    concept = 'c="gout" 1:1 1:1||t="problem"'
    save("txt/n.txt", "No gout\n")
    save("concept/n.con", concept)
    save("ast/n.ast", f'{concept}||a="absent"')
    (entity,) = nerfw.read(tmp_path)[0].entities
    assert entity.attributes == {"assertion": "absent", "negated": True}


def test_the_bioc_library_reads_pubtator(tmp_path):
    nerfw.write([DENIED.with_found([Entity.at("P", 3, 7)])], tmp_path / "a.pubtator")
    (document,) = bioc.pubtator.loads(content(tmp_path / "a.pubtator"))
    assert [(mention.text, mention.id) for mention in document.annotations] == [("gout", "-1")]
    assert nerfw.read(tmp_path / "a.pubtator")[0].entities[0].attributes == {}


def test_ids_as_file_names_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert (file_stem("a/train:1"), id_of_stem("train%3A1")) == ("a/train%3A1", "train:1")
    with pytest.raises(InputError):
        file_stem("a/NUL")


class Forgetful(JsonLines):
    def render(self, documents):
        return super().render([document.with_entities([]) for document in documents])


class ForgetfulTable(Forgetful):
    reads_own_output = False


class Halving(JsonLines):
    def render(self, documents):
        return super().render([d.with_entities(d.entities[:1]) for d in documents])


class Boastful(JsonLines):
    holds = Holds.METADATA

    def render(self, documents):
        return super().render([document.with_fields(meta={}) for document in documents])


@pytest.mark.parametrize(
    ("writer", "problem"),
    [
        (Forgetful, "with and without entities"),
        (ForgetfulTable, "with and without entities"),
        (Halving, "entities were lost"),
        (Boastful, "declares Holds.METADATA"),
    ],
)
def test_the_format_check_fails_a_writer_that_loses_things(writer, problem):
    registry = Registry.discover()
    options = registry.find("format", "jsonl").component.options
    registry.register("format", Component("lossy", "It loses things", writer, options))
    with pytest.raises(AssertionError, match=problem):
        check_component("format", "lossy", language="en", registry=registry)
