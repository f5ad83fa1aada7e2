"""Works out what a record's fields hold, be it a table's row or a JSON object."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

from nerfw.io.rows import COLUMNS
from nerfw.plugin import InputError
from nerfw_plugins.formats import RecordOptions

_TEXT_NAMES = ("text", "notetext", "note", "notes", "body", "content", "report", "texto", "nota")
_ID_NAMES = ("id", "documentid", "noteid", "docid", "reportid")
_SPAN_NAMES = ("entities", "spans", "annotations", "ents", "label", "labels")
_TOKEN_NAMES = ("tokens", "words")
_TAG_NAMES = ("nertags", "tags", "ner", "nerlabels", "biotags", "labels", "label")

_HEADER_WORD = re.compile(
    r"[a-z]|(?:abstract|admission|age|annotation|answer|author|body|case|category|class|clinical"
    r"|code|column|comment|content|data|dataset|date|datum|description|diagnosis|dialog|dialogue"
    r"|discharge|doc|document|encounter|fecha|file|finding|free|id|impression|index|informe|input"
    r"|key|kind|label|line|message|meta|mrn|name|narrative|no|nota|note|nr|number|paciente"
    r"|patient|question|record|report|row|section|sentence|sex|source|specialty|subject|summary"
    r"|text|texto|time|title|token|transcript|transcription|type|value|visit|ward|word)s?"
)
_IDENTIFIER = re.compile(r"[a-z][a-z_]{0,40}\d?|[A-Z][A-Z_]{0,40}\d?")
_NAMES_LISTED = 50


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def _named(names: Collection[str], wanted: str | None, usual: tuple[str, ...]) -> list[str]:
    if wanted is not None and wanted in names:
        return [wanted]
    fitting = [name for name in names if plain(name) in ((plain(wanted),) if wanted else usual)]
    return [name for name in fitting if plain(name) == usual[0]] or fitting


def _in_order(names: Collection[str], usual: tuple[str, ...]) -> list[str]:
    return [name for wanted in usual for name in names if plain(name) == wanted]


def note_id_in(names: Collection[str]) -> str | None:
    """The field with the note's id, where `id` is a tool's number for it."""
    return next(iter(_in_order(names, _ID_NAMES[1:])), None)


def annotation_id_in(names: Collection[str]) -> str | None:
    """The field that Label Studio's flat exports have."""
    return next(iter(_in_order(names, ("annotationid",))), None)


def has_text(names: Collection[str]) -> bool:
    return bool(_named(names, None, _TEXT_NAMES))


class Fields:
    """Which fields hold the id, the text and the entities. All others are metadata."""

    def __init__(self, record: Mapping[str, Any], options: RecordOptions) -> None:
        """Only the messages depend on the record's values."""
        names = list(record)
        texts = _named(names, options.text_column, _TEXT_NAMES)
        ids = _named(names, options.id_column, _ID_NAMES)
        if tuple(names[: len(COLUMNS)]) == COLUMNS and not options.text_column:
            raise InputError(
                "This table has a row per entity, and lacks the notes. "
                "To score or convert predictions, tag to a .jsonl file."
            )
        others = [name for name in names if name not in (*texts, *ids)]
        self.tokens = next(iter(_in_order(others, _TOKEN_NAMES)), None)
        self.spans, self.tags = _in_order(others, _SPAN_NAMES), _in_order(others, _TAG_NAMES)
        if options.entities_column:
            self.spans = self.tags = _named(others, options.entities_column, _SPAN_NAMES)
        is_tokenized = self.tokens and self.tags and not (texts or options.text_column)
        if len(texts) != 1 and not is_tokenized:
            raise no_text(record, options)
        if len(ids) > 1 or (options.id_column and not ids):
            raise _unclear("id", names, names, options.id_column)
        self.text = texts[0] if texts else None
        self.id = ids[0] if ids else None
        self.annotation_id = annotation_id_in(names)
        self.is_plain = not (self.spans or self.tokens or self.annotation_id or "meta" in names)
        """Whether such a record is a note and its metadata, and nothing else."""

    @staticmethod
    def count_known(names: Collection[str], options: RecordOptions) -> int:
        """0 without a name for the text. 2 if there is one for the id too, or the user gave it."""
        if not _named(names, options.text_column, _TEXT_NAMES):
            return 0
        return 1 + bool(options.text_column or _named(names, options.id_column, _ID_NAMES))


def no_text(record: Mapping[str, Any], options: RecordOptions) -> InputError:
    strings = [name for name, value in record.items() if isinstance(value, str | None)]
    if "predicted_by" in record:
        return InputError("This was written with --no-text, so it cannot be read. Tag it again.")
    if not strings:
        return InputError(
            "No field of this record holds a text. Unless that is an oversight, this is not a "
            'format that nerfw reads. A note is an object such as {"id": "1", "text": "..."}.'
        )
    error = _unclear("text", list(record), strings, options.text_column)
    if any(isinstance(value, dict) for value in record.values()):
        nested = "If the texts lie deeper, this is not a format that nerfw reads."
        return InputError(f"{error.problem} {nested}")
    return error


def _unclear(
    what: str, names: Sequence[str], choices: Sequence[str], wanted: str | None
) -> InputError:
    problem = f"Cannot tell which column or field holds the {what}."
    if wanted:
        problem = f"Found no column or field {wanted!r}."
    safe = safe_names(names)
    if not (shown := [name for name in choices if name in safe][:_NAMES_LISTED]):
        return InputError(
            f"{problem} Each note needs a row below a header, or an object of its own. "
            f"Give it the name {what!r}, or pass --{what}-column."
        )
    others = f", or one of {len(choices) - len(shown)} more" * (len(choices) > len(shown))
    return InputError(f"{problem} Name one with --{what}-column: {', '.join(shown)}{others}.")


def safe_names(names: Sequence[str]) -> set[str]:
    """The names that a message may show.

    Without a header, a table's first row is a note, and JSON may be keyed by patient.
    """

    def is_usual(name: str) -> bool:
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[^\s_.-]", name)
        return bool(words) and all(_HEADER_WORD.fullmatch(word.lower()) for word in words)

    usual = set(filter(is_usual, names))
    is_header = any(len(name) > 1 for name in usual) and not any(
        name[:1].isdigit() or len(name.split()) > 1 for name in names if name not in usual
    )
    return usual | set(filter(_IDENTIFIER.fullmatch, names)) if is_header else usual
