import json
from pathlib import Path
from textwrap import fill
from typing import Any

import click

from nerfw.cli import _options


@click.command()
@click.argument("vectors", type=_options.path)
@click.argument("words", metavar="WORD...", nargs=-1)
@click.option("-n", "--count", type=click.IntRange(min=1), default=10, show_default=True)
@click.option("--plot", type=_options.file, metavar="FILE.svg", help="Draw them by 2-D PCA.")
@click.option(
    "--prototypes",
    is_flag=True,
    help="List a model's prototype words: each tag's, or those that each WORD gets.",
)
@_options.as_json
def command(
    vectors: Path, words: list[str], count: int, plot: Path | None, prototypes: bool, as_json: bool
) -> None:
    """List each word's nearest words in a vector file or a model."""
    from nerfw.report.tables import TEXT, Table
    from nerfw.representations import load_vectors
    from nerfw.representations.plot import plot_neighbors

    if prototypes:
        _print_prototypes(vectors, words, as_json)
        return
    if not words:
        raise click.UsageError("Give a word.")
    if plot and plot.suffix.lower() != ".svg":
        raise click.BadParameter("The plot is SVG: end its name in .svg.", param_hint="--plot")
    source = load_vectors(vectors)
    found = {word: source.neighbors(word, count) for word in words}
    if as_json:
        click.echo(
            json.dumps({word: dict(near) for word, near in found.items()}, ensure_ascii=False)
        )
    else:
        columns = {"neighbor": TEXT, "cosine": ".3f"}
        tables = [str(Table(word, columns, near)) for word, near in found.items() if near]
        click.echo("\n".join(tables), nl=False)
    if plot:
        plot_neighbors(source, [word for word in words if found[word]], plot, count)
    if unknown := [word for word in words if not found[word]]:
        raise click.ClickException(f"{vectors} has no vector for: {', '.join(unknown)}.")


def _print_prototypes(model: Path, words: list[str], as_json: bool) -> None:
    from nerfw import load
    from nerfw.report.tables import printable

    parts = load(model).pipeline.parts.values()
    part: Any = next((part for part in parts if getattr(part, "prototypes", None)), None)
    if part is None:
        raise click.ClickException(
            f"{model} lists no prototypes. Train it with a feature that has some, such as protoemb."
        )
    found = {word: part.prototypes_of(word) for word in words} or part.prototypes
    if as_json:
        click.echo(json.dumps(found, ensure_ascii=False))
    else:
        for name, listed in found.items():
            line = printable(f"{name}: {' '.join(listed)}")
            click.echo(fill(line, 100, subsequent_indent="    ", break_on_hyphens=False))
