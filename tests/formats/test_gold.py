"""What counts as gold: predictions, several annotators, labels and attributes."""

import json
import logging
import zipfile

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import ConfigError, InputError

READ_BACK = ["jsonl", "brat", "semeval", "i2b2", "bioc", "pubtator", "conll"]
READ_BACK += ["doccano", "label-studio", "prodigy"]
GOUT, RASH = Entity.at("Problem", 4, 8), Entity.at("Problem", 13, 17)
TEXT = "Has gout and rash"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("format", READ_BACK)
def test_predictions_stay_predictions(tmp_path, format):
    note = Document("a", TEXT)
    documents = [
        note.with_found([GOUT], "nerfw 9 model f00d"),
        Document("b", "Is well").with_found([], "nerfw 9 model f00d"),
        Document("c", TEXT, [RASH]),
        Document("d", "Not seen", annotated=False),
    ]
    nerfw.write(documents, tmp_path / "out", format=format)
    back = nerfw.read(tmp_path / "out")
    assert [(d.predicted, d.annotated, d.predicted_by) for d in back] == [
        *[(True, True, "nerfw 9 model f00d")] * 2,
        (False, True, ""),
        (False, False, ""),
    ]
    reviewed = nerfw.read(tmp_path / "out", reviewed=True)
    assert not any(document.predicted for document in reviewed)
    assert [len(document.entities) for document in reviewed] == [1, 0, 1, 0]


def test_one_file_of_a_folder_is_still_a_prediction(tmp_path):
    nerfw.write([Document("w/a", TEXT).with_found([GOUT])], tmp_path / "out", format="brat")
    assert nerfw.read(tmp_path / "out/w/a.ann")[0].predicted


def test_an_export_shows_review_or_does_not(read, tmp_path):
    def written(format):
        nerfw.write([Document("a", TEXT).with_found([GOUT])], tmp_path / format, format=format)
        return json.loads((tmp_path / format).read_text())

    (task,) = written("label-studio")
    task |= {"id": 88, "annotations": [{"completed_by": 1, **task["predictions"][0]}]}
    accepted = written("prodigy") | {"answer": "accept", "_task_hash": 1}
    exported = written("doccano") | {"id": 88, "Comments": []}
    documents = [read("a.json", lines(record))[0] for record in (task, accepted, exported)]
    assert [(d.id, d.predicted) for d in documents] == [("a", False), ("a", False), ("a", True)]


def doccano(*labels):
    texts = [TEXT, "Had gout", "Is well"]
    records = zip(texts, labels, strict=True)
    return lines(*({"id": n, "text": t, "label": spans} for n, (t, spans) in enumerate(records)))


@pytest.mark.parametrize("zipped", [False, True])
def test_an_idle_annotators_copy_yields(save, tmp_path, found, zipped):
    gout = [[4, 8, "P"]]
    files = {"eva.jsonl": doccano(gout, [], []), "olof.jsonl": doccano([], gout, [])}
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, content in files.items():
            archive.write(save(f"export/{name}", content), name)
    path = tmp_path / ("export.zip" if zipped else "export")
    assert [len(document.entities) for document in nerfw.read(path)] == [1, 1, 0]
    assert len(nerfw.read(path, annotations=False)) == 3
    # Eva's empty copy of a text that Olof annotated is no gold.
    assert [d.annotated for d in nerfw.read(path, annotator="eva")] == [True, False, True]
    copies = nerfw.read(path, annotator="all")
    assert [copy.meta["annotator"] for copy in copies] == ["eva"] * 3 + ["olof"] * 3


def two_annotators(folder, kind):
    copies = {"eva": GOUT, "olof": RASH}
    spans = {name: {"start": e.start, "end": e.end} for name, e in copies.items()}
    if kind in READ_BACK[:7]:
        for name, entity in copies.items():
            suffix = {"jsonl": ".jsonl", "bioc": ".xml", "conll": ".conll", "pubtator": ".txt"}
            path = folder / f"{name}{suffix.get(kind, '')}"
            nerfw.write([Document("n", TEXT, [entity])], path, format=kind)
        return folder
    labelled = {name: span | {"labels": ["Problem"]} for name, span in spans.items()}
    reviews = [
        {"completed_by": {"id": 1, "email": name}, "result": [{"value": value}]}
        for name, value in labelled.items()
    ]
    records = {
        "label-studio": [{"data": {"text": TEXT}, "annotations": reviews}],
        "minimal": [
            {"text": TEXT, "annotation_id": 1, "annotator": name, "ner": [value]}
            for name, value in labelled.items()
        ],
        "prodigy": [
            {
                "text": TEXT,
                "spans": [span | {"label": "P"}],
                "answer": "accept",
                "_session_id": name,
            }
            for name, span in spans.items()
        ],
    }
    (folder / "a.json").write_text(json.dumps(records[kind]))
    return folder / "a.json"


@pytest.mark.parametrize("kind", [*READ_BACK[:7], "label-studio", "minimal", "prodigy"])
def test_a_disagreement_needs_a_choice(tmp_path, kind):
    path = two_annotators(tmp_path, kind)
    with pytest.raises(InputError, match=r"eva and olof disagree.*--annotator"):
        nerfw.read(path)
    for choice, text in ("olof,eva", "rash"), ("eva", "gout"), ("ulla,olof,*", "rash"):
        (document,) = nerfw.read(path, annotator=choice)
        assert [entity.text for entity in document.entities] == [text]
    with pytest.raises(InputError, match="no annotator 'ulla', only eva, olof"):
        nerfw.read(path, annotator="ulla")


def test_equal_notes_of_two_patients_are_no_copies(save, tmp_path):
    nerfw.write([Document("a", TEXT, [GOUT]), Document("b", TEXT)], tmp_path / "x", format="brat")
    assert len(nerfw.read(tmp_path / "x")) == 2
    for name in "ab":
        save(f"y/{name}.jsonl", lines({"text": name, "label": []}, {"text": "Seen", "label": []}))
    assert len(nerfw.read(tmp_path / "y")) == 4


def test_copies_too_far_apart_are_refused(save, tmp_path, monkeypatch):
    monkeypatch.setattr("nerfw.files.annotators._HELD_CHARACTERS", 150)
    for name in "ab":
        save(f"{name}.jsonl", doccano([], [], []))
    with pytest.raises(InputError, match="between two annotators' copies"):
        nerfw.read(tmp_path)


def test_spans_are_trimmed(read):
    (document,) = read("a.jsonl", lines({"text": TEXT, "label": [[3, 9, "Problem"]]}))
    assert document.entities == (GOUT,)


def labelled(*labels):
    return lines(*({"text": TEXT, "entities": [[4, 8, label]]} for label in labels))


def test_labels_that_differ_in_spelling(read, found):
    assert found(read("a.jsonl", labelled("Sign", " Sign"))) == [("Sign", "gout")] * 2
    content = labelled("Sign", "sign", "SIGN ")
    with pytest.raises(InputError, match=r"'SIGN ', 'Sign', 'sign'.*'SIGN=Sign,sign=Sign,\*'"):
        read("a.jsonl", content)
    assert found(read("a.jsonl", content, labels="SIGN=Sign,sign=Sign,*")) == [("Sign", "gout")] * 3
    assert len(set(found(read("a.jsonl", content, labels="Sign,sign,SIGN")))) == 3


@pytest.mark.parametrize("names", ["A=X, B", ["A=X", "B"], {"A": "X", "B": "B"}])
def test_labels_are_renamed_and_kept(read, found, tmp_path, caplog, names):
    documents = read("a.jsonl", labelled("A", "B", "C"), labels=names)
    assert found(documents) == [("X", "gout"), ("B", "gout")]
    assert {document.labels for document in documents} == {("X", "B")}
    assert "C entities (1)" in caplog.text
    nerfw.write(documents, tmp_path / "b.jsonl")
    assert nerfw.read(tmp_path / "b.jsonl") == documents


def test_renaming_labels_keeps_each_code_of_a_span(tmp_path):
    stated = [("A", "M10"), ("A", "M79"), ("B", "M79")]
    entities = [nerfw.Entity.at(label, 0, 4, concept=code) for label, code in stated]
    nerfw.write([nerfw.Document("1", "gout", entities)], tmp_path / "a.jsonl")
    [document] = nerfw.read(tmp_path / "a.jsonl", labels="A=X,B=X")
    assert [entity.codes for entity in document.entities] == [["M10"], ["M79"]]


def test_mistakes_in_labels(read):
    assert read("a.jsonl", labelled("A", "C"), labels="A=X,*")[1].labels is None
    with pytest.raises(InputError, match="keeps none of its labels: A"):
        read("a.jsonl", labelled("A"), labels="Z")
    for names in "A=", "A=X,A=Y":
        with pytest.raises(ConfigError):
            read("a.jsonl", labelled("A"), labels=names)


def test_attributes_are_renamed(save, cli):
    save("n.txt", TEXT)
    stated = ["Polarity T1 Neg", "Time T1 Past", "Kin T1", "Grade T1 2", "Side T1 left"]
    path = save("n.ann", "T1\tP 4 8\tgout\n" + "".join(f"A1\t{line}\n" for line in stated))
    names = "Polarity:Neg=negated,Past=historical,Kin=family,Grade=severity,Nope=allergy"
    result = cli(["convert", path, "--attributes", names])
    flags = dict.fromkeys(["negated", "historical", "family"], True)
    (entity,) = json.loads(result.stdout)["entities"]
    assert entity["attributes"] == flags | {"severity": "2", "Side": "left"}
    assert "found no Nope" in result.stderr


@pytest.mark.parametrize(
    ("tags", "illegal"),
    [
        ("B-X O I-X I-X", 1),
        ("B-X I-Y O B-X", 1),
        ("I-X O I-X B-X", 0),
        ("X O X X", 0),
        ("S-X O B-X I-X", 1),
        ("B-X E-X O S-X", 0),
    ],
)
def test_illegal_tags_are_counted(read, tags, illegal):
    (document,) = read("a.conll", "".join(f"w\t{tag}\n" for tag in tags.split()))
    assert [(s.repaired, s.illegal_tags) for s in document.slips] == [(True, True)] * illegal


def test_a_reader_says_what_it_decided(read, caplog):
    caplog.set_level(logging.INFO, "nerfw")
    read("a.csv", "note_id,body\n1,Has gout\n")
    assert caplog.messages[0].endswith("Read as csv; text in 'body'; ids in 'note_id'.")


def test_dictionaries():
    gappy = Entity("P", ((0, 3), (9, 12)), 0.5, {"negated": True})
    document = Document("a", TEXT, [gappy], {"k": [1]}, labels=("P",), unknown=((13, 17),))
    for original in (
        document.with_fields(weight=2.0),
        document.with_found([GOUT]),
        Document("b", "", annotated=False),
    ):
        record = original.to_dict()
        assert record == json.loads(json.dumps(record))
        assert Document.from_dict(record) == original
    assert Document.from_dict({"text": "x", "ward": 4}).meta == {"ward": 4}
    for record in {}, {"text": 5}, {"text": "x", "entities": [{"label": "P"}]}:
        with pytest.raises(InputError):
            Document.from_dict(record)
