import random

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.plugin import InputError

FINDINGS = ["fever", "cough", "rash", "nausea", "edema", "gout", "anemia", "vertigo", "asthma"]
KNOWN = ["No [{}|n] today.", "She denies [{}|n].", "She has [{}].", "Reports [{}] at night."]
LOCAL = ["Zilch on [{}|n].", "The no show had [{}].", "No-go [{}] noted."]
"""A ward's jargon, which the rules get wrong."""


def train(documents, **settings):
    return nerfw.train(documents, "en", settings={"tagger": False, **settings})


def f1(model, gold, name="negated"):
    return nerfw.evaluate(model, gold, keep_entities=True).attributes[name].f1


@pytest.fixture(scope="module")
def notes(marked):
    def make(count, seed=0, templates=KNOWN * 3 + LOCAL, label="Finding"):
        choose = random.Random(seed)
        lines = (choose.choice(templates).format(choose.choice(FINDINGS)) for _ in range(count))
        parsed = (marked(line, label) for line in lines)
        return [Document(f"{seed}-{n}", note.text, note.entities) for n, note in enumerate(parsed)]

    return make


@pytest.fixture(scope="module")
def learned(notes):
    return train(notes(300))


def test_it_learns_what_the_rules_miss_and_is_saved(learned, notes, rules, tmp_path):
    test = notes(100, 1, KNOWN + LOCAL)
    learned.save(tmp_path / "model")
    assert f1(rules("en"), test) < 0.9
    assert f1(nerfw.load(tmp_path / "model"), test) == 1


def test_attributes_that_the_gold_lacks_are_left_to_the_rules(learned, marked, attributes_by):
    assert attributes_by(learned, marked("Her father had [gout].")) == [{"family": True}]


@pytest.mark.parametrize("count", [5, 20, 100])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_noisy_examples_are_no_worse_than_the_rules(count, seed, notes, rules):
    noisy = (KNOWN + LOCAL) * 3 + ["No [{}] today.", "She has [{}|n]."]
    gold = notes(count - 1, seed, noisy) + notes(1, 9, KNOWN[:1])
    unseen = ["Negative for [{}|n].", "[{}|n] was ruled out.", "Worsening [{}]."]
    test = notes(200, 7, KNOWN + LOCAL + unseen)
    assert f1(train(gold), test) >= f1(rules("en"), test)


def test_documents_without_attributes_teach_nothing_if_nobody_looked(notes, caplog):
    unmarked = notes(600, 2, [template.replace("|n", "") for template in KNOWN])
    model = train(notes(60, 3, KNOWN) + unmarked)
    assert "not to be annotated" in caplog.text
    assert f1(model, notes(100, 4, KNOWN)) == 1


def test_labels_without_attributes_keep_the_rules(notes, marked, attributes_by):
    model = train(notes(200) + notes(200, 2, ["No [{}] today."], label="Drug"))
    assert attributes_by(model, marked("No [aspirin] today.", "Drug")) == [{"negated": True}]


def test_it_can_overrule_the_rules_but_not_the_input(learned, marked, attributes_by):
    explaining = learned.adjusted({"stages.context.explain": True})
    assert attributes_by(explaining, marked("No-go [rash] noted.")) == [{}]
    stated = learned.tag(marked("No-go [rash|n] noted."), keep_entities=True)
    assert stated.entities[0].attributes == {"negated": True}


def graded(count, seed):
    choose = random.Random(seed)
    for number in range(count):
        word, grade = choose.choice([("Slight", "low"), ("Awful", "high"), ("Some", None)])
        text = f"{word} {choose.choice(FINDINGS)}"
        attributes = {"grade": grade} if grade else {}
        yield Document(str(number), text, [Entity.at("P", len(word) + 1, len(text), **attributes)])


def test_it_learns_a_named_attribute_with_several_values(attributes_by, tmp_path):
    """Even in a language with no cues."""
    (tmp_path / "xx.toml").write_text('name = "X"')
    settings = {"tagger": False, "stages.attributes": {"use": "attributes", "names": ["grade"]}}
    model = nerfw.train(graded(150, 0), tmp_path / "xx.toml", settings=settings)
    for note in graded(30, 1):
        assert attributes_by(model, note) == [note.entities[0].attributes]


def test_a_misspelt_name_is_refused():
    with pytest.raises(InputError, match=r"'Grade'\. The gold has: grade"):
        train(graded(9, 0), **{"stages.attributes": {"use": "attributes", "names": ["Grade"]}})


def test_it_keeps_no_word_of_a_single_note(notes, marked):
    private = marked("Quillfeather has [gout]. " * 9)
    stage = train([*notes(300), private]).pipeline.parts["stages.attributes"]
    assert stage.holds(["Quillfeather", "Zilch"]).tolist() == [False, True]


def test_i2b2_assertions_are_learned_by_default(tmp_path, attributes_by, marked):
    for number in range(60):
        word, assertion = [("Zilch", "absent"), ("Has", "present")][number % 2]
        finding = FINDINGS[number % len(FINDINGS)]
        concept = f'c="{finding}" 1:1 1:1||t="problem"'
        (tmp_path / f"{number}.txt").write_text(f"{word} {finding} on day {number} .\n")
        (tmp_path / f"{number}.con").write_text(f"{concept}\n")
        (tmp_path / f"{number}.ast").write_text(f'{concept}||a="{assertion}"\n')
    model = train(nerfw.read(tmp_path))
    assert attributes_by(model, marked("Zilch [gout] on day 2 .", "problem")) == [{"negated": True}]
