import json

import pytest

import nerfw
from nerfw_plugins.taggers.chain.tagger import Mixture


def found(suspects):
    return [(suspect.kind, suspect.document.id, suspect.entity.text) for suspect in suspects.ranked]


def test_each_kind_of_mistake_is_found_first(cli, make_notes, marked, tmp_path):
    mistakes = [
        marked("<b>", "Takes aspirin for [gout:Problem]. <script>"),
        marked("spurious", "Takes [insulin:Drug] for [gout:Problem] after [lunch:Drug]."),
        marked("label", "Takes [heparin:Problem] for [asthma:Problem]."),
        marked("bounds", "Takes [digoxin:Drug] for heart [failure:Problem]."),
    ]
    nerfw.write(make_notes(30) + mistakes, tmp_path / "gold.jsonl")
    command = f"check {tmp_path}/gold.jsonl --lang en --suspects"
    result = json.loads(cli(f"{command} --json -o {tmp_path}/report.html").stdout)
    suspects = result["suspects"]
    assert {(s["kind"], s["id"], s["start"], s["end"], s["label"]) for s in suspects[:4]} == {
        ("missed", "<b>", 6, 13, "Drug"),
        ("spurious", "spurious", 29, 34, "Drug"),
        ("label", "label", 6, 13, "Problem"),
        ("bounds", "bounds", 24, 31, "Problem"),
    }
    changes = {s["kind"]: s["suggested"] for s in suspects[:4]}
    assert changes["label"]["label"] == "Drug" and changes["bounds"]["text"] == "heart failure"
    scores = [suspect["score"] for suspect in suspects]
    assert scores == sorted(scores, reverse=True) and result["types"]
    page = (tmp_path / "report.html").read_text()
    assert (
        page.count("<article") == len(suspects)
        and page.count("<script>") == 1
        and "&lt;b&gt;" in page
    )
    assert "heart failure [Problem]" in cli(command).stdout


def test_what_was_not_looked_for_is_not_missed(make_notes, marked):
    unknown = marked("u", "Takes aspirin for [gout:Problem].", unknown=[(6, 13)])
    inputs = {"a": [*make_notes(20), unknown], "b": make_notes(20, 1, ["Problem"])}
    assert found(nerfw.find_suspects(inputs, "en")) == []
    inputs["b"].append(marked("slip", "Takes aspirin for gout. Takes insulin for [gout:Problem]."))
    [suspect] = nerfw.find_suspects(inputs, "en").to_dict()["suspects"]
    assert (suspect["file"], suspect["id"], suspect["text"]) == ("b", "slip", "gout")


@pytest.mark.parametrize("nested", [False, True])
def test_a_word_inside_an_entity_is_missed_only_where_entities_nest(nested, make_notes, marked):
    notes = make_notes(40) + [marked(f"h{n}", f"The [heart:Part] is {n}.") for n in range(9)]
    for number, note in enumerate(notes if nested else []):
        starts = [entity.start for entity in note.entities if entity.text == "heart failure"]
        inner = [nerfw.Entity.at("Part", start, start + 5) for start in starts]
        notes[number] = note.with_entities([*note.entities, *inner])
    notes.append(marked("x", "Takes [aspirin:Drug] for [heart failure:Problem]."))
    assert found(nerfw.find_suspects(notes, "en")) == [("missed", "x", "heart")] * nested


def test_too_few_notes_get_a_message(make_notes):
    with pytest.raises(nerfw.NerfwError, match="3 or more must have entities"):
        nerfw.find_suspects(make_notes(2), "en")


def test_annotators_agreement_and_differences(cli, marked, tmp_path):
    copies = {
        "anna": ["[Aspirin:Drug] for [heart failure:Problem].", "[Gout:Problem], [flu:Problem]."],
        "ben": ["[Aspirin:Drug] for heart [failure:Problem].", "[Gout:Problem], flu."],
        "idle": ["Aspirin for heart failure.", "Gout, flu."],
    }
    for name, texts in copies.items():
        notes = [marked(f"n{number}", text) for number, text in enumerate(texts)]
        nerfw.write(notes, tmp_path / "gold" / name, format="brat")
    result = json.loads(cli(f"check {tmp_path}/gold --lang en --json").stdout)
    assert [tuple(row.values()) for row in result["agreement"]] == [
        ("Drug", 2, 1, 1),
        ("Problem", 5, 2 / 5, 4 / 5),
        ("all", 7, 4 / 7, 6 / 7),
    ]
    places = [(r["at"], r["first marked"], r["second marked"]) for r in result["differences"]]
    assert places == [
        (12, "heart failure [Problem]", "failure [Problem]"),
        (6, "flu [Problem]", ""),
    ]
    assert result["files"][0]["documents"] == 2 and not result["repeated_within_files"]


def test_no_tagger_is_pretrained_only_to_be_thrown_away(make_notes, marked, monkeypatch):
    corpora = []
    monkeypatch.setattr(Mixture, "pretrains", True)
    monkeypatch.setattr(Mixture, "pretrain", lambda self, corpus: corpora.append(corpus))
    notes = [*make_notes(30), marked("x", "Takes aspirin for [gout:Problem].")]
    choices = {"unlabelled": notes, "settings": {"embeddings": False}, "jobs": 1}
    assert ("missed", "x", "aspirin") in found(nerfw.find_suspects(notes, "en", **choices))
    assert not corpora
    nerfw.train(notes, "en", **choices)
    assert len(corpora) == 1
