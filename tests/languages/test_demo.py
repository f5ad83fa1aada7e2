import csv
import io

import pytest

import nerfw
from nerfw.demo import demo_files, read_demo
from nerfw.errors import InputError
from nerfw.plugin import FLAGS
from nerfw.plugin.language import language_pack


def read_own(folder, text):
    (folder / "demo").mkdir()
    (folder / "demo/zz.txt").write_text(text)
    registry = nerfw.Registry()
    registry.register("language", language_pack(folder / "zz.toml", "Invented"))
    return read_demo("zz", registry)


def test_markup_gives_nested_and_discontinuous_entities(tmp_path):
    (document,), _ = read_own(tmp_path, "# Note\n\n[P+ [A Knee]] is [P+ red]; no [P rash].\n")
    assert document.text == "Knee is red; no rash."
    found = [(entity.label, entity.text) for entity in document.entities]
    assert found == [("A", "Knee"), ("P", "Knee red"), ("P", "rash")]


def test_an_unclosed_entity_gets_its_line(tmp_path):
    with pytest.raises(InputError, match=r"zz\.txt, line 2"):
        read_own(tmp_path, "Fine.\nHas [P gout.")


@pytest.mark.parametrize("language", demo_files())
def test_no_sentence_is_repeated(language):
    train, test = read_demo(language)
    assert len({document.text for document in train + test}) == len(train) + len(test) > 200


def test_the_demo_leaves_data_and_models_that_work(tmp_path, cli):
    result = cli(["demo", "-o", str(tmp_path), "--jobs", "1"])
    assert all(word in result.stdout for word in ["English", "Spanish", "Swedish", "model-written"])
    for language in "en", "es", "sv":
        model = nerfw.load(tmp_path / language / "model")
        assert nerfw.evaluate(model, nerfw.read(tmp_path / language / "test.jsonl")).f1 > 0.7


def test_the_demo_replaces_nothing(tmp_path, cli):
    own = tmp_path / "sv/train.jsonl"
    own.parent.mkdir()
    own.write_text("mine")
    result = cli(["demo", "-o", str(tmp_path)], 1)
    assert "exists already" in result.stderr
    assert (own.read_text(), list(tmp_path.iterdir())) == ("mine", [own.parent])


@pytest.mark.parametrize("language", demo_files())
def test_the_two_commands_that_the_demo_prints_give_who_has_what(
    language, tmp_path, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shown = cli(["demo", "--lang", language, "-o", "my demo", "--jobs", "1"]).stdout
    for command in shown.splitlines()[-2:]:
        cli(f"{command.removeprefix('  nerfw')} --jobs 1")
    cli(["tag", "model", f"my demo/{language}/notes.csv", "--to=omop", "-o", "nlp.csv", "--jobs=1"])
    facts, omop = (
        list(csv.DictReader(io.StringIO((tmp_path / name).read_text("utf-8-sig"))))
        for name in ("facts.csv", "nlp.csv")
    )
    found = [
        (row["patient"], row["concept"], *(flag for flag in FLAGS if row[flag].lower() == "true"))
        for row in facts
    ]
    assert found == [
        ("P1", "A10BA02"),
        ("P1", "E11"),
        ("P1", "R07.4", "negated"),
        ("P1", "R50.9", "negated"),
        ("P2", "I21", "historical"),
        ("P2", "C50", "family"),
        ("P2", "J01CA04", "allergy"),
        ("P3", "R06.0"),
        ("P3", "J18.9", "uncertain"),
        ("P3", "R50.9", "hypothetical"),
    ]
    assert all(row["concept"] in shown for row in facts)
    assert "".join(row["term_exists"] for row in omop) == "YYNNYNNYNN"
