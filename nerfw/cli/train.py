from pathlib import Path
from typing import Any

import click

from nerfw.cli import _input, _options


def _numbers(context: click.Context, option: click.Parameter, given: str | None) -> Any:
    return (given and [click.FLOAT(number) for number in given.split(",")]) or None


@click.command()
@click.argument("data", metavar="[TRAIN]...", nargs=-1, type=_options.path)
@click.option("--lang", "language", metavar="L", help="A language's code, or a pack's file.")
@click.option("-o", "--output", metavar="MODEL", type=_options.path, help="The model's folder.")
@click.option(
    "--weights",
    metavar="N,N",
    callback=_numbers,
    help="How much each TRAIN counts.  [default: a small one more]",
)
@click.option("--dev", metavar="DEV", type=_options.path, help="Data to stop early and report on.")
@click.option("--recipe", metavar="NAME|FILE", help="A shipped recipe, or a TOML file.")
@click.option(
    "--unlabelled",
    multiple=True,
    metavar="TEXT",
    type=_options.path,
    help="A file or folder of text for word representations, and for a teacher. Repeatable.",
)
@_input.unlabelled_options
@click.option("--terms", multiple=True, metavar="[LABEL=]FILE", help="A term list. Repeatable.")
@click.option(
    "--teacher", metavar="MODEL", type=_options.path, help="Also train on its labels of that text."
)
@click.option(
    "--teach-tokens",
    default=1_000_000,
    show_default=True,
    metavar="N",
    help="The teacher labels a random sample of this size.",
)
@click.option("--tagger", metavar="NAME", help="The learner.  [default: crf]")
@click.option("--features", metavar="N,N", help="Feature derivers, in place of the recipe's.")
@click.option("--embeddings", metavar="NAME|PATH", help="A method, or a file of vectors.")
@click.option("--lemmatizer", metavar="NAME", help="In place of the language's.")
@click.option("--combiner", metavar="NAME", help="How word and lemma vectors are combined.")
@click.option("--dry-run", is_flag=True, help="Print the whole recipe as TOML, and train nothing.")
@_options.settings
@_options.cache
@_options.jobs
@_options.seed
@_input.options
def command(
    data: tuple[Path, ...],
    output: Path | None,
    dry_run: bool,
    dev: Path | None,
    unlabelled_options: dict[str, Any],
    settings: tuple[str, ...],
    reading: dict[str, Any],
    **choices: Any,
) -> None:
    """Train a model on annotated documents, term lists or both.

    Each TRAIN may have its own format, and annotates only the labels that it has.
    """
    import nerfw
    from nerfw.folder import check_target
    from nerfw.progress import log
    from nerfw.recipes import parse_settings
    from nerfw.terms.files import TermFile

    choices["settings"] = parse_settings(settings)
    lists = (TermFile.model_validate(given).model_dump() for given in choices["terms"])
    encoding = _input.encoding_of(reading)
    choices["terms"] = [file | encoding for file in lists] or None
    if dry_run:
        return _print_recipe(data, reading, choices)
    if output is None:
        raise click.UsageError("Name the model's folder with -o.")
    check_target(output)
    documents = _input.streams_of(data, reading) or None
    held_out = None if dev is None else nerfw.read(dev, **reading)
    model = nerfw.train(
        documents,
        dev=held_out,
        reading=encoding | unlabelled_options,
        **choices,
    )
    model.save(output)
    log.info("Saved the model in %s.", output)
    if held_out:
        log.info("On the dev data, which training has used:")
        click.echo(nerfw.evaluate(model, held_out))
    return None


def _print_recipe(data: tuple[Path, ...], reading: dict[str, Any], choices: dict[str, Any]) -> None:
    from nerfw.combining import combine
    from nerfw.pipeline import Pipeline
    from nerfw.recipes import recipe_text
    from nerfw.training import annotated_documents, configure_for

    for name in ("teacher", "teach_tokens", "cache", "jobs"):  # They are no part of a recipe.
        del choices[name]
    documents = combine(_input.streams_of(data, reading), choices.pop("weights"))
    gold = annotated_documents(documents, "training") if data else []
    config = configure_for(
        gold, choices.pop("language"), bool(choices.pop("unlabelled")), **choices
    )
    Pipeline(config).check()
    click.echo(recipe_text(config), nl=False)
