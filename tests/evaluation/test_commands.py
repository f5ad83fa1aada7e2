import csv
import json

import pytest

import nerfw
from nerfw.demo import read_demo


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    train, test = read_demo("en")
    model = nerfw.train(train, "en", jobs=1)
    model.save(folder / "model")
    for name, documents in {"train": train, "gold": test, "found": model.tag_many(test)}.items():
        nerfw.write(documents, folder / f"{name}.jsonl")
    return folder


@pytest.fixture
def run(folder, monkeypatch, cli):
    monkeypatch.chdir(folder)

    def run(line, status=0):
        result = cli(line, status)
        return result.stderr if status else result.stdout

    return run


def test_evaluate_score_and_python_agree(run):
    evaluated = json.loads(run("evaluate model gold.jsonl --json"))
    assert evaluated == json.loads(run("score gold.jsonl found.jsonl --json"))
    assert evaluated == nerfw.evaluate(nerfw.load("model"), nerfw.read("gold.jsonl")).to_dict()
    assert 0.3 < evaluated["f1"] < 1


def test_the_mode_is_named_and_json_stays_strict(run):
    assert "Scores by type (strict)" in run("evaluate model gold.jsonl")
    relaxed = "score gold.jsonl found.jsonl --mode both-relaxed"
    assert "(both-relaxed)" in run(f"{relaxed} --style csv")
    scores = json.loads(run(f"{relaxed} --json"))
    assert scores["mode"] == "strict"
    assert scores["modes"]["both-relaxed"]["f1"] > scores["f1"]
    assert "Valid: both-relaxed" in run("evaluate model gold.jsonl --mode partial", status=1)


def test_input_options_spare_predictions_of_another_kind(run, folder):
    (folder / "latin.tsv").write_bytes("Tar O\njärn B-Drug\n".encode("latin-1"))
    run("convert latin.tsv --encoding latin-1 -o latin.jsonl")
    line = "score latin.tsv latin.jsonl --encoding latin-1 --format conll --json"
    assert json.loads(run(line))["f1"] == 1


def test_compare(run):
    line = "compare gold.jsonl found.jsonl found.jsonl best=gold.jsonl best=gold.jsonl"
    first, same, best = csv.DictReader(run(f"{line} --style csv").splitlines())
    assert (first["system"], same["p"], best["seeds"], best["F1"]) == (
        "found.jsonl",
        "1.0",
        "2",
        "1.0",
    )
    assert float(best["p (Holm)"]) < 0.01
    assert run(f"{line} --seed 1 --json") == run(f"{line} --seed 1 --json") != run(f"{line} --json")


def test_analyze_accounts_for_every_error(run, folder):
    result = json.loads(run("analyze model gold.jsonl --train train.jsonl -o report.html --json"))
    causes = result["tables"]["Errors by cause"][-1]
    paired = causes["type"] + causes["boundary"] + causes["boundary and type"]
    assert (paired + causes["missed"], paired + causes["spurious"]) == (result["fn"], result["fp"])
    errors = result["fn"] + causes["spurious"]
    assert (folder / "report.html").read_text().count("<article") == errors


def test_check_finds_shared_documents(run):
    result = json.loads(run("check gold.jsonl found.jsonl --lang en --json"))
    assert len(result["repeated_between_files"]) == result["files"][0]["documents"]
    assert "between files (first 10)" in run("check gold.jsonl found.jsonl --lang en")


def test_html_output_keeps_text_as_text(run, folder):
    note = nerfw.Document("<i>", "<script> gout", [nerfw.Entity("Problem", ((9, 13),))])
    nerfw.write([note], "note.jsonl")
    run("convert note.jsonl -o note.html")
    page = (folder / "note.html").read_text()
    assert "<h2>&lt;i&gt;</h2>" in page
    assert "&lt;script&gt; <mark" in page
