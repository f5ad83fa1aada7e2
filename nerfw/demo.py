"""The demo corpora: `demo/CODE.txt` beside a language's pack, a marked-up sentence a line.

`[Label text]` is an entity, and entities nest. A sentence's `[Label+ text]` pieces make one
discontinuous entity. A line that starts with `#` is a comment.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from nerfw.data import Document, Entity, Fragment
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation import Scores, evaluate
from nerfw.files import write
from nerfw.model import Model
from nerfw.registry import Registry, default_registry
from nerfw.training import train

NOTICE = "The sentences are model-written and model-labelled: the scores say nothing of real notes."

_MARKUP = re.compile(r"\[(?P<label>[^\s\[\]]+) |\]|(?P<text>[^\[\]]+|\[)")
_TEST_EVERY = 5


class Demo(NamedTuple):
    model: Model
    scores: Scores
    example: Document
    """The test sentence with the most kinds of gold entities, as the model tags it."""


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
        if output:
            for name, documents in ("train", training), ("test", test):
                marked = [replace(each, meta={"source": "model-written"}) for each in documents]
                write(marked, output / code / f"{name}.jsonl")
            model.save(output / code / "model")
        varied = max(test, key=lambda document: len({each.label for each in document.entities}))
        yield Demo(model, evaluate(model, test), model.tag(varied))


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
    return Document(f"{path.stem}-{number}", text, sorted(entities, key=lambda each: each.key))
