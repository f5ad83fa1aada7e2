"""Charts of fractions, which are shown as percentages."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from math import ceil, floor, log
from typing import NamedTuple

from nerfw.report import svg
from nerfw.report.svg import COLOURS, GRID, ROW_HEIGHT, Chart

_WIDTH, _HEIGHT = 400, 260

Scale = Callable[[float], float]


class Measured(NamedTuple):
    """A value, and its interval if it has one."""

    value: float
    interval: tuple[float, float] | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.interval or (self.value, self.value)


def forest_chart(title: str, rows: Mapping[str, Measured], *, gains: bool = False) -> Chart:
    """A dot and an interval in each row. Gains have a sign, and a line at zero."""
    left, bottom = svg.width_of(rows), ROW_HEIGHT * len(rows)
    bounds = [bound for row in rows.values() for bound in row.bounds] + [0] * gains
    x, shapes = _x_axis(min(bounds), max(bounds), left, bottom)
    if gains:
        shapes.append(svg.line(x(0), 0, x(0), bottom, "currentColor", stroke_dasharray="3 3"))
    for number, (name, row) in enumerate(rows.items()):
        y, (low, high) = ROW_HEIGHT * (number + 0.5), row.bounds
        shapes += [
            svg.text(left - 10, y, name, "end"),
            svg.line(x(low), y, x(high), y, COLOURS[0], stroke_width=2),
            svg.dot(x(row.value), y, 4, COLOURS[0]),
            svg.text(left + _WIDTH + 12, y, format(100 * row.value, "+z.1f" if gains else ".1f")),
        ]
    return svg.chart(title, left + _WIDTH + 50, bottom + ROW_HEIGHT, shapes)


def bar_chart(
    title: str, values: Mapping[tuple[str, str], float], colours: Mapping[str, str] | None = None
) -> Chart:
    """Grouped bars, from a value for each group and series. `colours` are by series."""
    groups, series = (list(dict.fromkeys(names)) for names in zip(*values, strict=True))
    colours = colours or svg.palette(series)
    left, bar = svg.width_of(groups), 15
    height = bar * len(series) + 12
    x, shapes = _x_axis(0, max(values.values()), left, height * len(groups))
    for number, group in enumerate(groups):
        shapes.append(svg.text(left - 10, height * (number + 0.5), group, "end"))
    for (group, name), value in values.items():
        y = height * groups.index(group) + 6 + bar * (series.index(name) + 0.5)
        shapes += [
            svg.line(left, y, x(value), y, colours[name], stroke_width=bar - 2),
            svg.text(x(value) + 5, y, f"{100 * value:.1f}"),
        ]
    right = left + _WIDTH + 45
    shapes += svg.legend({name: colours[name] for name in series}, right)
    bottom = height * len(groups) + ROW_HEIGHT + 10
    return svg.chart(title, right + svg.width_of(series), bottom, shapes)


def curve_chart(
    title: str, curves: Mapping[str, Mapping[int, Measured]], x_label: str, y_label: str
) -> Chart:
    """Lines over sizes on a log scale, where each doubling is as wide as the last."""
    sizes = sorted({size for curve in curves.values() for size in curve})
    bounds = [bound for curve in curves.values() for at in curve.values() for bound in at.bounds]
    left, colours = 52, svg.palette(curves)
    y, shapes = _y_axis(min(bounds), max(bounds), left, _WIDTH + 40)

    def x(size: int) -> float:
        return left + 20 + _WIDTH * log(size / sizes[0]) / (log(sizes[-1] / sizes[0]) or 1)

    labelled = float("inf")
    for size in reversed(sizes):
        if labelled - x(size) > svg.LETTER_WIDTH * len(f"{size:,}"):
            shapes.append(svg.text(labelled := x(size), _HEIGHT + 13, f"{size:,}", "middle"))
    for name, curve in curves.items():
        colour = colours[name]
        for before, after in pairwise(sorted(curve)):
            ends = x(before), y(curve[before].value), x(after), y(curve[after].value)
            shapes.append(svg.line(*ends, colour, stroke_width=2))
        for size, point in curve.items():
            low, high = point.bounds
            shapes += [
                svg.line(x(size), y(low), x(size), y(high), colour),
                svg.dot(x(size), y(point.value), 4, colour, f"{100 * point.value:.1f}"),
            ]
    shapes += _axis_labels(x_label, y_label, left, _WIDTH + 40)
    right, named = left + _WIDTH + 50, colours if len(curves) > 1 else {}
    shapes += svg.legend(named, right)
    return svg.chart(title, right + svg.width_of(named), _HEIGHT + 2 * ROW_HEIGHT, shapes)


def reliability_chart(title: str, bins: Sequence[tuple[int, float, float]]) -> Chart:
    """Each bin has its size, mean score and precision. A dot's area grows with the size."""
    left = 52
    x, shapes = _x_axis(0, 1, left, _HEIGHT, _HEIGHT)
    y, rules = _y_axis(0, 1, left, _HEIGHT)
    shapes += [*rules, svg.line(x(0), y(0), x(1), y(1), "currentColor", stroke_dasharray="3 3")]
    largest = max(size for size, _, _ in bins)
    for size, score, precision in bins:
        shapes.append(svg.dot(x(score), y(precision), 2 + 7 * (size / largest) ** 0.5, COLOURS[0]))
    shapes += _axis_labels("score", "precision", left, _HEIGHT)
    return svg.chart(title, left + _HEIGHT + 16, _HEIGHT + 2 * ROW_HEIGHT, shapes)


def _ticks(low: float, high: float) -> range:
    """Round percentages from `low` or below to `high` or above."""
    step = next(step for step in (1, 2, 5, 10, 20, 50) if 100 * (high - low) <= 7 * step)
    first = floor(100 * low / step) * step
    return range(first, max(ceil(100 * high / step) * step, first + step) + 1, step)


def _scale(ticks: range, start: float, length: float) -> Scale:
    return lambda value: start + length * (100 * value - ticks[0]) / (ticks[-1] - ticks[0])


def _x_axis(
    low: float, high: float, left: float, bottom: float, width: float = _WIDTH
) -> tuple[Scale, list[str]]:
    ticks = _ticks(low, high)
    x, shapes = _scale(ticks, left, width), []
    for tick in ticks:
        at = x(tick / 100)
        shapes += [
            svg.line(at, 0, at, bottom, GRID),
            svg.text(at, bottom + 13, str(tick), "middle"),
        ]
    return x, shapes


def _y_axis(low: float, high: float, left: float, width: float) -> tuple[Scale, list[str]]:
    ticks = _ticks(low, high)
    y, shapes = _scale(ticks, _HEIGHT, -_HEIGHT), []
    for tick in ticks:
        at = y(tick / 100)
        shapes += [
            svg.line(left, at, left + width, at, GRID),
            svg.text(left - 6, at, str(tick), "end"),
        ]
    return y, shapes


def _axis_labels(x_label: str, y_label: str, left: float, width: float) -> list[str]:
    return [
        svg.text(left + width / 2, _HEIGHT + 32, x_label, "middle"),
        svg.text(-_HEIGHT / 2, 8, y_label, "middle", transform="rotate(-90)"),
    ]
