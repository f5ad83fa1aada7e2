"""The package in examples/, installed as a third party's would be."""

import json
import shutil
import subprocess
import sys
from importlib import invalidate_caches
from pathlib import Path

import nerfw
from nerfw.demo import read_demo

EXAMPLE = Path(__file__).parents[2] / "examples/nerfw-danish"
STUDY = """
language = "da"
data = { train = "train.jsonl", test = "test.jsonl" }
rows.alone = {}
rows.stacked.add_features = [{ use = "stacking", path = "swedish" }]
"""


def run(program, *arguments):
    command = [Path(sys.executable).with_name(program), *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def command(line):
    return run("nerfw", *line.split())


def test_it_trains_and_tags_through_the_cli_a_study_and_workers(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("pip", "install", EXAMPLE)
    assert "4 passed" in run("pytest", EXAMPLE, "-p", "no:cacheprovider")
    invalidate_caches()
    nerfw.default_registry.cache_clear()
    nerfw.train(read_demo("sv")[0], "sv", jobs=1).save("swedish")
    train, test = read_demo("da")
    nerfw.write(train, "train.jsonl")
    nerfw.write(test, "test.jsonl")

    Path("study.toml").write_text(STUDY)
    command("experiment study.toml -o runs --jobs 2")
    runs = [json.loads(path.read_text()) for path in Path("runs").glob("runs/*/run.json")]
    assert sorted("stacking" in str(each["config"]) for each in runs) == [False, True]

    command(
        "train train.jsonl --lang da -o model --jobs 1"
        " --features word,affixes,stacking --set features.stacking.path=swedish"
    )
    shutil.rmtree("swedish")
    expected = [each.entities for each in nerfw.load("model").tag_many(test)]
    assert any(expected)
    # The command forks its workers. This process has threads, so its workers start afresh.
    command("tag model test.jsonl -o forked.jsonl --jobs 2 --executor processes")
    nerfw.tag_files("model", "test.jsonl", "spawned.jsonl", jobs=2, executor="processes")
    for output in "forked.jsonl", "spawned.jsonl":
        assert [each.entities for each in nerfw.read(output)] == expected
