"""Scores nested and discontinuous entities, with and without the stage `coordination`."""

import logging
from pathlib import Path
from time import process_time

import click
from crf import CORPORA
from measuring import timed

import nerfw

SYSTEMS = {
    "bio": {"scheme": "bio"},
    "biohd": {"scheme": "biohd"},
    "fast": {},
    "fast-unlabelled": {},
}


def ceiling(model, gold):
    """The F1 of the gold itself, written as the model's tags and read back."""
    held = model.pipeline.scheme.round_trip(model.pipeline.batch(gold))
    return nerfw.score(gold, list(map(nerfw.Document.with_entities, gold, held))).f1


def figures(model, gold):
    texts = [nerfw.Document(document.id, document.text) for document in gold]
    runs = [timed(lambda: list(model.tag_many(texts)), clock=process_time) for _ in range(5)]
    scores = nerfw.score(gold, runs[0][0])
    inner, split = scores.shapes["inner"], scores.shapes["discontinuous"]
    return (
        f"F1 {100 * scores.f1:.1f}, inner recall {100 * inner.recall:.1f}, discontinuous F1 "
        f"{100 * split.f1:.1f} (P {100 * split.precision:.1f}, R {100 * split.recall:.1f}), "
        f"tagging {1000 * min(seconds for _, seconds in runs):.0f} ms"
    )


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--corpus", "corpora", multiple=True, default=["chia", "ct-ebm-sp"])
@click.option("--system", "systems", multiple=True, type=click.Choice(SYSTEMS), default=SYSTEMS)
@click.option("--split", default="test", type=click.Choice(["dev", "test"]))
@click.option("--cache", type=Path, help="A folder that keeps the vectors.")
def main(data, corpora, systems, split, cache):
    logging.disable(logging.WARNING)
    for corpus in corpora:
        language = CORPORA[corpus][:2]
        train, gold = (list(nerfw.read(data / CORPORA[corpus].format(s))) for s in ("train", split))
        domains = sorted((data / language / "unlabelled").iterdir())
        for system in systems:
            model = nerfw.train(
                train,
                language,
                recipe="fast",
                settings={"stages.attributes": False, **SYSTEMS[system]},
                unlabelled=domains if system == "fast-unlabelled" else (),
                cache=cache,
                jobs=1,
            )
            without = model.adjusted(settings={"stages.coordination": False})
            click.echo(f"{corpus}, {system}: ceiling {100 * ceiling(model, gold):.1f}")
            click.echo(f"  tags alone:   {figures(without, gold)}")
            click.echo(f"  coordination: {figures(model, gold)}")


if __name__ == "__main__":
    main()
