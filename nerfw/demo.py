"""The demo corpora: `demo/CODE.txt` beside a language's pack, a marked-up sentence a line.

`[Label text]` is an entity, and entities nest. A sentence's `[Label+ text]` pieces make one
discontinuous entity. A line that starts with `#` is a comment.
"""

import re
from pathlib import Path

from nerfw.data import Document, Entity, Fragment
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.registry import Registry, default_registry

_MARKUP = re.compile(r"\[(?P<label>[^\s\[\]]+) |\]|(?P<text>[^\[\]]+|\[)")
_TEST_EVERY = 5


def demo_files(registry: Registry | None = None) -> dict[str, Path]:
    """The corpus of each language that has one."""
    packs = (registry or default_registry()).entries("language")
    files = {
        pack.component.name: Path(pack.load()).parent / "demo" / f"{pack.component.name}.txt"
        for pack in packs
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
    train = [_document(line, path, number) for number, line in lines if line[:1] not in "#"]
    test = train[_TEST_EVERY - 1 :: _TEST_EVERY]
    del train[_TEST_EVERY - 1 :: _TEST_EVERY]
    return train, test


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
