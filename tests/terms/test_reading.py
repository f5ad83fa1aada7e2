import gzip

import pytest

from nerfw import NerfwError
from nerfw.io.state import decode_state, encode_state
from nerfw.plugin import TermList
from nerfw.terms.files import TermFile
from nerfw.terms.reading import read_terms


def read(*given, language="ENG"):
    """Each name with its label, its code and its concept's preferred name, after saving."""
    terms = read_terms(map(TermFile.model_validate, given), {"umls": language})
    terms = TermList.from_state(decode_state(encode_state(terms.state())))
    return [
        (name, terms.labels[label])
        + ((terms.codes[concept], terms.names[terms.preferred[concept]]) if concept >= 0 else ())
        for name, label, concept in zip(
            terms.names, terms.name_labels, terms.name_concepts, strict=True
        )
    ]


def write(folder, name, content):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content.encode()) if name.endswith("gz") else content.encode())
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'term,label,code\nGout,Dx,007\n"Arthritis, gouty",Dx,007\n'),
        (
            "a.csv",
            "Our list\r\n\r\nCode;Label;Term\r\n007;Dx;Gout\r\n007;Dx;Arthritis,  gouty\r\n;;",
        ),
        ("a.tsv.gz", "\ufeffcode\tlabel\tterm\n007\tDx\tGout\n007\tDx\tArthritis, gouty\n"),
        ("a.txt", '"code"\t"label"\t"term"\n007\tDx\tGout\n007\tDx\t"Arthritis, gouty"\n'),
        ("a.txt", "term|code|label\nGout|007|Dx\nArthritis, gouty|007|Dx\n"),
        ("Dx.txt", "\ufeff007\t\tGout\r\n007\t†\tArthritis, gouty"),
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, name, content):
    assert read(write(tmp_path, name, content)) == [
        ("Gout", "Dx", "007", "Gout"),
        ("Arthritis, gouty", "Dx", "007", "Gout"),
    ]


def test_a_list_takes_the_given_label_or_its_name(tmp_path):
    lines = write(tmp_path, "a=b/drugs.txt", "2,4-D\n\n St John&apos;s wort\n")
    table = write(tmp_path, "table.csv", "term,label\ngout,Dx\n")
    assert read(str(lines), f"Problem={table}") == [
        ("2,4-D", "drugs"),
        ("St John's wort", "drugs"),
        ("gout", "Problem"),
    ]


def test_obo_gives_names_and_synonyms_of_current_terms(tmp_path):
    content = r"""format-version: 1.2

[Term]
id: X:1 ! one
synonym: "the \"king's\" disease" EXACT [PMID:1]
name: gout {source="x"}

[Term]
id: X:2
name: dropsy
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
    assert read(write(tmp_path, "Dx.obo", content)) == [
        ('the "king\'s" disease', "Dx", "X:1", "gout"),
        ("gout", "Dx", "X:1", "gout"),
    ]


def test_a_umls_folder_gives_the_names_of_one_language(tmp_path):
    rows = [("ENG", "S", "Podagra", "N"), ("ENG", "P", "Gout", "N")]
    rows += [("SPA", "P", "Gota", "N"), ("ENG", "S", "Gout NOS", "O")]
    line = "C1|{}|{}|L1|PF|S1|Y|A1||||MSH|MH|D1|{}|0|{}||\n"
    write(tmp_path, "Dx/MRCONSO.RRF", "".join(line.format(*row) for row in rows))
    write(tmp_path, "Dx/MRSTY.RRF", "C1|T047|B2|Disease or Syndrome|AT1||\n")
    assert read(tmp_path / "Dx") == [("Podagra", "Dx", "C1", "Gout"), ("Gout", "Dx", "C1", "Gout")]
    assert read(tmp_path / "Dx", language="SPA") == [("Gota", "Dx", "C1", "Gota")]
    assert len(read(tmp_path / "Dx", language="SWE")) == 3


def test_a_snomed_release_gives_what_is_active_now(tmp_path):
    full, synonym = "900000000000003001", "900000000000013009"
    descriptions = [
        "id effectiveTime active conceptId typeId term",
        f"1 20020131 1 10 {synonym} Podagra",
        f"2 20020131 1 10 {full} Gout_(disorder)",
        f"3 20200131 0 10 {synonym} Gouty",
        f"3 20020131 1 10 {synonym} Gouty",
        f"4 20020131 1 11 {synonym} Dropsy",
    ]
    content = "\r\n".join(descriptions).replace(" ", "\t").replace("_", " ")
    write(tmp_path, "Full/sct2_Description_Full-en_INT.txt", content)
    concepts = "id\teffectiveTime\tactive\n10\t20020131\t1\n11\t20020131\t0\n"
    write(tmp_path, "Full/sct2_Concept_Full_INT.txt", concepts)
    assert read(tmp_path) == [
        ("Podagra", "disorder", "10", "Gout"),
        ("Gout", "disorder", "10", "Gout"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "no terms"),
        ("a.csv", "term,label\n,Dx\n", "no terms"),
        ("a.csv", "name,code\ngout,1\n", "line 1.*'term'.*code, name"),
        ("a.txt", "name;id\ngout;1\nflu;2\n", "'term'.*id, name"),
        ("a.tsv", "gout\tDx\n", "header `term`"),
        ("a.csv", "term,label\ngout,Dx\nflu, avian,Dx\n", "line 3"),
        ("a.txt", "x" * 10_001, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_list_is_explained(tmp_path, name, content, message):
    with pytest.raises(NerfwError, match=f"{name}.*{message}"):
        read(write(tmp_path, name, content))
