from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options

_share = click.FloatRange(0, 1, max_open=True)


@click.command()
@click.argument("data", type=_options.path)
@click.option("-o", "--output", required=True, type=_options.path, metavar="DIR")
@click.option("--dev", type=_share, default=0.1, show_default=True, help="The dev part's share.")
@click.option("--test", type=_share, default=0.1, show_default=True, help="The test part's share.")
@click.option(
    "--group",
    metavar="FIELD",
    help="Keep documents that share this field together, or none.  [default: the patient's]",
)
@click.option(
    "--group-pattern",
    metavar="REGEX",
    help="Keep documents together where this finds the same in their id, or in the field.",
)
@_options.seed
@_input.options
def command(
    data: Path,
    output: Path,
    dev: float,
    test: float,
    group: str | None,
    group_pattern: str | None,
    seed: int | None,
    reading: dict[str, Any],
) -> None:
    """Split a corpus into train.jsonl, dev.jsonl and test.jsonl, by document or by patient."""
    from nerfw import read, split, write
    from nerfw.report.tables import COUNT, TEXT, Table

    if dev + test >= 1:
        raise click.UsageError("--dev and --test leave nothing to train on. Lower them.")
    shares = {"train": 1 - dev - test, "dev": dev, "test": test}
    paths = {name: output / f"{name}.jsonl" for name in shares}
    if taken := [path for path in paths.values() if path.exists()]:
        raise click.ClickException(f"{taken[0]} exists. Delete the old split, or give another -o.")
    parts = split(
        read(data, **reading),
        {name: share for name, share in shares.items() if share},
        group=group,
        group_pattern=group_pattern,
        seed=seed or 0,
    )
    for name, part in parts.items():
        write(part, paths[name])
    sizes = [
        (str(paths[name]), len(part), sum(len(document.entities) for document in part))
        for name, part in parts.items()
    ]
    click.echo(Table("", {"file": TEXT, "documents": COUNT, "entities": COUNT}, sizes), nl=False)
