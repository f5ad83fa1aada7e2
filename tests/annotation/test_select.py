import json
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest

import nerfw
from nerfw.annotation import selection
from nerfw.chain.loss import tag_marginals
from nerfw.data import in_groups

NEW = ["ox cart", "ox cart", "blue 5 fig"]


@pytest.fixture(scope="module")
def model(make_notes):
    return nerfw.train(make_notes(20), "en", jobs=1)


@pytest.fixture(scope="module")
def pool(make_notes):
    """Familiar notes, with the ids `s1...`, and a few with new drugs."""
    new = [make_notes(1, seed, drugs=[drug])[0] for seed, drug in enumerate(NEW, 2)]
    return [note.with_fields(entities=(), annotated=False) for note in make_notes(40, 1) + new]


def ids(documents):
    return [document.id for document in documents]


def test_doubted_notes_come_first_and_differ_from_each_other(model):
    notes = [
        "Takes aspirin for gout.",
        "Takes zoq for asthma.",
        "For gout. Takes zoq.",
        "Takes wib.",
    ]
    chosen = nerfw.select(model, iter(notes), 2)
    assert sorted(word for word in ("zoq", "wib") for note in chosen if word in note.text) == [
        "wib",
        "zoq",
    ]
    assert chosen == list(model.tag_many(chosen)) and all(note.predicted for note in chosen)


def test_of_two_notes_with_one_doubt_the_shorter_wins(model, make_notes):
    short = "Takes ox cart for gout."
    long = " ".join([short, *(note.text for note in make_notes(5, 7))])
    assert ids(nerfw.select(model, [long, short], 1)) == ["2"]


def test_no_copy_no_training_note_and_nothing_excluded(model, pool, make_notes, caplog):
    copies = [note.with_fields(id="copy", text=f"Day 12: {note.text.upper()}") for note in pool]
    notes = [*pool, *copies, *make_notes(20), "", " "]
    chosen = nerfw.select(model, notes, 200, exclude=[note.text + " Bye." for note in pool[:5]])
    texts = [note.text.removeprefix("Day 12: ").lower() for note in chosen]
    assert sorted(texts) == sorted(note.text.lower() for note in pool[5:])
    assert "near-copies" in caplog.text
    with pytest.raises(nerfw.NerfwError, match="None of the pool's 20 notes is left"):
        nerfw.select(model, make_notes(20), 3)


def test_memory_is_flat_and_copies_cannot_flood_the_shortlist(model, pool, monkeypatch):
    monkeypatch.setattr(selection, "_LEAST_SHORTLIST", 20)
    monkeypatch.setattr(selection, "in_groups", lambda notes: in_groups(notes, 20_000))

    def peak(copies):
        flood = (f"{pool[-1].text} {number}" for number in range(copies))
        tracemalloc.start()
        chosen = nerfw.select(model, (note for part in (pool[:-1], flood) for note in part), 2)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sum("fig" in note.text for note in chosen) == 1 and len(chosen) == 2
        return size

    assert peak(400) + 500_000 > peak(4000)


def test_workers_choose_the_same(model, pool, monkeypatch):
    monkeypatch.setattr(selection, "in_groups", lambda notes: in_groups(notes, 2000))
    assert nerfw.select(model, pool, 5, jobs=2) == nerfw.select(model, pool, 5, jobs=1)


def test_a_model_of_terms_alone_chooses_many_different_terms(tmp_path):
    (tmp_path / "drugs.csv").write_text("term,code\naspirin,A\nheparin,H\ninsulin,I\n")
    model = nerfw.train(None, "en", terms=[f"Drug={tmp_path}/drugs.csv"])
    pool = ["Slept well.", "Aspirin and heparin given.", "Heparin then aspirin.", "Needs insulin."]
    first, second = nerfw.select(model, pool, 2)
    assert first.id in "23" and second.id == "4"
    assert second.entities[0].attributes == {"concept": "I", "concept_name": "insulin"}


def test_tag_marginals_agree_with_the_scores_of_entities(model):
    batch = model.pipeline.batch([nerfw.Document("", "Takes ox for gout.")])
    scheme, scores = model.pipeline.scheme, model.pipeline.tagger.chain_scores(batch)
    marginals = tag_marginals(scheme.chains, batch.sentence_bounds, scores)
    [[entity, _]] = scheme.decode(batch, *scores)
    assert np.allclose(marginals.sum(axis=1), 1, atol=1e-5)
    tag = scheme.chains[0].numbers["S-Drug"]
    assert marginals[1, tag] == pytest.approx(entity.score, abs=1e-3)


def test_label_studio_gets_predictions_and_their_controls(cli, model, pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model")
    nerfw.write([*pool, nerfw.Document("denied", "Takes no aspirin for gout.")], "pool.jsonl")
    cli("select model pool.jsonl -n 50 -o next.json --to label-studio")
    tasks = json.loads((tmp_path / "next.json").read_text())
    results = [result for task in tasks for result in task["predictions"][0]["result"]]
    interface = ElementTree.parse("next.labeling.xml")
    controls = {(tag.get("name"), tag.tag.lower()) for tag in interface.iter() if tag.get("toName")}
    assert {(result["from_name"], result["type"]) for result in results} < controls
    assert [label.get("value") for label in interface.iter("Label")] == ["Drug", "Problem"]


def test_a_round_through_brat(cli, model, pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model")
    nerfw.write(pool, "pool.jsonl")
    with (tmp_path / "pool.jsonl").open("a") as file:
        file.write("{broken\n")
    command = "select model pool.jsonl -n 4"
    cli(f"{command} -o next --to brat", 3)
    assert "[entities]\nDrug\nProblem\n" in (tmp_path / "next" / "annotation.conf").read_text()
    assert "--reviewed" in cli("train next --lang en -o second", 1).stderr
    cli("train next --lang en -o second --reviewed")
    assert "would change the input" in cli(f"{command} -o pool.jsonl", 1).stderr
    printed = cli(f"{command} --exclude next", 3).stdout.splitlines()
    assert len({json.loads(line)["id"] for line in printed} - {*ids(nerfw.read("next"))}) == 4
