"""How well the entities' scores match their precision."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from nerfw.evaluation.tables import COUNT, PERCENT, Table

_BINS = 10


class Bin(NamedTuple):
    scores: tuple[float, float]
    predictions: int
    mean_score: float
    precision: float


@dataclass(frozen=True)
class Calibration:
    """Predictions in ten bins of equal width. Only bins that hold some are kept."""

    bins: Sequence[Bin]

    @classmethod
    def of(cls, predictions: Iterable[tuple[float | None, bool]]) -> "Calibration | None":
        """From each one's score and whether it was right. None if no score is a probability."""
        binned = defaultdict(list)
        for score, right in predictions:
            if score is not None and 0 <= score <= 1:
                binned[min(int(score * _BINS), _BINS - 1)].append((score, right))
        bins = [
            Bin((n / _BINS, (n + 1) / _BINS), len(some), *map(fmean, zip(*some, strict=True)))
            for n, some in sorted(binned.items())
        ]
        return cls(bins) if bins else None

    @property
    def ece(self) -> float:
        """The expected calibration error: the mean gap between score and precision."""
        gaps = [abs(each.mean_score - each.precision) for each in self.bins]
        return fmean(gaps, [each.predictions for each in self.bins])

    def table(self) -> Table:
        return Table(
            "Calibration",
            {"scores": ".0%", "predictions": COUNT, "mean score": PERCENT, "precision": PERCENT},
            self.bins,
            f"Expected calibration error (ECE): {self.ece:.1%}.",
        )
