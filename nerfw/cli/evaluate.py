from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@click.argument("model", type=_options.path)
@_scoring.gold
@_scoring.modes
@click.option(
    "--keep-entities",
    is_flag=True,
    help="Give the model the gold's spans, and score the attributes and codes that it adds.",
)
@_scoring.style
@_options.as_json
@_options.jobs
@_input.options
def command(
    model: Path,
    gold: Path,
    modes: tuple[str, ...],
    keep_entities: bool,
    style: str,
    as_json: bool,
    jobs: int | None,
    reading: dict[str, Any],
) -> None:
    """Tag annotated documents with a model, and score the result."""
    from nerfw import load, stream
    from nerfw.evaluation.scoring import evaluate_modes

    needed = _scoring.modes_needed(modes, as_json)
    scores = evaluate_modes(load(model, jobs=jobs), stream(gold, **reading), needed, keep_entities)
    _scoring.print_scores(scores, modes, style, as_json)
