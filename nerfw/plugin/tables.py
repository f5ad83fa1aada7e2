"""Delimited tables, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from nerfw.errors import InputError
from nerfw.plugin.sources import MAX_LINE, Source

Row = tuple[int, list[str]]
"""A row's first line and its cells."""

_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


class Table:
    """Finds the delimiter and the header, below any title. Iterating gives the rows after it."""

    def __init__(
        self,
        source: Source,
        delimiter: str | None = None,
        is_header: Callable[[Sequence[str]], bool] = lambda names: False,
    ) -> None:
        """`is_header` tells a header by its names. Failing that, it is the first full row."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        self._source = source
        hint = _EXCEL_HINT.fullmatch(source.head_lines[0])
        order = sorted(_DELIMITERS, key=lambda each: each != "\t" or source.suffix != ".tsv")
        choices = delimiter or (hint[1] if hint else order)
        self._delimiter = max(choices, key=lambda each: self._find_header(each, is_header)[0])
        self._rows = self._read()
        header = next(
            islice(self._rows, self._find_header(self._delimiter, is_header)[1], None), None
        )
        if isinstance(header, InputError):
            raise header
        self.line, names = header or (1, [])
        self._width = len(names)
        while names and not names[-1].strip():
            names.pop()
        self.columns = [name.strip() or f"column_{n}" for n, name in enumerate(names, 1)]
        if len(set(self.columns)) < len(self.columns):
            raise source.error("Two columns have the same name. Rename one.", self.line)

    def __iter__(self) -> Iterator[Row | InputError]:
        width = len(self.columns)
        for row in self._rows:
            if isinstance(row, InputError) or len(row[1]) == width:
                yield row
            elif len(row[1]) > width and _is_blank(row[1][width:]):
                yield row[0], row[1][:width]
            else:
                yield self._source.error(
                    f"This row has {len(row[1])} cells, but the header has {width}. Put quotes "
                    f"around cells that hold {self._delimiter!r} or a line break.",
                    row[0],
                )

    def _find_header(
        self, delimiter: str, is_header: Callable[[Sequence[str]], bool]
    ) -> tuple[tuple[bool, bool, int], int]:
        """How well a delimiter fits, and how many rows that are not blank precede the header."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            parsed = csv.reader(self._source.head_lines, delimiter=delimiter)
            rows.extend(islice((row for row in parsed if not _is_blank(row)), _ROWS_SAMPLED))
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        for number, row in enumerate(rows):
            # A title can be a column's name too, but then a wider header follows it.
            if is_header(row) and not (
                filled[number] == 1
                and any(len(each) > 1 and is_header(each) for each in rows[number + 1 : number + 4])
            ):
                return (True, number == 0 or len(row) > 1, len(row) - number), number
        width, count = Counter(map(len, rows[::-1])).most_common(1)[0] if rows else (0, 0)
        full = (n for n, row in enumerate(rows) if len(row) >= width and filled[n] >= min(2, width))
        return (False, width > 1, count), next(full, 0)

    def _read(self) -> Iterator[Row | InputError]:
        source, line = self._source, 1
        reader = csv.reader(source.raw_lines(), delimiter=self._delimiter, strict=True)
        while True:
            try:
                for cells in reader:
                    if not _is_blank(cells):
                        source.decoded("".join(cells), line)
                        yield line, cells
                    line = reader.line_num + 1
                return
            except InputError as error:
                if reader.line_num < (error.line or reader.line_num + 1):
                    raise  # The file failed, not one row.
                yield error
            except csv.Error:
                # Where the next row starts is anyone's guess, so the rest cannot be trusted.
                raise source.error(
                    f"A quote in this row is never closed, or not doubled, or a cell has over "
                    f"{MAX_LINE:,} characters. Correct the row.",
                    line,
                ) from None
            line = reader.line_num + 1


def _is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))
