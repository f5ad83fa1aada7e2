"""Options that several commands share."""

from pathlib import Path

import click

path = click.Path(path_type=Path)
file = click.Path(path_type=Path, dir_okay=False)

language = click.option(
    "--lang", "language", required=True, metavar="L", help="A language's code, or a pack's file."
)
jobs = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="Seed of all that is random."
)
cache = click.option(
    "--cache", type=path, metavar="DIR", help="Keep representations and lemmas here for reuse."
)
settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set an option. Repeatable."
)
min_score = click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Leave out the entities that score less.",
)
corrections = click.option(
    "--corrections", metavar="FILE", type=path, help="Terms to tag always or never, or recode."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def warn_of_idle_min_score(model: Path, least: float) -> None:
    """Its user would take the output for filtered, and beside codes, for filtered by theirs."""
    from nerfw.folder import read_manifest
    from nerfw.progress import log

    if least and "tagger" not in read_manifest(model).components:
        log.warning(
            "--min-score leaves out no listed term, because those have no score. "
            "To leave out doubtful codes, use --set stages.linker.min_score=%s.",
            least,
        )
