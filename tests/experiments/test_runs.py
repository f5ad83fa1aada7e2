import gc
import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import nerfw

GRID = {"min {tagger.min_count}": {"grid": {"tagger.min_count": [1, 2, 3]}}}
SEARCH = {"grid": {"tagger": {"min_count": [3, 1, 2]}}}


def of(kind, events):
    return [event[1:] for event in events if event[0] == kind]


def test_each_row_scores_as_a_model_trained_by_hand(study, make_notes):
    experiment = study(rows=GRID, seeds=[0, 1])
    scores = experiment.run(jobs=1).scores()
    assert list(scores) == ["min 1", "min 2", "min 3"]
    for count in (1, 2, 3):
        for seed, found in enumerate(scores[f"min {count}"]):
            tagger = {"use": "memory", "min_count": count}
            model = nerfw.train(
                make_notes(40), "en", tagger=tagger, seed=seed, registry=experiment.registry
            )
            assert found.to_dict() == nerfw.evaluate(model, make_notes(20, 1, "t")).to_dict()


def test_workers_give_the_same_table_and_a_folder_opens_alone(study, tmp_path):
    table = study(rows=GRID).run(jobs=1).table()
    assert study(rows=GRID).run(tmp_path / "runs", jobs=2).table() == table
    moved = (tmp_path / "runs").rename(tmp_path / "moved")
    assert nerfw.Results.open(moved).table() == table
    assert (moved / "table.md").read_text() == table.render("markdown")
    record = json.loads(next(moved.glob("runs/*/run.json")).read_text())
    assert record["config"]["tagger"]["use"] == "memory"
    assert record["versions"]["numpy"] and record["data"]["train"]


def test_no_model_outlives_its_cell(study):
    experiment = study(rows=GRID, seeds=[0, 1])
    tagger = experiment.registry.find("tagger", "memory").load()
    gc.disable()
    try:
        experiment.run(jobs=1)
        trained = [
            each for each in gc.get_objects() if type(each) is tagger and hasattr(each, "words")
        ]
    finally:
        gc.enable()
    assert not trained


def test_a_folder_of_the_first_format_still_opens():
    results = nerfw.Results.open(Path(__file__).parent / "format-1")
    assert [round(row[3], 3) for row in results.table().rows] == [1.0, 0.8]
    assert [table.title for table in results.tables()][-1] == "Search"


def test_foreign_and_newer_folders_are_refused(study, tmp_path):
    (tmp_path / "table.md").write_text("mine")
    with pytest.raises(nerfw.NerfwError, match="holds other files"):
        study().run(tmp_path)
    (tmp_path / "study.json").write_text('{"format": "nerfw-study", "format_version": 99}')
    with pytest.raises(nerfw.NerfwError, match="Upgrade"):
        study().run(tmp_path)
    assert (tmp_path / "table.md").read_text() == "mine"


def test_cross_validation_tags_each_patient_once_and_unseen(study, events, make_notes):
    results = study(data={"test": None, "group": "patient"}, folds=4).run(jobs=1)
    patient = {note.id: note.meta["patient"] for note in make_notes(40)}
    tagged = [ids for _, ids in of("tag", events)]
    assert sorted(each for ids in tagged for each in ids) == sorted(patient)
    for (_, train), test in zip(of("fit", events), tagged, strict=True):
        assert not {patient[each] for each in train} & {patient[each] for each in test}
    assert results.compare().documents == 40


def test_the_dev_data_chooses_even_when_the_test_data_disagrees(study, make_notes):
    dev = [
        nerfw.Document(note.id, note.text, [nerfw.Entity("Other", note.entities[0].fragments)])
        for note in make_notes(10, 2, "d")
    ]
    search = {"grid": {"tagger.label": ["Drug", "Other"]}}
    results = study(data={"dev": dev}, search=search).run(jobs=1)
    assert [trial.chosen for trial in results.summary.trials] == [False, True]
    assert results.scores()["model"][0].f1 == 0


def test_a_nested_search_never_meets_its_outer_fold(study, events):
    study(data={"test": None}, folds=2, search=SEARCH | {"folds": 3}).run(jobs=1)
    runs = [(a, b) for (_, a), (_, b) in zip(of("fit", events), of("tag", events), strict=True)]
    searches, finals = runs[:18], runs[18:]
    assert len(finals) == 2
    assert [train | test for train, test in searches] == [finals[0][0]] * 9 + [finals[1][0]] * 9


def test_one_row_can_search_for_all_and_a_row_keeps_what_it_fixes(study, events):
    rows = {"a": {}, "b": {"tagger": {"label": "X"}}, "c": {"tagger": {"min_count": 7}}}
    study(rows=rows, search=SEARCH | {"folds": 2, "row": "a"}).run(jobs=1)
    fits = [(options.label, options.min_count) for options, _ in of("fit", events)]
    assert len(fits) == 6 + 3
    assert fits[6:] == [("Drug", 1), ("X", 1), ("Drug", 7)]


def test_a_setting_takes_its_option_out_of_an_inherited_search(study, events):
    study(search=SEARCH | {"folds": 2}, settings={"tagger.min_count": 5}).run(jobs=1)
    assert [options.min_count for options, _ in of("fit", events)] == [5]


def test_a_failed_cell_costs_only_itself_and_quotes_no_note(study, events, tmp_path, caplog):
    rows = {"good": {}, "bad": {"tagger": {"fail": True}}, "also": {"tagger": {"min_count": 2}}}
    results = study(rows=rows).run(tmp_path, jobs=1)
    assert list(results.scores()) == ["good", "also"]
    assert list(results.failures) == ["bad"]
    assert "given at visit" not in caplog.text + results.failures["bad"]
    events.clear()
    assert study(rows=rows).run(tmp_path, jobs=1).failures
    assert not events


def test_an_embedding_is_trained_once_per_text_and_seed(study, events, tmp_path):
    text = tmp_path / "text.txt"
    keys = {"embeddings": "ones", "settings": {"tagger.vectors": True, "data.unlabelled": text}}
    for content, embedded in ("one", 1), ("one", 0), ("two", 1):
        text.write_text(content)
        events.clear()
        study(rows=GRID, seeds=[0, 1], **keys).run(tmp_path / "runs", jobs=1)
        assert (len(of("embed", events)), len(of("fit", events))) == (2 * embedded, 6 * embedded)


def test_no_change_of_data_or_options_is_served_from_the_folder(
    study, events, tmp_path, make_notes
):
    def trains(**keys):
        events.clear()
        study(**keys).run(tmp_path / "runs", jobs=1)
        return bool(events)

    train, test = make_notes(40), make_notes(20, 1, "t")
    first = train[0]
    assert trains()
    assert not trains()
    assert not trains(rows={"renamed": {"tagger": {"min_count": 1}}})
    for changed in (
        nerfw.Document(first.id, first.text + "!", first.entities, first.meta),
        nerfw.Document(first.id, first.text, [], first.meta),
        nerfw.Document(first.id, first.text, first.entities, {"note_type": "ECG"}),
    ):
        assert trains(data={"train": [changed, *train[1:]]})
    assert trains(data={"test": test[1:]})
    assert trains(data={"dev": make_notes(4, 2, "d")})
    assert trains(data={"sample": 30})
    assert trains(data={"labels": {"Drug": "Medicine"}})
    assert trains(seed=1)
    assert trains(language="sv")
    assert trains(settings={"tagger.min_count": 2})

    vectors = tmp_path / "vectors.txt"
    for content in "1 2\ngiven 1 2\n", "1 2\ngiven 1 3\n":
        vectors.write_text(content)
        assert trains(embeddings=str(vectors), settings={"tagger.vectors": True})


def test_damaged_predictions_are_made_again(study, tmp_path):
    table = study().run(tmp_path, jobs=1).table()
    path = next(tmp_path.glob("runs/*/predictions.jsonl"))
    path.write_text(path.read_text().replace("Drug", "Drag"))
    assert study().run(tmp_path, jobs=1).table() == table


KILLED = """
import os, signal, sys
import nerfw
from conftest import notes, toy_registry

class Fatal(list):
    def append(self, event):
        super().append(event)
        if len(self) == 9:
            os.kill(os.getpid(), signal.SIGKILL)

data = {"train": notes(40), "test": notes(20, 1, "t")}
nerfw.Experiment(
    language="en", tagger="memory", data=data, search=SEARCH, registry=toy_registry(Fatal())
).run(sys.argv[1], jobs=1)
"""


def test_a_killed_study_resumes_to_the_same_tables(study, events, tmp_path):
    search = SEARCH | {"folds": 2}
    command = [sys.executable, "-c", KILLED.replace("SEARCH", repr(search)), tmp_path]
    assert subprocess.run(command, cwd=Path(__file__).parent).returncode == -signal.SIGKILL
    assert study(search=search).dry_run(tmp_path).rows[-1] == ("all", 6, 1, 4)
    resumed = study(search=search).run(tmp_path, jobs=1)
    assert len(of("fit", events)) == 3
    assert resumed.tables() == study(search=search).run(jobs=1).tables()


def test_a_component_edited_in_a_notebook_is_trained_again(study, tmp_path):
    def f1(body):
        experiment = study(tagger="edited")
        source = f"class Edited(Base):\n    def tag(self, batch):\n        return {body}\n"
        (cell := tmp_path / f"cell{len(body)}.py").write_text(source)
        memory = experiment.registry.find("tagger", "memory").component
        names = {"Base": memory.target, "__name__": "notebook"}
        exec(compile(source, cell, "exec"), names)
        experiment.registry.register(
            "tagger", replace(memory, name="edited", target=names["Edited"])
        )
        return experiment.run(tmp_path / "runs", jobs=1).scores()["model"][0].f1

    assert f1("[[] for _ in batch.documents]") == 0
    assert f1("Base.tag(self, batch)") > 0
