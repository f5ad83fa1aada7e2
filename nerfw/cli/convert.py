from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options


@click.command()
@click.argument("source", metavar="INPUT", type=_options.path)
@click.option("-o", "--output", type=_options.path, help="A file or folder.  [default: stdout]")
@click.option("--lang", "language", metavar="L", help="Whose tokens to write, in CoNLL or i2b2.")
@_input.output_options
@_input.options
def command(
    source: Path,
    output: Path | None,
    language: str | None,
    reading: dict[str, Any],
    writing: dict[str, Any],
) -> None:
    """Convert documents to another format."""
    from nerfw.files import stream, write
    from nerfw.registry import default_registry

    if name := writing.get("format"):
        reading.setdefault(
            "numbered_ids", not default_registry().find("format", name).load().needs_ids
        )
    inputs = [source, reading.get("meta_table", source)]
    write(stream(source, **reading), output, **{"language": language, **writing}, inputs=inputs)
