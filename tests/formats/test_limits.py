import contextlib
import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nerfw
from nerfw import Document, Entity, NerfwError
from nerfw.errors import InputError
from nerfw.io.sources import MAX_DEPTH, MAX_DOCUMENT, MAX_LINE

HOLDERS = {
    "a.txt": "{}",
    "a.jsonl": '{{"text": "{}"}}',
    "a.json": '[{{"text": "{}"}}]',
    "a.csv": "text\n{}",
    "a.conll": "a\tO\n\n{}\tO",
    "a.pubtator": "1|t|{}",
}
NOISE = [b"", b"\n", b"\t", b" ", b'"', b"\xff", b"\0", b"-1", b"9" * 5000, b"null", b"[]", b"{}"]
NOISE += [
    b"||",
    b";",
    b"#",
    b"&a;",
    b"<a>",
    b"\\ud800",
    "🙂".encode(),
    b"0",
    b"1.5",
    b"true",
    b"\r",
]
READ_ONLY = {
    "csv": 'Title\nid;text\n1;"a\nb"\n2;c\n',
    "conllu": "# newdoc id = a\n1-2\tdel" + "\t_" * 8 + "\n1\tde" + "\t_" * 7 + "\tNE=B-X\n",
    "prodigy": '{"text": "ab", "spans": [{"start": 0, "end": 1, "label": "X"}]}',
    "text": "Has gout.",
    "webanno": "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.B|value\n\n#Text=a b\n1-1\t0-1\ta\tX[1]\t\n",
    "spacy-json": '[["ab", {"entities": [[0, 1, "X"]]}]]',
    "dataturks": '{"content": "ab", "annotation": [{"label": ["X"], "points": [{"start": 0, '
    '"end": 0}]}]}',
    "bioc-json": '{"documents": [{"infons": {}, "passages": [{"offset": 0, "text": "ab", '
    '"annotations": [{"locations": [{"offset": 0, "length": 1}]}]}]}]}',
}
WRITTEN = [
    "jsonl",
    "conll",
    "pubtator",
    "brat",
    "i2b2",
    "semeval",
    "bioc",
    "doccano",
    "label-studio",
]


@pytest.mark.parametrize("name", HOLDERS)
def test_the_size_of_a_document(read, name):
    assert len(read(name, HOLDERS[name].format("x" * MAX_DOCUMENT))[-1].text) == MAX_DOCUMENT
    with pytest.raises(InputError, match="over 5,000,000 characters"):
        read(name, HOLDERS[name].format("x" * (MAX_DOCUMENT + 1)))


def test_the_length_of_a_line(read):
    with pytest.raises(InputError, match="line 2: This line has over 50,000,000"):
        read("a.jsonl", b'{"text": ""}\n' + b"x" * (MAX_LINE + 1))


@pytest.mark.parametrize("depth", [MAX_DEPTH, 100_000])
@pytest.mark.parametrize(
    ("name", "frame", "opening", "closing"),
    [
        ("a.jsonl", '{"text": "", "x": %s}', "[", "]"),
        ("a.json", '[{"text": "", "x": %s}]', '{"x":', "}"),
        ("a.xml", "<collection>%s</collection>", "<a>", "</a>"),
    ],
)
def test_nesting(read, depth, name, frame, opening, closing):
    read(name, frame % (opening * (MAX_DEPTH - 1) + "1" + closing * (MAX_DEPTH - 1)))
    with pytest.raises(InputError, match="over 100 levels"):
        read(name, frame % (opening * depth + "1" + closing * depth))


def test_the_number_of_columns(read):
    with pytest.raises(InputError, match="over 100,000 columns"):
        read("a.csv", "text" + "," * 100_000 + "x")


def test_entities_that_add_up_to_too_much(read):
    entities = [{"label": "X", "start": 1, "end": 1_000_000}] * 51
    with pytest.raises(InputError, match="add up to over"):
        read("a.jsonl", json.dumps({"text": "x" * 1_000_000, "entities": entities}))


def mutated(data, rng):
    parts = re.findall(rb"\w+|\W", data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(parts))
        parts[start : start + rng.choice([0, 1, 1, 1, 3, 9])] = [
            rng.choice([*NOISE, rng.choice(parts)])
        ]
    return b"".join(parts)


def sample(path, format):
    if format == "parquet":
        pq.write_table(pa.table({"id": [1, 2], "text": ["a", None]}), path)
    elif format in READ_ONLY:
        path.write_text(READ_ONLY[format])
    else:
        entities = [Entity("P", ((4, 8),), 0.5, {"a": "b"}), Entity("Q", ((10, 12), (16, 19)))]
        documents = [Document(name, "Has gout.\nHö är röd", entities, {"k": 1}) for name in "ab"]
        nerfw.write(documents, path, format=format, skip_unwritable=True)
    return sorted(path.iterdir()) if path.is_dir() else [path]


@pytest.mark.parametrize("format", [*WRITTEN, *READ_ONLY, "parquet"])
def test_damaged_files_raise_only_our_errors(tmp_path, format, rounds=60):
    rng, path = random.Random(format), tmp_path / "sample"
    originals = {file: file.read_bytes() for file in sample(path, format)}
    for _ in range(rounds):
        file = rng.choice(list(originals))
        file.write_bytes(mutated(originals[file], rng))
        with contextlib.suppress(NerfwError):
            options = {"format": rng.choice([format, None]), "tolerate_slips": True}
            for document in nerfw.stream(path, on_error=str, **options):
                for entity in document.entities:
                    assert all(0 <= a < b <= len(document.text) for a, b in entity.fragments)
                    assert entity.text == " ".join(document.text[a:b] for a, b in entity.fragments)
        file.write_bytes(originals[file])
