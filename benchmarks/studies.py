"""Times the nine rows of `wu2015` with each CRF engine, at one setting and on one core.

Representations and POS tags are put in the cache first. The times hold all else that
`Experiment.run` does: reading, features, training, tagging, statistics and the report.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click

import nerfw
from nerfw.recipes import parse_settings
from nerfw.report.tables import PERCENT, TEXT, Table


@click.command()
@click.argument("study", type=click.Path(path_type=Path))
@click.option("--cache", required=True, type=click.Path(path_type=Path))
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
def main(study: Path, cache: Path, settings: tuple[str, ...]) -> None:
    """STUDY is a file that extends wu2015 with the paths of data."""

    def run(changes: dict[str, object]) -> tuple[float, nerfw.Results]:
        fixed = {"tagger.c1": 0.1, "tagger.c2": 0.1} | parse_settings(settings)
        experiment = nerfw.Experiment(study, settings=fixed | changes)
        with TemporaryDirectory() as runs:
            start = perf_counter()
            results = experiment.run(runs, jobs=1, cache=cache)
            seconds = perf_counter() - start
        if results.failures:
            raise click.ClickException(str(results.failures))
        return seconds, results

    run({"tagger.iterations": 1})
    seconds, f1s = {}, {}
    for engine in ("factored", "crfsuite"):
        seconds[engine], results = run({"tagger.engine": engine})
        f1s[engine] = {row: scores.f1 for row, [scores] in results.scores().items()}
    rows = [(row, f1, f1s["crfsuite"][row]) for row, f1 in f1s["factored"].items()]
    print(Table("F1", {"row": TEXT, "factored": PERCENT, "crfsuite": PERCENT}, rows))
    print(*(f"{engine}: {time:.1f} s" for engine, time in seconds.items()), sep="\n")
    print(f"ratio: {seconds['crfsuite'] / seconds['factored']:.1f}")


if __name__ == "__main__":
    main()
