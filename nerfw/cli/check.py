from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@click.argument("data", nargs=-1, required=True, type=_options.path)
@_options.language
@click.option("--recipe", metavar="NAME|FILE", help="The recipe that training will use.")
@_options.settings
@_scoring.style
@_options.as_json
@_options.jobs
@_input.options
def command(
    data: tuple[Path, ...],
    language: str,
    recipe: str | None,
    settings: tuple[str, ...],
    style: str,
    as_json: bool,
    jobs: int | None,
    reading: dict[str, Any],
) -> None:
    """Count the entities of annotated data, and find its problems.

    Give all the splits at once, to find documents that they share. --json lists every case.
    """
    from nerfw import check, stream
    from nerfw.recipes import parse_settings

    reading["tolerate_slips"] = True
    corpora = {str(path): stream(path, **reading) for path in data}
    checks = check(corpora, language, recipe=recipe, settings=parse_settings(settings), jobs=jobs)
    _scoring.print_result(checks, style, as_json)
