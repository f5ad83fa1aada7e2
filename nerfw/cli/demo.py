from pathlib import Path
from shlex import quote

import click

from nerfw.cli import _options


@click.command()
@click.option("--lang", "languages", multiple=True, metavar="L", help="Only this language.")
@click.option(
    "-o",
    "--output",
    type=_options.path,
    metavar="DIR",
    help="Keep the term list, the notes, the corpus and its model in DIR/LANG.",
)
@_options.jobs
@_options.seed
def command(
    languages: tuple[str, ...], output: Path | None, jobs: int | None, seed: int | None
) -> None:
    """Train and tag on invented notes, to a table of who has what.

    It runs offline, in every language that has such data: first from annotated sentences, and then
    from a term list alone.
    """
    from nerfw.demo import NOTICE, run_demos
    from nerfw.highlight import to_terminal

    click.echo("The first run compiles for about a minute. Later ones take seconds.", err=True)
    listed = []
    for demo in run_demos(languages, output, jobs=jobs, seed=seed):
        click.secho(demo.model.config.language.name, bold=True, underline=True)
        click.echo(f"{demo.scores.table()}\n\n{to_terminal(demo.example)}\n")
        if demo.facts:
            click.echo(demo.facts.render())
            listed.append(demo.model.config.language.code)
    click.echo(NOTICE)
    if output:
        click.echo(f"The data and the models are in {output}.")
    if listed:
        folder = (output or Path("demo")) / listed[0]
        terms, notes = (quote(str(folder / name)) for name in ("terms.csv", "notes.csv"))
        first = "" if output else f", after `nerfw demo --lang {listed[0]} -o demo`"
        click.echo(f"\nTwo commands write such a table{first}:")
        click.echo(f"  nerfw train --lang {listed[0]} --terms {terms} -o model")
        click.echo(f"  nerfw tag model {notes} --columns patient -o facts.csv")
