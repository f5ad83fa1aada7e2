"""The tables and charts that follow a study's main table."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean

from nerfw.evaluation import EntityScores
from nerfw.evaluation.statistics import Comparison
from nerfw.experiments.curves import AXIS
from nerfw.experiments.summary import SavedRow, StudySummary
from nerfw.report.charts import bar_chart
from nerfw.report.svg import Chart, palette
from nerfw.report.tables import COUNT, PERCENT, TEXT, Table

ScoresByRow = Mapping[str, Sequence[EntityScores]]
"""Each row's scores, one per seed."""


def type_table(runs: ScoresByRow) -> Table:
    def f1s(scores: EntityScores) -> dict[str, float]:
        by_type = {label: counts.f1 for label, counts in scores.types.items()}
        return by_type | {"mean (macro)": scores.macro_f1} if len(by_type) > 1 else {}

    return _means("F1 by type", runs, f1s)


def attribute_table(runs: ScoresByRow, view: str) -> Table:
    def f1s(scores: EntityScores) -> dict[str, float]:
        codes = {"codes (accuracy)": scores.codes.accuracy} if scores.codes else {}
        return {name: counts.f1 for name, counts in scores.attributes.items()} | codes

    return _means(f"F1 by attribute ({view})", runs, f1s)


def mode_table(summary: StudySummary) -> Table:
    rows = [
        (name, *(fmean(run.f1 for run in row.scores[mode]) for mode in summary.modes))
        for name, row in summary.rows.items()
    ]
    columns = {"system": TEXT} | dict.fromkeys(summary.modes, PERCENT)
    return Table("F1 by mode", columns, rows if len(summary.modes) > 1 else [])


def search_table(summary: StudySummary) -> Table:
    nested = len({trial.split for trial in summary.trials}) > 1
    return Table(
        "Search",
        {"row": TEXT, "candidate": TEXT, "F1": PERCENT, "chosen": TEXT},
        [
            (
                f"{trial.row}, for {trial.split}" if nested else trial.row,
                trial.candidate,
                trial.f1,
                "yes" if trial.chosen else "",
            )
            for trial in summary.trials
        ],
        "F1 is on the dev data or on inner folds of the training data.",
    )


def data_table(summary: StudySummary) -> Table:
    versions = {"clinical-nerfw": summary.nerfw_version, **summary.versions}
    note = f"Scored by {summary.folds}-fold cross-validation.\n" if summary.folds else ""
    return Table(
        "Data",
        {"role": TEXT, "corpus": TEXT} | dict.fromkeys(("documents", "words", "entities"), COUNT),
        [
            (corpus.role, corpus.name, corpus.documents, corpus.words, corpus.entities)
            for corpus in summary.corpora
        ],
        f"{note}Versions: {', '.join(map(' '.join, versions.items()))}.",
    )


def system_table(rows: Mapping[str, SavedRow]) -> Table:
    """What differs between the rows has a column. What all share is in the note."""
    facts = {
        name: {
            "language": about.language,
            "tagger": about.tagger,
            "features": ", ".join(about.features),
            "representations": ", ".join(about.representations),
            "stages": ", ".join(about.stages),
            "trained on": " + ".join(about.corpora),
            "documents": f"{about.documents:,}",
            "seeds": ", ".join(map(str, row.seeds)),
        }
        for name, row in rows.items()
        if (about := row.description)
    }
    first = next(iter(facts.values()), {})
    varied = [key for key in first if any(row[key] != first[key] for row in facts.values())]
    shared = [
        f"{key.capitalize()}: {value}."
        for key, value in first.items()
        if value and key not in varied
    ]
    return Table(
        "Systems",
        dict.fromkeys(["system", *varied], TEXT),
        [(name, *(row[key] for key in varied)) for name, row in facts.items()],
        " ".join([*shared, "Each run's run.json has all its options."]),
    )


def grid_charts(rows: Mapping[str, SavedRow], comparison: Comparison) -> Iterator[Chart]:
    """Each grid's mean F1 by its first two axes. A value has one colour in all of them."""
    grids: dict[tuple[str, ...], dict[tuple[str, str], list[float]]] = {}
    for name, row in rows.items():
        if len(row.factors) > 1 and AXIS not in row.factors:
            group, series, *_ = row.factors.values()
            grid = grids.setdefault((row.family, *row.factors), defaultdict(list))
            grid[group, series].append(comparison.systems[name].f1)
    colours = palette(series for grid in grids.values() for _, series in grid)
    for (_, first, second, *others), grid in grids.items():
        averaged = f", mean over {', '.join(others)}" if others else ""
        means = {bar: fmean(values) for bar, values in grid.items()}
        yield bar_chart(f"F1 by {first} and {second}{averaged}", means, colours)


def _means(
    title: str, runs: ScoresByRow, figures: Callable[[EntityScores], Mapping[str, float]]
) -> Table:
    """Each figure that some run has, by row. The longer side runs down the page."""
    found = {name: list(map(figures, seeds)) for name, seeds in runs.items()}
    keys = dict.fromkeys(key for seeds in found.values() for run in seeds for key in run)

    def mean(name: str, key: str) -> float | None:
        values = [run.get(key) for run in found[name]]
        return None if {*values} <= {None} else fmean(value or 0 for value in values)

    if len(keys) > len(found):
        lines = [(key, *(mean(name, key) for name in found)) for key in keys]
        return Table(title, {"": TEXT} | dict.fromkeys(found, PERCENT), lines)
    lines = [(name, *(mean(name, key) for key in keys)) for name in found if keys]
    return Table(title, {"": TEXT} | dict.fromkeys(keys, PERCENT), lines)
