"""Files as other tools export them."""

import csv
import datetime
import io
import json
import zipfile
from decimal import Decimal

import bioc.biocjson
import bioc.biocxml
import openpyxl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError

TEXT = "Has mild gout"
FOUND = [("Sign", "mild gout")]
WORDS = TEXT.split()
SPAN = {"start": 4, "end": 13}
NAMES = "O,B-Sign,I-Sign"


def table(*rows):
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return file.getvalue()


def task(*values, text=TEXT):
    result = [{"id": "a", "from_name": "side", "value": value} for value in values]
    return json.dumps({"data": {"text": text}, "annotations": [{"result": result}]})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "Has\tO\nmild\tSign-B\ngout\tSign-I\n"),
        ("a.txt", "Has O\nmild Sign_B\ngout Sign_I\n"),
        ("a.conll", "Has\tO\tO\nmild\tB-Sign\tO\ngout\tI-Sign\tO\n"),
        ("a.conll", "Has\tO\t0\nmild\tB-Sign\t0\ngout\tI-Sign\tX\n"),
        ("a.conll", "Has O B-VP\nmild B-Sign B-NP\ngout I-Sign I-NP\n"),
        ("a.tsv", "#\tfrom ward 4\t[2020]\n1\tHas\tO\n2\tmild\tB-Sign\n3\tgout\tI-Sign\n"),
        ("a.jsonl", {"tokens": WORDS, "ner_tags": ["O", "B-Sign", "I-Sign"]}),
        ("a.jsonl", {"text": TEXT, "words": WORDS, "labels": ["O", "Sign-B", "Sign-I"]}),
        ("a.jsonl", {"text": TEXT, "annotations": [SPAN | {"label": "Sign"}]}),
        ("a.jsonl", {"text": TEXT, "ents": [{"startOffset": 4, "endOffset": 13, "type": "Sign"}]}),
        ("a.jsonl", {"annotation_id": 3, "text": TEXT, "entities": [SPAN | {"label": "Sign"}]}),
        ("a.json", [[TEXT, {"entities": [[4, 13, "Sign"]]}]]),
        ("a.jsonl", [TEXT, {"entities": [[4, 13, "Sign"]]}]),
        ("a.json", {"classes": [], "annotations": [None, [TEXT, {"entities": [[4, 13, "Sign"]]}]]}),
        (
            "a.json",
            {"content": TEXT, "annotation": [{"label": ["Sign"], "points": [SPAN | {"end": 12}]}]},
        ),
        ("a.json", task(SPAN | {"taxonomy": [["Clinical", "Sign"]]})),
        ("a.csv", table(["text", "entities"], [TEXT, json.dumps([SPAN | {"label": "Sign"}])])),
        ("a.csv", table(["text", "label"], [TEXT, [(4, 13, "Sign")]])),
        ("a.csv", table(["tokens", "tags"], [WORDS, ["O", "B-Sign", "I-Sign"]])),
        (
            "a.csv",
            table(
                ["annotation_id", "x", "text"], [1, json.dumps([SPAN | {"labels": ["Sign"]}]), TEXT]
            ),
        ),
    ],
    ids=range(20),
)
def test_dialects(read, found, name, content):
    content = content if isinstance(content, str) else json.dumps(content)
    for saved in content, "\ufeff" + content.replace("\r\n", "\n").replace("\n", "\r\n"):
        documents = read(name, saved)
        assert ([document.text for document in documents], found(documents)) == ([TEXT], FOUND)


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("a.conll", "Has\t0\nmild\t1\ngout\t2\n", NAMES),
        ("a.jsonl", json.dumps({"tokens": WORDS, "ner_tags": [0, 1, 2]}), NAMES),
        ("a.jsonl", json.dumps({"text": TEXT, "label": [[4, 13, 17]]}), "17=Sign"),
    ],
)
def test_numbers_need_names(read, found, name, content, names):
    with pytest.raises(InputError, match="tag_names="):
        read(name, content)
    assert found(read(name, content, tag_names=names)) == FOUND


def test_two_layers_of_tags(read, found):
    content = "Has\tO\tO\nknee\tB-Sign\tB-Body\npain\tI-Sign\tO\n"
    assert found(read("a.conll", content)) == [("Body", "knee"), ("Sign", "knee pain")]
    with pytest.raises(InputError, match="gold and predictions"):
        read("a.conll", content.replace("Body", "Sign"))


def test_a_label_with_a_space_between_spaces(read, found):
    documents = read("a.conll", "a _ O\nleft _ B-Body part\nknee _ I-Body part\n")
    assert found(documents) == [("Body part", "left knee")]


@pytest.mark.parametrize(
    "content",
    [
        'Sentence #,Word,Tag\nSentence: 1,Has,O\n,gout,B-P\n,",",O\nSentence: 2,Ok,O\n',
        "sentence_id;word;tag\n1;Has;O\n1;gout;B-P\n1;,;O\n2;Ok;O\n",
        "Ward 4;;\n;;\ntag;word;sentence\nO;Has;1\n;;\nB-P;gout;\nO;,;\nO;Ok;2\n",
        "doc_id\ttoken\tlabel\n1\tHas\tO\n1\tgout\tB-P\n1\t,\tO\n2\tOk\tO\n",
        "1\tHas\tO\n1\tgout\tB-P\n1\t,\tO\n2\tOk\tO\n",
    ],
)
def test_a_column_separates_sentences(save, found, content):
    documents = nerfw.read(save("in/a.csv", content).parent)
    assert [document.text for document in documents] == ["Has gout ,", "Ok"]
    assert found(documents) == [("P", "gout")]


def test_entities_under_an_unusual_name_are_pointed_out(read, found, caplog):
    content = json.dumps({"text": TEXT, "marked": [SPAN | {"label": "Sign"}], "label": "urgent"})
    assert read("a.jsonl", content)[0].meta["label"] == "urgent"
    assert "entities_column=marked" in caplog.text
    assert found(read("a.jsonl", content, entities_column="marked")) == FOUND


def test_offsets_that_cut_words_are_pointed_out(read, caplog):
    read("a.jsonl", (json.dumps({"text": TEXT, "label": [[4, 12, "Sign"]]}) + "\n") * 20)
    assert "end must be exclusive" in caplog.text


def test_choices_on_a_span_are_attributes(read):
    content = task(SPAN | {"labels": ["Sign"]}, SPAN | {"choices": ["Negated", "left"]})
    assert read("a.json", content)[0].entities[0].attributes == {"negated": True, "side": "left"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.json",
            task(SPAN | {"labels": ["P"]}, text="s3://ward/note-0001.txt"),
            "path or address",
        ),
        ("a.json", task({"start": "/p[1]", "end": "/p[1]", "hypertextlabels": ["P"]}), "HTML"),
        ("a.csv", 'annotation_id,text,x\n1,a,"[{""start"": 0, ""e"', "cut off"),
        ("a.json", task({"rectanglelabels": ["P"]}), "an image"),
        ("a.json", '{"projects": [{"documents": [{"text": "x"}]}]}', "not a format that nerfw"),
        ("a.xmi", "<xmi:XMI/>", "not a format that nerfw"),
        ("a.xml", "<notes/>", "not a format that nerfw"),
        ("a.docx", b"PK\x03\x04", "not a format that nerfw"),
        ("a.xlsx", b"PK\x03\x04", "not a whole .xlsx"),
        ("a.zip", b"PK\x03\x04", "not a whole zip"),
    ],
)
def test_the_real_cause_is_named(read, name, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(name, content)
    assert "--" not in error.value.problem


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"Quillfeather": "Has gout", "Marchbanks": "Is well"}'),
        ("a.json", '{"quillfeather": {"text": "Has gout"}, "patient_marchbanks": "x"}'),
        ("a.csv", "Quillfeather,gout\nMarchbanks,rash\n"),
        ("a.csv", "quillfeather,summary,Has gout\nmarchbanks,letter,Is well\n"),
    ],
)
def test_no_message_quotes_a_note_or_a_key(read, name, content):
    with pytest.raises(InputError) as error:
        read(name, content)
    assert not any(word in str(error.value).lower() for word in ("quill", "march", "gout"))


def test_an_odd_pubtator_line_is_counted(read, found, caplog):
    documents = read("a.pubtator", f"9|t|{TEXT}\n9\tsee also\n9\t4\t13\tmild gout\tSign\n")
    assert found(documents) == FOUND
    assert "neither mentions nor relations (1)" in caplog.text


def test_share_names_its_annotations_pipe_txt(save, found, tmp_path):
    save("n.txt", TEXT)
    save("n.pipe.txt", "n.txt||Sign||CUI-less||4||13\n")
    for path in tmp_path, tmp_path / "n.pipe.txt":
        documents = nerfw.read(path)
        assert ([document.id for document in documents], found(documents)) == (["n"], FOUND)


def test_bioc_json_reads_as_its_xml(tmp_path):
    documents = [Document("n", TEXT, [Entity.at("Sign", 4, 13, negated=True)], {"ward": "A"})]
    nerfw.write(documents, tmp_path / "a.xml")
    collection = bioc.biocxml.loads((tmp_path / "a.xml").read_text().partition("\n")[2])
    (tmp_path / "a.json").write_text(bioc.biocjson.dumps(collection))
    assert nerfw.read(tmp_path / "a.json") == documents


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Finding|negated|value
#T_RL=webanno.custom.Link|BT_webanno.custom.Finding


#Text=🙂 Ok
1-1\t0-2\t🙂\tX\t_\t_\t_\t
1-2\t3-5\tOk\tX\t_\t_\t_\t

#Text=No knee
#Text=pains
2-1\t7-9\tNo\tX\t_\t_\t_\t
2-2\t10-14\tknee\tX\ttrue[1]|false[2]\tSign[1]|Body\\_part[2]\t_\t
2-3\t15-20\tpains\tX\t_\t_\t_\t
2-3.1\t15-19\tpain\t_\ttrue[1]\tSign[1]\t_\t
"""


@pytest.mark.parametrize("content", [WEBANNO, "\ufeff" + WEBANNO.replace("\n", "\r\n")])
def test_webanno(read, content):
    (document,) = read("a.tsv", content)
    assert document.text == "🙂 Ok\n\nNo knee\npains"
    assert [(e.label, e.text, e.attributes) for e in document.entities] == [
        ("Body_part", "knee", {}),
        ("Sign", "knee\npain", {"negated": True}),
    ]


def test_an_inception_project(tmp_path, found):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("annotation/n.txt/eva.tsv", WEBANNO.replace("Sign", "Other"))
        archive.writestr("curation/n.txt/CURATION_USER.tsv", WEBANNO)
    (document,) = nerfw.read(tmp_path / "a.zip")
    assert (document.id, document.entities[1].label) == ("n", "Sign")


def test_brat_in_a_zip_file(tmp_path, found):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("c/n.txt", TEXT)
        archive.writestr("c/n.ann", "T1\tSign 4 13\tmild gout\n")
        archive.writestr("__MACOSX/c/._n.txt", "\0")
    assert found(nerfw.read(tmp_path / "a.zip")) == FOUND


def test_excel(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read this first"])
    sheet = book.create_sheet("notes")
    for row in [
        ["Ward 4"],
        [],
        ["ID", "Day", "Note"],
        [7, datetime.date(2020, 1, 2), "a_x000D_\nb"],
    ]:
        sheet.append(row)
    sheet.append([8.0])
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert [(d.id, d.text, d.meta["Day"]) for d in nerfw.read(tmp_path / "a.xlsx")] == [
        ("007", "a\r\nb", "2020-01-02"),
        ("8", "", ""),
    ]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="sheet=NAME"):
        nerfw.read(tmp_path / "a.xlsx")
    assert len(nerfw.read(tmp_path / "a.xlsx", sheet="notes")) == 2


def test_excels_unicode_text(read):
    content = "note_id\tbody\r\n4\tHar ont.\r\n5\tMår bra.\r\n".encode("utf-16")
    assert [d.text for d in read("a.txt", content, encoding="utf-16")] == ["Har ont.", "Mår bra."]
    assert len(read("a.txt", "Note\tstable\nPulse\t60\nSkin\tdry\n")) == 1


@pytest.mark.parametrize("gap", "\t,")
def test_stray_quotes_that_would_merge_notes(read, gap):
    content = 'id|text\nn1|"Sore he said\nn2|Has gout\nn3|Cut of 1"\n'.replace("|", gap)
    with pytest.raises(InputError, match=r"line 2.*quotes=false"):
        read("a.csv", content)
    assert [len(read("a.csv", content, quotes=quotes)) for quotes in (False, True)] == [3, 1]


@pytest.mark.parametrize("text", ["Dosis:\n2,5 mg", "Plan\n1, rest", "Gout, mild\nRash, none"])
def test_a_note_whose_lines_hold_commas_is_no_rows(read, text):
    assert read("a.csv", table(["id", "text"], [1, text]))[0].text == text


def test_reading_leaves_the_csv_modules_limit(read):
    assert len(read("a.csv", "text\n" + "x" * 200_000)[0].text) == 200_000
    assert csv.field_size_limit() < 200_000


def test_a_note_over_several_rows(read, caplog):
    content = "id,line_no,text\n4,2,gout.\n4,1,Has mild\n5,1,Ok\n"
    assert len(read("a.csv", content)) == 3
    assert "repeat an earlier id: 1" in caplog.text
    assert [d.text for d in read("a.csv", content, join_rows=True)] == ["Has mild gout.", "Ok"]
    with pytest.raises(InputError, match="Sort them"):
        read("a.csv", content + "4,3,More\n", join_rows=True)


def test_a_file_that_shrinks_while_it_is_read(save):
    path = save("a.jsonl", '{"text": "abcd"}\n' * 50_000)
    documents = nerfw.stream(path)
    next(documents)
    with path.open("r+") as file:
        file.truncate(17 * 20_000)
    with pytest.raises(InputError, match="shrank"):
        list(documents)


def test_a_partitioned_parquet_folder(tmp_path):
    ids = pa.array([Decimal(n) for n in (120, 5, 6)], pa.decimal128(38, 10))
    columns = {
        "id": ids,
        "text": list("abc"),
        "year": [2020, 2021, 2021],
        "ward": ["a b", "c", None],
    }
    pq.write_to_dataset(pa.table(columns), tmp_path, ["year", "ward"])
    pq.write_to_dataset(pa.table(columns), tmp_path / "_temporary")
    rows = pyarrow.dataset.dataset(tmp_path, partitioning="hive").to_table().to_pylist()
    expected = {str(int(row.pop("id"))): (row.pop("text"), row) for row in rows}
    documents = nerfw.read(tmp_path)
    assert (len(documents), {d.id: (d.text, d.meta) for d in documents}) == (3, expected)


def test_parquet_times(tmp_path):
    end = datetime.datetime(9999, 12, 31)
    spark = pa.table({"text": ["a"], "at": [end]})
    pq.write_table(spark, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    fine = pa.table({"text": ["b"], "at": pa.array([1001], pa.timestamp("ns"))})
    pq.write_table(fine, tmp_path / "b.parquet")
    times = [document.meta["at"] for document in nerfw.read(tmp_path)]
    assert times == [end, datetime.datetime(1970, 1, 1, microsecond=1)]


def test_entities_in_parquet(tmp_path, found):
    spans = pa.table({"text": [TEXT, "x"], "entities": [[SPAN | {"label": "Sign"}], None]})
    pq.write_table(spans, tmp_path / "a.parquet")
    features = {"ner_tags": {"feature": {"names": NAMES.split(",")}}}
    described = {"huggingface": json.dumps({"info": {"features": features}})}
    tags = pa.table({"tokens": [["Had", *WORDS[1:]]], "ner_tags": [[0, 1, 2]]}, metadata=described)
    pq.write_table(tags, tmp_path / "b.parquet")
    documents = nerfw.read(tmp_path)
    assert (found(documents), [d.annotated for d in documents]) == (FOUND * 2, [True, False, True])
