"""Precision, recall and F1 from counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from nerfw.report.tables import COUNT, PERCENT, TEXT, Table

TP, FP, FN = range(3)
"""Positions in a list of counts."""

_FIGURES = dict.fromkeys(("precision", "recall", "F1"), PERCENT)
_FIGURES |= dict.fromkeys(("TP", "FP", "FN"), COUNT)


@dataclass(frozen=True)
class Counts:
    """True positives, false positives and false negatives. A ratio over nothing is 0."""

    tp: int
    fp: int
    fn: int

    @property
    def precision(self) -> float:
        return self.tp / (self.tp + self.fp) if self.tp else 0.0

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0

    def figures(self) -> dict[str, Any]:
        """The three ratios and the three counts, by name."""
        return {name: getattr(self, name) for name in map(str.lower, _FIGURES)}


def counts_table(title: str, by: str, rows: Iterable[tuple[str, Counts]], note: str = "") -> Table:
    cells = [(name, *(getattr(counts, key.lower()) for key in _FIGURES)) for name, counts in rows]
    return Table(title, {by: TEXT, **_FIGURES}, cells, note)
