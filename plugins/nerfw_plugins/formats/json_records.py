"""The base of formats that hold one JSON object per document."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, ClassVar, TypeVar

import msgspec

from nerfw.io.sources import Source
from nerfw.plugin import Annotation, Document, Format, InputError, Match, Records, annotate
from nerfw_plugins.formats import JsonOptions
from nerfw_plugins.formats.json_input import decode, objects
from nerfw_plugins.formats.records import Fields

Record = dict[str, Any]
Label = Annotated[str, msgspec.Meta(pattern=r"\S")]
T = TypeVar("T")
OptionsT = TypeVar("OptionsT", bound=JsonOptions)

_fields = lru_cache(maxsize=256)(Fields)


class JsonFormat(Format[OptionsT]):
    signature: ClassVar[re.Pattern[str]]
    """What the head of a file in this format holds."""
    foreign: ClassVar[re.Pattern[str]]
    """What it never holds, though a look-alike in another format does."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        fits = is_json(source) and cls.signature.search(source.head)
        return Match.CERTAIN if fits and not cls.foreign.search(source.head) else Match.NONE

    def take_annotations(self, record: Record) -> Any:
        """Remove the entities from a record, leaving flat fields. None means not annotated."""
        raise NotImplementedError

    def annotations(self, taken: Any) -> Sequence[Annotation] | None:
        """Parse what `take_annotations` gave."""
        raise NotImplementedError

    def read(self, source: Source) -> Records:
        for number, (line, text) in enumerate(objects(source), 1):
            try:
                yield self._document(decode(source.decoded(text)), source, number, line)
            except InputError as error:
                yield source.error(error.problem, line)

    def _document(self, record: Record, source: Source, number: int, line: int) -> Document:
        taken = self.take_annotations(record)
        annotations = self.annotations(taken) if source.annotations and taken is not None else None
        meta = record.pop("meta") if isinstance(record.get("meta"), dict) else {}
        if (name := self.options.id_column) and name in meta:
            record.setdefault(name, meta.pop(name))
        document = _fields(tuple(record), self.options).document(record, source.numbered(number))
        record |= meta
        if annotations is None:
            return document
        for annotation in annotations:
            annotation.line = line
        return annotate(document, annotations, source, self.options.offsets)


def is_json(source: Source) -> bool:
    named = source.suffix in (".jsonl", ".ndjson", ".json")
    return named or bool(re.match(r'[\s\[]*{\s*"', source.head))


def parse(value: Any, kind: type[T], field: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The field {field!r} is malformed: {error}. Correct it.") from None


def _plain_value(value: Any) -> Any:
    """NumPy's numbers, and mappings that are not dictionaries."""
    return value.tolist() if hasattr(value, "tolist") else dict(value)


_encoder = msgspec.json.Encoder(enc_hook=_plain_value)


def json_lines(documents: Iterable[Document], record: Callable[[Document], Any]) -> bytes:
    documents = list(documents)
    data = _encode(map(record, documents))
    for character in "\x85\u2028\u2029":  # Other programs end lines at these.
        if any(character in document.text for document in documents):
            data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data


def json_text(value: Any) -> str:
    """A value for a format that has only strings."""
    if isinstance(value, str | None):
        return value or ""
    return _encode([value]).decode().strip('"\n')  # Dates and decimals are strings in JSON.


def _encode(values: Iterable[Any]) -> bytes:
    try:
        return _encoder.encode_lines(values)
    except TypeError as error:
        raise InputError(f"Some metadata cannot be written as JSON: {error}.") from None
