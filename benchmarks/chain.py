"""The chain tagger's costs: by labels, by cores, and in all. chain.md explains each command."""

import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import click

import nerfw
from nerfw.demo import read_demo


def cpu_seconds(work, repeats=1):
    """The result, and the least CPU time of some runs."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        result = work()
        times.append(time.process_time() - began)
    return result, min(times)


def trainer(hidden, jobs=1):
    """Vectors learn from the training text itself. The first run loads the kernels."""

    def train(documents):
        text = documents if hidden else ()
        return nerfw.train(documents, "en", unlabelled=text, jobs=jobs)

    train(read_demo("en")[0]).tag("No chest pain.")
    return train


def tag_seconds(model, documents, repeats):
    """Each run loads the model anew, so that it has met no word yet."""
    models = (nerfw.load(model.files(), jobs=1) for _ in range(repeats))
    return min(cpu_seconds(lambda new=new: list(new.tag_many(documents)))[1] for new in models)


@click.group()
def main():
    pass


@main.command()
@click.argument("corpus", type=Path)
@click.option("--hidden", is_flag=True)
@click.option("--split", default="dev")
def cost(corpus, hidden, split):
    """F1 and CPU time on a folder of CoNLL files. It also runs under an earlier nerfw."""
    train, test = nerfw.read(corpus / "train.tsv"), nerfw.read(corpus / f"{split}.tsv")
    fit = trainer(hidden)
    model, training = cpu_seconds(lambda: fit(train), 1 if hidden else 3)
    notes = [document.text for document in [*train, *test]]
    f1, tagging = 100 * nerfw.evaluate(model, test).f1, tag_seconds(model, notes, 5)
    print(f"F1 {f1:.2f}, training {training:.2f} s, tagging {tagging:.3f} s")


@main.command()
@click.argument("corpus", type=Path)
@click.option("--jobs", default=2)
def cores(corpus, jobs):
    """Wall time of training with the hidden layer, on one core and on several."""
    train, fingerprints = nerfw.read(corpus / "train.tsv"), set()
    for count in 1, jobs:
        fit, began = trainer(True, count), time.perf_counter()
        fingerprints.add(fit(train).fingerprint)
        print(f"{count} cores: {time.perf_counter() - began:.2f} s")
    print("The same model." if len(fingerprints) == 1 else "DIFFERENT models.")


@main.command()
@click.argument("data", type=Path)
@click.option("--unlabelled", type=Path, multiple=True)
@click.option("--cache", type=Path)
@click.option("--split", default="dev")
@click.option("--seed", "seeds", type=int, multiple=True, default=[0, 1, 2])
def pooled(data, unlabelled, cache, split, seeds):
    """20 documents of BC5CDR, alone and with NCBI-disease, which marks no chemicals."""
    ncbi = [
        document.with_fields(
            entities=[nerfw.Entity("Disease", entity.fragments) for entity in document.entities],
            labels=["Disease"],
        )
        for document in nerfw.read(data / "en/ncbi-disease/pubtator/train.txt")
    ]
    train, test = (nerfw.read(data / f"en/bc5cdr/pubtator/{part}.txt") for part in ("train", split))
    for seed in seeds:
        few = random.Random(seed).sample(train, 20)
        for name, documents in {"alone": few, "pooled": few + ncbi}.items():
            model = nerfw.train(documents, "en", unlabelled=unlabelled, cache=cache, jobs=1)
            types = nerfw.evaluate(model, test).types
            print(seed, name, *(f"{label} {100 * types[label].f1:.1f}" for label in sorted(types)))


def relabelled(document, labels):
    """Each entity's label follows from its last word."""
    names = (random.Random(e.text.lower().split()[-1]).randrange(labels) for e in document.entities)
    pairs = zip(names, document.entities, strict=True)
    return document.with_entities([nerfw.Entity(f"L{name}", e.fragments) for name, e in pairs])


@main.command()
@click.argument("corpus", type=Path)
@click.option("--hidden", is_flag=True)
@click.option("--labels", "counts", type=int, multiple=True, default=[5, 20, 50, 200, 500])
@click.option("--documents", default=150)
def labels(corpus, hidden, counts, documents):
    """CPU time and peak memory as the entities of PubTator files get more labels."""
    if len(counts) > 1:  # A process for each, as the peak of memory never falls.
        for count in counts:
            flags = [f"--labels={count}", f"--documents={documents}", *["--hidden"] * hidden]
            subprocess.run([sys.executable, __file__, "labels", corpus, *flags], check=True)
        return
    train, test = (
        [relabelled(document, counts[0]) for document in nerfw.read(corpus / name)[:documents]]
        for name in ("train.txt", "dev.txt")
    )
    fit = trainer(hidden)
    model, training = cpu_seconds(lambda: fit(train))
    tagging, f1 = tag_seconds(model, test, 2), 100 * nerfw.evaluate(model, test).f1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{len(model.labels)} labels: training {training:.2f} s, tagging {tagging:.3f} s, "
        f"{peak:.0f} MB, F1 {f1:.1f}"
    )


if __name__ == "__main__":
    main()
