"""Intervals and paired tests. Documents, not entities, are the independent units."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import lcm
from statistics import fmean, stdev
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation.scores import Scores
from nerfw.evaluation.tables import COUNT, DIFFERENCE, P_VALUE, PERCENT, TEXT, Table, Tabular

SAMPLES = 10_000
_CELLS_AT_ONCE = 100_000
# Each metric is one sum of TP, FP and FN over another. These are their weights.
_METRICS = {
    "precision": [[1, 0, 0], [1, 1, 0]],
    "recall": [[1, 0, 0], [1, 0, 1]],
    "f1": [[2, 0, 0], [2, 1, 1]],
}

Array = NDArray[Any]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """One system's means over its runs. The fields after `f1` are about the compared metric."""

    precision: float
    recall: float
    f1: float
    interval: Interval | None
    """95%. Intervals and tests need two documents or more."""
    runs: int
    spread: float | None
    """The standard deviation over the runs."""
    difference: float | None
    """The gain over the baseline."""
    difference_interval: Interval | None
    p: float | None
    p_holm: float | None
    """`p`, corrected for all the comparisons with the baseline."""


@dataclass(frozen=True)
class Comparison(Tabular):
    mode: str
    metric: str
    baseline: str
    documents: int
    systems: Mapping[str, Estimate]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def table(self, title: str = "Comparison") -> Table:
        """Columns that would be empty or say nothing are left out."""
        estimates = self.systems.values()
        repeated = any(estimate.runs > 1 for estimate in estimates)
        compared, corrected = len(estimates) > 1, len(estimates) > 2
        names = {metric: metric.replace("f1", "F1") for metric in _METRICS}
        columns = [
            *(
                (name, metric, PERCENT, True)
                for metric, name in names.items()
                if metric != self.metric
            ),
            (names[self.metric], self.metric, PERCENT, True),
            ("95% CI", "interval", PERCENT, True),
            ("SD", "spread", PERCENT, repeated),
            ("seeds", "runs", COUNT, repeated),
            ("gain", "difference", DIFFERENCE, compared),
            ("gain 95% CI", "difference_interval", DIFFERENCE, compared),
            ("p", "p", P_VALUE, compared),
            ("p (Holm)", "p_holm", P_VALUE, corrected),
        ]
        shown = [column for column in columns if column[3]]
        note = f"Intervals: bootstrap over {self.documents:,} documents."
        if compared:
            note += f" p: paired permutation test against {self.baseline}."
        return Table(
            f"{title} ({self.mode})",
            {"system": TEXT} | {name: spec for name, _, spec, _ in shown},
            [
                (name, *(getattr(estimate, field) for _, field, _, _ in shown))
                for name, estimate in self.systems.items()
            ],
            note if self.documents > 1 else "One document allows no interval and no test.",
        )

    def tables(self) -> list[Table]:
        return [self.table()]


def compare(
    systems: Mapping[str, Scores | Sequence[Scores]],
    *,
    baseline: str | None = None,
    metric: str = "f1",
    seed: int = 0,
) -> Comparison:
    """Compare systems scored on the same gold with a baseline, by default the first.

    A system may have several runs, one per training seed.
    """
    runs = {name: [s] if isinstance(s, Scores) else list(s) for name, s in systems.items()}
    if not (runs and all(runs.values())):
        raise InputError("There are no scores to compare. Give each system at least one.")
    baseline = next(iter(runs)) if baseline is None else baseline
    if baseline not in runs:
        raise ConfigError(unknown_name("baseline", baseline, runs))
    if metric not in _METRICS:
        raise ConfigError(unknown_name("metric", metric, _METRICS))
    modes = sorted({run.mode for some in runs.values() for run in some})
    if len(modes) > 1:
        raise ConfigError(f"Scores in the modes {', '.join(modes)} cannot be compared. Use one.")
    counts = {name: each @ np.transpose(_METRICS[metric]) for name, each in _aligned(runs).items()}
    documents, random = len(counts[baseline]), np.random.default_rng(seed)
    others = [name for name in runs if name != baseline]
    intervals, gain_intervals, p = {}, {}, {}
    if documents > 1:
        drawn = {name: _ratio(each) for name, each in _sums(counts, _resampling, random).items()}
        swapped = _sums(counts, _coin_flips, random)
        intervals = {name: _interval(drawn[name]) for name in runs}
        for name in others:
            gain_intervals[name] = _interval(drawn[name] - drawn[baseline])
            p[name] = _permutation_test(*((counts[n].sum(0), swapped[n]) for n in (name, baseline)))
    corrected = dict(zip(p, holm(list(p.values())), strict=True))
    values = {name: [getattr(run, metric) for run in some] for name, some in runs.items()}
    estimates = {
        name: Estimate(
            fmean(run.precision for run in some),
            fmean(run.recall for run in some),
            fmean(run.f1 for run in some),
            intervals.get(name),
            len(some),
            stdev(values[name]) if len(some) > 1 else None,
            fmean(values[name]) - fmean(values[baseline]) if name in others else None,
            gain_intervals.get(name),
            p.get(name),
            corrected.get(name),
        )
        for name, some in runs.items()
    }
    return Comparison(modes[0], metric, baseline, documents, estimates)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    order = np.argsort(p_values)
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected = np.minimum(np.maximum.accumulate(stepped), 1)
    return [float(value) for value in corrected[np.argsort(order)]]


def _aligned(runs: Mapping[str, Sequence[Scores]]) -> dict[str, Array]:
    """Per system `[document, run, (TP, FP, FN)]`. A document that a run lacks has zeros."""

    def keyed(run: Scores) -> Iterator[tuple[tuple[str, int], list[int]]]:
        seen: Counter[str] = Counter()  # `evaluate` allows an id to repeat.
        for name, *counts in run.documents:
            seen[name] += 1
            yield (name, seen[name]), counts

    tallies = {name: [dict(keyed(run)) for run in some] for name, some in runs.items()}
    keys = sorted({key for some in tallies.values() for tally in some for key in tally})
    return {
        name: np.array([[tally.get(key, [0, 0, 0]) for tally in some] for key in keys], float)
        for name, some in tallies.items()
    }


def _ratio(totals: Array) -> Array:
    """The metric's mean over runs."""
    return np.asarray((totals[..., 0] / np.maximum(totals[..., 1], 1)).mean(axis=-1))


def _interval(samples: Array) -> Interval:
    low, high = np.quantile(samples, [0.025, 0.975])
    return float(low), float(high)


def _resampling(random: Generator, samples: int, documents: int) -> Array:
    """How often each document is drawn in each sample."""
    drawn = random.integers(documents, size=(samples, documents))
    drawn += documents * np.arange(samples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def _coin_flips(random: Generator, samples: int, documents: int) -> Array:
    return random.integers(2, size=(samples, documents), dtype=bool)


def _sums(
    counts: Mapping[str, Array], draw: Callable[[Generator, int, int], Array], random: Generator
) -> dict[str, Array]:
    """Per system `[sample, run, count]`, with the same random weights on documents for all."""
    joint = np.concatenate(list(counts.values()), axis=1)
    step = max(1, _CELLS_AT_ONCE // len(joint))
    weights = (draw(random, min(step, SAMPLES - n), len(joint)) for n in range(0, SAMPLES, step))
    sums = np.concatenate([np.tensordot(some.astype(float), joint, 1) for some in weights])
    ends = np.cumsum([each.shape[1] for each in counts.values()])
    return dict(zip(counts, np.split(sums, ends[:-1], axis=1), strict=True))


def _permutation_test(*sides: tuple[Array, Array]) -> float:
    """Two-sided. If two systems are alike, swapping their output for a document changes nothing.

    Each side has its totals, and each sample's sums over the documents that are swapped.
    """
    # Repeating runs evens their number and keeps their mean.
    runs = lcm(*(len(totals) for totals, _ in sides))
    (one, given), (other, taken) = (
        [sums.repeat(runs // sums.shape[-2], axis=-2) for sums in side] for side in sides
    )
    gains = _ratio(one - given + taken) - _ratio(other - taken + given)
    as_large = abs(gains) >= abs(_ratio(one) - _ratio(other)) - 1e-12
    return (int(as_large.sum()) + 1) / (SAMPLES + 1)
