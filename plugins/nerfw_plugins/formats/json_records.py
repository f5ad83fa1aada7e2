"""The base of formats that hold one JSON object per document."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, TypeVar

from nerfw.io.rows import encode
from nerfw.plugin import Document, Format, InputError, Match, Records, Source
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.json_input import decode, objects
from nerfw_plugins.formats.records import LazyAnnotations, Record, RecordReader

RecordOptionsT = TypeVar("RecordOptionsT", bound=RecordOptions)
Copies = Iterator[tuple[Record, LazyAnnotations | None]]

TEXT_PAIR = r'\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*{\s*"entities"'
"""spaCy's `["text", {"entities": ...}]`."""


class JsonFormat(Format[RecordOptionsT]):
    """A dialect of JSON. It says how it is recognised, and how its records differ."""

    signature: ClassVar[re.Pattern[str]]
    """What the head of a file in this format holds."""
    foreign: ClassVar[re.Pattern[str]]
    """What it never holds, though a look-alike in another format does."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        fits = is_json(source) and cls.signature.search(source.head)
        return Match.CERTAIN if fits and not cls.foreign.search(source.head) else Match.NONE

    def copies(self, record: Record, source: Source) -> Copies:
        """A flat record for each annotator, with its entities if no usual field has them."""
        yield record, None

    def read(self, source: Source) -> Records:
        reader = RecordReader(source, self.options)
        for number, (line, text) in enumerate(objects(source), 1):
            try:
                for record, entities in self.copies(decode(source.decoded(text)), source):
                    yield reader.document(record, number, line, entities)
            except InputError as error:
                yield source.error(error.problem, line)


def is_json(source: Source) -> bool:
    named = source.suffix in (".jsonl", ".ndjson", ".json")
    return named or bool(re.match(r'[\s\[]*{\s*"', source.head))


def json_lines(documents: Iterable[Document], record: Callable[[Document], Any]) -> bytes:
    documents = list(documents)
    data = encode(map(record, documents))
    for character in "\x85\u2028\u2029":  # Other programs end lines at these.
        if any(character in document.text for document in documents):
            data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data


def carried(document: Document) -> Record:
    """The fields that an annotation tool keeps with a text, and exports again."""
    record: Record = {"text": document.text, "document_id": document.id}
    if document.meta:
        record["meta"] = document.meta
    if document.predicted:
        record |= {"predicted": True, "predicted_by": document.predicted_by}
    return record
