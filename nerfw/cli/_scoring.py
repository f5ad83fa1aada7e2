"""What the commands that score have in common."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nerfw.cli import _options

if TYPE_CHECKING:
    from nerfw.data import Document
    from nerfw.evaluation.pairing import Pair
    from nerfw.evaluation.tables import Tabular

gold = click.argument("gold", type=_options.path)
style = click.option(
    "--style",
    type=click.Choice(["text", "markdown", "csv", "latex"]),
    default="text",
    help="How to print tables.",
)
modes = click.option(
    "--mode",
    "modes",
    multiple=True,
    metavar="NAME",
    help="How entities match: a scorer of `nerfw plugins`. Repeatable.  [default: strict]",
)


def read_predictions(path: Path, gold: Path, reading: dict[str, Any]) -> list["Document"]:
    """Input options describe the gold, and so the predictions only if their suffix is the same."""
    from nerfw import read

    return read(path, **(reading if path.suffixes[-1:] == gold.suffixes[-1:] else {}))


def print_result(result: "Tabular", style: str, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2))
    else:
        click.echo(result.render(style), nl=False)


def print_scores(pairs: Sequence["Pair"], modes: Sequence[str], style: str, as_json: bool) -> None:
    from nerfw.evaluation.scores import score_pairs

    asked = {mode: score_pairs(pairs, mode) for mode in modes}
    if as_json:
        # Scripts rely on the top level being strict, whichever modes were asked for.
        others = {mode: scores.to_dict() for mode, scores in asked.items()}
        extra = {"modes": others} if others else {}
        click.echo(json.dumps(score_pairs(pairs).to_dict() | extra, indent=2))
    else:
        shown = asked.values() or [score_pairs(pairs)]
        click.echo("\n".join(scores.render(style) for scores in shown), nl=False)
