import json
import random

import pytest

import nerfw
from nerfw.errors import InputError


@pytest.fixture
def brat(save):
    def brat(text, lines, **options):
        save("n.txt", text)
        (document,) = nerfw.read(save("n.ann", lines), **options)
        return document

    return brat


def spans(document):
    return [entity.fragments for entity in document.entities]


@pytest.mark.parametrize("offsets", ["14 18", "13 17"])
def test_line_ends_count_as_one_or_two(brat, offsets):
    document = brat("No rash.\r\nHas gout.", f"T1\tProblem {offsets}\tgout\n")
    assert (document.text, spans(document)) == ("No rash.\r\nHas gout.", [((14, 18),)])
    assert not document.slips


def test_offsets_from_before_line_ends_were_converted(brat):
    assert spans(brat("No rash.\nHas gout.", "T1\tProblem 14 18\tgout")) == [((13, 17),)]


@pytest.mark.parametrize(
    ("text", "annotations"),
    [
        ("Has gout.", "\ufeffT1\tProblem 4 8\tgout"),
        ("\ufeffHas gout.", "T1\tProblem 4 8\tgout"),
        ("\ufeffHas gout.", "T1\tProblem 5 9\tgout"),
    ],
)
def test_byte_order_marks(brat, text, annotations):
    document = brat(text, annotations)
    assert (document.text, spans(document)) == ("Has gout.", [((4, 8),)])


@pytest.mark.parametrize("seed", range(20))
def test_every_way_of_counting_finds_the_same_words(brat, seed):
    rng = random.Random(seed)
    words = [f"{rng.choice(['å', '🙂', 'a', '测'])}w{n}" for n in range(12)]
    text = "".join(word + rng.choice([" ", "\r\n"]) for word in words)
    encoding, size = rng.choice([("utf-8", 1), ("utf-16-le", 2), ("utf-32-le", 4)])
    counted = text.replace("\r\n", rng.choice(["\n", "\r\n"]))

    def offset(position):
        return len(counted[:position].encode(encoding)) // size

    lines = [
        f"T{n}\tX {offset(counted.index(word))} {offset(counted.index(word) + len(word))}\t{word}"
        for n, word in enumerate(words)
    ]
    document = brat(text, "\n".join(lines))
    assert [text[entity.start : entity.end] for entity in document.entities] == words
    assert not document.slips


@pytest.mark.parametrize(
    ("entity", "options"), [({"text": "cough"}, {}), ({}, {"offsets": "utf-16"})]
)
def test_browser_offsets(read, entity, options):
    record = {
        "text": "🙂 mild cough",
        "entities": [{"label": "P", "start": 8, "end": 13, **entity}],
    }
    assert spans(read("n.jsonl", json.dumps(record), **options)[0]) == [((7, 12),)]


@pytest.mark.parametrize("text", ["Has \u200b mild asthma", "chest\npain", "hjärt-\u2028svikt"])
def test_odd_characters_keep_offsets(read, text):
    record = {"text": f"> {text}", "entities": [{"label": "P", "start": 2, "end": 2 + len(text)}]}
    (document,) = read("n.jsonl", json.dumps(record, ensure_ascii=False))
    assert document.entities[0].text == text


def test_one_slip_in_a_tiny_input_is_an_error(brat):
    with pytest.raises(InputError, match=r"n\.ann, line 2: .* likely offsets are 4-9") as error:
        brat("Had fever today", "T1\tTime 10 15\ttoday\nT2\tProblem 5 10\tfever\n")
    assert "fever" not in str(error.value)


def test_a_few_slips_are_repaired_or_left_out_and_listed(save, tmp_path, caplog):
    save("good.txt", "gout " * 400)
    save("good.ann", "".join(f"T{n}\tP {5 * n} {5 * n + 4}\tgout\n" for n in range(400)))
    save("bad.txt", "Had fever today. A rash here, and then later a rash there.")
    save("bad.ann", "T1\tP 5 10\tfever\nT2\tP 30 34\trash\nT3\tP 0 3\tcough\n")
    bad, _ = nerfw.read(tmp_path)
    assert spans(bad) == [((4, 9),)]
    assert [(slip.line, slip.repaired) for slip in bad.slips] == [(1, True), (2, False), (3, False)]
    assert "1 repaired, 2 left out" in caplog.messages[0]
    assert len(caplog.messages) == 4


def test_slips_can_be_tolerated_or_not_looked_at(brat):
    assert brat("Had fever", "T1\tP 3 8\tfever", tolerate_slips=True).slips[0].repaired
    assert not brat("Had fever", "nonsense", annotations=False).annotated


def test_a_gap_of_white_space_is_no_gap_until_brat_is_written(brat, tmp_path):
    line = "T1\tProblem 0 5;6 10\tchest pain\n"
    document = brat("chest\npain", line)
    assert spans(document) == [((0, 10),)]
    nerfw.write([document], tmp_path / "out", format="brat")
    assert (tmp_path / "out/n.ann").read_text() == line


def test_fragments_are_sorted_and_two_labels_kept(brat):
    document = brat("Knee is red, and swollen", "T1\tA 17 24;0 4\tswollen Knee\nT2\tB 0 4;17 24")
    assert [e.key for e in document.entities] == [(((0, 4), (17, 24)), label) for label in "AB"]


def test_other_brat_lines_load(brat):
    document = brat(
        "gout",
        "T1\tP 0 4\tgout\nA1\tNegated T1\nA2\tLevel T1 High\nR1\tIs Arg1:T1 Arg2:T1\t\n"
        "E1\tP:T1\nN1\tReference T1 DB:1\tGout\n*\tEquiv T1 T1\n#1\tAnnotatorNotes T1\tsure\n",
    )
    assert document.entities[0].attributes == {
        "Negated": True,
        "Level": "High",
        "note": "sure",
        "concept": "DB:1",
        "concept_name": "Gout",
    }


def test_empty_annotations_differ_from_missing_ones(save, tmp_path):
    for name, content in {"a.txt": "x", "a.ann": "", "b.txt": "y"}.items():
        save(name, content)
    assert [(each.id, each.annotated) for each in nerfw.read(tmp_path)] == [
        ("a", True),
        ("b", False),
    ]


def test_annotations_without_their_text(save):
    with pytest.raises(InputError, match="have no text"):
        nerfw.read(save("a.ann", "T1\tP 0 1\tx").parent)
