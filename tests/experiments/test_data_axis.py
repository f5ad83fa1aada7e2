"""Data as an axis, ablation, and what a study keeps."""

import importlib
import json

import pytest

import nerfw
from nerfw.experiments.plan import Plan
from nerfw.plugin import Component, Options, Stage

ROWS = {"a": {}, "b": {"tagger": {"min_count": 2}}, "c": {"tagger": {"min_count": 3}}}


def trained_on(events):
    return [ids for kind, _, ids in events if kind == "fit"]


def test_samples_are_an_axis_and_each_seed_draws_its_own(study, events):
    results = study(grid={"data.sample": [10, 0.5, 1.0]}, seeds=[0, 1]).run(jobs=1)
    small, other_small, half, _, whole, _ = trained_on(events)
    assert [len(small), len(half), len(whole)] == [10, 20, 40]
    assert small < half and small != other_small
    [curve] = results.headline_tables()
    f1s = [estimate.f1 for estimate in results.compare().systems.values()]
    assert [row[0] for row in curve.rows] == [10, 20, 40]
    assert curve.records()[-1]["gain of the step"] == pytest.approx(f1s[2] - f1s[1])


def test_a_method_is_tested_against_the_first_row_on_the_same_data(study, tmp_path):
    rows = {"a": {}, "least {tagger.min_count}": {"grid": {"tagger.min_count": [2]}}}
    keys = {"grid": {"data.sample": [5, 1.0]}, "rows": rows}
    study(**keys).run(tmp_path / "runs", jobs=1)
    results = nerfw.Results.open(tmp_path / "runs")
    small, whole, _, other_whole = systems = results.compare().systems
    assert [each.against for each in systems.values()] == [None, small, small, whole]
    alone = nerfw.compare({name: results.scores()[name] for name in (whole, other_whole)})
    for field in "difference", "difference_interval", "p":
        assert getattr(systems[other_whole], field) == getattr(alone.systems[other_whole], field)
    for table in results.table(), results.table(by_type=True):
        assert table.records()[3]["against"] == whole
    assert results.headline_tables()[1].title == "Learning curve of least 2"
    for named in results.compare(baseline=small), study(**keys, baseline=small).run().compare():
        assert named.systems[other_whole].against == small
        assert "against" not in named.table().columns


def test_a_learning_curve_says_whether_to_go_on(study, make_notes, tmp_path):
    def verdict(count, **keys):
        data = {"train": make_notes(count), **keys}
        curve = study("learning-curve", language="en", tagger="memory", data=data, seeds=[0])
        return curve.run(tmp_path / str(count), jobs=1).headline_tables()[0].note

    assert "should help" in verdict(16, test=make_notes(100, 1, "t"))
    assert "unlikely to add a point" in verdict(600)  # With no test set, by cross-validation.
    assert "training documents" in (tmp_path / "600" / "chart.svg").read_text()


def test_each_corpus_is_trained_on_once_and_scored_on_each_test_set(
    study, events, make_notes, tmp_path
):
    corpora = {"x": make_notes(6, 3, "x"), "y": make_notes(30, 4, "y")}
    for name, notes in corpora.items():
        nerfw.write(notes, tmp_path / f"{name}.jsonl")
    x, y = (str(tmp_path / f"{name}.jsonl") for name in corpora)
    tests = {"here": make_notes(20, 1, "t"), "there": make_notes(25, 2, "t")}  # The same ids.
    experiment = study(data={"test": tests}, grid={"data.train": [x, y, [x, y]]})
    experiment.run(tmp_path / "runs", jobs=1)
    assert list(map(len, trained_on(events))) == [6, 30, 36]
    results = nerfw.Results.open(tmp_path / "runs")
    model = nerfw.train(corpora["y"], "en", tagger="memory", registry=experiment.registry)
    for name, gold in tests.items():
        _, [scores], _ = results.on(name).scores().values()
        assert sorted(scores.documents) == sorted(nerfw.evaluate(model, gold).documents)
    assert [row[0] for row in results.table().rows] == ["here"] * 3 + ["there"] * 3
    micro = [record for record in results.records() if record["type"] == "all (micro)"]
    assert [record["f1"] for record in micro] == [row["F1"] for row in results.table().records()]
    assert [record["training_documents"] for record in micro] == [6, 30, 36] * 2


def test_a_row_leaves_out_one_feature(corpus):
    def features(*names):
        rows = {"all": {}, "- {without}": {"grid": {"without": list(names)}}}
        data = dict(zip(("train", "test"), corpus, strict=True))
        experiment = nerfw.Experiment(language="en", data=data, rows=rows)
        plan = Plan(experiment.study, experiment.registry)
        return [{*setup.config.features} for setup in plan.setups]

    whole, *rest = features("shape", "features.word")
    assert [whole - kept for kept in rest] == [{"shape"}, {"word"}]
    with pytest.raises(nerfw.NerfwError, match="Did you mean 'shape'"):
        features("shpae")


def test_only_keeps_the_other_rows(study, events, make_notes, tmp_path):
    table = study(rows=ROWS).run(tmp_path, jobs=1).table()
    assert study(rows=ROWS, only=["b"]).run(tmp_path, jobs=1).table() == table
    assert (tmp_path / "table.md").read_text() == table.render("markdown")
    changed = study(rows=ROWS, only=["b"], data={"sample": 30}).run(tmp_path, jobs=1)
    assert "other settings or data: a; c." in changed.table().note
    with pytest.raises(nerfw.NerfwError, match="scored on other documents"):
        study(rows=ROWS, only=["b"], data={"test": make_notes(9, 1, "t")}).run(tmp_path, jobs=1)
    assert len(trained_on(events)) == 4


class DenyAll(Stage):
    def apply(self, batch, entities):
        return [
            [entity.with_attributes({"negated": True}) for entity in found] for found in entities
        ]


def test_attributes_are_scored_both_ways(study, make_notes, tmp_path):
    test = [
        note.with_entities([note.entities[0].with_attributes({"negated": number < 10})])
        for number, note in enumerate(make_notes(20, 1, "t"))
    ]
    study().registry.register("stage", Component("deny", "", DenyAll))
    study(data={"test": test, "sample": 8}, stages=["deny"]).run(tmp_path, jobs=1)
    end_to_end, on_gold_spans = nerfw.Results.open(tmp_path).headline_tables()
    assert on_gold_spans.rows == [("model", pytest.approx(2 / 3))]
    assert 0 < end_to_end.rows[0][1] < 2 / 3


def test_a_real_study_keeps_its_models_and_says_what_it_ran(corpus, tmp_path):
    data = {"train": corpus[0][:40], "test": corpus[1]}
    keys = {"language": "en", "data": data, "features": ["word"], "seeds": [0, 1]}
    keys |= {"rows": {"plain": {}, "more": {"add_features": ["affixes"]}}}
    results = nerfw.Experiment(**keys, keep_models=True).run(tmp_path, jobs=1)
    model = nerfw.load(results.models("more")[0])
    assert nerfw.evaluate(model, corpus[1]).types == results.scores()["more"][0].types
    report = (tmp_path / "report.html").read_text()
    for fact in "word, affixes", "clinical-nerfw 0.", "Errors of more", "Gain in F1 over plain":
        assert fact in report
    assert "Paired tests by type" in report


def test_seeds_that_change_nothing_show_no_spread(make_notes):
    gold = make_notes(10)
    table = nerfw.compare({"same": [nerfw.score(gold, gold[:7])] * 3}).table()
    assert "SD" not in table.columns and "no difference" in table.note


def test_wu2015_runs_without_pos_unless_it_is_asked_for(corpus, tmp_path):
    (text := tmp_path / "text.txt").write_text("words")
    data = {"train": corpus[0][:30], "test": corpus[1], "unlabelled": text}
    settings = {"tagger.c1": 0, "tagger.c2": 1}
    results = nerfw.Experiment("wu2015", data=data, only=["Baseline"], settings=settings).run(
        jobs=1
    )
    assert "no POS, and so lacks the features pos, pos-ngrams, word-pos" in results.table().note
    with pytest.raises(nerfw.NerfwError, match="own pos column"):
        nerfw.Experiment("wu2015", data=data, settings={"annotators.pos": "column"}).dry_run()


class EncoderOptions(Options):
    members: dict


PLUGIN = """
from nerfw.plugin import Tagger

class Quiet(Tagger):
    def fit(self, train, dev):
        from quiet_helper import fitted
        fitted.append(1)

    def tag(self, batch):
        return [[] for _ in batch.documents]
"""


def test_a_changed_helper_or_encoder_folder_is_trained_again(study, tmp_path, monkeypatch):
    files = {
        "quiet_plugin.py": PLUGIN,
        "quiet_helper.py": "import quiet_deeper\nfitted = []",
        "quiet_deeper.py": "",
        "encoder/config.json": json.dumps({}),
        "encoder/weights": "1",
    }
    (tmp_path / "encoder").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    fitted = importlib.import_module("quiet_helper").fitted

    def trainings():
        members = {"network": {"encoder": str(tmp_path / "encoder")}}
        experiment = study(tagger={"use": "quiet", "members": members})
        experiment.run(tmp_path / "runs", jobs=1)
        return len(fitted)

    component = Component("quiet", "", "quiet_plugin:Quiet", EncoderOptions)
    study().registry.register("tagger", component)
    assert trainings() == trainings() == 1
    (tmp_path / "quiet_deeper.py").write_text("LIMIT = 2")
    assert trainings() == 2
    (tmp_path / "encoder" / "weights").write_text("2")
    assert trainings() == 3
