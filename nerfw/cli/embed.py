from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options


@click.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=_options.path)
@_options.language
@click.option("--method", metavar="NAME", help="An embedding source.  [default: word2vec]")
@click.option("-o", "--output", required=True, type=_options.file, help="The file of vectors.")
@click.option("--dim", type=int, metavar="N", help="The vectors' size.")
@click.option("--layer", type=click.Choice(["word", "lemma"]), default="word", show_default=True)
@click.option("--lemmatizer", metavar="NAME", help="The lemmatizer of --layer lemma.")
@_input.options
@_options.settings
@_options.cache
@_options.seed
@_options.jobs
def command(output: Path, lemmatizer: str | None, settings: list[str], **arguments: Any) -> None:
    """Train word vectors, and write them as word2vec text.

    Set the method's options as in a recipe: --set embeddings.window=3.
    """
    from nerfw.files.writing import protect
    from nerfw.recipes import parse_settings
    from nerfw.representations import embed

    protect(arguments["texts"], output)
    embed(settings={"lemmatizer": lemmatizer, **parse_settings(settings)}, **arguments).save(output)
