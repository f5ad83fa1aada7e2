"""Runs a plan: representations, then the search, then the final cells."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeVar

from nerfw.data import Document
from nerfw.errors import NerfwError
from nerfw.evaluation.scores import Scores
from nerfw.evaluation.scoring import score_pairs
from nerfw.experiments.cells import Cell, Fitting, Run
from nerfw.experiments.folder import Runs, SavedRow, SavedTrial, Summary
from nerfw.experiments.plan import Plan, SearchKey
from nerfw.experiments.rows import Point, Row
from nerfw.plugin.executors import Executor
from nerfw.progress import log, progress
from nerfw.registry import Registry

_SEARCH = "Searching"
Task = TypeVar("Task", Cell, Fitting)


class Runner:
    def __init__(self, plan: Plan, runs: Runs, registry: Registry) -> None:
        self._plan, self._runs, self._registry = plan, runs, registry
        self._failures: dict[str, str] = {}
        self._fitted: dict[str, NerfwError | None] = {}
        self._warned: set[str] = set()
        self._trials: list[SavedTrial] = []
        self._choices: dict[SearchKey, Point] = {}

    def run(self, executor: Executor) -> Summary:
        plan, study = self._plan, self._plan.study
        trials = chain.from_iterable(plan.searches.values())
        self._train(executor, _SEARCH, [cell for trial in trials for cell in trial.cells])
        self.choose()
        finals = {name: self.final_cells(row) for name, row in plan.rows.items()}
        cells = [cell for seeds in finals.values() for folds in seeds for cell in folds]
        self._train(executor, "Training", cells)
        rows = {}
        for name, row in plan.rows.items():
            if seeds := [folds for folds in finals[name] if all(map(self._runs.has, folds))]:
                keys = [[cell.key for cell in folds] for folds in seeds]
                scores = {
                    mode: [self._score(folds, mode) for folds in seeds] for mode in study.modes
                }
                rows[name] = SavedRow(row.family, row.factors, keys, scores)
        if not rows:
            title, reason = next(iter(self._failures.items()))
            raise NerfwError(f"Every row failed. The first failure, of {title}: {reason}")
        baseline = plan.baseline if plan.baseline in rows else next(iter(rows))
        failures = dict(sorted(self._failures.items()))
        return Summary(study.title, baseline, study.seed, study.modes, rows, self._trials, failures)

    def choose(self) -> None:
        """Settle each search on the candidates whose cells are all done. The first wins a tie."""
        for (row, split), trials in self._plan.searches.items():
            mode = self._plan.study.modes[0]
            f1s = {
                number: self._score(trial.cells, mode).f1
                for number, trial in enumerate(trials)
                if all(map(self._runs.has, trial.cells))
            }
            best = max(f1s, key=f1s.__getitem__, default=None)
            if best is not None:
                self._choices[row, split] = trials[best].candidate
            self._trials += [
                SavedTrial(row, split, str(point), f1s.get(n), n == best, [c.key for c in cells])
                for n, (point, cells) in enumerate(trials)
            ]

    def final_cells(self, row: Row) -> list[Sequence[Cell]]:
        """Per seed, a cell per outer split. There are none while the row's search is unsettled."""
        by_split = []
        for split in self._plan.corpus.splits:
            candidate = row.candidates[0]
            if len(row.candidates) > 1:
                chosen = self._choices.get((self._plan.searched_row(row).name, split.name))
                if chosen is None:
                    return []
                # A row that fixes an option itself takes the rest of the choice.
                candidate = next(
                    each for each in row.candidates if each.labels.items() <= chosen.labels.items()
                )
            by_split.append(self._plan.cells(row, candidate, split))
        return list(zip(*by_split, strict=True))

    def pairs(self, cells: Iterable[Cell]) -> Iterator[tuple[Document, Document]]:
        """Each document that the cells tagged, with their prediction."""
        for cell in cells:
            gold = self._plan.corpus.select(cell.split.test)
            yield from zip(gold, self._runs.predictions(cell), strict=True)

    def _score(self, cells: Iterable[Cell], mode: str) -> Scores:
        return score_pairs(self.pairs(cells), mode, self._registry)

    def _train(self, executor: Executor, stage: str, cells: Sequence[Cell]) -> None:
        missing = {cell.key: cell for cell in cells if not self._runs.has(cell)}
        fittings = {
            key: fitting
            for cell in missing.values()
            for key, fitting in cell.setup.fittings.items()
            if key not in self._fitted
        }
        for key, outcome in self._each(executor, "Representations", fittings):
            self._fitted[key] = outcome if isinstance(outcome, NerfwError) else None
        ready = {}
        for key, cell in missing.items():
            if any(self._fitted[needed] for needed in cell.setup.fittings):
                self._failures[cell.title] = "A representation that it needs failed."
            else:
                ready[key] = cell
        for key, outcome in self._each(executor, stage, ready):
            if isinstance(outcome, Run):
                gold = self._plan.corpus.select(ready[key].split.test)
                predictions = [
                    Document(document.id, document.text, entities)
                    for document, entities in zip(gold, outcome.entities, strict=True)
                ]
                self._runs.keep(ready[key], outcome, predictions)

    def _each(
        self, executor: Executor, stage: str, tasks: Mapping[str, Task]
    ) -> Iterator[tuple[str, Run | NerfwError]]:
        if not tasks:
            return
        with progress(stage, len(tasks)) as advance:
            for (key, task), run, error in executor.map(tasks.items(), ordered=False):
                yield key, error or run
                if error:
                    self._failures[task.title] = str(error)
                    log.error("Failed: %s: %s", task.title, error)
                else:
                    log.info("Done in %.1f s: %s", run.seconds, task.title)
                    if stage != _SEARCH:  # The final cells warn of the same, about all the data.
                        self._warn(run)
                advance(1)

    def _warn(self, run: Run) -> None:
        for level, message in run.messages:
            if level >= logging.WARNING and message not in self._warned:
                self._warned.add(message)
                log.warning(message)
