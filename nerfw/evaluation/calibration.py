"""How well the entities' scores match their precision."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from nerfw.report.charts import reliability_chart
from nerfw.report.svg import Chart
from nerfw.report.tables import COUNT, PERCENT, Table

_BINS = 10


class Bin(NamedTuple):
    """The predictions whose scores lie in one range."""

    scores: tuple[float, float]
    predictions: int
    mean_score: float
    precision: float


@dataclass(frozen=True)
class Calibration:
    """Predictions in ten bins of equal width. Only bins that hold members are kept."""

    bins: Sequence[Bin]

    @classmethod
    def of(cls, predictions: Iterable[tuple[float | None, bool]]) -> "Calibration | None":
        """From each one's score and whether it was right. None if no score is a probability."""
        binned = defaultdict(list)
        for score, right in predictions:
            if score is not None and 0 <= score <= 1:
                binned[min(int(score * _BINS), _BINS - 1)].append((score, right))
        bins = [
            Bin((n / _BINS, (n + 1) / _BINS), len(members), *map(fmean, zip(*members, strict=True)))
            for n, members in sorted(binned.items())
        ]
        return cls(bins) if bins else None

    @property
    def ece(self) -> float:
        """The expected calibration error: the mean gap between score and precision."""
        gaps = [abs(bin.mean_score - bin.precision) for bin in self.bins]
        return fmean(gaps, [bin.predictions for bin in self.bins])

    def chart(self) -> Chart:
        return reliability_chart("Precision by score", [bin[1:] for bin in self.bins])

    def table(self) -> Table:
        return Table(
            "Calibration",
            {"scores": ".0%", "predictions": COUNT, "mean score": PERCENT, "precision": PERCENT},
            self.bins,
            f"Expected calibration error (ECE): {self.ece:.1%}.",
        )
