"""Intervals and paired tests. Documents, not entities, are the independent units."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import lcm
from statistics import fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation.scores import Scores
from nerfw.evaluation.tables import COUNT, DIFFERENCE, P_VALUE, PERCENT, TEXT, Table, Tabular

SAMPLES = 10_000
_CELLS_AT_ONCE = 1_000_000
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
    documents = len(counts[baseline])
    others = [name for name in runs if name != baseline]
    pairs = {name: _side_by_side(counts[name], counts[baseline]) for name in others}
    p = {name: _permutation_test(pairs[name], seed) for name in others if documents > 1}
    corrected = dict(zip(p, holm(list(p.values())), strict=True))

    def estimate(name: str) -> Estimate:
        values, paired = [getattr(run, metric) for run in runs[name]], pairs.get(name)
        return Estimate(
            fmean(run.precision for run in runs[name]),
            fmean(run.recall for run in runs[name]),
            fmean(run.f1 for run in runs[name]),
            _bootstrap(counts[name], _ratio, seed),
            len(values),
            stdev(values) if len(values) > 1 else None,
            None if paired is None else float(_gain(paired.sum(axis=0))),
            None if paired is None else _bootstrap(paired, _gain, seed),
            p.get(name),
            corrected.get(name),
        )

    return Comparison(
        modes[0], metric, baseline, documents, {name: estimate(name) for name in runs}
    )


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


def _side_by_side(system: Array, baseline: Array) -> Array:
    """`[document, side, run, count]`. Repeating runs evens their number and keeps their mean."""
    runs = lcm(system.shape[1], baseline.shape[1])
    return np.stack([side.repeat(runs // side.shape[1], 1) for side in (system, baseline)], 1)


def _ratio(totals: Array) -> Array:
    """The mean over runs."""
    return np.asarray((totals[..., 0] / np.maximum(totals[..., 1], 1)).mean(axis=-1))


def _gain(totals: Array) -> Array:
    ratios = _ratio(totals)
    return np.asarray(ratios[..., 0] - ratios[..., 1])


def _sampled_totals(counts: Array, draw: Callable[[Array, int], Array]) -> Array:
    """Weighted sums of documents. Those with equal counts are drawn together, as one kind."""
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    step = max(1, _CELLS_AT_ONCE // len(kinds))
    weights = (draw(sizes, min(step, SAMPLES - done)) for done in range(0, SAMPLES, step))
    return np.concatenate([np.tensordot(some, kinds, 1) for some in weights])


def _bootstrap(counts: Array, statistic: Callable[[Array], Array], seed: int) -> Interval | None:
    documents, random = len(counts), np.random.default_rng(seed)
    if documents < 2:
        return None
    totals = _sampled_totals(
        counts, lambda sizes, n: random.multinomial(documents, sizes / documents, n)
    )
    low, high = np.quantile(statistic(totals), [0.025, 0.975])
    return float(low), float(high)


def _permutation_test(paired: Array, seed: int) -> float:
    """Two-sided. If the systems are alike, swapping their output for any document is as likely."""
    random, observed = np.random.default_rng(seed), paired.sum(axis=0)
    swaps = _sampled_totals(
        paired[:, ::-1] - paired,
        lambda sizes, n: random.binomial(sizes, 0.5, (n, len(sizes))),
    )
    as_large = abs(_gain(observed + swaps)) >= abs(_gain(observed)) - 1e-12
    return (int(as_large.sum()) + 1) / (SAMPLES + 1)
