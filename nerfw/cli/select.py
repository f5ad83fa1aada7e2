import sys
from itertools import chain
from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options


@click.command()
@click.argument("model", type=_options.path)
@click.argument("pool", nargs=-1, required=True, type=_options.path)
@click.option("-n", required=True, type=click.IntRange(min=1), metavar="N", help="How many notes.")
@click.option("-o", "--output", type=_options.path, help="Write here, not to standard output.")
@click.option(
    "--exclude",
    multiple=True,
    metavar="DATA",
    type=_options.path,
    help="Choose none of these notes, such as the test set, and no near-copy. Repeatable.",
)
@_options.jobs
@_input.options
@_input.output_options
def command(
    model: Path,
    pool: tuple[Path, ...],
    n: int,
    output: Path | None,
    exclude: tuple[Path, ...],
    jobs: int | None,
    reading: dict[str, Any],
    writing: dict[str, Any],
) -> None:
    """Choose the notes that are most worth annotating next, and pre-label them.

    Label Studio and brat also get their configuration. The exit status is 3 if some records of the
    POOL could not be read.
    """
    import nerfw
    from nerfw.bulk.inputs import check_inputs, read_inputs
    from nerfw.bulk.summary import RecordTally
    from nerfw.files import Writer
    from nerfw.native.memory import keep_freed_memory

    keep_freed_memory()
    # An annotator can add what the tool's format cannot hold of a prediction.
    writing = {"inputs": [model, *pool, *exclude], "skip_unwritable": True, **writing}
    check_inputs([*pool, *exclude], Writer(output, **writing).path)
    loaded, tally = nerfw.load(model, jobs=jobs), RecordTally()
    excluded = chain.from_iterable(
        nerfw.stream(path, annotations=False, **_input.options_for(path, pool, reading))
        for path in exclude
    )
    notes = read_inputs(pool, {"annotations": False, **reading}, tally.fail)
    chosen = nerfw.select(loaded, notes, n, exclude=excluded)
    nerfw.write(chosen, output, language=loaded.config.language, configure=loaded.labels, **writing)
    if tally.summary.failed:
        sys.exit(3)
