"""One table, for the terminal, Markdown, CSV, LaTeX and HTML. Text stays text in each."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import starmap, takewhile
from math import ceil
from typing import Any

from nerfw.errors import ConfigError, unknown_name
from nerfw.io.delimited import as_text

TEXT, COUNT, PERCENT, DIFFERENCE, P_VALUE = "", ",d", ".1%", "+z.1%", ".4f"

_TEXT_WIDTH = 345
"""In points, of LaTeX's standard article."""
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@dataclass(frozen=True)
class Table:
    """Rows of unrounded values, which render in any of `STYLES`."""

    title: str
    columns: Mapping[str, str]
    """Each column's name and format spec. `TEXT` is for strings. Percentages drop their sign."""
    rows: Sequence[Sequence[Any]]
    """A cell is a string, a number, an interval `(low, high)`, or None for nothing."""
    note: str = ""

    def render(self, style: str = "text") -> str:
        if style not in STYLES:
            raise ConfigError(unknown_name("table style", style, STYLES))
        return STYLES[style](self)

    def records(self) -> list[dict[str, Any]]:
        """The unrounded rows, as `pandas.DataFrame` takes them."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


class Tabular(ABC):
    """A result that prints as tables, in notebooks too."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """What `print` shows."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as JSON data."""

    def render(self, style: str = "text") -> str:
        """The tables as `text`, `markdown`, `csv`, `latex` or `html`."""
        return "\n".join(table.render(style) for table in self.tables())

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")


def printable(text: str) -> str:
    """Text on one line, with nothing that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def abridged(text: str) -> str:
    """Both ends of a text that is too long for a cell."""
    return text if len(text) <= 50 else f"{text[:24]} … {text[-23:]}"


def _lines(table: Table, quote: Callable[[str], str]) -> list[list[str]]:
    """The header and the rows, with numbers formatted and text quoted."""

    def shown(cell: Any, spec: str) -> str:
        if cell is None:
            return ""
        if isinstance(cell, str) or spec == TEXT:
            return quote(printable(str(cell)))
        if isinstance(cell, tuple):
            return f"[{', '.join(shown(bound, spec) for bound in cell)}]"
        return format(cell, spec).removesuffix("%")

    rows = (list(table.columns), *table.rows)
    return [list(starmap(shown, zip(row, table.columns.values(), strict=True))) for row in rows]


def _aligned(table: Table, lines: Sequence[Sequence[str]]) -> list[list[str]]:
    from rich.cells import cell_len

    widths = [max(3, *map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, spec: str) -> str:
        padding = " " * (width - cell_len(cell))
        return cell + padding if spec == TEXT else padding + cell

    header, *rows = (list(map(padded, line, widths, table.columns.values())) for line in lines)
    return [header, ["-" * width for width in widths], *rows]


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines if line)


def _text(table: Table) -> str:
    lines = ["  ".join(line).rstrip() for line in _aligned(table, _lines(table, str))]
    return _joined([printable(table.title), *lines, *map(printable, table.note.split("\n"))])


def _markdown(table: Table) -> str:
    def quote(text: str) -> str:
        return _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))

    lines = _aligned(table, _lines(table, quote))
    lines[1] = [
        rule if spec == TEXT else f"{rule[1:]}:"
        for rule, spec in zip(lines[1], table.columns.values(), strict=True)
    ]
    body = _joined(f"| {' | '.join(line)} |" for line in lines)
    return f"**{quote(table.title)}**\n\n{body}" + (
        f"\n{quote(table.note)}\n" if table.note else ""
    )


def _csv(table: Table) -> str:
    """Unrounded, with percentages as fractions, an interval in two columns and the title last."""

    def inert(cell: Any) -> Any:
        return as_text(cell) if isinstance(cell, str) else cell

    columns: list[list[Any]] = []
    for number, name in enumerate(table.columns):
        cells = [row[number] for row in table.rows]
        if any(isinstance(cell, tuple) for cell in cells):
            for side, bound in enumerate(("low", "high")):
                columns.append([f"{name} {bound}", *(cell and cell[side] for cell in cells)])
        else:
            columns.append([name, *cells])
    if table.title:
        columns.append(["table", *[table.title] * len(table.rows)])
    out = io.StringIO()
    # Some spreadsheets split at a semicolon or a tab, so all text is quoted.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        map(inert, row) for row in zip(*columns, strict=True)
    )
    return out.getvalue()


def _latex(table: Table) -> str:
    """A table too wide for the page is set smaller, in blocks that repeat its leading text."""

    def quote(text: str) -> str:
        return printable(text).translate(_LATEX_ESCAPES)

    cells, specs = _lines(table, quote), list(table.columns.values())
    widths = [max(map(len, column)) for column in zip(*_lines(table, str), strict=True)]
    caption = quote(f"{table.title}. {table.note}".strip())
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    blocks = [list(range(len(specs)))]
    if sum(5 * width + 12 for width in widths) > _TEXT_WIDTH:  # In points, at normal size.
        lines.append(r"\footnotesize\setlength\tabcolsep{3pt}")
        blocks = _blocks([4.25 * width + 6 for width in widths], specs)
    for number, block in enumerate(blocks):
        joined = (" & ".join(row[column] for column in block) + r" \\" for row in cells)
        # The end of the row before would take a leading [ or * as its own argument.
        header, *rows = ("{}" + line if line.lstrip()[0] in "[*" else line for line in joined)
        alignment = "".join("l" if specs[column] == TEXT else "r" for column in block)
        lines += [r"\par\medskip"] * bool(number)
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows]
        lines += [r"\hline", r"\end{tabular}"]
    return _joined([*lines, r"\end{table}"])


def _blocks(widths: Sequence[float], specs: Sequence[str]) -> list[list[int]]:
    """The columns of the fewest even blocks that fit the page."""
    keys = list(takewhile(lambda column: specs[column] == TEXT, range(len(specs))))
    figures, blocks = range(len(keys), len(specs)), [list(range(len(specs)))]
    for count in range(2, len(figures) + 1):
        if all(sum(widths[column] for column in block) <= _TEXT_WIDTH for block in blocks):
            break
        size = ceil(len(figures) / count)
        blocks = [[*keys, *figures[first : first + size]] for first in range(0, len(figures), size)]
    return blocks


def _html(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if spec == TEXT else "right" for spec in table.columns.values())
        inner = (
            f'<{tag} style="text-align:{side}{";opacity:.35" * (cell == "0")}">{cell}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    header, *rows = _lines(table, escape)
    return _joined(
        [
            f"<table><caption>{escape(table.title)}</caption>",
            f"<thead>{row('th', header)}</thead><tbody>",
            *(row("td", cells) for cells in rows),
            "</tbody></table>",
            table.note and f'<p class="note">{escape(table.note)}</p>',
        ]
    )


STYLES = {"text": _text, "markdown": _markdown, "csv": _csv, "latex": _latex, "html": _html}
