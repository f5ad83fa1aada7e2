from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@_scoring.gold
@click.argument("baseline")
@click.argument("others", nargs=-1, required=True)
@click.option(
    "--mode", default="strict", show_default=True, metavar="NAME", help="How entities match."
)
@_scoring.metric
@_scoring.by_type
@_options.seed
@_scoring.style
@_options.as_json
@_input.options
def command(
    gold: Path,
    baseline: str,
    others: tuple[str, ...],
    mode: str,
    metric: str | None,
    by_type: bool,
    seed: int | None,
    style: str,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Test whether systems' predictions differ from a baseline's.

    Each system is a file of predictions, or NAME=FILE. Files with the same NAME are runs of one
    system with different seeds.
    """
    from nerfw import compare, read, score
    from nerfw.evaluation import EntityScores
    from nerfw.evaluation.statistics import compare_types

    documents = read(gold, **reading)
    systems: dict[str, list[EntityScores]] = {}
    for given in (baseline, *others):
        name, _, file = given.partition("=")
        if not file or Path(given).exists():
            name, file = f"{given} ({len(systems) + 1})" if given in systems else given, given
        predicted = _scoring.read_predictions(Path(file), gold, reading)
        systems.setdefault(name, []).append(score(documents, predicted, mode=mode))
        _scoring.warn_of_caveats(systems[name][-1], file)
    comparison: dict[str, Any] = {"metric": metric or "f1", "seed": seed or 0}
    if by_type:
        _scoring.print_table(compare_types(systems, **comparison), style, as_json)
    else:
        _scoring.print_result(compare(systems, **comparison), style, as_json)
