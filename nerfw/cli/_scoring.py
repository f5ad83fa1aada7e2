"""What the commands that score have in common."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nerfw.cli import _input, _options

if TYPE_CHECKING:
    from nerfw.data import Document
    from nerfw.evaluation import EntityScores
    from nerfw.report.tables import Table, Tabular

gold = click.argument("gold", type=_options.path)
style = click.option(
    "--style",
    type=click.Choice(["text", "markdown", "csv", "latex"]),
    default="text",
    help="How to print tables.",
)
metric = click.option(
    "--metric",
    type=click.Choice(["f1", "precision", "recall", "macro-f1"]),
    help="What to compare.  [default: f1]",
)
by_type = click.option("--by-type", is_flag=True, help="Test each entity type by itself.")
modes = click.option(
    "--mode",
    "modes",
    multiple=True,
    metavar="NAME",
    help="How entities match: a scorer of `nerfw plugins`. Repeatable.  [default: strict]",
)


def read_predictions(path: Path, gold: Path, reading: dict[str, Any]) -> list["Document"]:
    from nerfw import read

    return read(path, **_input.options_for(path, [gold], reading))


def print_result(result: "Tabular", style: str, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2))
    else:
        click.echo(result.render(style), nl=False)


def print_table(table: "Table", style: str, as_json: bool) -> None:
    click.echo(json.dumps(table.records()) if as_json else table.render(style).rstrip())


def modes_needed(modes: Sequence[str], as_json: bool) -> list[str]:
    """Scripts rely on the top level of the JSON being strict, whichever modes were asked for."""
    return list(dict.fromkeys([*modes, "strict"] if as_json or not modes else modes))


def print_scores(
    scores: Mapping[str, "EntityScores"], modes: Sequence[str], style: str, as_json: bool
) -> None:
    if as_json:
        asked = {"modes": {mode: scores[mode].to_dict() for mode in modes}} if modes else {}
        click.echo(json.dumps(scores["strict"].to_dict() | asked, indent=2))
        return
    # The tables of attributes are the same in every mode.
    tables = {table.title: table for scored in scores.values() for table in scored.tables()}
    click.echo("\n".join(table.render(style) for table in tables.values()), nl=False)
    if style == "csv":  # It has no place for a table's note.
        warn_of_caveats(next(iter(scores.values())))


def warn_of_caveats(scores: "EntityScores", name: str = "") -> None:
    from nerfw.progress import log

    for caveat in scores.caveats():
        log.warning("%s%s", name and f"{name}: ", caveat)
