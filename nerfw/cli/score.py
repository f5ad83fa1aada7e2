from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@_scoring.gold
@click.argument("predicted", type=_options.path)
@_scoring.modes
@_scoring.style
@_options.as_json
@_input.options
def command(gold: Path, predicted: Path, reading: dict[str, Any], **output: Any) -> None:
    """Score a file of predictions against the gold."""
    from nerfw import read
    from nerfw.evaluation.pairing import pair_up

    pairs = pair_up(read(gold, **reading), _scoring.read_predictions(predicted, gold, reading))
    _scoring.print_scores(pairs, **output)
