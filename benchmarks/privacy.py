"""What the privacy rule costs, and whether invented people can be found in a model.

python benchmarks/privacy.py DATA cost | people | time
"""

import logging
import runpy
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

import click
from crf import CORPORA
from measuring import timed

import nerfw

ORACLE = runpy.run_path(str(Path(__file__).parents[1] / "tests/privacy/oracle.py"))
RULES = {"off": {"privacy.min_notes": 1}, "on": {}}
corpora = click.option("--corpus", "names", multiple=True, type=click.Choice(list(CORPORA)))
cache = click.option("--cache", type=click.Path(path_type=Path))


@click.group()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.pass_context
def main(context, data):
    context.obj = data
    logging.disable(logging.WARNING)


def read(data, name, split):
    return nerfw.read(data / CORPORA[name].format(split), tolerate_slips=True)


def train(*arguments, **keywords):
    return timed(nerfw.train, *arguments, jobs=1, clock=process_time, **keywords)


@main.command()
@corpora
@cache
@click.option("--unlabelled", is_flag=True, help="Add the language's clinical text.")
@click.option("--folds", default=0, help="Cross-validate over train and dev, for a small corpus.")
@click.pass_obj
def cost(data, names, cache, unlabelled, folds):
    """Strict dev F1 with the rule off and on."""
    changes = []
    for name in names or CORPORA:
        language, gold, dev = CORPORA[name][:2], read(data, name, "train"), read(data, name, "dev")
        texts = [data / language / "unlabelled/clinical"] if unlabelled else []
        both = gold + dev
        splits = [
            ([note for n, note in enumerate(both) if n % folds != fold], both[fold::folds])
            for fold in range(folds)
        ] or [(gold, dev)]
        scores = {}
        for rule, settings in RULES.items():
            options = {"unlabelled": texts, "cache": cache}
            options["settings"] = settings | ({"embeddings.seed": 0} if unlabelled else {})
            scored, found = [], []
            for seed, (fitted, held_out) in enumerate(splits):
                scored += held_out
                found += train(fitted, language, seed=seed, **options)[0].tag_many(held_out)
            scores[rule] = 100 * nerfw.score(scored, found).f1
        changes.append(scores["on"] - scores["off"])
        print(
            f"| {name} | {scores['off']:.2f} | {scores['on']:.2f} | {changes[-1]:+.2f} |",
            flush=True,
        )
    print(f"mean {sum(changes) / len(changes):+.2f}")


@main.command()
@corpora
@click.option("--repeats", default=3)
@click.pass_obj
def time(data, names, repeats):
    """The least CPU time of training, of tagging, and of making vectors."""
    jobs = {}
    for name in names or ["bc5cdr", "pharmaconer"]:
        language, gold = CORPORA[name][:2], read(data, name, "train")
        texts, models = [document.text for document in gold] * 3, {}

        def fit(rule, gold=gold, language=language, models=models):
            models[rule] = nerfw.train(gold, language, settings=RULES[rule], jobs=1)

        jobs[f"training, {name}"] = fit
        jobs[f"tagging, {name}"] = lambda rule, m=models, t=texts: list(m[rule].tag_many(t))
    jobs["svd vectors, sv clinical"] = lambda rule: nerfw.embed(
        data / "sv/unlabelled/clinical", "sv", method="svd", settings=RULES[rule], jobs=1
    )
    for title, job in jobs.items():
        runs = [[timed(job, rule, clock=process_time)[1] for rule in RULES] for _ in range(repeats)]
        off, on = map(min, zip(*runs, strict=True))
        print(f"| {title} | {off:.2f} s | {on:.2f} s | {on / off - 1:+.1%} |", flush=True)


@main.command()
@click.option("--documents", default=500, help="How many of PharmaCoNER's to train on.")
@click.option("--kind", "kinds", multiple=True, default=["default", "unlabelled", "bilstm"])
@click.pass_obj
def people(data, documents, kinds):
    """50 people in training notes and 50 in plain text: how many the model and cache give away."""
    random = Random(0)
    trained, unlabelled, decoys = (ORACLE["invented"](50, seed) for seed in range(3))
    gold = read(data, "pharmaconer", "train")[:documents]
    gold[:50] = map(ORACLE["planted"], gold, trained, [random] * 50)
    notes = read(data, "pharmaconer", "dev")
    notes[:250:5] = map(ORACLE["planted"], notes[::5], unlabelled, [random] * 50)
    for kind in kinds:
        for rule, settings in RULES.items():
            with TemporaryDirectory() as folder:
                text, saved = Path(folder, "notes.txt"), Path(folder, "saved")
                text.write_text("\n".join(note.text for note in notes), "utf-8")
                options = {"cache": saved / "cache", "settings": settings}
                if kind != "default":
                    options["unlabelled"] = text
                if kind == "bilstm":
                    short = {"tagger.max_epochs": 1, "tagger.min_updates": 1}
                    options |= {"tagger": "bilstm-crf", "settings": settings | short}
                train(gold, "es", **options)[0].save(saved / "model")
                files = ORACLE["Haystack"](saved)
                counts = [files.exposed(group) for group in (trained, unlabelled, decoys)]
                chance = f"{files.advantage(trained, decoys):.2f}"
                print("", kind, documents, rule, *counts, chance, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
