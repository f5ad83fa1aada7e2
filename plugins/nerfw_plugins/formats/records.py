"""Turns a record with named fields, be it a table's row or a JSON object, into a document."""

import re
from collections.abc import Collection
from typing import Any

from nerfw.plugin import Document, InputError
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.entity_rows import COLUMNS

_TEXT_NAMES = ("text", "notetext", "note", "notes", "body", "content", "report", "texto", "nota")
_ID_NAMES = ("id", "documentid", "noteid", "docid", "reportid")
_LONGEST_NAME = 40


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def _named(names: Collection[str], wanted: str | None, usual: tuple[str, ...]) -> list[str]:
    if wanted is not None and wanted in names:
        return [wanted]
    fitting = [name for name in names if _plain(name) in ((_plain(wanted),) if wanted else usual)]
    return [name for name in fitting if _plain(name) == usual[0]] or fitting


class Fields:
    """Which of a record's fields hold the id and the text. All others are metadata."""

    def __init__(self, names: Collection[str], options: RecordOptions) -> None:
        texts = _named(names, options.text_column, _TEXT_NAMES)
        ids = _named(names, options.id_column, _ID_NAMES)
        if tuple(names)[: len(COLUMNS)] == COLUMNS and not options.text_column:
            raise InputError(
                "This table has a row per entity, and lacks the notes. "
                "To score or convert predictions, tag to a .jsonl file."
            )
        if len(texts) != 1:
            raise _unclear("text", names, options.text_column)
        if len(ids) > 1 or (options.id_column and not ids):
            raise _unclear("id", names, options.id_column)
        self.text = texts[0]
        self.id = ids[0] if ids else None

    @staticmethod
    def count_known(names: Collection[str], options: RecordOptions) -> int:
        """0 without a name for the text. 2 if there is one for the id too, or the user gave it."""
        if not _named(names, options.text_column, _TEXT_NAMES):
            return 0
        return 1 + bool(options.text_column or _named(names, options.id_column, _ID_NAMES))

    def document(self, record: dict[str, Any], default_id: str) -> Document:
        """What remains of `record` becomes the document's metadata."""
        given = record.get(self.id or "")
        text = record.pop(self.text)
        record.pop(self.id or "", None)
        if isinstance(given, dict | list):
            raise InputError("The id must be a string or a number.")
        if isinstance(given, float) and given.is_integer():
            given = int(given)
        document_id = default_id if given is None else str(given).strip() or default_id
        if not isinstance(text, str | None):
            raise InputError(f"The {self.text!r} of {document_id!r} must be a string or null.")
        return Document(document_id, text or "", (), record, None, False)


def _unclear(what: str, names: Collection[str], wanted: str | None) -> InputError:
    problem = f"Cannot tell which column or field holds the {what}."
    if wanted:
        problem = f"Found no column or field {wanted!r}."
    # Without a header, the first row is a note, and messages must not quote it.
    if not names or not all(map(_is_name, names)):
        return InputError(f"{problem} Give it the name {what!r}, or pass --{what}-column.")
    return InputError(f"{problem} Name one with --{what}-column: {', '.join(names)}.")


def _is_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and len(text.split()) <= 3 and not text[:1].isdigit()
