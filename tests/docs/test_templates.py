"""What `nerfw new-plugin` writes installs, passes its own tests, and trains as its README says."""

import re
import subprocess
import sys
from importlib import invalidate_caches
from pathlib import Path

import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.scaffold import KINDS


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(*arguments):
    result = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_kind_installs_passes_its_tests_and_trains(site, cli):
    assert len(KINDS) == 7
    folders = [f"./my-{kind}" for kind in KINDS]
    for folder, kind in zip(folders, KINDS, strict=True):
        cli(f"new-plugin {folder} --kind {kind}")
    python("ruff", "check", "--select=E,F,I", "--line-length=100", *folders)
    python("pip", "install", *folders)
    assert "7 passed" in python("pytest", *folders)

    invalidate_caches()
    nerfw.default_registry.cache_clear()
    train, test = read_demo("en")
    nerfw.write(train, "train.jsonl")
    Path("notes.txt").write_text("\n".join(each.text for each in train), "utf-8")
    for folder, kind in zip(folders, KINDS, strict=True):
        readme = Path(folder, "README.md").read_text("utf-8")
        cli(re.search("nerfw (train .*)", readme)[1] + " --jobs 1")
        model = nerfw.load("model")
        used = {model.config.choice(slot).use for slot in model.pipeline.parts}
        assert f"my-{kind}" in {model.config.language.code, *used}
        assert nerfw.evaluate(model, test).f1 > 0.2


def test_a_language_is_one_file_and_a_word_feature_is_under_20_lines(cli):
    cli("new-plugin pt-BR --kind language")
    assert nerfw.configure("pt-BR/nerfw_pt_br/pt-BR.toml").language.code == "pt-BR"
    cli("new-plugin length --kind feature")
    assert len(Path("length/nerfw_length/feature.py").read_text().splitlines()) < 20


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2fast", "cannot name a package"),
        ("'two words'", "cannot name a package"),
        ("trailing-", "cannot name a package"),
        ("crf", "clinical-nerfw already provides the tagger 'crf'"),
        ("plugins", "nerfw_plugins is installed"),
        ("taken", "exists already"),
    ],
)
def test_a_name_that_would_not_work_is_refused(name, message, cli):
    Path("taken").mkdir()
    Path("taken/README.md").write_text("Mine")
    assert message in cli(f"new-plugin {name} --kind tagger", 1).output
    assert [path.read_text() for path in Path().rglob("*.*")] == ["Mine"]
