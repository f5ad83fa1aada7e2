import click


@click.command()
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the installed components, or show the options of those called NAME."""
    from nerfw.catalogue import describe, listing
    from nerfw.registry import default_registry

    registry = default_registry()
    click.echo(listing(registry) if name is None else describe(registry, name))
