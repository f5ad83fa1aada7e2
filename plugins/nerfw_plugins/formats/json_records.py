"""The base of formats that hold one JSON object per document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any, ClassVar, TypeVar

import msgspec

from nerfw.plugin import Document, InputError
from nerfw.plugin.formats import Format, Match, Records
from nerfw.plugin.offsets import Annotation, annotate
from nerfw.plugin.sources import BOM, MAX_DEPTH, MAX_LINE, TOO_DEEP, Source
from nerfw_plugins.formats import JsonOptions
from nerfw_plugins.formats.records import Fields

Record = dict[str, Any]
Label = Annotated[str, msgspec.Meta(pattern=r"\S")]
T = TypeVar("T")

_encoder = msgspec.json.Encoder(enc_hook=lambda value: _plain_value(value))
_fields = lru_cache(maxsize=256)(Fields)
_ARRAY = re.compile(r"\s*\[\s*[{\]]")


class JsonFormat(Format[JsonOptions]):
    """Reads an object per line, or one array of them."""

    suffixes: ClassVar[tuple[str, ...]] = (".jsonl", ".ndjson", ".json")
    signature: ClassVar[re.Pattern[str]]
    """What the head of this format's files holds, and that of the native format's does not."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if is_json(source) and cls.signature.search(source.head):
            return Match.NONE if '"entities"' in source.head else Match.CERTAIN
        return Match.NONE

    def take_annotations(self, record: Record) -> Any:
        """Remove the entities from a record, leaving flat fields. None means not annotated."""
        raise NotImplementedError

    def annotations(self, taken: Any) -> Sequence[Annotation]:
        """Parse what `take_annotations` gave."""
        raise NotImplementedError

    def read(self, source: Source) -> Records:
        for number, (line, raw) in enumerate(_raw_records(source), 1):
            try:
                yield self._document(_decode(source.decoded(raw)), source, number, line)
            except InputError as error:
                yield source.error(
                    error.problem if line else f"Item {number}: {error.problem}", line
                )

    def _document(self, record: Record, source: Source, number: int, line: int | None) -> Document:
        taken = self.take_annotations(record)
        meta = record.pop("meta") if isinstance(record.get("meta"), dict) else {}
        document = _fields(tuple(record), self.options).document(record, source.numbered(number))
        record |= meta
        if taken is None or not source.annotations:
            return document
        annotations = self.annotations(taken)
        for annotation in annotations:
            annotation.line = line
        return annotate(document, annotations, source, self.options.offsets)


def is_json(source: Source) -> bool:
    return source.suffix in JsonFormat.suffixes or bool(re.match(r'[\s\[]*{\s*"', source.head))


def parse(value: Any, kind: type[T], field: str) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The field {field!r} is malformed: {error}. Correct it.") from None


def json_lines(records: Iterable[Any]) -> bytes:
    try:
        data = _encoder.encode_lines(records)
    except TypeError as error:
        raise InputError(f"Some metadata cannot be written as JSON: {error}.") from None
    if not data.isascii():
        for character in "\x85\u2028\u2029":  # Other programs end lines at these.
            data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data


def _plain_value(value: Any) -> Any:
    """NumPy's numbers, and mappings that are not dictionaries."""
    return value.tolist() if hasattr(value, "tolist") else dict(value)


def _raw_records(source: Source) -> Iterator[tuple[int | None, str]]:
    if _ARRAY.match(source.head):
        for item in _parsed(source.text(MAX_LINE).removeprefix(BOM), list[msgspec.Raw], source):
            yield None, bytes(item).decode()
    elif source.head.lstrip().startswith(("{\n", "{\r")):
        yield None, source.text(MAX_LINE).removeprefix(BOM)
    else:
        for number, line in enumerate(source.raw_lines(), 1):
            if line and not line.isspace():
                yield number, line.removeprefix(BOM)


def _parsed(text: str, kind: Any, source: Source | None = None) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        problem = f"This is not a valid JSON record: {error}. Correct it."
    except RecursionError:
        problem = TOO_DEEP
    raise source.error(problem) if source else InputError(problem)


def _decode(text: str) -> Record:
    record: Record = _parsed(text, dict)
    level: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        level = [
            value
            for each in level
            for value in (each.values() if type(each) is dict else each)
            if type(value) is dict or type(value) is list
        ]
        if not level:
            return record
    raise InputError(TOO_DEEP)
