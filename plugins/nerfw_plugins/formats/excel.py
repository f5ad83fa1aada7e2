"""Excel workbooks. openpyxl is imported only once it is needed."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from nerfw.io.delimited import Row, find_header, header_names
from nerfw.plugin import Format, InputError, Match, Records, Source, unknown_name
from nerfw_plugins.formats import ExcelOptions
from nerfw_plugins.formats.fields import Fields
from nerfw_plugins.formats.note_rows import read_rows

_ROWS_SAMPLED = 50
_LONGEST_CELL = 32_767


class Excel(Format[ExcelOptions]):
    """A sheet is read as its CSV would be: every cell is a string."""

    suffixes = (".xlsx", ".xlsm")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.CERTAIN if source.suffix in cls.suffixes else Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        """Excel keeps a lock file, `~$name.xlsx`, beside an open workbook."""
        return (source for source in super().select(sources) if source.path.name[:2] != "~$")

    def read(self, source: Source) -> Records:
        from openpyxl import load_workbook

        if source.is_pipe:
            raise source.error("A workbook cannot be read from a pipe. Name the file.")
        with source.open() as file:
            try:
                sheets = load_workbook(file, read_only=True, data_only=True).worksheets
                yield from self._read_sheet(self._sheet(sheets, source), source)
            except InputError:
                raise
            except Exception:  # openpyxl has no error type of its own, and may quote a cell.
                raise source.error(
                    "This is not a whole .xlsx workbook, or it has a password. Save it again."
                ) from None

    def _known(self, names: Sequence[str]) -> int:
        return Fields.count_known(names, self.options)

    def _sheet(self, sheets: list[Any], source: Source) -> Any:
        by_title = {sheet.title: sheet for sheet in sheets}
        if wanted := self.options.sheet:
            if wanted not in by_title:
                raise source.error(unknown_name("sheet", wanted, by_title))
            return by_title[wanted]
        samples = {title: _sample(_rows(sheet)) for title, sheet in by_title.items()}
        filled = [title for title, rows in samples.items() if rows]
        fitting = [
            t for t in filled if any(self._known(cells) for _, cells in samples[t])
        ] or filled
        if len(fitting) > 1:
            problem = f"{len(fitting)} sheets may hold the notes."
            raise source.error(f"{problem} Name one with --format-option sheet=NAME.")
        if len(filled) > 1:
            source.decide(f"sheet {list(by_title).index(fitting[0]) + 1} of {len(sheets)}")
        return by_title[fitting[0]] if fitting else sheets[0]

    def _read_sheet(self, sheet: Any, source: Source) -> Records:
        rows = _rows(sheet)
        if not (sample := _sample(rows)):
            return
        _, above, header = find_header([cells for _, cells in sample], self._known)
        line = sample[above][0]
        columns = header_names(header, source, line)
        below = (_fitted(row, len(columns), source) for row in chain(sample[above + 1 :], rows))
        yield from read_rows(source, self.options, (line, columns), below)


def _fitted(row: Row, width: int, source: Source) -> Row:
    """With a cell for each column."""
    line, cells = row
    if any(len(cell) == _LONGEST_CELL for cell in cells):
        source.warn(f"A cell has {_LONGEST_CELL:,} characters, so Excel may have cut it.")
    source.skip("cells with no header", sum(map(bool, cells[width:])))
    return line, cells[:width] + [""] * (width - len(cells))


def _sample(rows: Iterator[Row]) -> list[Row]:
    return list(islice(rows, _ROWS_SAMPLED))


def _rows(sheet: Any) -> Iterator[Row]:
    """The rows that are not blank."""
    sheet.reset_dimensions()  # Some programs state a wrong size, and rows would be lost.
    for line, row in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_text, row))
        if any(map(str.strip, cells)):
            yield line, cells


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))  # `_x000D_` is a carriage return.
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and float(value).is_integer():
        # The id 007 is the number 7 with the format 000.
        zeros = cell.number_format if set(cell.number_format or "") == {"0"} else ""
        return str(int(value)).zfill(len(zeros))
    return "" if value is None else str(value)
