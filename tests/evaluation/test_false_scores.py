"""Ways to get a score that is not true."""

import random
import string

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError
from nerfw.outlines import count_known, outline_hashes
from nerfw.patients import patient_field
from nerfw.plugin import Slip


@pytest.fixture(scope="module")
def model(corpus):
    return nerfw.train(corpus[0][:60], "en", features="word", jobs=1)


def test_predictions_are_no_gold(model, corpus):
    tagged = list(model.tag_many(corpus[1]))
    for attempt in (
        lambda: nerfw.evaluate(model, tagged),
        lambda: nerfw.analyze(model, tagged),
        lambda: nerfw.score([*corpus[1][:1], *tagged[1:]], tagged),
    ):
        with pytest.raises(InputError, match=r"predictions.*--reviewed"):
            attempt()


def test_no_label_in_common_is_an_error_where_labels_count(model):
    gold = [Document("n", "She has asthma.", [Entity.at("DISO", 8, 14)])]
    for function in nerfw.evaluate, nerfw.analyze:
        with pytest.raises(InputError, match=r"Problem.*\(DISO\) have none in common"):
            function(model, gold)
    assert nerfw.evaluate(model, gold, mode="type-relaxed").gold_types == ["DISO"]


def test_what_the_gold_did_not_look_for_is_not_wrong():
    text, gout = "gout and warfarin or red rash here", Entity.at("Problem", 0, 4)
    gold = Document("n", text, [gout], labels=["Problem"], unknown=[(21, 24), (25, 29)])
    found = [
        gout,
        Entity.at("Drug", 9, 17),
        Entity.at("Problem", 21, 29),
        Entity.at("Problem", 25, 34),
    ]
    scores = nerfw.score([gold], [Document("n", text, found)])
    assert (scores.tp, scores.fp, scores.fn, scores.unjudged) == (1, 1, 0, 2)


def test_repairs_stand_with_the_scores():
    gold = Document("n", "gout", [Entity.at("Problem", 0, 4)])
    repaired = Document("n", "gout", gold.entities, slips=[Slip("", "p", 1, "Problem", True)])
    scores = nerfw.score([gold], [repaired])
    assert "0 in the gold, 1 in the predictions" in str(scores)
    assert scores.to_dict()["repairs"] == {"gold": 0, "predicted": 1}


def test_scores_say_how_many_texts_the_model_was_trained_on(model, corpus, tmp_path, cli):
    model.save(tmp_path / "model")
    seen = [note for note in corpus[0][:60] if note.entities][:7]
    nerfw.write([*seen, *corpus[1][:13]], mixed := tmp_path / "mixed.jsonl")
    for command in "evaluate", "analyze":
        assert "trained on 7 of these 20" in cli([command, tmp_path / "model", mixed]).stdout
    assert "trained on 7" in cli(["evaluate", tmp_path / "model", mixed, "--style", "csv"]).stderr
    assert "trained on" not in str(nerfw.evaluate(model, corpus[1]))


def test_training_refuses_the_whole_of_a_split(corpus, tmp_path, cli):
    nerfw.write(corpus[1], tmp_path / "all.jsonl")
    cli(["split", tmp_path / "all.jsonl", "-o", parts := tmp_path / "parts"])
    assert "held out" in cli(["train", parts, "--lang", "en", "-o", tmp_path / "m"], 1).stderr
    with pytest.raises(InputError, match="held out"):
        nerfw.train(nerfw.read(parts), "en")


def test_outlines_know_the_training_texts_and_no_others(corpus):
    train, test = corpus
    hashes = outline_hashes(train)
    assert (count_known(train, hashes), count_known(test, hashes)) == (len(train), 0)


@pytest.mark.parametrize("padding", ["", " and is well" * 20])
def test_an_outline_confirms_no_name_and_no_number(padding):
    def note(name, number):
        return [
            Document("n", f"gout in {name}, no. {number}{padding}", [Entity.at("Problem", 0, 4)])
        ]

    rng, hashes = random.Random(0), outline_hashes(note("Quillfeather", 190455))
    assert count_known(note("Quillfeather", 7), hashes) == 1
    names = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(1000)]
    assert 200 < sum(count_known(note(name, 190455), hashes) for name in names) < 300


@pytest.mark.parametrize(
    ("names", "held_out"),
    [
        (["train.jsonl", "dev.jsonl", "test.jsonl"], 2),
        (["a/Train/1.jsonl", "a/Test/1.jsonl", "b/test/1.jsonl"], 1),
        (["x_TrainingSet-0-of-3.jsonl", "x_TestSet-0-of-1.jsonl"], 1),
        (["training_injury.jsonl", "test_results.jsonl", "interval.jsonl"], 0),
    ],
)
def test_a_folders_held_out_parts_are_known(tmp_path, names, held_out):
    for name in names:
        nerfw.write([Document(name, f"gout {name}", [Entity.at("Problem", 0, 4)])], tmp_path / name)
    documents = nerfw.read(tmp_path)
    assert sum(document.held_out for document in documents) == held_out
    assert not any(document.held_out for document in nerfw.split(documents, {"all": 1})["all"])


def test_split_keeps_a_patient_together_unasked(caplog):
    notes = [Document(str(n), f"note {n}", meta={"Patient ID": n % 10}) for n in range(100)]

    def patients(**options):
        parts = nerfw.split(notes, **options).values()
        return sum(len({note.meta["Patient ID"] for note in part}) for part in parts)

    assert patients() == 10 < patients(group="none")
    assert "grouped by their field 'Patient ID'" in caplog.text
    assert patient_field({"mrn": 1, "SUBJECT_ID": 2}) == "SUBJECT_ID"
    assert patient_field({"patient_age": 1, "subject": 2, "outpatient": 3}) is None


def test_a_file_of_predictions_is_gold_only_if_reviewed(model, corpus, tmp_path, cli):
    model.save(tmp_path / "model")
    nerfw.write(model.tag_many(corpus[1]), found := tmp_path / "found.jsonl")
    study = ["experiment", "learning-curve", "--lang", "en", "--train", found, "--dry-run"]
    for command in ["evaluate", tmp_path / "model", found], ["compare", found, found, found], study:
        assert "--reviewed" in cli(command, 1).stderr
        cli([*command, "--reviewed"])


def test_an_illegal_tag_in_a_file_is_counted(tmp_path, cli):
    for name, tag in ("gold", "B"), ("found", "I"):
        rows = f"No O\ngout B-Problem\nor O\nback {tag}-Problem\npain I-Problem\n"
        (tmp_path / f"{name}.conll").write_text(rows)
    printed = cli(["score", tmp_path / "gold.conll", tmp_path / "found.conll"]).stdout
    assert "0 in the gold, 1 in the predictions" in printed
