"""Runs a plan: representations, then the search, then the final cells."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeVar

from nerfw.data import Document
from nerfw.errors import NerfwError
from nerfw.evaluation.pairing import Pair
from nerfw.evaluation.scores import STRICT, EntityScores
from nerfw.evaluation.scoring import score_pairs
from nerfw.experiments.cells import Cell, TaskResult
from nerfw.experiments.describing import describe_corpora, describe_row
from nerfw.experiments.folder import END_TO_END, ON_GOLD_SPANS, Runs
from nerfw.experiments.plan import Plan, SearchKey
from nerfw.experiments.rows import Point, Row
from nerfw.experiments.setups import Fitting, library_versions
from nerfw.experiments.summary import SavedRow, SavedTrial, StudySummary
from nerfw.plugin.executors import Executor
from nerfw.progress import log, progress
from nerfw.registry import Registry

_SEARCH = "Searching"
Task = TypeVar("Task", Cell, Fitting)


class Runner:
    """Trains the cells that `runs` lacks, and scores all."""

    def __init__(self, plan: Plan, runs: Runs, registry: Registry) -> None:
        self._plan, self._runs, self._registry = plan, runs, registry
        self._failures: dict[str, str] = {}
        self._fitted: dict[str, NerfwError | None] = {}
        self._said: set[str] = set()
        self._trials: list[SavedTrial] = []
        self._choices: dict[SearchKey, Point] = {}

    def run(self, executor: Executor) -> StudySummary:
        plan, study = self._plan, self._plan.study
        trials = chain.from_iterable(plan.searches.values())
        self._train(executor, _SEARCH, [cell for trial in trials for cell in trial.cells])
        self.choose()
        finals = {name: self.final_cells(row) for name, row in plan.rows.items()}
        cells = [cell for seeds in finals.values() for folds in seeds for cell in folds]
        self._train(executor, "Training", cells)
        tests: dict[str, dict[str, SavedRow]] = {test: {} for test in plan.corpus.tests}
        for name, row in plan.rows.items():
            for test, saved in self._scored(row, finals[name]):
                tests[test][name] = saved
        done = list(next(iter(tests.values())))  # Every test set has the same rows.
        if not done:
            title, reason = next(iter(self._failures.items()))
            raise NerfwError(f"Every row failed. The first failure, of {title}: {reason}")
        return StudySummary(
            study.title,
            study.baseline if study.baseline in done else done[0],
            study.seed,
            study.modes,
            trials=self._trials,
            failures=dict(sorted(self._failures.items())),
            corpora=describe_corpora(plan),
            folds=plan.corpus.folds,
            notes=plan.notes,
            versions=library_versions(),
            at_equal_data=study.baseline is None,
        ).with_tests(tests)

    def choose(self) -> None:
        """Settle each search on the candidates whose cells are all done. The first wins a tie."""
        for (row, split), trials in self._plan.searches.items():
            mode = self._plan.study.modes[0]
            f1s = {
                number: score_pairs(self.pairs(trial.cells).values(), mode, self._registry).f1
                for number, trial in enumerate(trials)
                if all(map(self._runs.has, trial.cells))
            }
            best = max(f1s, key=f1s.__getitem__, default=None)
            if best is not None:
                self._choices[row, split] = trials[best].candidate
            for number, (point, cells) in enumerate(trials):
                keys = [cell.key for cell in cells]
                saved = SavedTrial(row, split, str(point), f1s.get(number), number == best, keys)
                self._trials.append(saved)

    def final_cells(self, row: Row) -> list[Sequence[Cell]]:
        """Per seed, a cell per outer split. There are none while the row's search is unsettled."""
        by_split = []
        for fold, split in enumerate(self._plan.splits[row.name][0]):
            candidate = row.candidates[0]
            if len(row.candidates) > 1:
                chosen = self._choices.get((self._plan.searched_row(row).name, split.name))
                if chosen is None:
                    return []
                # A row that fixes an option itself takes the rest of the choice.
                candidate = next(
                    point
                    for point in row.candidates
                    if point.labels.items() <= chosen.labels.items()
                )
            by_split.append(self._plan.cells(row, candidate, fold))
        return list(zip(*by_split, strict=True))

    def pairs(self, cells: Iterable[Cell], kind: str = END_TO_END) -> dict[int, Pair]:
        """Each document that the cells tagged, by its place in the corpus, and its prediction."""
        pairs = {}
        for cell in cells:
            if predictions := self._runs.predictions(cell, kind):
                for place, predicted in zip(cell.split.test, predictions, strict=True):
                    pairs[place] = self._plan.corpus.documents[place], predicted
        return pairs

    def _scored(self, row: Row, seeds: Sequence[Sequence[Cell]]) -> Iterator[tuple[str, SavedRow]]:
        """On each test set, from the seeds whose cells are all done."""
        plan, modes = self._plan, self._plan.study.modes
        done = {
            seed: folds
            for seed, folds in zip(plan.seeds, seeds, strict=False)
            if all(map(self._runs.has, folds))
        }
        if not done:
            return
        keys = [[cell.key for cell in folds] for folds in done.values()]
        about = describe_row(plan, row, [cell for folds in done.values() for cell in folds])
        found, staged = (
            [self.pairs(folds, kind) for folds in done.values()]
            for kind in (END_TO_END, ON_GOLD_SPANS)
        )
        for test, places in plan.corpus.tests.items():
            saved = SavedRow(
                row.family,
                row.factors,
                runs=keys,
                scores={mode: self._scores(found, places, mode, given=False) for mode in modes},
                on_gold_spans=self._scores(staged, places, STRICT, given=True),
                seeds=list(done),
                description=about,
                signature=plan.signature(row),
            )
            yield test, saved

    def _scores(
        self, runs: Iterable[Mapping[int, Pair]], places: Sequence[int], mode: str, given: bool
    ) -> list[EntityScores]:
        return [
            score_pairs([pairs[place] for place in places], mode, self._registry, given)
            for pairs in runs
            if pairs
        ]

    def _train(self, executor: Executor, stage: str, cells: Sequence[Cell]) -> None:
        missing = {cell.key: cell for cell in cells if not self._runs.has(cell)}
        fittings = {
            key: fitting
            for cell in missing.values()
            for key, fitting in cell.setup.fittings.items()
            if key not in self._fitted
        }
        for key, outcome in self._outcomes(executor, "Representations", fittings):
            self._fitted[key] = outcome if isinstance(outcome, NerfwError) else None
        ready = {}
        for key, cell in missing.items():
            if any(self._fitted[needed] for needed in cell.setup.fittings):
                self._failures[cell.title] = "A representation that it needs failed."
            else:
                ready[key] = cell
        for key, outcome in self._outcomes(executor, stage, ready):
            if isinstance(outcome, TaskResult):
                gold = self._plan.corpus.select(ready[key].split.test)
                kinds = {END_TO_END: outcome.entities, ON_GOLD_SPANS: outcome.on_gold_spans}
                predictions = {
                    kind: [
                        Document(document.id, document.text, entities, predicted=True)
                        for document, entities in zip(gold, found, strict=True)
                    ]
                    for kind, found in kinds.items()
                    if found
                }
                self._runs.keep(ready[key], outcome, predictions)

    def _outcomes(
        self, executor: Executor, stage: str, tasks: Mapping[str, Task]
    ) -> Iterator[tuple[str, TaskResult | NerfwError]]:
        if not tasks:
            return
        with progress(stage, len(tasks)) as advance:
            for (key, task), run, error in executor.map(tasks.items(), ordered=False):
                yield key, error or run
                if error:
                    self._failures[task.title] = str(error)
                    self._say_once(logging.ERROR, str(error), f"Failed: {task.title}: ")
                else:
                    log.info("Done in %.1f s: %s", run.seconds, task.title)
                    if stage != _SEARCH:  # The final cells warn of the same, about all the data.
                        for level, message in run.messages:
                            self._say_once(level, message)
                advance(1)

    def _say_once(self, level: int, message: str, prefix: str = "") -> None:
        if level >= logging.WARNING and message not in self._said:
            self._said.add(message)
            log.log(level, "%s%s", prefix, message)
