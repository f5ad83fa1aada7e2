"""Notes that an export has cut into several rows with one id."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from nerfw.data import Document
from nerfw.io.sources import MAX_DOCUMENT, TOO_LONG, Source

_IDS_REMEMBERED = 50_000
"""So that memory stays flat. Rows of one note are seldom further apart."""
_LINE_NUMBER = re.compile(r"(?i)(note.?)?(line|seq|sequence|part)(.?(n|no|nr|num|number))?")


def count_repeats(documents: Iterable[Document], source: Source) -> Iterator[Document]:
    recent: set[int] = set()
    repeats = 0
    for document in documents:
        if (key := hash(document.id)) in recent:
            repeats += 1
        elif len(recent) == _IDS_REMEMBERED:
            recent.clear()
        recent.add(key)
        yield document
    if repeats:
        source.warn(
            f"Records that repeat an earlier id: {repeats:,}. If they are parts of one note, join "
            "them with --format-option join_rows=true."
        )


def joined_rows(documents: Iterable[Document], source: Source) -> Iterator[Document]:
    seen: set[int] = set()
    for name, group in groupby(documents, attrgetter("id")):
        if hash(name) in seen:
            raise source.error(f"The rows of {name!r} do not stand together. Sort them by id.")
        seen.add(hash(name))
        rows, size = [], 0
        for row in group:
            rows.append(row)
            if (size := size + len(row.text) + 1) > MAX_DOCUMENT + 1:
                raise source.error(f"Id {name!r}: {TOO_LONG}")
        yield rows[0] if len(rows) == 1 else _joined(rows, source)


def _joined(rows: list[Document], source: Source) -> Document:
    """In the order of their line numbers, with a space where a seam has no white space."""
    if any(row.entities for row in rows):
        raise source.error(f"The rows of {rows[0].id!r} have entities, so they cannot be joined.")
    column = next(filter(_LINE_NUMBER.fullmatch, rows[0].meta), "")
    if all(str(row.meta.get(column)).strip().isdecimal() for row in rows):
        rows.sort(key=lambda row: int(row.meta[column]))
        source.decide(f"rows joined in the order of {column!r}")
    texts: list[str] = []
    for text in filter(None, (row.text for row in rows)):
        if texts and not (texts[-1][-1].isspace() or text[0].isspace()):
            texts.append(" ")
        texts.append(text)
    return rows[0].with_fields(text="".join(texts), tokens=None)
