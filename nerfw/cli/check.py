import json
from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@click.argument("data", nargs=-1, required=True, type=_options.path)
@_options.language
@click.option("--recipe", metavar="NAME|FILE", help="The recipe that training will use.")
@_options.settings
@click.option("--suspects", is_flag=True, help="Also rank the likely wrong and missed annotations.")
@click.option(
    "-o", "--output", type=_options.path, metavar="FILE", help="Write the suspects as HTML."
)
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="TEXT",
    type=_options.path,
    help="Text for the word representations by which suspects are found. Repeatable.",
)
@_input.unlabelled_options
@_options.cache
@_scoring.style
@_options.as_json
@_options.jobs
@_input.options
def command(
    data: tuple[Path, ...],
    settings: tuple[str, ...],
    suspects: bool,
    output: Path | None,
    unlabelled: tuple[Path, ...],
    unlabelled_options: dict[str, Any],
    cache: Path | None,
    style: str,
    as_json: bool,
    reading: dict[str, Any],
    **choices: Any,
) -> None:
    """Count the entities of annotated data, and find its problems.

    Give all the splits at once, to find documents that they share. Where texts have several
    annotators, it gives their agreement. --json lists every case.
    """
    import nerfw
    from nerfw.evaluation.agreement import copies_of
    from nerfw.progress import log
    from nerfw.recipes import parse_settings
    from nerfw.report.pages import check_page_path

    if (output or unlabelled) and not suspects:
        raise click.UsageError("-o and --unlabelled go with --suspects.")
    if output:
        check_page_path(output)
    reading = {"annotator": "all", **reading, "tolerate_slips": True}
    corpora = {str(path): nerfw.read(path, **reading) for path in data}
    choices["settings"] = parse_settings(settings)
    checks = nerfw.check(corpora, **choices)
    if not suspects:
        return _scoring.print_result(checks, style, as_json)
    found = nerfw.find_suspects(
        {name: [copies[0] for copies in copies_of(notes)] for name, notes in corpora.items()},
        unlabelled=unlabelled,
        reading=_input.encoding_of(reading) | unlabelled_options,
        cache=cache,
        **choices,
    )
    if output:
        found.save(output, f"Suspects in {', '.join(path.resolve().name for path in data)}")
        log.info("Wrote %s. It quotes the notes.", output)
    if as_json:
        return click.echo(json.dumps(checks.to_dict() | found.to_dict(), indent=2))
    return click.echo(f"{checks.render(style)}\n{found.render(style)}", nl=False)
