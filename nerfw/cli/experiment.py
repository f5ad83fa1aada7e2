from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options, _scoring


@click.command()
@click.argument("study", metavar="FILE|NAME|RUNS")
@click.option("-o", "--output", type=_options.path, metavar="RUNS", help="The run folder.")
@click.option("--lang", "language", metavar="L", help="A language's code, or a pack's file.")
@click.option("--train", multiple=True, type=_options.path, help="The training data. Repeatable.")
@click.option("--dev", type=_options.path, help="Data for the search and for stopping.")
@click.option("--test", multiple=True, type=_options.path, help="A test set. Repeatable.")
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="[NAME=]PATH",
    help="Unlabelled text, of the corpus NAME if the study has several. Repeatable.",
)
@click.option("--only", multiple=True, metavar="ROW", help="Run only this row. Repeatable.")
@click.option("--keep-models", is_flag=True, help="Save each row's models in the run folder.")
@click.option("--dry-run", is_flag=True, help="Check everything and list the work.")
@_options.settings
@_options.seed
@_options.jobs
@_options.scheduler
@_options.cache
@click.option("--baseline", metavar="ROW", help="The row that the others are tested against.")
@_scoring.metric
@_scoring.by_type
@click.option("--mode", metavar="NAME", help="Print the table in another of the study's modes.")
@_scoring.style
@_options.as_json
@_input.options
def command(
    study: str,
    output: Path | None,
    unlabelled: tuple[str, ...],
    only: tuple[str, ...],
    keep_models: bool,
    dry_run: bool,
    by_type: bool,
    settings: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    cache: Path | None,
    style: str,
    as_json: bool,
    reading: dict[str, Any],
    **given: Any,
) -> None:
    """Run a study, or resume it, and print its table.

    The study is a TOML file or a shipped one, such as learning-curve or wu2015. Given a run folder
    alone, this prints the table that is there.
    """
    import json

    from nerfw import Experiment, Results
    from nerfw.experiments.study import DEFAULT_CORPUS
    from nerfw.progress import log
    from nerfw.recipes import parse_settings

    def taken(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if given[name] not in (None, ())}

    corpora: dict[str, list[str]] = {}
    for text in unlabelled:
        name, _, path = text.partition("=")
        if not path or Path(text).exists():
            name, path = DEFAULT_CORPUS, text
        corpora.setdefault(name, []).append(path)
    data = taken("train", "dev", "test") | {"unlabelled": corpora, "format_options": reading}
    keys: dict[str, Any] = taken("language", "seed", "baseline") | {"data": data}
    if only:
        keys["only"] = list(only)
    if keep_models:
        keys["keep_models"] = True
    view = taken("metric", "mode")

    if Path(study).is_dir() and not (output or dry_run):
        results, view = Results.open(study), view | taken("baseline")
    else:
        experiment = Experiment(study, settings=parse_settings(settings), **keys)
        if dry_run:
            _scoring.print_table(experiment.dry_run(output), style, as_json)
            return
        if output is None:
            raise click.UsageError("Name a folder for the runs with -o.")
        results = experiment.run(output, jobs=jobs, scheduler=scheduler, cache=cache)
        for row in results.summary.rows if experiment.study.keep_models else ():
            if not only or row in only:
                log.info("Models of %s: %s", row, ", ".join(map(str, results.models(row))))
    if by_type:
        _scoring.print_table(results.table(by_type=True, **view), style, as_json)
    elif as_json:
        click.echo(json.dumps(results.to_dict(**view)))
    else:
        tables = [results.table(**view), *(results.headline_tables() if style != "csv" else ())]
        click.echo("\n".join(table.render(style) for table in tables), nl=False)
    if results.failures:
        raise click.ClickException(
            f"{len(results.failures)} of the study's tasks failed, and the table is without them. "
            "The report lists them. Run the study again to retry only those."
        )
