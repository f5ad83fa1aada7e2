"""A finished study's tables and charts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from nerfw.data import PathName
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation import EntityScores
from nerfw.evaluation.statistics import Comparison, compare, compare_types
from nerfw.experiments import breakdowns
from nerfw.experiments.curves import Curves
from nerfw.experiments.summary import StudySummary, read_summary
from nerfw.report.svg import Chart
from nerfw.report.tables import TEXT, Table, Tabular

Titled = TypeVar("Titled", Table, Chart)


class Results(Tabular):
    """What a study found. `scores` and `compare` are of its first test set: see `on`."""

    def __init__(self, summary: StudySummary, folder: Path | None = None) -> None:
        self.summary, self.folder = summary, folder
        self.failures = summary.failures
        """Why each cell that failed did. Running the study again retries only those."""

    @classmethod
    def open(cls, folder: PathName) -> "Results":
        """The results of the study that last finished in a run folder. It needs no data."""
        summary = read_summary(Path(folder))
        if not summary.rows:
            raise InputError("No study has finished here. Run its command again.", folder)
        return cls(summary, Path(folder))

    def on(self, test: str) -> "Results":
        """The results on one of several test sets."""
        if test not in self._by_test:
            raise ConfigError(unknown_name("test set", test, self._by_test))
        return self._by_test[test]

    def scores(self, mode: str | None = None) -> dict[str, list[EntityScores]]:
        """Each row's scores, one per seed, by default in the study's first mode."""
        mode = mode or self.summary.modes[0]
        if mode not in self.summary.modes:
            raise ConfigError(unknown_name("mode of this study", mode, self.summary.modes))
        return {name: row.scores[mode] for name, row in self.summary.rows.items()}

    def compare(
        self, *, baseline: str | None = None, metric: str = "f1", mode: str | None = None
    ) -> Comparison:
        return compare(self.scores(mode), metric=metric, **self._testing(baseline))

    def table(self, *, by_type: bool = False, **comparison: Any) -> Table:
        """The main table, or the tests of each type. It takes the arguments of `compare`."""
        tables = {
            test: results._table(by_type, **comparison) for test, results in self._by_test.items()
        }
        first, *others = tables.values()
        if others:
            columns = dict(column for table in tables.values() for column in table.columns.items())
            rows = [
                (test, *map(record.get, columns))
                for test, table in tables.items()
                for record in table.records()
            ]
            note = "\n".join(f"{test}: {table.note}" for test, table in tables.items())
            first = Table(first.title, {"test set": TEXT} | columns, rows, note)
        return replace(first, note="\n".join([first.note, *self.summary.notes]))

    def headline_tables(self) -> list[Table]:
        """The learning curves, and the scores of attributes and codes, where the study has any."""
        tables = []
        for test, results in self._by_test.items():
            staged = {name: row.on_gold_spans for name, row in results.summary.rows.items()}
            found = [
                *results._curves.tables(),
                breakdowns.attribute_table(results.scores(), "end to end"),
                breakdowns.attribute_table(staged, "on gold spans"),
            ]
            tables += [self._titled(table, test) for table in found if table.rows]
        return tables

    def tables(self) -> list[Table]:
        """The main tables, what was run, F1 by type and by mode, the search and the failures."""
        summary = self.summary
        tables = [self.table(), *self.headline_tables()]
        tables += [breakdowns.data_table(summary), breakdowns.system_table(summary.rows)]
        for test, results in self._by_test.items():
            found = breakdowns.type_table(results.scores()), breakdowns.mode_table(results.summary)
            tables += [self._titled(table, test) for table in found]
        failures = Table("Failures", {"cell": TEXT, "reason": TEXT}, list(self.failures.items()))
        return [
            table for table in (*tables, breakdowns.search_table(summary), failures) if table.rows
        ]

    def charts(self) -> Iterator[Chart]:
        """Learning curves, each row's gain with its interval, and each grid's mean F1."""
        for test, results in self._by_test.items():
            main = results._curves.charts() or [results._main.chart()]
            for chart in (*main, *breakdowns.grid_charts(results.summary.rows, results._main)):
                yield self._titled(chart, test)

    def records(self) -> list[dict[str, Any]]:
        """A record per test set, row, seed, mode and type, with a key for each axis of a grid."""
        axes = dict.fromkeys(axis for row in self.summary.rows.values() for axis in row.factors)
        return [
            {"test": test, "row": name, **axes, **row.factors}
            | {"training_documents": row.description and row.description.documents}
            | {"seed": seed, "mode": mode, "type": label}
            | {key: getattr(counts, key) for key in ("precision", "recall", "f1", "tp", "fp", "fn")}
            for test, rows in self.summary.tests.items()
            for name, row in rows.items()
            for mode in self.summary.modes
            for seed, scores in zip_longest(row.seeds, row.scores[mode])
            for label, counts in [("all (micro)", scores), *scores.types.items()]
        ]

    def to_frame(self) -> Any:
        """`records` as a data frame. It needs pandas, which nerfw does not install."""
        return import_module("pandas").DataFrame(self.records())

    def models(self, row: str) -> list[Path]:
        """The folders of a row's models, by seed and then by fold, if the study kept them."""
        if row not in self.summary.rows:
            raise ConfigError(unknown_name("row", row, self.summary.rows))
        keys = [key for folds in self.summary.rows[row].runs for key in folds]
        paths = [Path(self.folder or "", "runs", key, "model") for key in keys]
        if not (self.folder and all(map(Path.is_dir, paths))):
            raise ConfigError("This study kept no models. Run it with --keep-models, and a folder.")
        return paths

    def to_dict(self, **comparison: Any) -> dict[str, Any]:
        """The top level is of the first test set. With several, `tests` has each."""
        compared = {
            test: results._compared(**comparison).to_dict()
            for test, results in self._by_test.items()
        }
        return {
            "title": self.summary.title,
            **compared[self.summary.test],
            **({"tests": compared} if len(compared) > 1 else {}),
            "tables": {table.title: table.records() for table in self.headline_tables()},
            "notes": self.summary.notes,
            "failures": self.failures,
        }

    def _table(self, by_type: bool, mode: str | None = None, **comparison: Any) -> Table:
        if by_type:
            testing = self._testing(comparison.pop("baseline", None))
            return compare_types(self.scores(mode), **testing, **comparison)
        return self._compared(mode=mode, **comparison).table(self.summary.title)

    def _testing(self, baseline: str | None) -> dict[str, Any]:
        return {
            "baseline": baseline or self.summary.baseline,
            "counterparts": None if baseline else self.summary.counterparts,
            "seed": self.summary.seed,
        }

    def _compared(self, **comparison: Any) -> Comparison:
        return self.compare(**comparison) if any(comparison.values()) else self._main

    def _titled(self, shown: Titled, test: str) -> Titled:
        return (
            replace(shown, title=f"{shown.title}, on {test}") if self.summary.other_tests else shown
        )

    @cached_property
    def _by_test(self) -> dict[str, "Results"]:
        if not self.summary.other_tests:
            return {self.summary.test: self}
        return {
            test: Results(self.summary.with_tests({test: rows}), self.folder)
            for test, rows in self.summary.tests.items()
        }

    @cached_property
    def _main(self) -> Comparison:
        return self.compare()

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self.summary.rows, self.summary.modes[0], self.summary.seed)
