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
def command(
    gold: Path,
    predicted: Path,
    modes: tuple[str, ...],
    style: str,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Score a file of predictions against the gold."""
    from nerfw import read
    from nerfw.evaluation.pairing import pair_up
    from nerfw.evaluation.scoring import score_pairs

    pairs = pair_up(read(gold, **reading), _scoring.read_predictions(predicted, gold, reading))
    scores = {mode: score_pairs(pairs, mode) for mode in _scoring.modes_needed(modes, as_json)}
    _scoring.print_scores(scores, modes, style, as_json)
