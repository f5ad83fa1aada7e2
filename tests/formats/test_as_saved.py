"""Files as other programs leave them."""

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError


@pytest.fixture
def read_parquet(tmp_path):
    def read(table):
        pq.write_table(table, tmp_path / "notes.parquet")
        return nerfw.read(tmp_path / "notes.parquet")

    return read


def test_a_row_of_totals_is_no_note(read, tmp_path, caplog):
    rows = [["ward", "text", "days"], ["A", "Total", "2"], ["B", "", "3"], ["Total", "", "5"]]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    for notes in read("a.csv", "\n".join(map(",".join, rows))), nerfw.read(tmp_path / "a.xlsx"):
        assert [note.text for note in notes] == ["Total", ""]
    assert "rows of totals (1)" in caplog.text


def test_parquet_strings_that_are_bytes(read_parquet):
    [note] = read_parquet(pa.table({"id": [b"n1"], "text": ["Öm häl".encode()]}))
    assert (note.id, note.text) == ("n1", "Öm häl")
    with pytest.raises(InputError, match="--encoding"):
        read_parquet(pa.table({"text": ["Öm häl".encode("cp1252")]}))


def test_a_missing_number_is_no_id(read_parquet):
    notes = read_parquet(pa.table({"id": [70.0, float("nan")], "text": ["a", "b"]}))
    assert [note.id for note in notes] == ["70", "2"]


def test_no_column_hides_another(read_parquet):
    with pytest.raises(InputError, match="same name"):
        read_parquet(pa.table([["a"], ["b"]], names=["text", "text"]))


@pytest.mark.parametrize(("cell", "expected"), [("false", {}), ("True", {"negated": True})])
def test_a_flag_that_is_spelled_out(read_parquet, cell, expected):
    span = {"start": 0, "end": 4, "label": "Problem", "negated": cell}
    [note] = read_parquet(pa.table({"text": ["gout"], "entities": [[span]]}))
    assert note.entities[0].attributes == expected


REPORT = "Seen today.\nShe has gout.\n\nNo chest pain, and no fever."


def pipe_lines(text):
    starts = {words: text.index(words) for words in ("gout", "chest pain", "fever")}
    return "".join(f"a.txt||P||C1||{at}||{at + len(words)}\n" for words, at in starts.items())


@pytest.mark.parametrize("annotated", ["\n", "\r\n"])
@pytest.mark.parametrize("saved", ["\n", "\r\n"])
def test_semeval_with_other_line_ends_than_were_annotated(save, read, found, annotated, saved):
    save("a.txt", REPORT.replace("\n", saved))
    notes = read("a.pipe", pipe_lines(REPORT.replace("\n", annotated)))
    assert found(notes) == [("P", "gout"), ("P", "chest pain"), ("P", "fever")]


def test_semeval_with_a_text_that_has_changed(save, read, caplog):
    save("a.txt", f"1 {REPORT}")
    read("a.pipe", pipe_lines(REPORT))
    assert "inside a word" in caplog.text


@pytest.mark.parametrize("format", ["brat", "semeval"])
def test_codes_are_written_as_they_are_meant(tmp_path, format):
    entities = [Entity.at("P", 0, 4, concept="M10 | M11"), Entity.at("P", 5, 9, concept=None)]
    nerfw.write([Document("a", "gout acne", entities)], tmp_path / "out", format=format)
    [note] = nerfw.read(tmp_path / "out")
    assert [entity.codes for entity in note.entities] == [["M10", "M11"], []]
