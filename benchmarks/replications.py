"""Prints the differences by which replications.md judges the papers' conclusions.

A side with several rows is their mean: the rows count as runs of one system.
"""

from fnmatch import fnmatchcase
from pathlib import Path

import click

import nerfw
from nerfw.report.tables import DIFFERENCE, TEXT, Table

BOTH = "+ brown + binemb (ranking)"
# Each is a pattern of rows, the pattern that it is compared with, and a metric.
WU = [
    *(
        (row, "Baseline", metric)
        for row in ("+ brown", "+ binemb *", BOTH)
        for metric in ("recall", "precision")
    ),
    ("+ binemb *", "+ rawemb *", "f1"),
    ("+ binemb *", "+ protoemb *", "f1"),
    ("+ binemb (ranking)", "+ binemb (word2vec)", "f1"),
    ("+ binemb *", "+ brown", "f1"),
    (BOTH, "+ brown", "f1"),
    (BOTH, "+ binemb (ranking)", "f1"),
]
# Each is a factor's value and another. They are compared in the rows that were run with both.
WEEGAR = [
    ("clinical", "medical"),
    ("clinical", "general"),
    ("medical", "general"),
    ("word2vec", "glove"),
    ("word2vec", "fasttext"),
    ("lemmas", "words"),
    *(("concat", other) for other in ("sum", "subtract", "words", "lemmas")),
]


def comparisons(names):
    """The rows of each side by its name, the baseline last, and a metric."""
    if "Baseline" in names:
        for *patterns, metric in WU:
            yield {p: [name for name in names if fnmatchcase(name, p)] for p in patterns}, metric
        return
    for value, other in WEEGAR:
        if rows := [
            name for name in names if value in name and name.replace(value, other) in names
        ]:
            yield {value: rows, other: [name.replace(value, other) for name in rows]}, "f1"


def gains(scores):
    lines = []
    for sides, metric in comparisons(scores):
        runs = {
            side: [run for row in sides[side] for run in scores[row]] for side in reversed(sides)
        }
        first, baseline = sides
        gain = nerfw.compare(runs, metric=metric).systems[first]
        lines.append((first, baseline, metric, gain.difference, gain.difference_interval))
    columns = dict.fromkeys(("rows", "against", "metric"), TEXT)
    return Table("Gains", columns | dict.fromkeys(("gain", "95% CI"), DIFFERENCE), lines)


@click.command()
@click.argument("runs", type=click.Path(path_type=Path))
def main(runs):
    """RUNS is the run folder of wu2015 or of weegar2019."""
    print(gains(nerfw.Results.open(runs).scores()))


if __name__ == "__main__":
    main()
