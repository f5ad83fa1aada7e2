import click

from nerfw.cli import _options


@click.command()
@click.argument("name", metavar="LANG|RESOURCE")
@_options.settings
def command(name: str, settings: tuple[str, ...]) -> None:
    """Fetch a language's models, or one resource.

    Prints each folder that it filled. No other command downloads anything.
    """
    from nerfw.downloads import download
    from nerfw.recipes import parse_settings

    for folder in download(name, parse_settings(settings)):
        click.echo(folder)
