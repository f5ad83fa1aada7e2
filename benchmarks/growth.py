"""Times every command and its Python call on one core, at three sizes of input.

The text is the general English and Spanish text, which no default was chosen on. The labelled
documents are model-labelled: English ones, tagged by a model trained on Chia's dev split.
"""

import gzip
import logging
import random
from collections import Counter
from contextlib import chdir
from itertools import islice
from pathlib import Path
from shutil import rmtree

import click
from measuring import NERFW, measure, timed

import nerfw
from nerfw import read

SIZES = {"small": 0.002, "usual": 0.1, "tenfold": 1}
LABELLED_WORDS = 850_000  # About a million tokens.
ONE = {"jobs": 1}
STUDY = """language = "en"
data = {train = "train.jsonl", test = "test.jsonl"}
rows = {words = {features = ["word"]}, default = {}}
"""


def scores(name):
    return nerfw.score(read("test.jsonl"), read(name))


def model():
    return nerfw.load("model", **ONE)


def train(**arguments):
    return nerfw.train(read("train.jsonl"), "en", **ONE, **arguments)


# Each command, and the call that does its work. Later ones read what earlier ones wrote.
JOBS = {
    "train": ("train train.jsonl --lang en -o model --jobs 1", train),
    "train-unlabelled": (
        "train train.jsonl --lang en --unlabelled text.jsonl -o out --jobs 1",
        lambda: train(unlabelled="text.jsonl"),
    ),
    "tag": (
        "tag model text.jsonl -o out/tagged.jsonl --jobs 1",
        lambda: nerfw.tag_files("model", "text.jsonl", "out/tagged.jsonl", **ONE),
    ),
    "evaluate": (
        "evaluate model test.jsonl --jobs 1",
        lambda: nerfw.evaluate(model(), read("test.jsonl")).render(),
    ),
    "score": ("score test.jsonl a.jsonl", lambda: scores("a.jsonl").render()),
    "check": (
        "check train.jsonl test.jsonl --lang en --jobs 1",
        lambda: nerfw.check({n: read(f"{n}.jsonl") for n in ("train", "test")}, "en", **ONE),
    ),
    "convert": (
        "convert train.jsonl --lang en -o out/train.conll --skip-unwritable",
        lambda: nerfw.write(
            nerfw.stream("train.jsonl"), "out/train.conll", language="en", skip_unwritable=True
        ),
    ),
    "split": ("split train.jsonl -o out", lambda: nerfw.split(read("train.jsonl"))),
    "compare": (
        "compare test.jsonl a.jsonl b.jsonl",
        lambda: nerfw.compare({n: scores(f"{n}.jsonl") for n in "ab"}).render(),
    ),
    "analyze": (
        "analyze model test.jsonl --train train.jsonl -o out/report.html --jobs 1",
        lambda: nerfw.analyze(model(), read("test.jsonl"), train=read("train.jsonl")).save(
            "out/report.html"
        ),
    ),
    "embed": (
        "embed text.jsonl --lang en --method svd -o vectors.txt --jobs 1",
        lambda: nerfw.embed("text.jsonl", "en", method="svd", **ONE),
    ),
    "cluster": (
        "cluster text.jsonl --lang en --clusters 200 -o out/paths --jobs 1",
        lambda: nerfw.cluster("text.jsonl", "en", clusters=200, **ONE),
    ),
    "neighbors": (
        "neighbors vectors.txt the",
        lambda: nerfw.load_vectors("vectors.txt").neighbors("the", 10),
    ),
    "experiment": (
        "experiment study.toml -o out --jobs 1",
        lambda: nerfw.Experiment("study.toml").run("out", **ONE),
    ),
}
ONCE = ["plugins", "new-plugin trial --kind feature", "demo --jobs 1"]


def general_documents(data, language):
    for path in sorted(data.glob(f"{language}/unlabelled/general/*.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for n, text in enumerate(iter(lambda: "".join(islice(lines, 5)), "")):
                yield nerfw.Document(f"{language}-{path.name}-{n}", text)


def prepare(data, work):
    english, spanish = (list(general_documents(data, language)) for language in ("en", "es"))
    texts = english + spanish
    for documents in (english, texts):
        random.Random(0).shuffle(documents)
    count = LABELLED_WORDS * len(english) // sum(len(each.text.split()) for each in english)
    chia = read(data / "en/chia/dev")
    teacher, a, b = (nerfw.train(chia[::step], "en", **ONE) for step in (1, 2, 3))
    tagged = list(teacher.tag_many(english[: 2 * count]))
    labels = dict(Counter(e.label for each in tagged for e in each.entities).most_common(4))
    files = {"train": tagged[:count], "test": tagged[count:]}
    files |= {"a": a.tag_many(files["test"]), "b": b.tag_many(files["test"]), "text": texts}
    for name, documents in files.items():
        kept = [d.with_entities([e for e in d.entities if e.label in labels]) for d in documents]
        for size, share in SIZES.items():
            (work / size).mkdir(parents=True, exist_ok=True)
            (work / size / "study.toml").write_text(STUDY)
            nerfw.write(kept[: round(share * len(kept))], work / size / f"{name}.jsonl")


def empty_out():
    rmtree("out", ignore_errors=True)
    Path("out").mkdir()


def row(name, work):
    command, call = JOBS[name]
    costs, calls = [], []
    for size in SIZES:
        with chdir(work / size):
            if size == "small":
                empty_out()
                call()  # This imports and compiles.
            empty_out()
            calls.append(f"{timed(call)[1]:.2f}")
            empty_out()
            costs.append(measure(NERFW, *command.split()))
    seconds, megabytes = zip(*costs, strict=True)
    cells = [
        " / ".join(f"{each:.2f}" for each in seconds),
        " / ".join(calls),
        " / ".join(f"{each:,.0f}" for each in megabytes),
        f"{seconds[2] / seconds[1]:.1f}, {megabytes[2] / megabytes[1]:.1f}",
    ]
    return f"| {name} | {' | '.join(cells)} |"


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--only", multiple=True, type=click.Choice([*JOBS, "others"]))
def main(data: Path, work: Path, only: tuple[str, ...]) -> None:
    """DATA is the folder of corpora. WORK keeps the inputs and models, for reruns with --only."""
    logging.getLogger("nerfw").setLevel(logging.ERROR)
    if not work.exists():
        prepare(data, work)
    print("| job | command, s | call, s | peak MB | growth in time, memory |")
    for name in only or [*JOBS, "others"]:
        if name in JOBS:
            print(row(name, work), flush=True)
            continue
        for command in ONCE:
            with chdir(work):
                rmtree("trial", ignore_errors=True)
                seconds, megabytes = measure(NERFW, *command.split())
            print(f"| {command.split()[0]} | {seconds:.2f} | | {megabytes:,.0f} | |")


if __name__ == "__main__":
    main()
