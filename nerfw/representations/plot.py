"""Words and their neighbours on their first two principal components, as SVG."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nerfw.data import PathName
from nerfw.errors import InputError
from nerfw.io.atomic import write_file
from nerfw.plugin.embeddings import EmbeddingSource, unit_rows
from nerfw.report.scatter import scatter_chart
from nerfw.report.svg import palette


def plot_neighbors(
    vectors: EmbeddingSource[Any], words: Iterable[str], path: PathName, count: int = 10
) -> None:
    """Each of `words` is bold, and shares a colour with its neighbours."""
    asked = list(dict.fromkeys(words))
    nearest_to = {word: word for word in asked}
    for word in asked:
        for neighbour, _ in vectors.neighbors(word, count):
            nearest_to.setdefault(neighbour, word)
    if len(nearest_to) == len(asked):
        raise InputError("There is nothing to plot: none of these words has a neighbour.")
    shown, series = list(nearest_to), list(nearest_to.values())
    matrix = unit_rows(vectors.lookup(shown))
    chart = scatter_chart("Nearest words (PCA)", shown, matrix, series, palette(asked), asked)
    write_file(Path(path), [chart.svg.encode()])
