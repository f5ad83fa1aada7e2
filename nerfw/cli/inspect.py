from pathlib import Path

import click

from nerfw.cli import _options


@click.command()
@click.argument("model", type=_options.path)
@click.option("--words", type=_options.file, help="Which of these, one a line, does it hold?")
@_options.as_json
def command(model: Path, words: Path | None, as_json: bool) -> None:
    """Describe a model: its labels, recipe, data and strongest features."""
    import json

    from nerfw.inspection import inspect
    from nerfw.plugin.privacy import read_words

    found = inspect(model, read_words(words) if words else None)
    click.echo(json.dumps(found.to_dict(), ensure_ascii=False) if as_json else str(found).rstrip())
