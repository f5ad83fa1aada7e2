"""Third-party plugins that are broken, clash or are missing."""

import shutil

import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.hooks import KINDS
from nerfw.plugin import Component

HOOK = """
from nerfw.plugin import Component, hookimpl

@hookimpl
def nerfw_{}s():
    return [{}]
"""
LENGTH = """
from nerfw.plugin.features import WordFeatures

class Length(WordFeatures):
    def of_word(self, word):
        return [str(len(word))]
"""
TRAIN = "train train.jsonl --lang en -o model --jobs 1"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nerfw.write(read_demo("en")[0][:40], "train.jsonl")


def expect_the_rest_to_work(cli):
    cli(TRAIN)
    cli("tag model train.jsonl -o tagged.csv --jobs 1")
    cli("evaluate model train.jsonl")
    listing = cli("plugins").output
    assert "crf" in listing
    return listing


@pytest.mark.parametrize(
    "source",
    [
        "import a_module_that_is_missing",
        "def (",
        "raise SystemExit(2)",
        HOOK.format("feature", "1 / 0"),
        HOOK.format("feature", "'only a name'"),
        HOOK.format("misspelt", ""),
    ],
    ids=["import", "syntax", "exit", "hook", "no-component", "unknown-hook"],
)
def test_a_broken_hook_file_is_reported_and_stops_nothing(install, source, cli):
    install("acme-broken", acme=source)
    assert "acme-broken" in expect_the_rest_to_work(cli).partition("broken plugins")[2]


@pytest.mark.parametrize("source", ["import a_module_that_is_missing", "raise RuntimeError('no')"])
def test_broken_implementations_fail_only_when_they_are_chosen(install, source, cli):
    component = "Component('acme', 'Broken', 'acme_code:Acme')"
    hooks = "".join(HOOK.format(kind, component) for kind in KINDS)
    install("acme-broken", acme=hooks, acme_code=source)
    expect_the_rest_to_work(cli)
    cli("demo --lang en --jobs 1")
    for flag in "--tagger", "--features", "--format":
        assert "of acme-broken is broken" in cli(f"{TRAIN} {flag} acme", 1).output


def test_a_format_that_fails_on_any_file_stops_no_other(install, cli):
    code = """
from nerfw.plugin.formats import Format

class Acme(Format):
    read = None
    recognise = classmethod(lambda cls, source: 1 / 0)
"""
    hook = HOOK.format("format", "Component('acme', 'Broken', 'acme_code:Acme')")
    install("acme-broken", acme=hook, acme_code=code)
    expect_the_rest_to_work(cli)


@pytest.mark.parametrize("module", ["absent", "absent.inner"])
def test_a_missing_requirement_is_named_with_its_extra(install, module, cli):
    component = f"Component('acme', 'Heavy', 'acme:Acme', requires=('{module}',), extra='heavy')"
    install("acme-heavy", acme=HOOK.format("tagger", component))
    assert f"needs {module}" in expect_the_rest_to_work(cli)
    assert "acme-heavy, run: pip install '.[heavy]'" in cli(f"{TRAIN} --tagger acme", 1).output


@pytest.mark.parametrize(("kind", "flag"), [("feature", "--features"), ("format", "--format")])
def test_a_clash_names_both_owners_and_stops_nothing_else(install, kind, flag, cli):
    hook = HOOK.format(kind, "Component('twin', 'A twin', 'nerfw.plugin.formats:Format')")
    install("acme-one", acme_one=hook)
    install("acme-two", acme_two=hook)
    message = cli(f"{TRAIN} {flag} twin", 1).output
    assert "acme-one" in message and "acme-two" in message and f"{kind} 'twin'" in message
    expect_the_rest_to_work(cli)


def test_no_plugin_replaces_a_bundled_component(install, cli):
    install("acme-crf", acme=HOOK.format("tagger", "Component('crf', 'Mine', object)"))
    message = cli(TRAIN, 1).output
    assert "acme-crf" in message and "clinical-nerfw" in message


def test_a_model_names_every_package_that_is_missing(install, cli):
    sites = [
        install(
            f"acme-{name}",
            **{name: LENGTH + HOOK.format("feature", f"Component('{name}', 'Length', Length)")},
        )
        for name in ("first", "second")
    ]
    cli(f"{TRAIN} --features word,first,second")
    cli("tag model --text aspirin")
    for site in sites:
        shutil.rmtree(site)
    nerfw.default_registry.cache_clear()
    message = cli("tag model --text aspirin", 1).output
    assert "feature 'first' from acme-first" in message
    assert "feature 'second' from acme-second" in message


def test_a_second_default_is_named_and_never_chosen():
    registry = nerfw.Registry.discover()
    assert registry.default("clusterer", "cluster") == "brown"
    registry.register("clusterer", Component("acme", "A rival", object, default_for="cluster"))
    with pytest.raises(nerfw.NerfwError, match="Name one: acme, brown"):
        nerfw.cluster([], "en", registry=registry)
