from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options


@click.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=_options.path)
@_options.language
@click.option("--method", metavar="NAME", help="A clusterer.  [default: brown]")
@click.option("-o", "--output", required=True, type=_options.file, help="The paths file.")
@click.option("--clusters", type=int, metavar="N", help="How many.  [brown: 1000]")
@click.option("--min-count", type=int, metavar="N", help="Leave out rarer words.  [brown: 5]")
@_input.options
@_options.settings
@_options.cache
@_options.seed
@_options.jobs
def command(output: Path, settings: list[str], **arguments: Any) -> None:
    """Cluster words, and write their paths in the tree.

    Set the method's options as in a recipe: --set clusters.lowercase=false.
    """
    from nerfw.files.writing import protect
    from nerfw.recipes import parse_settings
    from nerfw.representations import cluster

    protect(arguments["texts"], output)
    cluster(settings=parse_settings(settings), **arguments).save(output)
