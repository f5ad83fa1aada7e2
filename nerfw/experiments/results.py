"""A finished study's tables and charts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from nerfw.data import PathName
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation import Counts, Scores
from nerfw.evaluation.statistics import Comparison, compare
from nerfw.experiments.folder import Summary, read_summary
from nerfw.report.charts import bar_chart
from nerfw.report.svg import Chart
from nerfw.report.tables import PERCENT, TEXT, Table, Tabular

Columns = Mapping[str, Sequence[Sequence[Counts]]]
"""Per column and row, the counts of each seed."""


class Results(Tabular):
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.failures = summary.failures
        """Why each cell that failed did. Running the study again retries only those."""

    @classmethod
    def open(cls, folder: PathName) -> "Results":
        """The results of the study that last finished in a run folder. It needs no data."""
        summary = read_summary(Path(folder))
        if not summary.rows:
            raise InputError("No study has finished here. Run its command again.", folder)
        return cls(summary)

    def scores(self, mode: str | None = None) -> dict[str, list[Scores]]:
        """Each row's scores, one per seed, by default in the study's first mode."""
        mode = mode or self.summary.modes[0]
        if mode not in self.summary.modes:
            raise ConfigError(unknown_name("mode of this study", mode, self.summary.modes))
        return {name: row.scores[mode] for name, row in self.summary.rows.items()}

    def compare(
        self, *, baseline: str | None = None, metric: str = "f1", mode: str | None = None
    ) -> Comparison:
        baseline = baseline or self.summary.baseline
        return compare(self.scores(mode), baseline=baseline, metric=metric, seed=self.summary.seed)

    def table(self, **comparison: Any) -> Table:
        """The main table. It takes the arguments of `compare`."""
        return (self.compare(**comparison) if comparison else self._main).table(self.summary.title)

    def tables(self) -> list[Table]:
        """The main table, and those of F1 by type and by mode, of the search and of failures."""
        scores = self.scores()
        labels = sorted({label for runs in scores.values() for run in runs for label in run.types})
        by_type = {
            label: [
                [run.types.get(label, Counts(0, 0, 0)) for run in runs] for runs in scores.values()
            ]
            for label in labels
        }
        by_mode = {mode: list(self.scores(mode).values()) for mode in self.summary.modes}
        breakdowns: dict[str, Columns] = {"F1 by type": by_type, "F1 by mode": by_mode}
        failures = Table("Failures", {"cell": TEXT, "reason": TEXT}, list(self.failures.items()))
        return [
            self.table(),
            *(
                _f1s(title, scores, columns)
                for title, columns in breakdowns.items()
                if len(columns) > 1
            ),
            *(table for table in (self._search(), failures) if table.rows),
        ]

    def charts(self) -> Iterator[Chart]:
        """Every row with its interval, and each grid's mean F1 by its first two axes."""
        yield self._main.chart()
        grids: dict[tuple[str, ...], dict[tuple[str, str], list[float]]] = {}
        for name, row in self.summary.rows.items():
            if len(row.factors) > 1:
                group, series, *_ = row.factors.values()
                grid = grids.setdefault((row.family, *row.factors), defaultdict(list))
                grid[group, series].append(self._main.systems[name].f1)
        for (_, first, second, *others), grid in grids.items():
            title = f"F1 by {first} and {second}" + f", mean over {', '.join(others)}" * bool(
                others
            )
            yield bar_chart(title, {place: fmean(values) for place, values in grid.items()})

    def to_dict(self) -> dict[str, Any]:
        return {"title": self.summary.title, **self._main.to_dict(), "failures": self.failures}

    def _search(self) -> Table:
        trials = self.summary.trials
        nested = len({trial.split for trial in trials}) > 1
        return Table(
            "Search",
            {"row": TEXT, "candidate": TEXT, "F1": PERCENT, "chosen": TEXT},
            [
                (t.row + f", for {t.split}" * nested, t.candidate, t.f1, "yes" * t.chosen)
                for t in trials
            ],
            "F1 is on the dev data or on inner folds of the training data.",
        )

    @cached_property
    def _main(self) -> Comparison:
        return self.compare()


def _f1s(title: str, rows: Iterable[str], columns: Columns) -> Table:
    means = [[fmean(run.f1 for run in runs) for runs in column] for column in columns.values()]
    return Table(
        title, {"": TEXT} | dict.fromkeys(columns, PERCENT), list(zip(rows, *means, strict=True))
    )
