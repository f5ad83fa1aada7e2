import json

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError

GOUT = {"start": 4, "end": 8, "text": "gout", "labels": ["P"]}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def review(*values, **fields):
    return {"completed_by": 1, "result": [{"value": value} for value in values], **fields}


def task(*reviews):
    return {"id": 5, "data": {"text": "Has gout", "ward": "A"}, "annotations": reviews}


def test_the_native_record(tmp_path):
    entities = [Entity("Problem", ((0, 4), (8, 15)), 0.93), Entity("Body", ((0, 4),))]
    nerfw.write([Document("n1", "Knee is swollen.\u2028", entities)], tmp_path / "a.jsonl")
    (line,) = (tmp_path / "a.jsonl").read_text().splitlines()
    gappy = {"text": "Knee swollen", "fragments": [[0, 4], [8, 15]], "score": 0.93}
    assert json.loads(line) == {
        "id": "n1",
        "text": "Knee is swollen.\u2028",
        "entities": [
            {"label": "Problem", "start": 0, "end": 15, **gappy},
            {"label": "Body", "start": 0, "end": 4, "text": "Knee"},
        ],
    }


def test_empty_and_null_texts_give_a_document_each(read):
    documents = read("a.jsonl", lines(*({"text": text} for text in ["", "  ", None, float("nan")])))
    assert [(d.id, d.text) for d in documents] == [("1", ""), ("2", "  "), ("3", ""), ("4", "")]
    assert not any(each.annotated for each in documents)


RECORDS = [{"ID": 7, "Text": 'a "}" {\\', "Entities": [], "meta": {"x": [1]}, "y": 2}] * 2


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff\r\n" + lines(*RECORDS).replace("\n", "\r\n\r\n"),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_as_people_save_it(read, monkeypatch, content):
    monkeypatch.setattr("nerfw_plugins.formats.json_input._CHUNK", 7)
    assert read("a.json", content) == [Document("7", 'a "}" {\\', (), {"x": [1], "y": 2})] * 2


@pytest.mark.parametrize("cut", [1, 2, 9])
def test_a_list_that_breaks_off(read, cut):
    with pytest.raises(InputError, match="breaks off"):
        read("a.json", json.dumps(RECORDS)[:-cut])


def test_bad_records_are_reported_and_the_rest_go_on(read):
    content = b'{"text": "a"}\n{"text": \n[1]\n{"text": 5}\n{"text": "caf\xe9"}\n{"text": "b"}\n'
    errors = []
    assert [each.id for each in read("a.jsonl", content, on_error=errors.append)] == ["1", "6"]
    assert [error.line for error in errors] == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Has gout", "label": [[4, 8, "P"]], "Comments": []},
        {"data": "Has gout", "labels": [[4, 8, "P"]]},
        {"text": "Has gout", "entities": [{"start_offset": 4, "end_offset": 8, "label": "P"}]},
        {"text": "Has gout", "spans": [{"start": 4, "end": 8, "label": "P"}], "answer": "accept"},
        {"text": "Has gout", "annotation_id": 3, "ner": [GOUT]},
        task(review(GOUT, {"choices": ["x"]}), review(was_cancelled=True)),
        task(review(), review(GOUT, ground_truth=True)),
    ],
)
def test_exports_of_annotation_tools(read, found, record):
    assert found(read("a.json", json.dumps([record]))) == [("P", "gout")]


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Has gout", "spans": [], "answer": "reject"},
        {"text": "Has gout", "spans": [], "answer": "ignore"},
        {"text": "Has gout", "spans": [], "answer": "accept", "_view_id": "ner"},
        task() | {"predictions": [review(GOUT)]},
        task(review(was_cancelled=True)),
    ],
)
def test_what_nobody_annotated_in_full(read, record):
    (document,) = read("a.json", lines(record))
    assert (document.text, document.annotated) == ("Has gout", False)


def test_label_studio_without_offsets(read):
    with pytest.raises(InputError, match="line 1: A label has no 'start'"):
        read("a.json", lines(task(review({"text": "gout", "labels": ["P"]}))))


def test_doccano_counts_emoji_twice(read, found, tmp_path):
    for start in (7, 8):
        documents = read(
            "a.jsonl", lines({"text": "🙂 mild cough", "label": [[start, start + 5, "P"]]})
        )
        assert found(documents) == [("P", "cough")]
    nerfw.write(documents, tmp_path / "b.jsonl", format="doccano")
    assert json.loads((tmp_path / "b.jsonl").read_text())["label"] == [[8, 13, "P"]]
    with pytest.raises(InputError, match="offsets=utf-16"):
        read("a.jsonl", lines({"text": "🙂🙂 a b", "label": [[5, 6, "P"]]}))
