"""Words on the first two principal components of their vectors."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.report import svg

_WIDTH, _HEIGHT, _LINE_HEIGHT = 640, 480, 13


def scatter_chart(
    title: str,
    words: Sequence[str],
    vectors: NDArray[Any],
    series: Sequence[str],
    colours: Mapping[str, str],
    bold: Collection[str] = (),
) -> svg.Chart:
    """`vectors` is `[word, dimension]`. `series` has each word's key in `colours`."""
    # A column of zeros gives one-dimensional vectors a second component.
    centred = np.pad(vectors - vectors.mean(axis=0), [(0, 0), (0, 1)])
    components, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    shares = singular_values[:2] ** 2 / max(np.sum(singular_values**2), 1e-9)
    points = components[:, :2] - components[:, :2].min(axis=0)
    points = 8 + points / np.maximum(points.max(axis=0), 1e-9) * (_WIDTH, _HEIGHT)
    right = _WIDTH + svg.width_of(words) + 10
    shown = {name: colour for name, colour in colours.items() if name in series}
    shapes = svg.legend(shown, right)
    placed = zip(words, series, points.tolist(), _label_heights(words, points), strict=True)
    for word, name, (x, y), height in placed:
        shapes += [
            svg.dot(x, y, 3.5, colours[name], name),
            svg.line(x, y, x + 10, height, colours[name], opacity=0.4),
            svg.text(x + 11, height, word, font_weight="bold" if word in bold else "normal"),
        ]
    axes = f"Across: {shares[0]:.0%} of the variance. Down: {shares[1]:.0%}."
    shapes.append(svg.text(4, _HEIGHT + 36, axes, opacity=0.7))
    height = max(_HEIGHT + 48, svg.ROW_HEIGHT * len(shown))
    return svg.chart(title, right + svg.width_of(shown), height, shapes)


def _label_heights(words: Sequence[str], points: NDArray[Any]) -> Iterator[float]:
    """Move each label up or down to the nearest free line."""
    placed: list[tuple[float, float, float]] = []
    lines = range(0, _HEIGHT + 2 * _LINE_HEIGHT, _LINE_HEIGHT)
    for word, (x, y) in zip(words, points.tolist(), strict=True):
        end = x + svg.LETTER_WIDTH * (len(word) + 1)
        taken = {height for start, stop, height in placed if start < end and x < stop}
        *_, height = min((line in taken, abs(line - y), line) for line in lines)
        placed.append((x, end, height))
        yield height
