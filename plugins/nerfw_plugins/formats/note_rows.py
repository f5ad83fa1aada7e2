"""The rows of a CSV file or a sheet, each of which is a note."""

import re
from collections.abc import Iterable

from nerfw.io.delimited import Row
from nerfw.plugin import InputError, Records, Source
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.records import RecordReader

_TOTAL = re.compile(r"(?:grand |sub)?total(?:s|es|t| general)?:?|summ?a?:?", re.IGNORECASE)


def read_rows(
    source: Source, options: RecordOptions, header: Row, rows: Iterable[Row | InputError]
) -> Records:
    """Each row has a cell for each name in the header."""
    reader, (header_line, columns) = RecordReader(source, options), header
    try:
        text_column = reader.fields(dict.fromkeys(columns)).text
    except InputError as error:
        raise source.error(error.problem, header_line) from None
    for number, row in enumerate(rows, 1):
        if isinstance(row, InputError):
            yield row
            continue
        line, cells = row
        record = dict(zip(columns, cells, strict=True))
        if text_column and not record[text_column] and _is_total(cells):
            source.skip("rows of totals")
            continue
        try:
            yield reader.document(record, number, line)
        except InputError as error:
            yield source.error(error.problem, line)


def _is_total(cells: list[str]) -> bool:
    return bool(_TOTAL.fullmatch(next(filter(None, map(str.strip, cells)), "")))
