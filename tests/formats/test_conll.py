import pytest
from seqeval.metrics.sequence_labeling import get_entities

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError

CLEAN = "Has\tO\nmild\tB-P\ngout\tI-P\n,\tO\n\n#\tB-P\nof\tO\nhöft\tB-Body\n"
FOUND = [("P", "mild gout"), ("P", "#"), ("Body", "höft")]


def rows(tags):
    return "".join(f"{word}\t{tag}\n" for word, tag in zip("abc", tags.split(), strict=True))


TAGS = {
    "iob1": "I-X B-X I-X",
    "iob2": "B-X B-X I-X",
    "bilou": "U-X B-X L-X",
    "bioes": "S-X B-X E-X",
}


@pytest.mark.parametrize("kind", TAGS)
def test_tag_schemes_are_read_and_written(read, found, tmp_path, kind):
    documents = read("a.txt", rows(TAGS[kind]))
    assert found(documents) == [("X", "a"), ("X", "b c")]
    nerfw.write(documents, tmp_path / "b.conll", tags=kind, marker="none")
    assert (tmp_path / "b.conll").read_text() == rows(TAGS[kind]) + "\n"


def test_any_tag_sequence_reads_as_in_seqeval(read):
    choices = ["O", *(f"{prefix}-{label}" for prefix in "BIES" for label in "XY")]
    sequences = [[a, b, c] for a in choices for b in choices for c in choices]
    documents = read("a.conll", "\n".join(rows(" ".join(tags)) for tags in sequences))
    for tags, document in zip(sequences, documents, strict=True):
        assert [(e.label, e.start // 2, e.end // 2) for e in document.entities] == get_entities(
            tags
        )


def test_tags_without_prefixes(read, found):
    assert found(read("a.txt", "insulin\tDRUG")) == [("DRUG", "insulin")]
    assert found(read("b.txt", "Anna PER\nBerg PER\nger 0\nett 0\n")) == [("PER", "Anna Berg")]


def test_hash_is_a_token_beside_comments(read, found):
    (document,) = read("a.txt", "# sent_id = s1\n# text = # O\n# a remark\n#\tB-P\n#a=1\tO\n")
    assert (document.id, document.text, found([document])) == ("s1", "# #a=1", [("P", "#")])


@pytest.mark.parametrize("marker", ["-DOCSTART-\n", "-DOCSTART- -X- -X- O\n\n", "# newdoc\n"])
def test_document_markers(read, marker):
    documents = read("a.txt", f"{marker}a\tO\n\nb\tB-X\n{marker}c\tO\n")
    assert [(each.id, each.text) for each in documents] == [("1", "a\nb"), ("2", "c")]
    assert documents[0].tokens.sentence_starts == [0, 1]


def test_no_break_space_blank_lines_and_no_final_line_end(read):
    documents = read("a.tsv", "\r\n5\u00a0mg\tB-Dose\r\n\r\n\r\n \r\nok\tO")
    assert [each.text for each in documents] == ["5\u00a0mg", "ok"]
    assert documents[0].tokens.ends == [4]


@pytest.mark.parametrize("row", ["b", "b\tNN\tO", "Corpus\ttitle"])
def test_a_ragged_row_is_an_error_with_its_line(read, row):
    with pytest.raises(InputError, match=r"a\.txt, line 2: This row has"):
        read("a.txt", f"a\tB-X\n{row}\nc\tB-X\nd\tO\n")


def test_a_stray_word_in_a_large_corpus_is_a_slip(read):
    documents = read("a.txt", "a\tB-X\n\n" * 200 + "b\tO\nstray\nc\tO\n")
    assert nerfw.score(documents, documents).f1 == 1
    assert (documents[-1].text, documents[-1].slips[0].line) == ("b c", 402)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\n", "\t\t\n"),
        "Word\tLabel\n" + CLEAN,
        CLEAN.replace("\t", ";").replace("\n\n", "\n;\n"),
        CLEAN.replace(",", '","'),
        CLEAN.replace(",", '","').replace("\t", ","),
        CLEAN.replace("I-P", "I-p"),
        "\n".join("\t".join(line.split("\t")[::-1]) for line in CLEAN.split("\n")),
    ],
)
def test_as_people_save_it(read, found, content):
    documents = read("a.txt", content)
    assert [each.text for each in documents] == ["Has mild gout ,", "# of höft"]
    assert found(documents) == FOUND


def test_columns_are_recognised_or_named(read, found):
    content = "1\tRashes\trash\tNOUN\tB-P\t-\n2\tand\tand\tCCONJ\tO\t-\n3\tso\tso\tADV\tO\t-\n"
    (document,) = read("a.txt", content)
    assert found([document]) == [("P", "Rashes")]
    assert document.tokens.layers == {
        "lemma": ["rash", "and", "so"],
        "pos": ["NOUN", "CCONJ", "ADV"],
    }
    assert read("a.txt", content, columns="_,_,token,_,tag,_")[0].text == "rash and so"


def test_the_last_tag_column_wins(read, found):
    assert found(read("a.txt", "Bo NNP B-NP B-PER\nran VBD B-VP O\n")) == [("PER", "Bo")]


def test_tokens_are_cut_at_entities_or_come_from_a_language(tmp_path):
    document = Document("n", "Gave aspirin81mg. Ok", [Entity("Drug", ((5, 12),))])
    nerfw.write([document], tmp_path / "a.conll")
    nerfw.write([document], tmp_path / "b.conll", language="en")
    assert nerfw.read(tmp_path / "a.conll")[0].text == "Gave aspirin 81mg. Ok"
    assert nerfw.read(tmp_path / "b.conll")[0].text == "Gave aspirin 81 mg .\nOk"


def test_conllu(read, found):
    def word(number, form, lemma="_", pos="_", misc="_"):
        return "\t".join([number, form, lemma, pos, "_", "_", "0", "_", "_", misc]) + "\n"

    words = [
        word("1", "Dolor", "dolor", "NOUN", "NER=B-P"),
        word("2-3", "del"),
        word("2", "de", "de", "ADP"),
        word("3", "el", "el", "DET"),
        word("3.1", "gran"),
        word("4", "pie", "pie", "NOUN", "SpaceAfter=No"),
        word("5", ".", ".", "PUNCT"),
    ]
    for name in ("a.conllu", "a.txt"):
        (document,) = read(name, "# sent_id = 7\n" + "".join(words))
        assert (document.id, document.text) == ("7", "Dolor del pie.")
        assert document.tokens.layers["pos"] == ["NOUN", "ADP", "NOUN", "PUNCT"]
        assert found([document]) == [("P", "Dolor")]
    assert not read("b.conllu", word("1", "a"))[0].annotated
