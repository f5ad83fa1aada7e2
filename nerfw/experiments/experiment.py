"""A study that can be listed, run and resumed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from nerfw.bulk import open_executor
from nerfw.data import PathName
from nerfw.errors import ConfigError
from nerfw.evaluation.analysis import Analysis, analyze_predictions
from nerfw.evaluation.report import write_report
from nerfw.experiments.cells import Worker
from nerfw.experiments.folder import RunFolder, Runs
from nerfw.experiments.keeping import rows_to_keep, with_kept_rows
from nerfw.experiments.plan import Plan
from nerfw.experiments.reading import read_study
from nerfw.experiments.results import Results
from nerfw.experiments.running import Runner
from nerfw.files import write
from nerfw.pipeline import Pipeline
from nerfw.progress import log
from nerfw.registry import Registry, default_registry, portable
from nerfw.report.tables import COUNT, TEXT, Table
from nerfw.representations.fitting import fit_representations

_TABLE_FILES = {"table.md": "markdown", "table.csv": "csv", "table.tex": "latex"}


class Experiment:
    """`study` is a shipped study's name, a TOML file or a table.

    Keyword arguments are keys of a study, and go over its own. So do `settings`, whose keys may
    be dotted, as in `{"data.sample": 200}`.
    """

    def __init__(
        self,
        study: PathName | Mapping[str, Any] | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        registry: Registry | None = None,
        **keys: Any,
    ) -> None:
        self.registry = registry or default_registry()
        self.study = read_study(study, [*keys.items(), *(settings or {}).items()], self.registry)

    def dry_run(self, output: PathName | None = None) -> Table:
        """Check everything and list the work, without training or writing anything."""
        plan, runs = Plan(self.study, self.registry), _runs(output)
        runner = Runner(plan, runs, self.registry)
        runner.choose()
        lines, fittings = [], set()
        for name in dict.fromkeys([*plan.rows, *(row for row, _ in plan.searches)]):
            trials = [
                trial for key, found in plan.searches.items() if key[0] == name for trial in found
            ]
            cells = [cell for trial in trials for cell in trial.cells]
            searched, final = len(cells), 0
            if row := plan.rows.get(name):
                final = sum(map(len, plan.splits[name]))
                cells += [cell for folds in runner.final_cells(row) for cell in folds]
                first = plan.cells(row, row.candidates[0])
                fittings |= {key for cell in (*cells, *first) for key in cell.setup.fittings}
            lines.append((name, searched, final, sum(map(runs.has, cells))))
        _, *counts = zip(*lines, strict=True)
        first_splits = (seeds[0][0] for seeds in plan.splits.values())
        split = max(first_splits, key=lambda split: len(split.train))
        return Table(
            f"{self.study.title}: trainings",
            {"row": TEXT, "search": COUNT, "final": COUNT, "done": COUNT},
            [*lines, ("all", *map(sum, counts))],
            f"Representations: {len(fittings)}. Documents ({split.name}): {len(split.train):,} "
            f"training, {len(split.dev):,} dev, {len(split.test):,} scored.",
        )

    def run(
        self,
        output: PathName | None = None,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        cache: PathName | None = None,
    ) -> Results:
        """Train what `output` lacks, and write the tables and the report there.

        Without `output`, nothing is written and nothing resumes. Representations are kept in
        `cache`, by default inside `output`.
        """
        runs, plan = _runs(output), Plan(self.study, self.registry)
        if cache is None and output is not None:
            cache = Path(output, "cache")
        if cache is None and plan.used_texts:
            raise ConfigError(
                "This study trains representations. Give `run` a folder, or a `cache`, so that "
                "each is trained once."
            )
        cache = None if cache is None else Path(cache).absolute()
        if self.study.keep_models and output is None:
            raise ConfigError("To keep the models, give `run` a folder.")
        if isinstance(runs, RunFolder):
            kept = rows_to_keep(plan, runs.earlier)
            runs.start()
        runner = Runner(plan, runs, self.registry)
        worker = Worker(plan.corpus.documents, cache, portable(self.registry))
        with open_executor(worker, jobs=jobs, scheduler=scheduler, registry=self.registry) as pool:
            summary = runner.run(pool)
        if not isinstance(runs, RunFolder):
            return Results(summary)
        if kept:
            summary = with_kept_rows(plan, summary, runs.earlier, kept)
        runs.save(summary)
        results = Results(summary, runs.path)
        write(plan.corpus.select(plan.corpus.scored), runs.path / "gold.jsonl")
        _write_results(runs, results, self._analysis(plan, runner, results, cache))
        return results

    def _analysis(
        self, plan: Plan, runner: Runner, results: Results, cache: Path | None
    ) -> list[Analysis]:
        """Of the first seed of the row to analyze, unless that row failed."""
        if plan.analyzed not in results.summary.rows:
            return []
        keys = results.summary.rows[plan.analyzed].runs[0]
        seeds = runner.final_cells(plan.rows[plan.analyzed])
        cells = next(folds for folds in seeds if [cell.key for cell in folds] == keys)
        setup, split = cells[0].setup, cells[0].split
        pipeline = Pipeline(setup.config, registry=self.registry, jobs=1, cache=cache)
        pipeline.check()
        vectors = pipeline.used_vectors
        if vectors:
            fit_representations(pipeline, setup.unlabelled, pretrain=False)
        pairs, summary = runner.pairs(cells), results.summary
        scored = plan.corpus.tests[summary.test]
        gold, predicted = zip(*(pairs[place] for place in scored), strict=True)
        # In cross-validation, no one set of documents was the training data.
        seen = plan.corpus.select(split.train) if len(cells) == 1 else None
        analysis = analyze_predictions(
            gold, predicted, pipeline=pipeline, train=seen, vectors=vectors
        )
        subject = plan.seeded_name(plan.analyzed, setup.config.seed)
        if summary.other_tests:
            subject += f", on {summary.test}"
        return [replace(analysis, subject=subject)]


def _write_results(runs: RunFolder, results: Results, analysis: list[Analysis]) -> None:
    (main, *details), charts = results.tables(), list(results.charts())
    for name, style in _TABLE_FILES.items():
        runs.write(name, main.render(style).encode())
    records = results.records()
    every_score = Table("", dict.fromkeys(records[0], TEXT), [[*row.values()] for row in records])
    runs.write("scores.csv", every_score.render("csv").encode())
    runs.write("chart.svg", charts[0].svg.encode())
    first_runs = [seeds[0] for seeds in results.scores().values()]
    by_document = all(run.documents_by_type for run in first_runs)
    if len(first_runs) > 1 and len(first_runs[0].gold_types) > 1 and by_document:
        details.append(results.table(by_type=True))
    report = runs.path / "report.html"
    write_report(report, results.summary.title, [main, *charts, *details, *analysis])
    log.info("The report is %s", report)


def _runs(output: PathName | None) -> Runs:
    return Runs() if output is None else RunFolder(Path(output))
