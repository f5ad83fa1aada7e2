import csv
import datetime

import pyarrow.parquet as pq
import pytest

from nerfw import Document, Entity
from nerfw.errors import InputError
from nerfw.files import Writer

WIDTHS = {"snippet": 250, "lexical_variant": 250, "nlp_system": 250, "term_modifiers": 2000}


def note(name="1", text="Seen today. Has gout, mild.", **attributes):
    start = text.index("gout")
    return Document(name, text).with_found([Entity.at("P", start, start + 4, **attributes)], "m 1")


@pytest.fixture
def rows(tmp_path):
    def rows(*documents, **options):
        writer = Writer(tmp_path / "a.csv", format="omop", date="2020-02-03", **options)
        writer.save(writer.format.render_group([document]) for document in documents)
        with (tmp_path / "a.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    return rows


def test_a_row(rows):
    first, second = rows(note(), note("007", concept="440674", score=0.5), first_id=10)
    assert first["note_nlp_id"] == "10"
    assert list(second.items()) == [
        ("note_nlp_id", "11"),
        ("note_id", "7"),
        ("section_concept_id", ""),
        ("snippet", "Seen today. Has gout, mild."),
        ("offset", "16"),
        ("lexical_variant", "gout"),
        ("note_nlp_concept_id", "440674"),
        ("note_nlp_source_concept_id", ""),
        ("nlp_system", "m 1"),
        ("nlp_date", "2020-02-03"),
        ("nlp_datetime", ""),
        ("term_exists", "Y"),
        ("term_temporal", "present"),
        ("term_modifiers", "label=P;concept=440674;end=20;score=0.5"),
    ]
    assert rows(note(), text=False)[0]["snippet"] == ""


@pytest.mark.parametrize("flag", ["negated", "uncertain", "hypothetical", "family", "allergy"])
def test_what_the_patient_does_not_have(rows, flag):
    denied, past = rows(note(**{flag: True}), note(historical=True))
    assert (denied["term_exists"], f"{flag}=true" in denied["term_modifiers"]) == ("N", True)
    assert (past["term_exists"], past["term_temporal"]) == ("Y", "past")
    assert rows(note(Assertion=flag.title()))[0]["term_exists"] == "N"


def test_codes_are_mapped_and_never_lost(rows, save, caplog):
    codes = ["M10", "X9|M10", "ICD9:274", "274", "9" * 12, "a;b"]
    table = "concept_id\tconcept_name\tvocabulary_id\tconcept_code\n"
    table += '5\t"Gout\tICD10\tM10\n6\tGout\tICD9\t274\n7\tOther\tDRG\t274\n'
    notes = [note(concept=code) for code in codes]
    mapped, unmapped = rows(*notes, concepts=save("CONCEPT.csv", table)), rows(*notes)
    assert [row["note_nlp_concept_id"] for row in mapped] == list("556000")
    assert [row["note_nlp_concept_id"] for row in unmapped] == ["0", "0", "0", "274", "0", "0"]
    for row, code in zip(mapped, [*codes[:-1], "a%3Bb"], strict=True):
        assert f"concept={code};" in row["term_modifiers"]
    assert "concepts=FILE gives (3)" in caplog.text


def test_every_text_fits_its_column(rows, caplog):
    text = "=å\0\r\n" * 400
    entity = Entity.at("P", 0, len(text), concept="C1", remark="x" * 3000, negated=True)
    (row,) = rows(Document("1", text).with_found([entity], "m" * 300))
    assert all(len(row[name].encode()) <= width for name, width in WIDTHS.items())
    assert not set("".join(row.values())) & set("\0\r\n")
    assert row["lexical_variant"].startswith("'=å =å")
    assert row["term_modifiers"] == "label=P;concept=C1;negated=true;end=2000"
    assert "'remark' (1)" in caplog.text and "lexical_variant that is too long" in caplog.text


@pytest.mark.parametrize("name", ["n1", "", "-1", str(2**31)])
def test_a_note_id_is_an_integer(rows, name):
    with pytest.raises(InputError, match="--id-column"):
        rows(note(name))


@pytest.mark.parametrize("count", [0, 3])
def test_parquet(tmp_path, count):
    writer = Writer(tmp_path / "a.parquet", format="omop")
    writer.save(writer.format.render_group([note(str(n))]) for n in range(count))
    table = pq.read_table(tmp_path / "a.parquet")
    assert table["note_nlp_id"].to_pylist() == [1, 2, 3][:count]
    assert all(type(day) is datetime.date for day in table["nlp_date"].to_pylist())
    required = [field.name for field in table.schema if not field.nullable]
    assert required == ["note_nlp_id", "note_id", "lexical_variant", "nlp_date"]


def test_a_rows_number_is_no_note_id(save, cli):
    notes = save("a.jsonl", '{"text": "x", "entities": []}')
    assert "--id-column" in cli(["convert", notes, "--to", "omop"], 1).stderr


def test_each_concept_of_a_coordination_has_a_row(rows, save):
    table = save("map.csv", "code,concept_id\nC50,11\nC56,12\nOMIM:1,11\n")
    written = rows(note(concept="C50|OMIM:1|C56", negated=True), concepts=table)
    assert [(row["note_nlp_concept_id"], row["term_exists"]) for row in written] == [
        ("11", "N"),
        ("12", "N"),
    ]


@pytest.mark.parametrize("wrong", ["x", "07", str(2**31), '"1\n2"'])
def test_a_long_table_of_concepts_is_read_and_checked_to_its_end(rows, save, wrong):
    table = "code,concept_id\n" + "".join(f"C{number},{number}\n" for number in range(1, 1201))
    notes = [note(concept=code) for code in ("C1", "C2", "C1200", "C1201")]
    written = rows(*notes, concepts=save("map.csv", f"{table}C1,1\nC2,3\n"))
    assert [row["note_nlp_concept_id"] for row in written] == ["1", "0", "1200", "0"]
    with pytest.raises(InputError, match=r"line 1202.*OMOP's integers"):
        rows(*notes, concepts=save("map.csv", f"{table}D,{wrong}\n"))


def test_a_doubtful_code_is_no_concept(rows, caplog):
    notes = note(concept="7", concept_score=0.3), note(concept="7", concept_score=0.6)
    doubtful, likely = rows(*notes)
    assert (doubtful["note_nlp_concept_id"], likely["note_nlp_concept_id"]) == ("0", "7")
    assert "concept=7;" in doubtful["term_modifiers"]
    assert "min_concept_score (1)" in caplog.text
    assert rows(*notes, min_concept_score=0.2)[0]["note_nlp_concept_id"] == "7"


def test_integer_codes_are_not_taken_for_concept_ids_in_silence(rows, save, caplog):
    rows(note(concept="90560007"), concepts=save("map.csv", "code,concept_id\n90560007,5\n"))
    assert "SNOMED" not in caplog.text
    rows(note(concept="90560007"))
    assert "SNOMED" in caplog.text


@pytest.fixture
def tag(save, cli, tmp_path):
    terms = save("terms.csv", "term,label,code\ngout,P,1|2\nacne,P,3\n")
    cli(["train", "--lang", "en", "--terms", terms, "-o", tmp_path / "model"])

    def tag(*arguments):
        output = tmp_path / "nlp.csv"
        said = cli(["tag", tmp_path / "model", "--to", "omop", "-o", output, *arguments]).stderr
        with output.open(newline="") as file:
            return list(csv.DictReader(file)), said

    return tag


def test_a_model_that_cannot_tell_denial_affirms_nothing(tag, save):
    notes = save("notes.csv", "id,text\n1,Denies acne. Has acne.\n")
    assert [row["term_exists"] for row in tag(notes)[0]] == ["N", "Y"]
    for given in [notes], ["--text", "Denies acne. Has acne."]:
        written, said = tag(*given, "--set", "stages.context=false")
        assert [(row["term_exists"], row["term_temporal"]) for row in written] == [("", "")] * 2
        assert "term_exists" in said


def test_nightly_runs_keep_count_of_an_entitys_several_rows(tag, save):
    tag(save("notes.csv", "id,text\n1,gout\n2,gout and acne\n3,acne\n"), "--only-new")
    written, _ = tag(save("notes.csv", "id,text\n1,acne\n2,gout and acne\n4,gout\n"), "--only-new")
    pairs = [row["note_id"] + row["note_nlp_concept_id"] for row in written]
    assert pairs == ["33", "13", "21", "22", "23", "41", "42"]
