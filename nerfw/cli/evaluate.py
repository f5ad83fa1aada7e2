from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@click.argument("model", type=_options.path)
@_scoring.gold
@_scoring.modes
@_scoring.style
@_options.as_json
@_options.jobs
@_input.options
def command(
    model: Path, gold: Path, jobs: int | None, reading: dict[str, Any], **output: Any
) -> None:
    """Tag annotated documents with a model, and score the result."""
    from nerfw import load, read
    from nerfw.evaluation.pairing import predict
    from nerfw.evaluation.scores import find_scorer

    for mode in output["modes"]:
        find_scorer(mode)
    _scoring.print_scores(predict(load(model, jobs=jobs), read(gold, **reading)), **output)
