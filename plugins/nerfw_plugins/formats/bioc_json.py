"""BioC JSON: a collection, a list of them, or a document a line."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from nerfw.plugin import Format, InputError, Match, Options, Records, Source
from nerfw_plugins.formats.bioc import Article, annotation
from nerfw_plugins.formats.json_input import whole
from nerfw_plugins.formats.json_records import is_json
from nerfw_plugins.formats.spans import parse


class _Location(Struct):
    offset: int
    length: int


class _Mention(Struct):
    locations: list[_Location] = []
    infons: dict[str, Any] = {}
    text: str | None = None


class _Node(Struct):
    """A document, a passage or a sentence."""

    id: str | int | None = None
    offset: int = 0
    text: str | None = None
    infons: dict[str, Any] = {}
    passages: list["_Node"] = []
    sentences: list["_Node"] = []
    annotations: list[_Mention] = []
    relations: list[Any] = []


class BioCJson(Format[Options]):
    """The same model as BioC XML."""

    suffixes = (".json", ".jsonl")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        fits = is_json(source) and all(
            re.search(rf'"{name}"\s*:', source.head) for name in ("passages", "infons")
        )
        return Match.CERTAIN if fits else Match.NONE

    def read(self, source: Source) -> Records:
        for number, record in enumerate(_records(whole(source)), 1):
            try:
                yield _article(parse(record, _Node, "documents"), source, number).document(source)
            except InputError as error:
                yield source.error(f"Document {number}: {error.problem}")


def _records(values: list[Any]) -> Iterator[Any]:
    for value in values:
        inside = (
            value.get("documents", value.get("PubTator3")) if isinstance(value, dict) else value
        )
        yield from _records(inside) if isinstance(inside, list) else [value]


def _article(root: _Node, source: Source, number: int) -> Article:
    parts = [node for passage in root.passages for node in (passage, *passage.sentences)]
    annotations = [
        annotation(
            mention.infons,
            [
                (location.offset, location.offset + location.length)
                for location in mention.locations
            ],
            mention.text,
        )
        for node in (root, *parts)
        for mention in node.annotations
    ]
    return Article(
        str(root.id or "").strip() or source.numbered(number),
        root.infons,
        [(node.offset, node.text) for node in parts if node.text],
        annotations,
        sum(len(node.relations) for node in (root, *parts)),
    )
