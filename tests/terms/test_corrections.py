import json

import pytest
from click.testing import CliRunner

import nerfw
import nerfw.hooks
from nerfw.bulk.tagging import tag_files
from nerfw.cli import main
from nerfw.plugin import Component, Options, Stage
from nerfw.registry import Registry


class Coder(Stage[Options]):
    def apply(self, batch, entities):
        return [
            [entity.with_attributes({"concept": "0"}) for entity in found] for found in entities
        ]


@pytest.fixture
def model(listed):
    registry = Registry()
    for kind in nerfw.hooks.KINDS:
        for entry in nerfw.default_registry().entries(kind):
            registry.register(kind, entry.component)
    registry.register("stage", Component("coder", "", Coder))
    terms = listed("cold", "heart", "lithium toxicity", "chest pain", "gout")
    settings = {"stages": ["terms", "coder"]}
    return nerfw.train(language="en", terms=terms, settings=settings, registry=registry)


@pytest.fixture
def corrections(tmp_path):
    def write(*rows):
        (path := tmp_path / "fix.csv").write_text("\n".join(["term,action,label,code", *rows]))
        return path

    return write


def found(model, text):
    entities = model.tag(text).entities
    return [(entity.text, entity.label, entity.attributes.get("concept")) for entity in entities]


def test_added_entities_pass_through_the_stages_and_a_recode_wins(model, corrections):
    path = corrections(
        "Cold,never,,", "ALL,always,Dx,", "Sjögren,Always,Dx,M35", "GOUT flare,recode,,1"
    )
    text = "A cold, all gout, ALL and SJOGREN"
    corrected = model.adjusted(corrections=path)
    assert found(corrected, text) == [
        ("gout", "Dx", "0"),
        ("ALL", "Dx", "0"),
        ("SJOGREN", "Dx", "M35"),
    ]
    assert found(model, text) == [("cold", "Dx", "0"), ("gout", "Dx", "0")]
    assert corrected.fingerprint != model.fingerprint
    again = nerfw.load(corrected.files(), registry=model.pipeline.registry)
    assert found(again, text) == found(corrected, text)
    recoded = again.adjusted(corrections=corrections("gout,recode,,M10", "cold,recode,,"))
    assert found(recoded, text) == [("cold", "Dx", None), ("gout", "Dx", "M10")]


def test_a_corrected_code_has_the_name_that_the_list_gives_it(listed, corrections):
    terms = listed("Diabetes Mellitus\tD3920", "Asthma\tD1249|OMIM:6", "wheeze\tD12135")
    rows = "diabetes,always,Dx,D3920", "wheeze,recode,,D1249", "gout,always,Dx,M10"
    model = nerfw.train(language="en", terms=terms).adjusted(corrections=corrections(*rows))
    entities = nerfw.load(model.files()).tag("diabetes, wheeze and gout").entities
    names = [entity.attributes["concept_name"] for entity in entities]
    assert names == ["Diabetes Mellitus", "Asthma", "gout"]


def test_an_added_entity_replaces_what_it_overlaps_but_not_what_contains_it(model, corrections):
    rows = ["heart failure,always,Dx,", "failure,always,Dx,", "pain,always,Dx,"]
    path = corrections(*rows, "lithium,always,Drug,", "cold,always,Sign,", "gout,never,Drug,")
    text = "heart failure, chest pain, lithium toxicity, cold, gout"
    assert [entity[:2] for entity in found(model.adjusted(corrections=path), text)] == [
        *[("heart failure", "Dx"), ("chest pain", "Dx"), ("lithium", "Drug")],
        *[("lithium toxicity", "Dx"), ("cold", "Sign"), ("gout", "Dx")],
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["gout,sometimes,,"], "line 2.*always, never, recode"),
        (["gout,always,,"], "line 2.*label"),
        (["gout,recode,,1", "gout,always,Dx,2"], "line 3.*contradicts line 2"),
    ],
)
def test_a_bad_correction_is_explained(model, corrections, rows, message):
    with pytest.raises(nerfw.NerfwError, match=message):
        model.adjusted(corrections=corrections(*rows))


def test_only_stages_can_be_set_after_training(model):
    assert found(model.adjusted({"stages.coder": False}), "gout") == [("gout", "Dx", None)]
    with pytest.raises(nerfw.NerfwError, match="in training"):
        model.adjusted({"tagger.c1": 1})
    with pytest.raises(nerfw.NerfwError, match="codr"):
        model.adjusted({"stages.codr.explain": True})


def test_the_commands_take_terms_and_corrections(listed, corrections, tmp_path):
    model, notes, output = tmp_path / "model", tmp_path / "note.txt", tmp_path / "out.jsonl"
    notes.write_text("A cold and gout.")

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output

    def texts():
        return [entity["text"] for entity in json.loads(output.read_text())["entities"]]

    run("train", "--lang", "en", "--terms", listed("cold", "gout"), "-o", model)
    run("tag", model, notes, "--corrections", corrections("cold,never,,"), "-o", output)
    assert texts() == ["gout"]
    tag_files(model, notes, output, corrections=corrections("gout,never,,"))
    assert texts() == ["cold"]


def test_a_run_is_known_by_what_its_corrections_say(listed, corrections, tmp_path, monkeypatch):
    nerfw.train(language="en", terms=listed("gout")).save(model := tmp_path / "model")
    (notes := tmp_path / "note.txt").write_text("gout")
    monkeypatch.setattr("nerfw.bulk.tagging._tag_all", lambda run, **_: run.identity)
    rows = ["gout,never,,", "GOUT,never,,", "gout, Never,,"]
    first, other, same = (tag_files(model, notes, corrections=corrections(row)) for row in rows)
    assert first == same != other


def test_a_label_takes_the_models_spelling_and_an_unknown_one_is_told(model, corrections, caplog):
    path = corrections("cold,never,dx,", "acne,always,DX,", "gout,never,Dz,")
    entities = found(model.adjusted(corrections=path), "cold, acne, gout")
    assert [entity[:2] for entity in entities] == [("acne", "Dx"), ("gout", "Dx")]
    assert "finds no 'Dz'" in caplog.text


def test_a_term_in_the_gap_of_an_entity_is_still_added(model, corrections):
    gapped = nerfw.Entity("Dx", ((0, 7), (23, 30)))
    note = nerfw.Document("1", "hepatic, acne or renal failure", [gapped])
    corrected = model.adjusted(corrections=corrections("acne,always,Dx,"))
    entities = corrected.tag(note, keep_entities=True).entities
    assert [entity.text for entity in entities] == ["hepatic failure", "acne"]
