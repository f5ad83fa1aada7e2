"""Turns a record with named fields, be it a table's row or a JSON object, into a document."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from itertools import accumulate
from typing import Annotated, Any

from msgspec import Meta, Struct

from nerfw.plugin import Annotation, Document, Fragment, GivenTokens, InputError, Source, annotate
from nerfw_plugins.formats import RecordOptions, regions, tags
from nerfw_plugins.formats.fields import Fields, annotation_id_in, no_text, plain, safe_names
from nerfw_plugins.formats.spans import (
    annotations_of,
    as_list,
    check_whole,
    looks_like_spans,
    parse,
)
from nerfw_plugins.formats.word_bounds import cuts_a_word

Record = dict[str, Any]
LazyAnnotations = Callable[[], Sequence[Annotation] | None]
"""Parses a record's entities, if they are wanted. None means not annotated."""

_SHAPES_REMEMBERED = 256
_RECORDS_SEARCHED = 200
_SPANS_JUDGED = 20


class _Scope(Struct):
    predicted_by: str | None = None
    only_labels: tuple[str, ...] | None = None
    unknown_spans: tuple[Fragment, ...] | None = None
    training_weight: Annotated[float, Meta(gt=0)] | None = None


class RecordReader:
    """Reads the records of one file."""

    def __init__(
        self, source: Source, options: RecordOptions, tag_names: str | None = None
    ) -> None:
        self._source, self._options = source, options
        self._tag_names = tags.parse_names(options.tag_names or tag_names)
        self._known: dict[tuple[str, ...], Fields] = {}
        self._spans_seen = self._words_cut = 0

    def fields(self, record: Record) -> Fields:
        """What the fields of such a record hold."""
        if (names := tuple(record)) not in self._known:
            if len(self._known) == _SHAPES_REMEMBERED:
                self._known.clear()
            fields = self._known[names] = Fields(record, self._options)
            for what, name, usual in ("text", fields.text, "text"), ("ids", fields.id, "id"):
                if name and name != usual:
                    self._source.decide(f"{what} in {name!r}")
        return self._known[names]

    def document(
        self, record: Record, number: int, line: int | None, entities: LazyAnnotations | None = None
    ) -> Document:
        """What remains of `record` becomes the metadata. A dialect may give `entities` itself."""
        source, fields = self._source, self._known.get(tuple(record))
        if fields and fields.is_plain and not entities and number > _RECORDS_SEARCHED:
            return self._note(record, fields, number)
        annotation_id = fields.annotation_id if fields else annotation_id_in(record)
        if entities is None and annotation_id and regions.is_minimal(record):
            results = regions.take_minimal(record, annotation_id)
            entities = partial(regions.annotations_of, results, source)
        meta = record.pop("meta") if isinstance(record.get("meta"), dict) else {}
        if (name := self._options.id_column) and name in meta:
            record.setdefault(name, meta.pop(name))
        fields = self.fields(record)
        document = self._note(record, fields, number)
        if entities:  # Only Label Studio gives them.
            regions.check_text(document.text)
        elif fields.tokens:
            document, entities = self._tokenized(document, record, fields)
        if not entities and fields.spans:
            entities = self._take_spans(record, fields)
        if not entities and number <= _RECORDS_SEARCHED and source.annotations:
            self._look_for_spans(record)
        record |= meta
        return self._annotated(document, record, entities, line) if entities else document

    def _note(self, record: Record, fields: Fields, number: int) -> Document:
        given = record.pop(fields.id) if fields.id else ""
        if type(given) is not str:
            given = self._decoded(given) if isinstance(given, bytes) else _id_of(given)
        name = given.strip() or self._numbered(number, fields)
        text = record.pop(fields.text) if fields.text else None
        if isinstance(text, bytes):
            text = self._decoded(text)
        if text is not None and not isinstance(text, str):
            raise InputError(f"The {fields.text!r} of {name!r} must be a string or null.")
        return Document(name, text or "", (), record, None, False)

    def _numbered(self, number: int, fields: Fields) -> str:
        """A row's number looks like an id, and a join would give its entities to another note."""
        if fields.id:
            self._source.warn(f"Where {fields.id!r} is empty, the record's number is its id.")
        else:
            self._source.decide("no ids, so records are numbered")
        return self._source.numbered(number)

    def _decoded(self, value: bytes) -> str:
        """Impala and older Spark write Parquet's strings as plain bytes."""
        return self._source.decoded(value.decode(self._source.encoding, "surrogateescape"))

    def _annotated(
        self, document: Document, record: Record, entities: LazyAnnotations, line: int | None
    ) -> Document:
        marks = {name: record.pop(name) for name in _Scope.__struct_fields__ if name in record}
        predicted = record.get("predicted") is True and record.pop("predicted")
        if not self._source.annotations or (annotations := entities()) is None:
            return document
        if marks or predicted:
            scope = parse(marks, _Scope, ", ".join(marks))
            unknown = scope.unknown_spans or ()
            if not all(0 <= start <= end <= len(document.text) for start, end in unknown):
                raise InputError("An unknown span lies outside the text. Correct its offsets.")
            document = document.with_fields(
                predicted=predicted,
                predicted_by=scope.predicted_by or "",
                labels=scope.only_labels,
                unknown=unknown,
                weight=scope.training_weight or 1.0,
            )
        for annotation in annotations:
            annotation.line = line
        document = annotate(document, annotations, self._source, self._options.offsets)
        if self._spans_seen < _SPANS_JUDGED and annotations and annotations[0].text is None:
            self._judge_offsets(document)
        return document

    def _take_spans(self, record: Record, fields: Fields) -> LazyAnnotations | None:
        """A field such as `label` may hold a document's class instead, and then it stays."""
        lists = {name: as_list(record[name]) for name in fields.spans}
        for name in sorted(lists, key=lambda name: not lists[name]):
            if lists[name] is None and self._source.annotations:
                check_whole(record[name])
            is_certain = plain(name) == "entities" or self._options.entities_column
            if record[name] in (None, "") and is_certain:
                del record[name]
            elif lists[name] == [] or looks_like_spans(lists[name]) or is_certain:
                value = record.pop(name)
                items = value if lists[name] is None else lists[name]
                if name != "entities":
                    self._source.decide(f"entities in {name!r}")
                return partial(annotations_of, items, name, self._tag_names)
        return None

    def _tokenized(
        self, document: Document, record: Record, fields: Fields
    ) -> tuple[Document, LazyAnnotations | None]:
        """A list of tokens and one of their tags, as in Hugging Face's data sets."""
        words = as_list(record[fields.tokens or ""])
        lists = {name: as_list(record[name]) for name in fields.tags}
        names = [
            name
            for name, column in lists.items()
            if column is not None and all(type(tag) in (str, int) for tag in column)
            if not fields.text or len(column) == len(words or ()) > 0
        ]
        if not names or words is None or not all(isinstance(word, str) for word in words):
            if fields.text:
                return document, None
            raise no_text(record, self._options)
        column = list(map(str, lists[names[0]] or ()))
        if len(column) != len(words):
            raise InputError(f"This has {len(words)} tokens but {len(column)} tags. Correct it.")
        self._source.decide(f"tokens in {fields.tokens!r}, with tags in {names[0]!r}")
        del record[fields.tokens or ""], record[names[0]]
        column = [tag for word, tag in zip(words, column, strict=True) if word.strip()]
        words = [word.strip() for word in words if word.strip()]
        if fields.text:
            starts = _starts_in(document.text, words)
        else:
            starts = [0, *accumulate(len(word) + 1 for word in words)][:-1]
        if starts is None:
            if not self._source.annotations:
                return document, None
            raise InputError("The tokens are not those of the text. Remove the text's field.")
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
        if not fields.text:
            tokens = GivenTokens(starts, ends, [0] if words else [])
            document = document.with_fields(text=" ".join(words), tokens=tokens)

        def entities() -> list[Annotation]:
            spelled = tags.Spelling.of(column, self._tag_names).standard(column)
            return [
                Annotation(label, [span], document.text[slice(*span)])
                for label, first, last in tags.spans(spelled)
                for span in [(starts[first], ends[last])]
            ]

        return document, entities

    def _look_for_spans(self, record: Record) -> None:
        for name, value in record.items():
            items = [value] if isinstance(value, dict) else as_list(value)
            if looks_like_spans(items):
                shown = name if name in safe_names(["text", name]) else "NAME"
                self._source.warn(
                    "A field seems to hold entities, and was read as metadata. To read them, pass "
                    f"--format-option entities_column={shown}."
                )

    def _judge_offsets(self, document: Document) -> None:
        entities = document.entities
        self._words_cut += sum(cuts_a_word(document.text, entity.fragments) for entity in entities)
        self._spans_seen += len(entities)
        if self._spans_seen >= _SPANS_JUDGED and self._words_cut > self._spans_seen / 2:
            self._source.warn(
                "Most of the first entities start or end inside a word. Offsets must count "
                "characters, not tokens, and the end must be exclusive."
            )


def _id_of(given: Any) -> str:
    if isinstance(given, dict | list):
        raise InputError("The id must be a string or a number.")
    if isinstance(given, float | Decimal) and float(given).is_integer() and int(given) == given:
        return str(int(given))
    return "" if given is None or given != given else str(given)  # NaN is a missing number.


def _starts_in(text: str, words: Sequence[str]) -> list[int] | None:
    starts, end = [], 0
    for word in words:
        if (start := text.find(word, end)) < 0 or text[end:start].strip():
            return None
        starts.append(start)
        end = start + len(word)
    return starts
