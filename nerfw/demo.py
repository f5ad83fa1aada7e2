"""The demo corpora: `demo/CODE.txt` beside a language's pack, a marked-up sentence a line.

`[Label text]` is an entity, and entities nest. A sentence's `[Label+ text]` pieces make one
discontinuous entity. A line that starts with `#` is a comment.

`CODE.terms.csv` and `CODE.notes.csv` beside it show the way from a term list to a table of facts.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from nerfw.data import Document, Entity, Fragment
from nerfw.entities import FLAGS
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation import EntityScores, evaluate
from nerfw.files import read, write
from nerfw.io.atomic import write_file
from nerfw.model import Model
from nerfw.registry import Registry, default_registry
from nerfw.report.tables import TEXT, Table
from nerfw.training import train

NOTICE = "All this data is model-written and model-labelled: the scores say nothing of real notes."

_MARKUP = re.compile(r"\[(?P<label>[^\s\[\]]+) |\]|(?P<text>[^\[\]]+|\[)")
_TEST_EVERY = 5
_TABLES = "terms", "notes"


class Demo(NamedTuple):
    """What the demo shows of one language."""

    model: Model
    scores: EntityScores
    example: Document
    """The test sentence with the most kinds of gold entities, as the model tags it."""
    facts: Table | None = None
    """Who has what in the notes, by the term list alone, if the language has both."""


def run_demos(
    languages: Sequence[str] = (),
    output: Path | None = None,
    *,
    jobs: int | None = None,
    seed: int | None = None,
) -> Iterator[Demo]:
    """Train and evaluate in these languages, or in all. `output` gets a new folder for each."""
    corpora = {code: read_demo(code) for code in languages or demo_files()}
    for code in corpora:
        if output and (output / code).exists():
            raise ConfigError(f"{output / code} exists already. Remove it, or name another folder.")
    for code, (training, test) in corpora.items():
        model = train(training, code, jobs=jobs, seed=seed)
        terms, notes = (demo_files()[code].with_suffix(f".{name}.csv") for name in _TABLES)
        has_tables = terms.is_file() and notes.is_file()
        if output:
            for name, documents in ("train", training), ("test", test):
                marked = [replace(note, meta={"source": "model-written"}) for note in documents]
                write(marked, output / code / f"{name}.jsonl")
            model.save(output / code / "model")
        if output and has_tables:
            for name, path in zip(_TABLES, (terms, notes), strict=True):
                write_file(output / code / f"{name}.csv", [path.read_bytes()])
        varied = max(test, key=lambda note: len({entity.label for entity in note.entities}))
        facts = _facts(code, terms, notes, jobs) if has_tables else None
        yield Demo(model, evaluate(model, test), model.tag(varied), facts)


def _facts(language: str, terms: Path, notes: Path, jobs: int | None) -> Table:
    model = train(language=language, terms=[terms], jobs=jobs)
    rows = [
        (
            note.meta.get("patient", note.id),
            entity.text,
            entity.attributes.get("concept"),
            entity.attributes.get("concept_name"),
            ", ".join(filter(entity.attributes.get, FLAGS)) or "present",
        )
        for note in model.tag_many(read(notes))
        for entity in note.entities
    ]
    columns = dict.fromkeys(["patient", "text", "code", "concept", "status"], TEXT)
    return Table("Who has what, from a term list and no annotations", columns, rows)


def demo_files(registry: Registry | None = None) -> dict[str, Path]:
    """The corpus of each language that has one."""
    packs = (registry or default_registry()).entries("language")
    files = {
        pack.component.name: path.parent / "demo" / f"{pack.component.name}.txt"
        for pack in packs
        if isinstance(path := pack.component.target, Path)
    }
    return {code: path for code, path in files.items() if path.is_file()}


def read_demo(
    language: str, registry: Registry | None = None
) -> tuple[list[Document], list[Document]]:
    """A language's training and test documents. Every fifth sentence is for testing."""
    files = demo_files(registry)
    if language not in files:
        raise ConfigError(unknown_name("demo language", language, files))
    path = files[language]
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    training = [_document(line, path, number) for number, line in lines if line[:1] not in "#"]
    test = training[_TEST_EVERY - 1 :: _TEST_EVERY]
    del training[_TEST_EVERY - 1 :: _TEST_EVERY]
    return training, test


def _document(line: str, path: Path, number: int) -> Document:
    text = ""
    opened: list[tuple[str, int]] = []
    mentions: dict[tuple[str, int | None], list[Fragment]] = {}
    for match in _MARKUP.finditer(line):
        if match["label"]:
            opened.append((match["label"], len(text)))
        elif match["text"] or not opened:
            text += match[0]
        else:
            label, start = opened.pop()
            mention = label.removesuffix("+"), None if label.endswith("+") else match.start()
            mentions.setdefault(mention, []).append((start, len(text)))
    if opened:
        raise InputError("An entity is never closed. Add its ']'.", path, number)
    entities = [Entity(label, tuple(fragments)) for (label, _), fragments in mentions.items()]
    return Document(f"{path.stem}-{number}", text, sorted(entities, key=lambda entity: entity.key))
