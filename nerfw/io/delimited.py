"""Delimited tables, as people and spreadsheets save them."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any

from nerfw.errors import InputError
from nerfw.io.sources import MAX_LINE, TOO_LARGE, Source

Row = tuple[int, list[str]]
"""A row's first line and its cells."""

_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
_LONGEST_ID = 50
_MOST_COLUMNS = 100_000
_MOST_LINES_REREAD = 1_000_000
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?![\d.,]*\Z))")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_SHAPES = [(re.compile(r"\d+"), "9"), (re.compile(r"[^\W\d]+"), "a")]


def _private_csv() -> Any:
    """A second copy of Python's parser, since its limit on a cell's size is set per copy."""
    spec: Any = find_spec("_csv")
    module: Any = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE)
    return module


csv = _private_csv()


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula. A signed number stays a number."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def find_header(
    rows: Sequence[list[str]], known: Callable[[Sequence[str]], int]
) -> tuple[tuple[int, bool, int], int, list[str]]:
    """How much some rows look like a table, how many of them precede its header, and that."""
    if not rows:
        return (0, False, 0), 0, []
    widths = [len(_without_padding(row)) for row in rows]
    # A title or a cell can hold a column's name too. But a header is wider than its titles,
    # and a row of data is no wider than its header.
    wider = [number for number, width in enumerate(widths) if width > max([0, *widths[:number]])]
    names = [min(known(row), 2) for row in rows]
    sure = [number for number, count in enumerate(names) if count == 2]
    if named := sure[:1] or [number for number in wider if names[number]]:
        number = named[-1]
        return (names[number], widths[number] > 1, widths[number] - number), number, rows[number]
    usual, count = Counter(widths[::-1]).most_common(1)[0]
    number = next(number for number in wider if widths[number] >= usual)
    return (0, usual > 1, count), number, rows[number]


def header_names(header: list[str], source: Source, line: int) -> list[str]:
    """A name for each column, up to the last one that has one."""
    if len(header) > _MOST_COLUMNS:
        raise source.error(f"This has over {_MOST_COLUMNS:,} columns, the limit.", line)
    names = [name.strip() or f"column_{n}" for n, name in enumerate(_without_padding(header), 1)]
    if len(set(names)) < len(names):
        raise source.error("Two columns have the same name. Rename one.", line)
    return names


class DelimitedFile:
    """Finds the delimiter and the header, below any title. Iterating gives the rows after it."""

    def __init__(
        self,
        source: Source,
        delimiter: str | None = None,
        known: Callable[[Sequence[str]], int] = lambda names: 0,
        *,
        quotes: bool | None = None,
    ) -> None:
        """`known` counts the expected names in a row. With none, the first full row heads it.

        Unless `quotes` says what they are, a quoted cell that seems to hold rows is an error.
        """
        self._source, self._doubts_quotes = source, quotes is None
        self._quoting = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
        hint = _EXCEL_HINT.fullmatch(source.head_lines[0])
        order = sorted(_DELIMITERS, key=lambda mark: mark != "\t" or source.suffix != ".tsv")
        choices = delimiter or (hint[1] if hint else order)
        self._delimiter = max(choices, key=lambda mark: self._find_header(mark, known)[0])
        _, above, first = self._find_header(self._delimiter, known)
        # Where the header has a space after each delimiter, that space is no part of a cell.
        self._rows = self._read(len(first) > 1 and all(name[:1] == " " for name in first[1:]))
        filled = (row for row in self._rows if isinstance(row, InputError) or not _is_blank(row[1]))
        header = next(islice(filled, above, None), None)
        if isinstance(header, InputError):
            raise header
        self.line, names = header or (1, [])
        self.columns = header_names(names, source, self.line)

    def __iter__(self) -> Iterator[Row | InputError]:
        width = len(self.columns)
        for row in self._rows:
            # In a table of one column, an empty cell is a record, unlike an empty line.
            if not isinstance(row, InputError) and width > 1 and _is_blank(row[1]):
                continue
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

    def whole_rows(self) -> Iterator[Row]:
        """The rows, where one bad row should stop the rest."""
        for row in self:
            if isinstance(row, InputError):
                raise row
            yield row

    def _find_header(
        self, delimiter: str, known: Callable[[Sequence[str]], int]
    ) -> tuple[tuple[int, bool, int], int, list[str]]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            parsed = csv.reader(self._source.head_lines, delimiter=delimiter, quoting=self._quoting)
            rows.extend(islice((row for row in parsed if not _is_blank(row)), _ROWS_SAMPLED))
        return find_header(rows, known)

    def _read(self, spaced: bool) -> Iterator[Row | InputError]:
        source, lines, reread = self._source, _Lines(self._source), 0
        rows = csv.reader(
            lines,
            delimiter=self._delimiter,
            quoting=self._quoting,
            strict=True,
            skipinitialspace=spaced,
        )
        while True:
            line = lines.number
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error:
                # A quote that is never closed swallows the rows after it, so they are read again.
                reread += lines.give_back()
                error = source.error(
                    "A quote in this row is never closed, or is not doubled. Correct it, or pass "
                    "--format-option quotes=false if quotes are plain text in this file.",
                    line,
                )
                if reread > _MOST_LINES_REREAD + line:
                    raise error from None
                yield error
            else:
                if self._doubts_quotes and self._are_rows(lines.row, cells):
                    raise source.error(
                        "A quoted cell runs over lines that look like rows. Pass --format-option "
                        "quotes=false if quotes are plain text in this file, or else quotes=true.",
                        line,
                    )
                if cells:
                    try:
                        source.decoded("".join(cells), line)
                        yield line, cells
                    except InputError as error:
                        yield error
            lines.end_row()

    def _are_rows(self, lines: list[str], cells: list[str]) -> bool:
        """Whether each line of a row would be a row too, with an id like the others'."""
        if len(lines) < 2 or len(cells) < 2 or self._delimiter not in lines[1]:
            return False
        rows = [line.rstrip("\r\n").split(self._delimiter) for line in lines if line.strip()]
        if any(len(row) < len(cells) for row in rows):
            return False
        # Counted from the nearer end, a cell is found even if the note holds delimiters.
        for column in 0, -1:
            shapes = {_shape(row[column]) for row in rows}
            if len(shapes) == 1 and "9" in shapes.pop() and len(cells[column]) < _LONGEST_ID:
                return self._delimiter == "\t" or _are_unspaced(rows)
        return False


class _Lines:
    """A file's lines, of which those of the current row can be given back."""

    def __init__(self, source: Source) -> None:
        self._source, self._fresh = source, source.raw_lines()
        self._returned: deque[str] = deque()
        self.row: list[str] = []
        self._size = 0
        self.number = 1
        """The current row's first line."""

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._fresh)
        self.row.append(line)
        self._size += len(line) + 8  # Empty lines fill a row too.
        if self._size > MAX_LINE + 8:
            raise self._source.error(f"{TOO_LARGE} Or a quote is never closed.", self.number)
        return line

    def give_back(self) -> int:
        """Keep only the row's first line, and say how many others there were."""
        self.row, others = self.row[:1], self.row[1:]
        self._returned.extendleft(reversed(others))
        return len(others)

    def end_row(self) -> None:
        self.number += len(self.row)
        self.row, self._size = [], 0


def _shape(cell: str) -> str:
    for pattern, symbol in _SHAPES:
        cell = pattern.sub(symbol, cell)
    return cell


def _are_unspaced(rows: Sequence[list[str]]) -> bool:
    """In prose, a space follows a comma, or a decimal does: `1, then 2` and `2,5 mg`."""
    return not any(re.match(r"\s|\d+\s*\D", row[1]) for row in rows[1:])


def _without_padding(cells: list[str]) -> list[str]:
    filled = [number for number, cell in enumerate(cells, 1) if cell.strip()]
    return cells[: max(filled, default=0)]


def _is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))
