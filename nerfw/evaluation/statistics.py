"""Compares systems, with intervals and paired tests."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation.resampling import (
    Array,
    Interval,
    bootstrap,
    holm,
    interval,
    permutation_tests,
)
from nerfw.evaluation.scores import EntityScores
from nerfw.report.charts import Measured, forest_chart
from nerfw.report.svg import Chart
from nerfw.report.tables import COUNT, DIFFERENCE, P_VALUE, PERCENT, TEXT, Table, Tabular

MACRO = "macro_f1"
METRIC_NAMES = {"precision": "precision", "recall": "recall", "f1": "F1", MACRO: "macro F1"}
# The weights of TP, FP and FN in each metric's numerator and denominator.
_WEIGHTS = {
    "precision": [[1, 0, 0], [1, 1, 0]],
    "recall": [[1, 0, 0], [1, 0, 1]],
    "f1": [[2, 0, 0], [2, 1, 1]],
    MACRO: [[2, 0, 0], [2, 1, 1]],
}

Systems = Mapping[str, EntityScores | Sequence[EntityScores]]
_COUNTERPART = "each system's counterpart"


@dataclass(frozen=True)
class Estimate:
    """One system's means over its runs. From `interval` on, all is about the compared metric."""

    precision: float
    recall: float
    f1: float
    macro_f1: float
    interval: Interval | None
    """95%. Intervals and tests need two documents or more."""
    runs: int
    spread: float | None
    """The standard deviation over the runs, if they differ at all."""
    difference: float | None
    """The gain over the baseline."""
    difference_interval: Interval | None
    p: float | None
    p_holm: float | None
    """`p`, corrected for all the comparisons with the baseline."""
    against: str | None = None
    """The system that the gain is over: the baseline, or its counterpart."""


@dataclass(frozen=True)
class Comparison(Tabular):
    """Each system's estimate, and its gain over the baseline."""

    mode: str
    metric: str
    baseline: str
    documents: int
    """How many the tests are over."""
    systems: Mapping[str, Estimate]
    """Each one's means, interval, gain and p-values."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def table(self, title: str = "Comparison") -> Table:
        """A row per system. Columns that would be empty or say nothing are left out."""
        estimates = self.systems.values()
        repeated = any(estimate.runs > 1 for estimate in estimates)
        varied = any(estimate.spread is not None for estimate in estimates)
        compared, corrected = len(estimates) > 1, len(estimates) > 2
        columns = [
            *(
                (name, metric, PERCENT, True)
                for metric, name in METRIC_NAMES.items()
                if metric not in (self.metric, MACRO)
            ),
            (METRIC_NAMES[self.metric], self.metric, PERCENT, True),
            ("95% CI", "interval", PERCENT, True),
            ("SD", "spread", PERCENT, varied),
            ("seeds", "runs", COUNT, repeated),
            ("against", "against", TEXT, self._has_counterparts),
            ("gain", "difference", DIFFERENCE, compared),
            ("gain 95% CI", "difference_interval", DIFFERENCE, compared),
            ("p", "p", P_VALUE, compared),
            ("p (Holm)", "p_holm", P_VALUE, corrected),
        ]
        shown = [column for column in columns if column[3]]
        note = f"Intervals: bootstrap over {self.documents:,} documents."
        if compared:
            note += f" p: paired permutation test against {self._reference}."
        if repeated and not varied:
            note += " The seeds made no difference."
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

    def chart(self) -> Chart:
        """The gains with their paired intervals: each system's own may overlap when gains don't."""
        name = METRIC_NAMES[self.metric]
        gains = {
            system: Measured(estimate.difference, estimate.difference_interval)
            for system, estimate in self.systems.items()
            if estimate.difference is not None
        }
        if gains:
            title = f"Gain in {name} over {self._reference}, with its paired 95% interval"
            return forest_chart(title, gains, gains=True)
        only = self.systems[self.baseline]
        alone = {self.baseline: Measured(getattr(only, self.metric), only.interval)}
        return forest_chart(f"{name} with its 95% interval", alone)

    @property
    def _has_counterparts(self) -> bool:
        return any(each.against not in (None, self.baseline) for each in self.systems.values())

    @property
    def _reference(self) -> str:
        return _COUNTERPART if self._has_counterparts else self.baseline


def compare(
    systems: Systems,
    *,
    baseline: str | None = None,
    counterparts: Mapping[str, str] | None = None,
    metric: str = "f1",
    seed: int = 0,
) -> Comparison:
    """Compare systems scored on the same gold with a baseline, by default the first.

    A system may have several runs, one per training seed. `counterparts` gives some systems
    another one to be compared with, such as the baseline's method on their own training data.
    """
    runs, metric = _runs(systems), metric.replace("-", "_")
    baseline = next(iter(runs)) if baseline is None else baseline
    against = {name: (counterparts or {}).get(name, baseline) for name in runs if name != baseline}
    for name in baseline, *against.values():
        if name not in runs:
            raise ConfigError(unknown_name("baseline", name, runs))
    if metric not in _WEIGHTS:
        raise ConfigError(unknown_name("metric", metric, _WEIGHTS))
    modes = sorted({run.mode for system in runs.values() for run in system})
    if len(modes) > 1:
        raise ConfigError(f"Scores in the modes {', '.join(modes)} cannot be compared. Use one.")
    weights = np.transpose(_WEIGHTS[metric])
    counts = {name: aligned @ weights for name, aligned in _aligned(runs, metric == MACRO).items()}
    documents, random = len(counts[baseline]), np.random.default_rng(seed)
    intervals, gain_intervals, p = {}, {}, {}
    if documents > 1:
        drawn = bootstrap(counts, random)
        intervals = {name: interval(drawn[name]) for name in runs}
        gain_intervals = {name: interval(drawn[name] - drawn[against[name]]) for name in against}
        p = permutation_tests(counts, against, random) if against else {}
    corrected = dict(zip(p, holm(list(p.values())), strict=True))
    values = {name: [getattr(run, metric) for run in system] for name, system in runs.items()}
    estimates = {
        name: Estimate(
            fmean(run.precision for run in system),
            fmean(run.recall for run in system),
            fmean(run.f1 for run in system),
            fmean(run.macro_f1 for run in system),
            intervals.get(name),
            len(system),
            stdev(values[name])
            if any(run.documents != system[0].documents for run in system)
            else None,
            fmean(values[name]) - fmean(values[against[name]]) if name in against else None,
            gain_intervals.get(name),
            p.get(name),
            corrected.get(name),
            against.get(name),
        )
        for name, system in runs.items()
    }
    return Comparison(modes[0], metric, baseline, documents, estimates)


def compare_types(
    systems: Systems,
    *,
    baseline: str | None = None,
    counterparts: Mapping[str, str] | None = None,
    metric: str = "f1",
    seed: int = 0,
) -> Table:
    """The same test for each type of the gold, corrected for all types and systems together."""
    runs, rows, p_values = _runs(systems), [], []
    first = next(iter(runs.values()))[0]
    baseline = next(iter(runs)) if baseline is None else baseline
    metric = "f1" if metric.replace("-", "_") == MACRO else metric
    for label in first.gold_types:
        of_type = {name: [run.of_type(label) for run in system] for name, system in runs.items()}
        comparison = compare(
            of_type, baseline=baseline, counterparts=counterparts, metric=metric, seed=seed
        )
        for name, estimate in comparison.systems.items():
            gain = estimate.difference, estimate.difference_interval
            against = [estimate.against] if counterparts else []
            rows.append((label, name, getattr(estimate, metric), *against, *gain))
            p_values.append(estimate.p)
    corrected = iter(holm([p for p in p_values if p is not None]))
    return Table(
        f"Paired tests by type ({first.mode})",
        {"type": TEXT, "system": TEXT, METRIC_NAMES.get(metric, metric): PERCENT}
        | ({"against": TEXT} if counterparts else {})
        | {"gain": DIFFERENCE, "gain 95% CI": DIFFERENCE, "p": P_VALUE, "p (Holm)": P_VALUE},
        [(*row, p, p and next(corrected)) for row, p in zip(rows, p_values, strict=True)],
        f"p: paired permutation test against {_COUNTERPART if counterparts else baseline}. "
        "Holm: over all the rows.",
    )


def _runs(systems: Systems) -> dict[str, list[EntityScores]]:
    runs = {
        name: [system] if isinstance(system, EntityScores) else list(system)
        for name, system in systems.items()
    }
    if not (runs and all(runs.values())):
        raise InputError("There are no scores to compare. Give each system at least one.")
    return runs


def _aligned(runs: Mapping[str, Sequence[EntityScores]], by_type: bool) -> dict[str, Array]:
    """Per system `[document, run, type, (TP, FP, FN)]`. A document that a run lacks has zeros.

    Without `by_type`, all types count as one.
    """

    def keys_of(run: EntityScores) -> Iterator[tuple[str, int]]:
        seen: Counter[str] = Counter()  # `evaluate` allows an id to repeat.
        for name, *_ in run.documents:
            seen[name] += 1
            yield name, seen[name]

    keys = sorted({key for system in runs.values() for run in system for key in keys_of(run)})
    rows = {key: row for row, key in enumerate(keys)}

    def counts_of(run: EntityScores) -> Array:
        parts = [run.of_type(label) for label in run.gold_types] if by_type else []
        counts = np.zeros((len(keys), len(parts) or 1, 3))
        places = [rows[key] for key in keys_of(run)]
        for column, part in enumerate(parts or [run]):
            counts[places, column] = [document[1:] for document in part.documents]
        return counts

    if by_type and len({(*run.gold_types,) for system in runs.values() for run in system}) > 1:
        raise InputError("Macro F1 needs the same gold types for all systems. Use one gold.")
    return {name: np.stack(list(map(counts_of, system)), axis=1) for name, system in runs.items()}
