import json
import random
from functools import cache
from pathlib import Path

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.plugin import ConfigError, GivenTokens


def read_cases():
    for line in Path(__file__).with_name("cases.txt").read_text("utf-8").splitlines():
        if line.startswith("@"):
            language = line[1:]
        elif not line.startswith("#"):
            yield language, line


CASES = list(read_cases())


def unescaped(line):
    return line.replace("\\n", "\n").replace("\\t", "\t")


@pytest.fixture(scope="module")
def model_of(rules):
    return cache(rules)


@pytest.mark.parametrize(("language", "line"), CASES)
def test_case(language, line, model_of, marked, attributes_by):
    gold = marked(unescaped(line))
    assert attributes_by(model_of(language), gold) == [e.attributes for e in gold.entities]


def test_a_preposition_keeps_its_own_list(model_of, attributes_by):
    spans = [("Problem", 3, 7), ("Body", 15, 20), ("Body", 24, 31), ("Problem", 36, 41)]
    note = Document(
        "1", "No pain in the chest or abdomen, or cough.", [Entity.at(*s) for s in spans]
    )
    assert [bool(found) for found in attributes_by(model_of("en"), note)] == [1, 0, 0, 1]


def test_a_note_gets_the_same_attributes_in_any_batch(model_of):
    """Word salad of cues and marks, with entities anywhere: nested, in mid-word and on spaces."""
    choose, model = random.Random(0), model_of("en")
    words = " ".join(line for language, line in CASES if language == "en").split(" ")
    words += [
        "\n",
        "\n- ",
        "\t",
        ":",
        "(",
        ")",
        "?",
        "|",
        "\n\n",
        "no",
        "Denies:",
        "Allergies:",
    ] * 20
    notes = [Document("empty", "")]
    for number in range(400):
        text = " ".join(choose.choices(words, k=choose.randint(1, 25))) + " "
        starts = choose.choices(range(len(text)), k=choose.randint(0, 6))
        spans = [(start, min(len(text), start + choose.randint(1, 15))) for start in starts]
        notes.append(
            Document(str(number), text, [Entity.at(choose.choice("AB"), *s) for s in spans])
        )
    together = list(model.tag_many(notes, keep_entities=True))
    assert sum(bool(e.attributes) for note in together for e in note.entities) > 100
    assert together == [model.tag(note, keep_entities=True) for note in notes]


def test_the_input_keeps_its_own_attributes(model_of):
    entities = [Entity.at("P", 3, 8, negated=False), Entity.at("P", 12, 17, severity="mild")]
    tagged = model_of("en").tag(Document("1", "No fever or cough.", entities), keep_entities=True)
    expected = [{"negated": False}, {"severity": "mild", "negated": True}]
    assert [entity.attributes for entity in tagged.entities] == expected


def test_an_entity_names_its_cue_on_request(model_of, marked, cli, tmp_path):
    model_of("en").save(tmp_path / "model")
    nerfw.write([marked("She DENIES [fever].\nAllergies:\n[Latex]")], tmp_path / "in.jsonl")
    arguments = ["--keep-entities", "--jobs", 1, "--set", "stages.context.explain=true"]
    cli(
        ["tag", tmp_path / "model", tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl", *arguments]
    )
    assert [
        e["attributes"] for e in json.loads((tmp_path / "out.jsonl").read_text())["entities"]
    ] == [
        {"negated": True, "negated_cue": "DENIES"},
        {"allergy": True, "allergy_cue": "section: allergies"},
    ]


def test_a_new_model_has_the_rules_where_its_pack_has_cues(corpus, tmp_path):
    found = nerfw.train(corpus[0], "en", jobs=1).tag("She denies chest pain.").entities
    assert found and all(entity.attributes == {"negated": True} for entity in found)
    (tmp_path / "xx.toml").write_text('name = "X"')
    assert not nerfw.configure(tmp_path / "xx.toml").stages
    with pytest.raises(ConfigError, match="needs cues"):
        nerfw.train(corpus[0], tmp_path / "xx.toml", settings={"stages.context": "context"})


def test_cues_are_found_among_a_files_own_tokens():
    model = nerfw.train(None, "en", settings={"tagger": False, "tokenizer": "given"})
    tokens = GivenTokens([0, 4], [3, 8], [0])
    note = Document("1", "s/p CABG", [Entity.at("P", 4, 8)], tokens=tokens)
    assert model.tag(note, keep_entities=True).entities[0].attributes == {"historical": True}


OWN_PACK = """
extends = "en"
[cues]
pseudo = ["never"]
words.kin = ["stepfather"]
attributes.negated.before.series = ["{zip|nada} for"]
attributes.planned.before.phrase = ["booked for"]
"""


def test_a_pack_adds_to_the_shipped_cues(rules, marked, attributes_by, tmp_path):
    (tmp_path / "ward.toml").write_text(OWN_PACK)
    rules(tmp_path / "ward.toml").save(tmp_path / "model")
    (tmp_path / "ward.toml").unlink()
    model = nerfw.load(tmp_path / "model")
    assert model.config.language.code == "en"
    note = marked("Nada for [fever|n]. No [rash|n]. Never [well]. Stepfather has [gout|f].")
    assert attributes_by(model, note) == [entity.attributes for entity in note.entities]
    assert attributes_by(model, marked("Booked for [surgery].")) == [{"planned": True}]


@pytest.mark.parametrize(
    ("pack", "message"),
    [
        ('extends = "ward.toml"', "extends itself"),
        ('extends = "gone.toml"', "does not exist"),
        ('extends = "english"', "language 'english'"),
        ('extends = ["en"]', "one language's code"),
        ('extends = "en"\ncues.pseudo = ["{a|b"]', "close each brace"),
        ('extends = "en"\ncues.pseudo = ["<kinn>"]', "cannot use <kinn>"),
        ('extends = "en"\ncues.words.loop = ["<loop>"]', "cannot use <loop>"),
        (f'extends = "en"\ncues.pseudo = ["{"{a|b}" * 60}"]', "fewer alternatives"),
        ('extends = "en"\ncues.attributes.family.overrides = ["past"]', "attribute 'past'"),
    ],
)
def test_a_bad_pack_gets_one_short_message(pack, message, rules, tmp_path):
    (tmp_path / "ward.toml").write_text(pack)
    with pytest.raises(ConfigError, match=message) as caught:
        rules(tmp_path / "ward.toml")
    assert len(str(caught.value)) < 500
