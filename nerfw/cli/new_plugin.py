from pathlib import Path

import click

from nerfw.cli import _options
from nerfw.scaffold import KINDS, new_plugin


@click.command()
@click.argument("folder", metavar="NAME", type=_options.path)
@click.option("--kind", required=True, type=click.Choice(KINDS), help="The kind of component.")
def command(folder: Path, kind: str) -> None:
    """Start a plugin from a working template.

    It writes the folder NAME: a package with its tests, and one component called NAME.
    """
    from shlex import quote

    for path in new_plugin(folder, kind):
        click.echo(path)
    place = quote(str(folder) if folder.is_absolute() else f"./{folder}")
    click.echo(f"Next: pip install pytest -e {place} && pytest {place}", err=True)
