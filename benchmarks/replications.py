"""Prints the differences by which replications.md judges the papers' conclusions.

A side with several rows is their mean: the rows count as runs of one system.
"""

from fnmatch import fnmatchcase
from pathlib import Path

import click

import nerfw
from nerfw.report.tables import DIFFERENCE, TEXT, Table

BOTH = "+ brown + binemb (ranking)"
SINGLE = "[wl]*"  # words and lemmas, but no combiner of both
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
WEEGAR = [
    (f"clinical, *, {SINGLE}", "medical, *", "f1"),
    (f"clinical, *, {SINGLE}", "general, *", "f1"),
    ("medical, *", "general, *", "f1"),
    (f"*, word2vec, {SINGLE}", "*, glove, *", "f1"),
    (f"*, word2vec, {SINGLE}", "*, fasttext, *", "f1"),
    ("*, lemmas", "*, words", "f1"),
    *(
        ("*, concat", f"clinical, word2vec, {other}", "f1")
        for other in ("sum", "subtract", "words", "lemmas")
    ),
]


@click.command()
@click.argument("runs", type=click.Path(path_type=Path))
def main(runs: Path) -> None:
    """RUNS is the run folder of wu2015 or of weegar2019."""
    scores = nerfw.Results.open(runs).scores()
    lines = []
    for rows, other_rows, metric in WU if "Baseline" in scores else WEEGAR:
        sides = {
            pattern: [run for row in scores if fnmatchcase(row, pattern) for run in scores[row]]
            for pattern in (other_rows, rows)
        }
        gain = nerfw.compare(sides, metric=metric).systems[rows]
        lines.append((rows, other_rows, metric, gain.difference, gain.difference_interval))
    columns = dict.fromkeys(("rows", "against", "metric"), TEXT)
    print(Table("Gains", columns | dict.fromkeys(("gain", "95% CI"), DIFFERENCE), lines))


if __name__ == "__main__":
    main()
