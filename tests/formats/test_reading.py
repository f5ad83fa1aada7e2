import json
import os
import threading

import pytest

import nerfw
from nerfw import Document, Registry
from nerfw.errors import ConfigError, InputError
from nerfw.plugin import Component
from nerfw.plugin.formats import Format

SAMPLES = {
    "a.txt": "Fiebre y úlcera",
    "a.jsonl": '{"text": "Fiebre y úlcera"}',
    "a.csv": "id,text\n1,Fiebre y úlcera",
    "a.conll": "Fiebre\tO\ny\tO\núlcera\tO",
    "a.pubtator": "1|t|Fiebre y úlcera",
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_are_never_guessed(read, name, encoding):
    content = SAMPLES[name].encode(encoding)
    with pytest.raises(InputError, match=f"{name}.*--encoding"):
        read(name, content)
    assert read(name + ".gz", content, encoding=encoding)[0].text == "Fiebre y úlcera"


@pytest.mark.parametrize("name", SAMPLES)
def test_standard_input_is_recognised(name, cli):
    result = cli(["convert", "-"], input=SAMPLES[name])
    assert json.loads(result.stdout)["text"] == "Fiebre y úlcera"


def test_json_whose_notes_hold_a_tag_is_json(read):
    assert len(read("a.jsonl", '{"text": "Group O blood"}\n' * 40)) == 40


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(
        target=pipe.write_text, args=('{"text": "a"}\n' * 10_000,), daemon=True
    ).start()
    assert len(nerfw.read(pipe)) == 10_000


@pytest.mark.parametrize(
    "note",
    [
        "Vitamin B-12",
        "Blood group O\nHas a mild cough today.",
        "Blood type O\nRh is positive",
        "Hepatitis B\nVitamin E",
        "B-Hb 134\nS-Na 140\n" * 20,
        "I left arm\nI right leg",
        "Pain: 0\nNausea: 0\nVomits: 0\n",
        "Sodium\t140\nPotassium\t4\n",
        "HIV\tNEG\nHBV\tNEG\n\nThe patient is well and goes home.",
        "a, b; c\nd, e; f",
        "",
    ],
)
def test_notes_that_look_like_columns_are_notes(read, note):
    assert [each.text for each in read("a.txt", note)] == [note]


def test_a_folder_of_notes(save, tmp_path, caplog):
    for name in ["b.txt", "a/c.TXT", "d.txt.gz", "README.txt", ".hidden.txt", "scan.pdf"]:
        save(name, "\ufeffgout")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert [(d.id, d.text) for d in nerfw.read(tmp_path)] == [
        (n, "gout") for n in ["a/c", "b", "d"]
    ]
    assert "README.txt (1), .pdf (1)" in caplog.messages[0]


def test_one_bad_file_does_not_stop_a_folder(save, tmp_path):
    save("a.txt", b"caf\xe9")
    save("b.txt.gz", "cut off " * 50).write_bytes(b"\x1f\x8b\x08\x00")
    save("c.txt", "gout")
    errors = []
    assert [each.id for each in nerfw.read(tmp_path, on_error=errors.append)] == ["c"]
    assert len(errors) == 2


def test_a_tie_names_the_flag(save, tmp_path):
    save("a.txt", "gout")
    save("b.csv", "text\nrash")
    with pytest.raises(InputError, match=r"text or csv\. Choose with --format"):
        nerfw.read(tmp_path)
    assert [each.id for each in nerfw.read(tmp_path, format="csv")] == ["b:1"]


def test_mistakes(read, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        nerfw.stream(tmp_path / "missing")
    with pytest.raises(InputError, match="--format"):
        nerfw.read(tmp_path)
    for options in [{"format": "conl"}, {"colour": 1}, {"encoding": "hex"}, {"meta_pattern": "("}]:
        with pytest.raises(ConfigError):
            read("a.txt", "x", **options)


@pytest.mark.parametrize("unit", ["some words\n", "word ", "x"])
def test_text_of_any_size_comes_in_pieces(read, unit):
    text = unit * (450_000 // len(unit))
    pieces = [each.text for each in read("a.txt.gz", text, pieces=True)]
    assert "".join(pieces) == text
    assert all(len(piece) <= 200_000 and piece.endswith(unit) for piece in pieces)


def test_a_document_per_line(read):
    assert [each.text for each in read("a.txt", "a\r\n\nb", document_per="line")] == ["a", "", "b"]


def test_metadata_from_a_table_and_from_file_names(save, tmp_path, caplog):
    for name in ["echo_1.txt", "ecg_2.txt", "3.txt"]:
        save(name, "x")
    table = save("types.csv", "Types;\nfile;note_type\necho_1.txt;radiology\n")
    documents = nerfw.read(tmp_path, meta_table=table, meta_pattern=r"(?P<note_type>[a-z]+)_")
    assert [each.meta.get("note_type") for each in documents] == [None, "ecg", "radiology"]
    assert "no metadata for 1 documents" in caplog.messages[0]


def test_a_format_of_ones_own(read):
    class Shouts(Format):
        suffixes = (".shout",)

        def read(self, source):
            return (Document(source.numbered(n), line.lower()) for n, line in source.lines())

    registry = Registry()
    registry.register("format", Component("shouts", "Loud notes", Shouts))
    assert read("a.shout", "GOUT", registry=registry) == [Document("1", "gout")]


def test_convert(save, tmp_path, cli):
    source = save("a.csv", "key;words\n007;gout\n".encode("utf-16"))
    flags = ["--encoding", "utf-16", "--id-column", "key", "--text-column", "words"]
    more = ["--format-option", "delimiter=;", "--to", "conll", "--to-option", "marker=none"]
    assert cli(["convert", str(source), *flags, *more]).stdout == "gout\t_\n\n"
    result = cli(["convert", str(source), *flags, "-o", str(source)], 1)
    assert "would change the input" in result.stderr


def test_utf_16_without_a_bom_is_not_read_as_utf_8(read):
    content = "Has gout.".encode("utf-16-le")
    with pytest.raises(nerfw.NerfwError, match="--encoding"):
        read("a.txt", content)
    assert read("a.txt", content, encoding="utf-16-le")[0].text == "Has gout."
