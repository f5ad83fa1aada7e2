import pickle
import random

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import ConfigError, InputError
from nerfw.files import Writer

ANY_ENTITY = ["jsonl", "brat", "semeval", "bioc"]
CONTIGUOUS = ["pubtator", "doccano", "label-studio", "prodigy", "i2b2"]
READ_BACK = [*ANY_ENTITY, *CONTIGUOUS, "conll"]
WORDS = [
    "gout",
    "5\u00a0mg",
    "Åsa",
    "a🙂",
    "#",
    '"',
    "<b>",
    "=1",
    "a|b",
    "e\u0301",
    "İ",
    "O",
    "x,y",
]
GOUT = Document("n", "gout", [Entity("P", ((0, 4),))])


def random_document(rng, name, format):
    text, spans = rng.choice(["", " "]), []
    for _ in range(rng.randrange(8)):
        word = rng.choice(WORDS)
        spans.append((len(text), len(text) + len(word)))
        text += word + rng.choice([" ", " ", "  ", "\n", "\r\n", "\t", ""])
    entities, taken = {}, set()
    for _ in range(len(spans) // 2):
        first, last = sorted(rng.choices(range(len(spans)), k=2))
        gappy = format in ANY_ENTITY and rng.random() < 0.5
        fragments = (spans[first], spans[last]) if gappy else ((spans[first][0], spans[last][1]),)
        if format != "conll" or taken.isdisjoint(range(first, last + 1)):
            taken.update(range(first, last + 1))
            entity = Entity(rng.choice(["Body-part", "Fynd/Sjukdom"]), fragments)
            entities[first, last] = entity
    return Document(name, text, list(entities.values()))


def content(document):
    """What stays when a format changes white space."""

    def place(offset):
        return len("".join(document.text[:offset].split()))

    keys = [([(place(a), place(b)) for a, b in e.fragments], e.label) for e in document.entities]
    return document.id, "".join(document.text.split()), sorted(keys)


@pytest.mark.parametrize("format", READ_BACK)
def test_round_trip_in_groups_from_a_worker(tmp_path, format):
    rng = random.Random(0)
    documents = [random_document(rng, f"n{number:03}", format) for number in range(150)]
    writer = Writer(tmp_path / "out", format=format)
    in_worker = pickle.loads(pickle.dumps(writer.format))
    writer.save(in_worker.render_group(group) for group in ([], documents[:70], [], documents[70:]))
    options = {"offsets": "utf-16"} if format == "doccano" else {}
    back = nerfw.read(tmp_path / "out", **options)
    assert list(map(content, back)) == list(map(content, documents))
    if format not in ("conll", "i2b2", "pubtator"):
        assert [each.text for each in back] == [each.text for each in documents]


@pytest.mark.parametrize("format", READ_BACK)
def test_a_label_with_a_space_survives_or_is_refused(tmp_path, found, format):
    documents = [Document("n", "a knee", [Entity("Body part", ((2, 6),))])]
    if format == "brat":
        with pytest.raises(InputError, match="label has no white space"):
            nerfw.write(documents, tmp_path / "out", format=format)
    else:
        nerfw.write(documents, tmp_path / "out", format=format)
        assert found(nerfw.read(tmp_path / "out")) == [("Body part", "knee")]


@pytest.mark.parametrize(
    ("format", "fragments"),
    [*((name, ((0, 4), (8, 11))) for name in [*CONTIGUOUS, "conll"]), ("conll", ((0, 4),))],
)
def test_what_a_format_cannot_hold_is_refused_or_counted(tmp_path, caplog, format, fragments):
    documents = [Document("n", "Knee is red", [Entity("A", fragments), Entity("B", ((0, 7),))])]
    with pytest.raises(InputError, match="--skip-unwritable"):
        nerfw.write(documents, tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())
    nerfw.write(documents, tmp_path / "out", format=format, skip_unwritable=True)
    assert caplog.messages == ["Entities left out, as this format cannot hold them: 1."]
    assert [entity.label for entity in nerfw.read(tmp_path / "out")[0].entities] == ["B"]


def test_brat_to_json_lines_and_back_keeps_everything(save, tmp_path):
    annotations = "T1\tP 0 4;8 11\tKnee red\nA1\tNegated T1\n#1\tAnnotatorNotes T1\tC1; x\n"
    save("in/a/n.txt", "Knee is red\r\n")
    save("in/a/n.ann", annotations)
    nerfw.write(nerfw.read(tmp_path / "in"), tmp_path / "a.jsonl.gz")
    nerfw.write(nerfw.read(tmp_path / "a.jsonl.gz"), tmp_path / "out", format="brat")
    assert (tmp_path / "out/a/n.ann").read_text() == annotations
    assert (tmp_path / "out/a/n.txt").read_bytes() == b"Knee is red\r\n"


def test_a_line_end_at_an_entitys_edge_breaks_no_brat_line(tmp_path, found):
    documents = [Document("n", "gout\r\nrash", [Entity("P", ((0, 5),))])]
    nerfw.write(documents, tmp_path / "out", format="brat")
    assert found(nerfw.read(tmp_path / "out")) == [("P", "gout")]


def test_output_replaces_no_input_and_no_folder(save, tmp_path):
    note = save("in/n.txt", "gout")
    (tmp_path / "link").hardlink_to(note)
    for target, inputs, format in [
        (note, [note], "jsonl"),
        (tmp_path / "link", [note], "jsonl"),
        (note, [note.parent], "jsonl"),
        (note.parent / "new", [note.parent], "brat"),
        (note.parent, [], "brat"),
        (note.parent, [], "jsonl"),
        (note, [], "brat"),
    ]:
        with pytest.raises(InputError):
            nerfw.write([GOUT], target, format=format, inputs=inputs)
    assert [each.read_text() for each in note.parent.iterdir()] == ["gout"]


def test_a_failed_write_keeps_the_old_file(save):
    path = save("a.conll", "old")
    with pytest.raises(InputError):
        nerfw.write([Document("n", "a", [Entity(label, ((0, 1),)) for label in "AB"])], path)
    assert path.read_text() == "old"


def test_an_unfinished_folder_is_not_read_and_is_written_again(save, tmp_path):
    save("out/UNFINISHED.nerfw", "")
    save("out/half.txt", "x")
    with pytest.raises(InputError, match="did not finish"):
        nerfw.read(tmp_path / "out")
    nerfw.write([GOUT], tmp_path / "out", format="brat")
    assert nerfw.read(tmp_path / "out") == [GOUT]


@pytest.mark.parametrize("name", ["../x", "a/../../x", "", ".hidden", "a\0", "x" * 300])
def test_an_id_cannot_leave_the_folder(tmp_path, name):
    with pytest.raises(InputError, match="file's name"):
        nerfw.write([Document(name, "x")], tmp_path / "deep/out", format="brat")


def test_repeated_ids_overwrite_nothing(tmp_path, caplog):
    nerfw.write([GOUT] * 3, tmp_path / "out", format="brat")
    assert [each.id for each in nerfw.read(tmp_path / "out")] == ["n", "n~2", "n~3"]
    assert "more than once" in caplog.messages[0]


def test_formats_that_cannot_be_written(tmp_path):
    with pytest.raises(ConfigError, match="not written"):
        nerfw.write([GOUT], tmp_path / "a.txt")
    with pytest.raises(ConfigError, match="-o"):
        nerfw.write([GOUT], None, format="brat")


def test_a_suffix_of_no_format_is_told(tmp_path, caplog):
    nerfw.write([], tmp_path / "a.jsonl.gz")
    assert not caplog.text
    nerfw.write([], tmp_path / "a.doc")
    assert "suffix .doc" in caplog.text
