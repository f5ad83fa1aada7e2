"""Term lists that are tables, or have a term a line."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nerfw.errors import unknown_name
from nerfw.io.delimited import DelimitedFile
from nerfw.io.sources import Source

_CODE = re.compile(r"(?=\S*\d)\S{1,30}")
_WORD = re.compile(r"[^\W\d_]{2}")
_DELIMITERS = "|;,"
_COLUMNS = ("term", "label", "code")


class Term(NamedTuple):
    """A row of a list. What the list does not say is empty."""

    name: str
    label: str = ""
    code: str = ""
    preferred: bool = False
    """Without such a name, a concept's first is its preferred one."""


def table_terms(source: Source) -> Iterator[Term]:
    """The terms of a file that is in none of the terminologies' own formats."""
    lines = [line for line in source.head_lines if line.strip(' \t,;"')]
    if not lines:
        return
    if source.suffix not in (".csv", ".tsv") and not _is_table(lines):
        names = (line.strip() for _, line in source.lines())
        yield from (Term(name) for name in names if name.lower() != "term")
    elif columns := _codes_and_terms(lines):
        yield from (Term(name, "", code) for _, (name, code) in numbered_cells(source, columns))
    else:
        rows = named_cells(source, ["term"], ["label", "code"])
        yield from (Term(name, label, code) for _, (name, label, code) in rows)


def named_cells(
    source: Source, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line, and its cells in these columns. A column that is absent has empty cells."""
    names = [name.lower() for name in (*required, *optional)]
    # Terminologies are released tab-separated, with quotes as plain text.
    tabbed = 2 * sum("\t" in line for line in source.head_lines) >= len(source.head_lines)
    table = DelimitedFile(
        source,
        known=lambda row: sum(_unquoted(cell).lower() in names for cell in row),
        quotes=not tabbed,
    )
    columns = [_unquoted(name).lower() for name in table.columns]
    if missing := [name for name in names[: len(required)] if name not in columns]:
        problem = unknown_name("column", missing[0], table.columns)
        raise source.error(f"{problem} Put the header `{missing[0]}` above one.", table.line)
    positions = [columns.index(name) if name in columns else -1 for name in names]
    clean = _unquoted if tabbed else str.strip
    for line, cells in table.whole_rows():
        yield line, [clean(cells[position]) if position >= 0 else "" for position in positions]


def numbered_cells(source: Source, columns: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
    """The same for a file with no header, and with tabs or bars between columns 0, 1 and so on."""
    delimiter, last = "\t" if "\t" in source.head else "|", max(columns)
    for number, line in source.lines():
        if len(cells := line.split(delimiter)) > last:
            yield number, [_unquoted(cells[column]) for column in columns]
        elif line.strip():
            raise source.error(
                f"This row has only {len(cells)} cells between tabs or bars. For CSV, add a header "
                "and name the column.",
                number,
            )


def _unquoted(cell: str) -> str:
    """A spreadsheet quotes some cells even between tabs."""
    cell = cell.strip()
    if cell[:1] == '"' == cell[-1:] and '"' not in cell[1:-1].replace('""', ""):
        return cell[1:-1].replace('""', '"').strip()
    return cell


def _is_table(lines: list[str]) -> bool:
    """Whether lines have columns. A term may hold a comma, but not every term the same number."""
    if any("\t" in line.strip() for line in lines):
        return True
    for delimiter in _DELIMITERS:
        header = [_unquoted(cell).lower() for cell in lines[0].split(delimiter)]
        if len(header) > 1 and any(name in _COLUMNS for name in header):
            return True
        counts = {line.count(delimiter) - line.count(", ") * (delimiter == ",") for line in lines}
        if len(lines) > 2 and len(counts) == 1 and counts != {0}:
            return True
    return False


def _codes_and_terms(lines: list[str]) -> tuple[int, int] | None:
    """The columns of terms and codes in a classification that is published with no header."""
    delimiter = "\t" if "\t" in lines[0] else "|"
    rows = [line.strip().split(delimiter) for line in lines]
    if len({len(row) for row in rows}) > 1:
        return None
    codes, worded = [], []
    for number, cells in enumerate(zip(*rows, strict=True)):
        if all(_CODE.fullmatch(_unquoted(cell)) for cell in cells):
            codes.append(number)
        elif any(map(_WORD.search, cells)):
            worded.append(number)
    return (worded[0], codes[0]) if len(codes) == len(worded) == 1 else None
