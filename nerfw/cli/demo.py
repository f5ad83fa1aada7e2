from pathlib import Path

import click

from nerfw.cli import _options


@click.command()
@click.option("--lang", "languages", multiple=True, metavar="L", help="Only this language.")
@click.option(
    "-o",
    "--output",
    type=_options.path,
    metavar="DIR",
    help="Keep train.jsonl, test.jsonl and the model in DIR/LANG.",
)
@_options.jobs
@_options.seed
def command(
    languages: tuple[str, ...], output: Path | None, jobs: int | None, seed: int | None
) -> None:
    """Train, evaluate and tag on a small invented corpus.

    It runs offline, in every language that has such a corpus.
    """
    from nerfw.demo import NOTICE, run_demos
    from nerfw.highlight import to_terminal

    for demo in run_demos(languages, output, jobs=jobs, seed=seed):
        click.secho(demo.model.config.language.name, bold=True, underline=True)
        click.echo(f"{demo.scores.table()}\n\n{to_terminal(demo.example)}\n")
    click.echo(NOTICE)
    if output:
        click.echo(f"The data and the models are in {output}.")
