"""The shapes that charts are drawn with. Lengths are in pixels, and y grows downwards."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from nerfw.report.tables import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f")
GRID = "#8884"
ROW_HEIGHT, LETTER_WIDTH = 22, 7.5


@dataclass(frozen=True)
class Chart:
    """A picture as inline SVG, which shows itself in a notebook."""

    title: str
    svg: str

    def _repr_html_(self) -> str:
        return f"<figure><figcaption>{escape(self.title)}</figcaption>{self.svg}</figure>"


def chart(title: str, width: float, height: float, shapes: Sequence[str]) -> Chart:
    svg = element(
        "svg",
        "".join(shapes),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 -10 {width:.0f} {height + 10:.0f}",
        width=width,
        role="img",
        aria_label=title,
        fill="currentColor",
        style="font:12px sans-serif;max-width:100%",
    )
    return Chart(title, svg)


def palette(series: Iterable[str]) -> dict[str, str]:
    """A colour for each name, in order."""
    return {
        name: COLOURS[number] if number < len(COLOURS) else f"hsl({number * 137 % 360} 60% 40%)"
        for number, name in enumerate(dict.fromkeys(series))
    }


def legend(colours: Mapping[str, str], left: float) -> list[str]:
    return [
        dot(left + 5, ROW_HEIGHT * (row + 0.5), 5, colour)
        + text(left + 15, ROW_HEIGHT * (row + 0.5), name)
        for row, (name, colour) in enumerate(colours.items())
    ]


def width_of(labels: Iterable[str]) -> float:
    """Room for the longest, with a margin."""
    return LETTER_WIDTH * max(map(len, labels), default=0) + 20


def dot(x: float, y: float, radius: float, colour: str, tooltip: str = "") -> str:
    title = tooltip and element("title", escape(printable(tooltip)))
    return element("circle", title, cx=x, cy=y, r=radius, fill=colour)


def line(x1: float, y1: float, x2: float, y2: float, colour: str, **style: str | float) -> str:
    return element("line", "", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **style)


def text(x: float, y: float, content: str, anchor: str = "start", **style: str | float) -> str:
    return element("text", escape(printable(content)), x=x, y=y + 4, text_anchor=anchor, **style)


def element(tag: str, content: str = "", **attributes: str | float) -> str:
    written = ""
    for name, value in attributes.items():
        shown = escape(value) if isinstance(value, str) else round(value, 1)
        written += f' {name.replace("_", "-")}="{shown}"'
    return f"<{tag}{written}>{content}</{tag}>"
