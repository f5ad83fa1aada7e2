from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@click.argument("model", type=_options.path)
@_scoring.gold
@click.option(
    "--train", type=_options.path, help="The model's training data, to tell seen from unseen."
)
@click.option("-o", "--output", type=_options.path, metavar="FILE", help="Write an HTML report.")
@_scoring.style
@_options.as_json
@_options.jobs
@_input.options
def command(
    model: Path,
    gold: Path,
    train: Path | None,
    output: Path | None,
    style: str,
    as_json: bool,
    jobs: int | None,
    reading: dict[str, Any],
) -> None:
    """Explain a model's errors on annotated documents."""
    from nerfw import analyze, load, read
    from nerfw.progress import log
    from nerfw.report.pages import check_page_path

    if output:
        check_page_path(output)
    analysis = analyze(
        load(model, jobs=jobs),
        read(gold, **reading),
        train=read(train, **reading) if train else None,
    )
    if output:
        analysis.save(output, f"Errors of {model.resolve().name} on {gold.resolve().name}")
        log.info("Wrote %s. It quotes the notes.", output)
    _scoring.print_result(analysis, style, as_json)
