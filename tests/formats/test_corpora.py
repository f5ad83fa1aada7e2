"""The formats of published corpora, on invented files."""

import bioc.biocxml
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError

I2B2_TEXT = 'Admitted \n\nHe has A "dry" cough .\nhjärt-\u2028svikt\n'
I2B2_CONCEPTS = (
    'c="a "dry" cough" 3:2 3:4||t="problem"\nc="hjärt-\u2028svikt" 4:0 4:0||t="problem"\n'
)


def collection(body, doctype=""):
    return f"<?xml version='1.0'?>{doctype}<collection><document>{body}</document></collection>"


def passage(offset, text, start, length, mention):
    return (
        f"<passage><offset>{offset}</offset><text>{text}</text><annotation><infon key='type'>P"
        f"</infon><location offset='{start}' length='{length}'/><text>{mention}</text>"
        "</annotation></passage>"
    )


@pytest.mark.parametrize(
    "named", ["in", "in/txt", "in/concept", "in/txt/n.txt", "in/concept/n.con"]
)
def test_i2b2_in_sibling_folders(save, found, tmp_path, named):
    save("in/txt/n.txt", I2B2_TEXT)
    save("in/concept/n.con", "".join(f"{line}\n" for line in I2B2_CONCEPTS.split("\n")[::-1]))
    (document,) = nerfw.read(tmp_path / named)
    assert (document.id, document.text) == ("n", I2B2_TEXT)
    assert found([document]) == [("problem", 'A "dry" cough'), ("problem", "hjärt-\u2028svikt")]
    nerfw.write([document], tmp_path / "out", format="i2b2")
    assert (tmp_path / "out/n.con").read_text() == I2B2_CONCEPTS
    assert (tmp_path / "out/n.txt").read_text() == I2B2_TEXT


@pytest.mark.parametrize("position", ["3:1 3:1", "3:9 3:9", "0:0 0:0", "9:0 9:0"])
def test_i2b2_positions_that_miss(save, position):
    save("n.txt", I2B2_TEXT)
    with pytest.raises(InputError, match=r"n\.con, line 1"):
        nerfw.read(save("n.con", f'c="cough" {position}||t="problem"'))


def test_semeval(save, tmp_path):
    line = "n1.txt||Disease_Disorder||CUI-less||0||4||17||24\n"
    save("in/reports/n1.text", "Knee is red, and swollen")
    save("in/gold/n1.pipe", line * 2)
    (document,) = nerfw.read(tmp_path / "in")
    assert [each.key for each in document.entities] == [(((0, 4), (17, 24)), "Disease_Disorder")]
    nerfw.write([document], tmp_path / "out", format="semeval")
    assert (tmp_path / "out/n1.pipe").read_text() == line
    with pytest.raises(InputError, match="another report"):
        nerfw.read(save("in/gold/n1.pipe", line.replace("n1", "n2")))


def test_pubtator(read, found):
    first, second = read(
        "a.txt",
        "\n1|t|Gout.\n1|a|A | rash.\n1\t0\t4\tGout\tP\tD1\n1\t10\t14\trash\tP\n1\tCID\tD1\tD2\n"
        "2|t|None.\n2|a|\n",
    )
    assert (first.text, second.text) == ("Gout.\nA | rash.", "None.")
    assert found([first]) == [("P", "Gout"), ("P", "rash")]
    assert first.entities[0].attributes == {"concept": "D1"}


def test_pubtator_with_many_mentions_is_not_conll(read):
    (document,) = read("a.txt", "1|t|Gout\n" + "1\t0\t4\tGout\tP\tD1\n" * 50)
    assert document.text == "Gout"


@pytest.mark.parametrize(("first", "offset", "second"), [(4, 9, 12), (6, 11, 15)])
def test_bioc_counts_characters_or_bytes(read, found, first, offset, second):
    body = passage(0, "Åtå gout", first, 4, "gout") + passage(offset, "På rash", second, 4, "rash")
    (document,) = read("a.xml", collection(body))
    assert document.text == "Åtå gout\nPå rash"
    assert found([document]) == [("P", "gout"), ("P", "rash")]


def test_the_bioc_library_reads_what_is_written(tmp_path):
    document = Document("n", "Knee <is>\r\nred", [Entity("P", ((0, 4), (11, 14)))], {"ward": "A"})
    nerfw.write([document], tmp_path / "a.xml")
    with (tmp_path / "a.xml").open("rb") as file:
        (other,) = bioc.biocxml.load(file).documents
    assert (other.id, other.infons, other.passages[0].text) == ("n", {"ward": "A"}, document.text)
    (annotation,) = other.passages[0].annotations
    assert [(each.offset, each.length) for each in annotation.locations] == [(0, 4), (11, 3)]


def test_xml_entities_are_refused(read, save):
    other = save("other", "not for this file")
    for definition in ['"aaaa"', f'SYSTEM "{other.as_uri()}"']:
        doctype = f"<!DOCTYPE collection [<!ENTITY a {definition}>]>"
        with pytest.raises(InputError, match="declares XML entities"):
            read("a.xml", collection(passage(0, "&a;", 0, 1, "a"), doctype))


def test_xml_cannot_hold_a_form_feed(tmp_path):
    with pytest.raises(InputError, match="control character"):
        nerfw.write([Document("n", "a\x0cb")], tmp_path / "a.xml")
