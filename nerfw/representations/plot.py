"""Words and their neighbours on their first two principal components, as SVG."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from nerfw.data import PathName
from nerfw.errors import InputError
from nerfw.evaluation.tables import printable
from nerfw.io.atomic import atomic_file
from nerfw.plugin.embeddings import EmbeddingSource, unit_rows

_SIZE, _MARGIN = np.array([1000, 700]), np.array([130, 40])
_LINE, _LETTER = 14, 7.5
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#555555"]


def plot_neighbors(
    vectors: EmbeddingSource[Any], words: Iterable[str], path: PathName, count: int = 10
) -> None:
    """Each of `words` is bold, and shares a colour with its neighbours."""
    groups = {word: number for number, word in enumerate(dict.fromkeys(words))}
    asked = len(groups)
    for word, group in list(groups.items()):
        for neighbour, _ in vectors.neighbors(word, count):
            groups.setdefault(neighbour, group)
    if len(groups) == asked:
        raise InputError("There is nothing to plot: none of these words has a neighbour.")
    matrix = unit_rows(vectors.lookup(list(groups)))
    left, strengths, _ = np.linalg.svd(np.pad(matrix - matrix.mean(axis=0), [(0, 0), (0, 1)]))
    points = left[:, :2] - left[:, :2].min(axis=0)
    points = _MARGIN + points / np.maximum(points.max(axis=0), 1e-9) * (_SIZE - 2 * _MARGIN)
    shares = strengths[:2] ** 2 / max(np.sum(strengths**2), 1e-9)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_SIZE[0]} {_SIZE[1]}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="18">Principal components: the first across ({shares[0]:.0%} of the '
        f"variance), the second down ({shares[1]:.0%})</text>",
    ]
    rows = zip(groups.items(), points, _label_heights(groups, points), strict=True)
    for number, ((word, group), (x, y), height) in enumerate(rows):
        colour = _COLOURS[group % len(_COLOURS)]
        lines.append(
            f'<g fill="{colour}" font-weight="{"bold" if number < asked else "normal"}">'
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3"/>'
            f'<path d="M{x:.0f} {y:.0f}L{x + 10:.0f} {height:.0f}" stroke="{colour}" opacity=".3"/>'
            f'<text x="{x + 11:.0f}" y="{height + 4:.0f}">{escape(printable(word))}</text></g>'
        )
    with atomic_file(Path(path)) as file:
        file.write("\n".join([*lines, "</svg>\n"]).encode())


def _label_heights(words: Iterable[str], points: Any) -> Iterator[float]:
    """Move each label up or down to the nearest free line."""
    taken: list[tuple[float, float, float]] = []
    for word, (x, y) in zip(words, points, strict=True):
        end = x + _LETTER * (len(word) + 1)
        rivals = [height for start, stop, height in taken if start < end and x < stop]
        heights = np.arange(_MARGIN[1], _SIZE[1] - _LINE, _LINE)
        height = min(heights, key=lambda each: (each in rivals, abs(each - y)))
        taken.append((x, end, height))
        yield height
