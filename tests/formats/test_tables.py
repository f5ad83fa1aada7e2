import csv
import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError
from nerfw.files import Writer

LONG = "x" * 200_000
CLEAN = f'id,ward,text\n007,A,"Has gout; mild,\r\nsaid ""ok"""\n8,B,\n9,C,{LONG}\n'
NOTES = [("007", 'Has gout; mild,\r\nsaid "ok"', ["A"]), ("8", "", ["B"]), ("9", LONG, ["C"])]


def separated(delimiter):
    return CLEAN.replace("mild,", "mild%").replace(",", delimiter).replace("%", ",")


def notes(documents):
    return [(each.id, each.text, list(each.meta.values())) for each in documents]


def tagged(name, text, meta=None):
    return Document(name, text, [Entity("P", ((0, len(text)),), 0.5)], meta or {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("A.CSV", "\ufeff" + separated(";")),
        ("a.csv", "sep=;\n" + separated(";")),
        ("a.csv.gz", separated("|")),
        ("a.tsv", separated("\t")),
        ("a.csv", separated(", ")),
        ("a.csv", "Notes, ward 4\n\n" + CLEAN),
        ("a.csv", "Notes;;\n;;\n" + separated(";").replace("\n8", "\n;;\n\n8")),
        ("a.csv", CLEAN.replace("id,ward,text", " ID ,Ward,Note Text,,")),
    ],
    ids=range(9),
)
def test_as_people_save_it(read, name, content):
    assert notes(read(name, content)) == NOTES


@pytest.mark.parametrize("header", ["key,dialogue,summary", "id,note,report"])
def test_an_unclear_text_column_lists_the_columns(read, header):
    with pytest.raises(InputError, match=f"--text-column: {header.replace(',', ', ')}"):
        read("a.csv", f"{header}\n1,a,b\n")


def test_a_cell_that_looks_like_a_name_is_no_header(read):
    with pytest.raises(InputError, match="--text-column: key, kind, words"):
        read("a.csv", "key,kind,words\n1,report,Has gout\n2,echo,Is well\n")
    assert read("a.csv", "Report,May\nid,text\n1,Has gout\n")[0].text == "Has gout"


def test_empty_cells_of_a_lone_column_are_notes(read):
    assert [each.text for each in read("a.csv", 'text\n""\n\n  \nnan\n')] == ["", "  ", "nan"]


def test_named_columns(read):
    documents = read("a.csv", "Title\nKey,a,b\n1,x,y\n", id_column="key", text_column="b")
    assert notes(documents) == [("1", "y", ["x"])]


def test_a_missing_header_quotes_no_note(read):
    with pytest.raises(InputError) as error:
        read("a.csv", "1,Has gout\n2,Is well\n")
    assert "gout" not in str(error.value)


def test_bad_rows_are_reported_and_the_rest_go_on(read):
    content = b'id,text\n1,a\n2,b,c\n3,"open\n4,d\n5,caf\xe9\n6,"e\nf"\n7\n8,g'
    errors = []
    documents = read("a.csv", content, on_error=errors.append)
    assert [each.id for each in documents] == ["1", "4", "6", "8"]
    assert [error.line for error in errors] == [3, 4, 6, 9]


def test_quotes_can_be_plain_text(read):
    assert read("a.tsv", 'id\ttext\n1\t"Ok" he said\n', quotes=False)[0].text == '"Ok" he said'


def test_entity_rows_stay_text_in_a_spreadsheet(tmp_path):
    gappy = Document("b", "Knee is red", [Entity("P", ((0, 4), (8, 11)))], {"dose": -2.5})
    first = tagged("007", '=SUM(1,"2")\n', {"label": "@x", "dose": None})
    nerfw.write([first, Document("none", "x"), gappy], tmp_path / "a.csv", columns="label,dose")
    with (tmp_path / "a.csv").open(newline="") as file:
        assert [row[:9] for row in csv.reader(file)] == [
            ["id", "label", "start", "end", "text", "score", "fragments", "meta_label", "dose"],
            ["007", "P", "0", "12", '\'=SUM(1,"2")\n', "0.5", "", "'@x", ""],
            ["b", "P", "0", "11", "Knee red", "", "0-4;8-11", "", "-2.5"],
        ]


def test_parquet_carries_typed_columns(tmp_path):
    day, fees = datetime.date(2020, 1, 2), [Decimal("1.50"), Decimal("123456.25"), None]
    columns = {"note_id": [1, 2, 3], "text": ["gout", "rash", None], "day": [None, day, day]}
    pq.write_table(pa.table(columns | {"fee": fees}), tmp_path / "in.parquet")
    documents = nerfw.read(tmp_path / "in.parquet")
    assert [(each.id, each.text) for each in documents] == [("1", "gout"), ("2", "rash"), ("3", "")]
    writer = Writer(tmp_path / "out.parquet", columns=["day", "fee"])
    writer.save(writer.format.render_group([tagged(d.id, d.text, d.meta)]) for d in documents[:2])
    rows = pq.read_table(tmp_path / "out.parquet").select(range(9)).to_pylist()
    shared = {"label": "P", "start": 0, "end": 4, "score": 0.5, "fragments": None}
    assert rows == [
        {"id": "1", "text": "gout", "day": None, "fee": fees[0], **shared},
        {"id": "2", "text": "rash", "day": day, "fee": fees[1], **shared},
    ]


def test_parquet_of_several_row_groups_and_of_none(tmp_path, monkeypatch):
    monkeypatch.setattr("nerfw_plugins.formats.parquet_output._ROW_GROUP_BYTES", 1)
    for count in (0, 3):
        writer = Writer(tmp_path / "a.parquet")
        writer.save(writer.format.render_group([tagged(str(n), "x")]) for n in range(count))
        assert pq.read_table(tmp_path / "a.parquet")["id"].to_pylist() == list("012")[:count]


def test_a_field_may_first_appear_late(tmp_path, caplog):
    documents = [tagged("a", "x"), tagged("b", "y", {"ward": "A"})]
    for columns, name, cell in ("ward", "ward", "A"), ("*", "meta", '{"ward":"A"}'):
        writer = Writer(tmp_path / "a.csv", columns=columns)
        writer.save(writer.format.render_group([document]) for document in documents)
        with (tmp_path / "a.csv").open(newline="") as file:
            assert list(csv.DictReader(file))[1][name] == cell
    assert "'ward', which documents lack (1)" in caplog.text


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_untagged_notes_are_not_written_as_an_empty_table(tmp_path, name):
    with pytest.raises(InputError, match="not annotated"):
        nerfw.write([Document("a", "x", annotated=False)], tmp_path / name)


@pytest.mark.parametrize("name", ["entities.csv", "entities.parquet"])
def test_a_table_of_entities_is_not_taken_for_notes(tmp_path, corpus, name):
    nerfw.write(corpus[1], tmp_path / name)
    with pytest.raises(nerfw.NerfwError, match="a row per entity"):
        nerfw.read(tmp_path / name)


def test_a_column_that_is_not_there_is_named(read):
    with pytest.raises(nerfw.NerfwError, match=r"no column or field 'body'.*id, text"):
        read("a.csv", "id,text\n1,Has gout.\n", text_column="body")
