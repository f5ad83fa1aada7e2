"""Fills `Document.meta` from a table or from file names, for formats that have none."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nerfw.data import Document
from nerfw.errors import ConfigError
from nerfw.io.delimited import DelimitedFile
from nerfw.io.sources import Source, split_name


class Metadata:
    """Adds to each document what a table or its file's name says of it."""

    def __init__(self, table: Path | None, pattern: str | None, encoding: str) -> None:
        self._rows = _read_table(Source(table, encoding)) if table else {}
        self._pattern = _compile(pattern) if pattern else None
        self.unmatched = 0
        """How many documents neither the table nor the pattern had anything for."""

    def add(self, document: Document, source: Source) -> Document:
        found = dict(self._rows.get(document.id, {}))
        name = source.path.relative_to(source.folder or source.path.parent).as_posix()
        if self._pattern and (match := self._pattern.search(name)):
            found = {key: value for key, value in match.groupdict().items() if value} | found
        self.unmatched += not found
        return document.with_fields(meta={**found, **document.meta})


def _compile(pattern: str) -> re.Pattern[str]:
    example = "Example: (?P<note_type>[a-z]+)_"
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ConfigError(f"meta_pattern is not a regular expression: {error}. {example}") from None
    if not compiled.groupindex:
        raise ConfigError(f"meta_pattern needs a named group for each field. {example}")
    return compiled


def _read_table(source: Source) -> dict[str, Mapping[str, Any]]:
    """Rows by their first column, which holds a document's id or its file's name."""
    rows: dict[str, Mapping[str, Any]] = {}
    table = DelimitedFile(source)
    for line, (key, *cells) in table.whole_rows():
        fields = dict(zip(table.columns[1:], cells, strict=True))
        if rows.setdefault(key.strip(), fields) != fields:
            raise source.error("An earlier row has the same first cell. Remove one.", line)
    return {split_name(key)[0]: fields for key, fields in rows.items()} | rows
