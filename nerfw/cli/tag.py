from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options


@click.command()
@click.argument("model", type=_options.path)
@click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=_options.path)
@click.option("-o", "--output", type=_options.path, help="Write here, not to standard output.")
@click.option("--text", "texts", multiple=True, help="Tag this text. Repeatable.")
@_options.min_score
@click.option(
    "--keep-entities", is_flag=True, help="Keep the input's entities, and run only the stages."
)
@_options.corrections
@_options.settings
@click.option("--resume", is_flag=True, help="Go on with a run that was stopped.")
@click.option(
    "--only-new", is_flag=True, help="Add new and changed notes to the output of earlier such runs."
)
@_options.jobs
@_options.scheduler
@click.option("--executor", metavar="NAME", help="Run the tasks with this executor plugin.")
@_input.options
@_input.output_options
def command(
    model: Path, inputs: tuple[Path, ...], output: Path | None, texts: tuple[str, ...], **run: Any
) -> None:
    """Find the entities in notes.

    An INPUT is a file or a folder. With none, or -, standard input is read. The exit status is 1
    if the run stopped, and 3 if it finished without some records.
    """
    import atexit
    import gc
    import sys

    from nerfw.native.memory import keep_freed_memory

    keep_freed_memory()
    atexit.register(gc.freeze)  # Python's last collections would take longer than a sentence does.
    if not run["keep_entities"]:
        _options.warn_of_idle_min_score(model, run["min_score"])
    if run["settings"]:
        from nerfw.recipes import parse_settings

        run["settings"] = parse_settings(run["settings"])
    if texts:
        if inputs or any(
            run[name] for name in ("keep_entities", "resume", "only_new", "scheduler")
        ):
            raise click.UsageError(
                "--text goes with no INPUT, --keep-entities, --resume, --only-new or --scheduler."
            )
        gc.set_threshold(1_000_000)  # A collection among the imports would take a tenth of the run.
        return _tag_texts(model, texts, output, run)
    if not inputs and sys.stdin.isatty():
        raise click.UsageError("Give an INPUT or --text, or pipe notes in.")

    from nerfw.bulk.tagging import tag_files
    from nerfw.progress import log

    summary = tag_files(model, inputs or "-", output, **run)
    log.info("Records: %s", summary)
    if summary.failed:
        sys.exit(3)
    return None


def _tag_texts(model: Path, texts: tuple[str, ...], output: Path | None, run: Any) -> None:
    import sys

    from nerfw.bulk.groups import confident
    from nerfw.files import write
    from nerfw.highlight import to_terminal
    from nerfw.likeness import count_unlike, unlike_share, unlike_warning
    from nerfw.model import load
    from nerfw.progress import log

    loaded = load(model, jobs=run["jobs"]).adjusted(run["settings"], corrections=run["corrections"])
    documents = confident(loaded.tag_many(texts), run["min_score"])
    if share := unlike_share(*count_unlike(documents, loaded.training)):
        log.warning("%s", unlike_warning(share))
    if sys.stdout.isatty() and not (output or run["writing"]):
        click.echo("\n\n".join(map(to_terminal, documents)))
    else:
        write(
            documents, output, inputs=[model], flags=loaded.pipeline.gives_flags, **run["writing"]
        )
