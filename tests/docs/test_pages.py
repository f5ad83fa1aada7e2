"""Runs the examples of the README and the docs, each page in the folder that `nerfw demo` leaves.

A block is skipped if it opens with `sh no-run` or `python no-run`. One whose first line is a
comment that names a file, such as `# study.toml`, is saved as that file.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from importlib import invalidate_caches
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import nerfw
from nerfw.cli import main
from nerfw.pipeline import Pipeline

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FILE_NAME = re.compile(r"# ([\w/-]+\.(?:toml|py|txt|csv|tsv))\n")
METHOD_ROW = re.compile(r"^\| (`.*?`) \| .* \| (.*) \|$", re.MULTILINE)
METHOD_KINDS = (
    "tagger",
    "member",
    "scheme",
    "feature",
    "embedding",
    "clusterer",
    "combiner",
    "stage",
)
SHELL_SYNTAX = re.compile(r"[|&;<>$*`~]")


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = CliRunner().invoke(main, ["demo", "--lang", "en", "--jobs", "1", "-o", str(folder)])
    assert result.exit_code == 0, result.output
    return folder / "en"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, demo_folder, site, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "work"))
    # One core by default spares each command the start of its workers.
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0}, raising=False)
    names = {"__name__": "__main__"}
    for block in tokens_of(page):
        if block.type == "fence":
            try:
                run_block(block.info, block.content, names)
            except BaseException as error:
                error.add_note(f"In the block at {page.name}, line {block.map[0] + 1}.")
                raise


def run_block(language, code, names):
    assert language not in {"", "bash", "shell", "console", "py"}, "Use sh, python or text."
    if language == "toml":
        check_toml(code)
    if file := FILE_NAME.match(code):
        Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
        Path(file[1]).write_text(code[file.end() :], "utf-8")
    elif language == "python":
        exec(code, names)
    elif language == "sh":
        run_shell(code)


def check_toml(code):
    """A pack, a study or a recipe must resolve. A recipe must also build, with and without text."""
    table = tomllib.loads(code)
    Path("block.toml").write_text(code, "utf-8")
    if "name" in table or table.get("extends") in nerfw.default_registry().names("language"):
        nerfw.configure("block.toml")
    elif table.keys() - {"extends", *nerfw.Config.model_fields}:
        nerfw.Experiment("block.toml")
    else:
        for unlabelled in False, True:
            config = nerfw.configure("en", recipe="block.toml", unlabelled=unlabelled)
            pipeline = Pipeline(config)
            assert pipeline.needs_text or not unlabelled, "It would refuse --unlabelled."


def test_a_recipe_that_would_fail_is_caught(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(nerfw.NerfwError, match="Unknown option"):
        check_toml("tagger.c9 = 1")
    with pytest.raises(AssertionError, match="--unlabelled"):
        check_toml('features = ["word"]\ntagger.hidden = 0')


def run_shell(script):
    """A block of nothing but plain nerfw commands runs in this process, which is much faster."""
    lines = script.replace("\\\n", "").splitlines()
    commands = [words for line in lines if (words := shlex.split(line, comments=True))]
    if all(words[0] == "nerfw" and not SHELL_SYNTAX.search(" ".join(words)) for words in commands):
        for words in commands:
            result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"PATH": path},
            check=True,
            timeout=120,
        )
        invalidate_caches()  # It may have installed a plugin.
        nerfw.default_registry.cache_clear()


def test_links_lead_to_files_and_headings():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("benchmarks/*.md")]:
        for token in (child for block in tokens_of(page) for child in block.children or []):
            link = token.attrs.get("href") or token.attrs.get("src")
            if link and "://" not in link:
                path, _, anchor = link.partition("#")
                target = (page.parent / path).resolve() if path else page
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []


@cache
def tokens_of(page):
    return MarkdownIt().parse(page.read_text("utf-8"))


def anchors_of(page):
    pairs = pairwise(tokens_of(page))
    headings = [text.content for opening, text in pairs if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_method_has_an_example_that_chooses_it(demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("terms.csv").write_text("term,label,code\nfever,Problem,R50\n")
    Path("vectors.txt").write_text("fever 0.1 0.2\n")
    Path("paths.txt").write_text("01\tfever\t5\n")
    described = set()
    for names, example in METHOD_ROW.findall((ROOT / "docs/methods.md").read_text("utf-8")):
        names = set(re.findall(r"[\w-]+", names))
        described |= names
        if example.startswith("`--"):
            command = ["train", str(demo_folder / "test.jsonl"), "--lang", "en", "--dry-run"]
            result = CliRunner().invoke(main, command + shlex.split(example.strip("`")))
            assert result.exit_code == 0, f"{example}\n{result.output}"
            chosen = re.findall(r'(?:use = "|members\.)([\w-]+)', result.stdout)
            assert names <= set(chosen), example
    registry = nerfw.Registry.discover()
    entries = [entry for kind in METHOD_KINDS for entry in registry.entries(kind)]
    assert described == {e.component.name for e in entries if e.distribution == "clinical-nerfw"}


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["render"](), "Run `make reference`."
