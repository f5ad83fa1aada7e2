import csv

import pandas
import polars
import pyarrow.parquet
import pytest

import nerfw

NOTE = "She denies chest pain. Started metformin."


@pytest.mark.parametrize(("context", "expected"), [(True, {True, False}), (False, {None})])
def test_a_table_says_false_only_if_a_stage_looked(corpus, tmp_path, context, expected):
    model = nerfw.train(corpus[0], "en", settings={"stages.context": context}, jobs=1)
    model.save(tmp_path / "model")
    (notes := tmp_path / "note.txt").write_text(NOTE)
    for name in "facts.csv", "facts.parquet":
        nerfw.tag_files(tmp_path / "model", notes, tmp_path / name, jobs=1)
    with (tmp_path / "facts.csv").open(encoding="utf-8-sig") as file:
        cells = {row["negated"] for row in csv.DictReader(file)}
    assert {{"true": True, "false": False, "": None}[cell] for cell in cells} == expected
    table = pyarrow.parquet.read_table(tmp_path / "facts.parquet")
    assert set(table["negated"].to_pylist()) == expected
    assert set(model.tag_frame(polars.DataFrame({"text": [NOTE]}))["negated"]) == expected
    column = model.tag_frame(pandas.DataFrame({"text": [NOTE]}))["negated"]
    assert {None if value is pandas.NA else value for value in column} == expected


def test_kept_entities_are_not_affirmed_by_a_model_that_does_not_look(corpus, tmp_path, cli):
    nerfw.train(corpus[0][:20], "en", settings={"stages.context": False}).save(tmp_path / "model")
    entities = [nerfw.Entity.at("Problem", 11, 21), nerfw.Entity.at("Drug", 31, 40, negated=True)]
    nerfw.write([nerfw.Document("1", NOTE, entities)], notes := tmp_path / "notes.jsonl")
    table = cli(["tag", tmp_path / "model", notes, "--keep-entities", "--to", "csv"]).stdout
    assert [row["negated"] for row in csv.DictReader(table.splitlines())] == ["", "true"]


def test_a_classifier_of_other_attributes_affirms_nothing():
    gold = [nerfw.Document("1", NOTE, [nerfw.Entity.at("Drug", 31, 40, route="oral")])]
    stages = [{"use": "attributes", "names": ["route"]}]
    model = nerfw.train(gold, "en", recipe={"tagger": False, "stages": stages}, jobs=1)
    assert not model.pipeline.gives_flags


def test_convert_affirms_only_for_those_who_set_a_flag(tmp_path, cli):
    drug, denied = nerfw.Entity.at("Drug", 31, 40), nerfw.Entity.at("Problem", 11, 21, negated=True)
    note = nerfw.Document("1", NOTE)
    unchecked = [note.with_entities([drug]), note.with_found([drug], "plain")]
    checked = [note.with_found([drug], "careful"), note.with_found([denied], "careful")]
    numbered = [found.with_fields(id=str(n)) for n, found in enumerate([*unchecked, *checked])]
    nerfw.write(numbered, notes := tmp_path / "notes.jsonl")
    for format, column, expected in [
        ("omop", "term_exists", ["", "", "Y", "N"]),
        ("csv", "negated", ["", "", "false", "true"]),
    ]:
        table = cli(["convert", notes, "--to", format]).stdout
        assert [row[column] for row in csv.DictReader(table.splitlines())] == expected
