from pathlib import Path

import click

from nerfw.cli import _options


@click.command()
@click.argument("vectors", type=_options.path)
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@click.option("-n", "--count", type=click.IntRange(min=1), default=10, show_default=True)
@click.option("--plot", type=_options.file, metavar="FILE.svg", help="Draw them by 2-D PCA.")
@_options.as_json
def command(vectors: Path, words: list[str], count: int, plot: Path | None, as_json: bool) -> None:
    """List each word's nearest words in a vector file or a model."""
    import json

    from nerfw.report.tables import TEXT, Table
    from nerfw.representations import load_vectors
    from nerfw.representations.plot import plot_neighbors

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
