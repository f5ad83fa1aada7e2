"""Charts as inline SVG."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from math import ceil, floor

from nerfw.evaluation.calibration import Calibration
from nerfw.evaluation.statistics import Comparison
from nerfw.evaluation.tables import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f")
_GRID = "#8884"
_ROW, _LETTER, _PLOT = 22, 7.5, 400

Scale = Callable[[float], float]


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str

    def _repr_html_(self) -> str:
        return f"<figure><figcaption>{escape(self.title)}</figcaption>{self.svg}</figure>"


def interval_chart(title: str, comparison: Comparison) -> Chart:
    """A row per system with its 95% interval, and a line at the baseline."""
    values = {name: getattr(each, comparison.metric) for name, each in comparison.systems.items()}
    intervals = [each.interval or (values[name],) * 2 for name, each in comparison.systems.items()]
    left, bottom = _margin(values), _ROW * len(values)
    x, shapes = _axis(min(map(min, intervals)), max(map(max, intervals)), left, bottom)
    baseline = x(values[comparison.baseline])
    shapes.append(_line(baseline, 0, baseline, bottom, "currentColor", stroke_dasharray="3 3"))
    for row, ((name, value), (low, high)) in enumerate(zip(values.items(), intervals, strict=True)):
        y = _ROW * (row + 0.5)
        shapes += [
            _text(left - 10, y, name, "end"),
            _line(x(low), y, x(high), y, _COLOURS[0], stroke_width=2),
            _element("circle", cx=x(value), cy=y, r=4, fill=_COLOURS[0]),
            _text(left + _PLOT + 12, y, f"{100 * value:.1f}"),
        ]
    return _chart(title, left + _PLOT + 50, bottom + _ROW, shapes)


def bar_chart(title: str, values: Mapping[tuple[str, str], float]) -> Chart:
    """Grouped bars, from a fraction for each group and series."""
    groups, series = (list(dict.fromkeys(names)) for names in zip(*values, strict=True))
    left, bar = _margin(groups), 15
    height = bar * len(series) + 12
    x, shapes = _axis(0, max(values.values()), left, height * len(groups))
    shapes += [_text(left - 10, height * (n + 0.5), name, "end") for n, name in enumerate(groups)]
    for (group, name), value in values.items():
        number = series.index(name)
        y = height * groups.index(group) + 6 + bar * (number + 0.5)
        shapes += [
            _line(left, y, x(value), y, _colour(number), stroke_width=bar - 2),
            _text(x(value) + 5, y, f"{100 * value:.1f}"),
        ]
    right = left + _PLOT + 45
    shapes += _legend(series, right)
    return _chart(title, right + _margin(series), height * len(groups) + _ROW + 10, shapes)


def calibration_chart(calibration: Calibration) -> Chart:
    """Precision against score. A dot's area grows with its number of predictions."""
    left, size = 36, 260
    x, shapes = _axis(0, 1, left, size, size)
    shapes.append(_line(left, size, left + size, 0, "currentColor", stroke_dasharray="3 3"))
    for tick in range(0, 101, 20):
        y = size * (1 - tick / 100)
        shapes += [_line(left, y, left + size, y, _GRID), _text(left - 6, y, str(tick), "end")]
    most = max(each.predictions for each in calibration.bins)
    for _, count, score, precision in calibration.bins:
        radius, y = 2 + 7 * (count / most) ** 0.5, size * (1 - precision)
        shapes.append(_element("circle", cx=x(score), cy=y, r=radius, fill=_COLOURS[0]))
    return _chart("Precision (up) by score (across)", left + size + 16, size + _ROW, shapes)


def word_chart(title: str, points: Sequence[tuple[str, str, float, float]]) -> Chart:
    """Words on a plane: each has its series and two coordinates. Crowded ones show on hover."""
    words, names, across, up = zip(*points, strict=True)
    series, width, height = list(dict.fromkeys(names)), 560, 380

    def spread(values: Sequence[float], size: float) -> list[float]:
        return [8 + size * (v - min(values)) / (max(values) - min(values) or 1) for v in values]

    right = width + _margin(words)
    shapes, taken = _legend(series, right), list[tuple[float, float, float]]()
    for word, name, x, y in zip(
        words, names, spread(across, width), spread(up, height), strict=True
    ):
        colour, end = _colour(series.index(name)), x + _margin([word]) - 10
        shapes.append(
            _element("circle", _element("title", escape(word)), cx=x, cy=y, r=3, fill=colour)
        )
        if not any(x < stop and start < end and abs(y - line) < 12 for start, stop, line in taken):
            taken.append((x, end, y))
            shapes.append(_text(x + 6, y, word))
    return _chart(title, right + _margin(series), max(height, _ROW * len(series)) + 16, shapes)


def _axis(
    low: float, high: float, left: float, bottom: float, width: float = _PLOT
) -> tuple[Scale, list[str]]:
    """A scale for fractions that ends at round percentages, and its grid."""
    step = next(step for step in (1, 2, 5, 10, 20) if 100 * (high - low) <= 7 * step)
    first = floor(100 * low / step) * step
    last = max(ceil(100 * high / step) * step, first + step)

    def x(value: float) -> float:
        return left + width * (100 * value - first) / (last - first)

    shapes = []
    for tick in range(first, last + 1, step):
        at = x(tick / 100)
        shapes += [_line(at, 0, at, bottom, _GRID), _text(at, bottom + 13, str(tick), "middle")]
    return x, shapes


def _legend(series: Sequence[str], left: float) -> list[str]:
    return [
        _element("circle", cx=left + 5, cy=_ROW * (n + 0.5), r=5, fill=_colour(n))
        + _text(left + 15, _ROW * (n + 0.5), name)
        for n, name in enumerate(series)
    ]


def _colour(number: int) -> str:
    return _COLOURS[number] if number < len(_COLOURS) else f"hsl({number * 137 % 360} 60% 40%)"


def _margin(labels: Iterable[str]) -> float:
    return _LETTER * max(map(len, labels)) + 20


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, **style: str | float) -> str:
    return _element("line", "", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **style)


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return _element("text", escape(printable(text)), x=x, y=y + 4, text_anchor=anchor)


def _element(tag: str, content: str = "", **attributes: str | float) -> str:
    written = ""
    for name, value in attributes.items():
        shown = escape(value) if isinstance(value, str) else round(value, 1)
        written += f' {name.replace("_", "-")}="{shown}"'
    return f"<{tag}{written}>{content}</{tag}>"


def _chart(title: str, width: float, height: float, shapes: Sequence[str]) -> Chart:
    svg = _element(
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
