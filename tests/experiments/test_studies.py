import json

import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.experiments.plan import Plan


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rows": {"a": {}, "b": {"tagger": {"min_cuont": 1}}}}, "'b'.*Did you mean 'min_count'"),
        ({"rows": {"a": {"grid": {"tagger.min_count": [1, "x"]}}}}, "Bad value 'x'"),
        ({"rows": {"a": {"grid": {"tagger.min_count": [1, 1]}}}}, "Two rows"),
        ({"rows": {"a": {"grid": {"tagger.min_count": 1}}}}, "must be a list"),
        ({"rows": ["a"]}, "must be a table"),
        ({"search": {"folds": 2, "grid": {"tagger.min_count": [1, "x"]}}}, "Bad value 'x'"),
        ({"search": {"grid": {"tagger.min_count": [1, 2]}}}, "needs dev data"),
        ({"search": {"row": "other"}}, "Unknown row"),
        ({"embeddings": "ones", "settings": {"tagger.vectors": True}}, "--unlabelled PATH"),
        ({"unlabelled": "notes"}, "--unlabelled notes=PATH"),
        ({"options": {"tagger": {"memroy": {}}}}, "Did you mean 'memory'"),
        ({"baselin": "a"}, "Did you mean 'baseline'"),
        (
            {"data": {"test": [nerfw.Document("1", "a", [nerfw.Entity("Drug", ((0, 1),))])] * 2}},
            "id",
        ),
        ({"seeds": [1, 1]}, "twice"),
        ({"baseline": "other"}, "Unknown baseline"),
        ({"modes": ["loose"]}, "Unknown scorer"),
        ({"folds": 5}, "not both"),
        ({"data": {"labels": ["drug"]}}, "Did you mean 'Drug'|Valid: Drug"),
        ({"data": {"sample": 41}}, "there are 40"),
        ({"data": {"group": "ward"}}, "Its fields: patient"),
        ({"data": {"group_pattern": r"\d"}}, "share their group"),
    ],
)
def test_a_mistake_is_found_before_any_work(study, events, tmp_path, keys, message):
    with pytest.raises(nerfw.NerfwError, match=message):
        study(**keys).run(tmp_path / "runs", jobs=1)
    assert not events
    assert not (tmp_path / "runs").exists()


def test_a_file_extends_another_and_paths_start_from_each_file(study, make_notes, tmp_path):
    nerfw.write(make_notes(40), tmp_path / "base" / "train.jsonl")
    nerfw.write(make_notes(20, 1, "t"), tmp_path / "test.jsonl")
    (tmp_path / "base" / "base.toml").write_text(
        'language = "en"\ntagger = "memory"\ndata.train = "train.jsonl"\n[rows.a]\n'
    )
    (tmp_path / "mine.toml").write_text(
        'extends = "base/base.toml"\ndata.test = "test.jsonl"\n[rows."b 2.0"]\ntagger.min_count = 2'
    )
    rows = {"a": {}, "b 2.0": {"tagger": {"min_count": 2}}}
    assert study(tmp_path / "mine.toml").run(jobs=1).table() == study(rows=rows).run(jobs=1).table()


def test_a_sample_is_seeded_and_grows_by_adding(study, events):
    for size, seed in (10, 0), (20, 0), (10, 1):
        study(data={"sample": size}, seed=seed).run(jobs=1)
    small, large, other = (ids for kind, _, ids in events if kind == "fit")
    assert (len(small), len(large)) == (10, 20)
    assert small < large
    assert small != other


def test_the_label_filter_applies_to_all_parts(study):
    train, test = read_demo("en")
    data = {"train": train, "test": test, "labels": {"Drug": "Drug", "Test": "Drug"}}
    [scores] = study(data=data).run(jobs=1).scores()["model"]
    kept = [entity for each in test for entity in each.entities if entity.label in ("Drug", "Test")]
    assert list(scores.types) == ["Drug"]
    assert scores.tp + scores.fn == len(kept)


@pytest.fixture
def demo(tmp_path):
    train, test = read_demo("en")
    parts = {"train": train[:60], "dev": train[60:80], "test": test}
    for name, part in parts.items():
        nerfw.write(part, tmp_path / f"{name}.jsonl")
    (tmp_path / "text.txt").write_text("\n".join(each.text for each in train))
    return {name: tmp_path / f"{name}.jsonl" for name in parts}


def configs(experiment):
    plan = Plan(experiment.study, experiment.registry)
    cells = {name: plan.cells(row, row.candidates[0]) for name, row in plan.rows.items()}
    return plan, {name: cell.setup for name, [cell] in cells.items()}


def test_wu2015_has_the_papers_rows(demo, tmp_path):
    data = demo | {"unlabelled": tmp_path / "text.txt"}
    settings = {"annotators.pos": "metadata", "features.binemb.window": 1}
    plan, setups = configs(nerfw.Experiment("wu2015", data=data, settings=settings))
    assert len(setups) == 9
    assert all(len(trial.cells) == 5 for trials in plan.searches.values() for trial in trials)
    assert len({key for setup in setups.values() for key in setup.fittings}) == 3
    baseline, both = setups["Baseline"], setups["+ brown + binemb (ranking)"].config
    assert not baseline.fittings and not baseline.config.embeddings
    assert both.features.keys() - baseline.config.features.keys() == {"brown", "binemb"}
    assert both.features["brown"].options["prefixes"] == []
    assert both.features["binemb"].options["window"] == 1
    assert both.tagger.options["hidden"] == 0
    assert (both.embeddings.use, both.embeddings.options["dim"]) == ("ranking", 50)


def test_weegar2019_has_the_papers_rows(demo, tmp_path):
    pytest.importorskip("torchcrf")
    corpora = {name: tmp_path / f"{name}.txt" for name in ("clinical", "medical", "general")}
    for name, path in corpora.items():
        path.write_text(name)
    data = demo | {"unlabelled": corpora}
    settings = {"tagger.units": 8, "lemmatizer": "simplemma"}
    plan, setups = configs(
        nerfw.Experiment("weegar2019", language="sv", data=data, settings=settings)
    )
    assert len(setups) == 21
    assert len({key for setup in setups.values() for key in setup.fittings}) == 18
    assert [len(trials) for trials in plan.searches.values()] == [16]
    for setup in setups.values():
        options = setup.config.embeddings.options
        assert (options["dim"], options["window"]) == (300, 5)
        assert not options.get("subwords")
        assert not setup.config.features


def test_the_command_lists_runs_and_reprints_a_real_study(demo, tmp_path, cli):
    def run(*arguments):
        return cli(["experiment", *map(str, arguments)]).stdout

    file, runs = tmp_path / "study.toml", tmp_path / "runs"
    file.write_text(
        'features = ["word"]\n[rows."<b>=x"]\n'
        '[rows.more]\ngrid.add_features = ["affixes", "shape"]\ngrid.tagger.c2 = [0.1]'
    )
    flags = [file, "-o", runs, "--lang", "en", "--train", demo["train"], "--test", demo["test"]]
    assert json.loads(run(*flags, "--dry-run", "--json"))[-1]["final"] == 3
    assert not runs.exists()
    table = run(*flags, "--jobs", "1")
    assert run(runs) == table
    systems = json.loads(run(runs, "--json", "--metric", "recall"))["systems"]
    assert systems["more (add_features=affixes, tagger.c2=0.1)"]["difference"] > 0
    report = (runs / "report.html").read_text()
    assert "F1 by add_features and tagger.c2" in report
    assert "<b>=x" not in report
