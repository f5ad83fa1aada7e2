"""Measures every command and its Python call with one job, at three sizes of input.

The text is the general English and Spanish text, which no default was chosen on. The labelled
documents are model-labelled: English ones, tagged by a model trained on Chia's dev split. The terms
are phrases of that text, and all codes are made up. It runs on Linux, with pandas and `serve`.
"""

import csv
import gzip
import json
import logging
import random
import re
import resource
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, closing
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from shutil import copytree, rmtree
from time import process_time
from typing import NamedTuple

import click
import pandas
from measuring import NERFW, measure, timed

import nerfw
from nerfw import read, stream

SIZES = {"small": 0.002, "usual": 0.1, "tenfold": 1}
LABELLED_WORDS = 850_000  # About a million tokens.
TERMS, CORRECTIONS, WORDS = 750_000, 10_000, 100_000
ONE = {"jobs": 1}
STUDY = """language = "en"
data = {train = "train.jsonl", test = "test.jsonl"}
rows = {words = {features = ["word"]}, default = {}}
"""
LISTED = "../usual/listed"  # One list for all sizes of text, so that only the text grows.
SENTENCE = "She denies chest pain."


class Job(NamedTuple):
    """A command, and the call that does its work. What either writes in `out` is thrown away."""

    command: str
    call: Callable[[], object] | None = None
    needs: tuple[str, ...] = ()
    """The jobs whose output it reads."""
    starts_from: str | None = None
    """A folder that `out` is a copy of."""
    sizes: tuple[str, ...] = tuple(SIZES)


def scores(name):
    return nerfw.score(read("test.jsonl"), read(name))


def model(path="model"):
    return nerfw.load(path, **ONE)


def train(name="train.jsonl", **arguments):
    return nerfw.train(read(name), "en", **ONE, **arguments)


def tagging(flags="", notes="text.jsonl", starts_from=None, **arguments):
    return Job(
        f"tag {LISTED} {notes} -o out/facts.csv {flags} --jobs 1",
        lambda: nerfw.tag_files(LISTED, notes, "out/facts.csv", **ONE, **arguments),
        ("train-terms", "first-night") if starts_from else ("train-terms",),
        starts_from,
    )


def program(code, needs):
    """A call that has no command. A process of its own shows its memory and its start."""
    return Job(
        f"python -c {shlex.quote(f'import nerfw, pandas; {code}')}",
        lambda: exec(code, {"nerfw": nerfw, "pandas": pandas}),
        needs,
    )


JOBS = {
    "train": Job("train train.jsonl --lang en -o model --jobs 1", train),
    "train-unlabelled": Job("train train.jsonl --lang en --unlabelled text.jsonl -o out --jobs 1"),
    "train-coded": Job("train coded.jsonl --lang en -o out --jobs 1"),
    "train-pooled": Job("train half.jsonl partial.jsonl --lang en -o out --jobs 1"),
    "train-dry-run": Job("train train.jsonl --lang en --dry-run"),
    "train-terms": Job(
        "train --lang en --terms terms.csv -o listed --jobs 1",
        lambda: nerfw.train(language="en", terms=["terms.csv"], **ONE),
    ),
    "train-terms-unlabelled": Job(
        "train --lang en --terms ../usual/terms.csv --unlabelled train.jsonl -o out --jobs 1"
    ),
    "tag": Job(
        "tag model text.jsonl -o out/tagged.jsonl --jobs 1",
        lambda: nerfw.tag_files("model", "text.jsonl", "out/tagged.jsonl", **ONE),
        ("train",),
    ),
    "tag-terms": tagging(),
    "tag-sentence": Job(
        f"tag listed --text '{SENTENCE}' --jobs 1",
        lambda: model("listed").tag(SENTENCE),
        ("train-terms",),
    ),
    "keep-entities": tagging("--keep-entities", "test.jsonl", keep_entities=True),
    "corrections": tagging("--corrections fixes.csv", corrections="fixes.csv"),
    "omop": tagging(
        "--to omop --to-option concepts=concepts.tsv",
        writing={"format": "omop", "concepts": "concepts.tsv"},
    ),
    "first-night": Job(
        f"tag {LISTED} older.jsonl -o night/facts.csv --only-new --jobs 1", needs=("train-terms",)
    ),
    "next-night": tagging("--only-new", starts_from="night", only_new=True),
    "tag-frame": program(
        f"nerfw.load('{LISTED}', jobs=1).tag_frame(pandas.read_csv('text.csv'))", ("train-terms",)
    ),
    "serve": Job(f"serve {LISTED} --port 0 --jobs 1", needs=("train-terms",)),
    "inspect-words": Job(
        "inspect model --words words.txt",
        lambda: str(nerfw.inspect("model", Path("words.txt").read_text().splitlines())),
        ("train",),
    ),
    "inspect-terms": Job(
        "inspect listed --words words.txt",
        lambda: str(nerfw.inspect("listed", Path("words.txt").read_text().splitlines())),
        ("train-terms",),
    ),
    "select": Job(
        "select ../usual/model text.jsonl -n 50 -o out/next.jsonl --jobs 1",
        lambda: nerfw.select(model("../usual/model"), stream("text.jsonl"), 50, **ONE),
        ("train",),
    ),
    "suspects": Job(
        "check train.jsonl --lang en --suspects -o out/suspects.html --jobs 1",
        lambda: nerfw.find_suspects(read("train.jsonl"), "en", **ONE).save("out/suspects.html"),
    ),
    "agreement": Job(
        "check annotators --lang en --jobs 1",
        lambda: nerfw.check(read("annotators", annotator="all"), "en", **ONE).render(),
    ),
    "evaluate": Job(
        "evaluate model test.jsonl --jobs 1",
        lambda: nerfw.evaluate(model(), read("test.jsonl")).render(),
        ("train",),
    ),
    "score": Job("score test.jsonl a.jsonl", lambda: scores("a.jsonl").render()),
    "check": Job(
        "check train.jsonl test.jsonl --lang en --jobs 1",
        lambda: nerfw.check({n: read(f"{n}.jsonl") for n in ("train", "test")}, "en", **ONE),
    ),
    "convert": Job(
        "convert train.jsonl --lang en -o out/train.conll --skip-unwritable",
        lambda: nerfw.write(
            stream("train.jsonl"), "out/train.conll", language="en", skip_unwritable=True
        ),
    ),
    "split": Job("split train.jsonl -o out", lambda: nerfw.split(read("train.jsonl"))),
    "compare": Job(
        "compare test.jsonl a.jsonl b.jsonl",
        lambda: nerfw.compare({n: scores(f"{n}.jsonl") for n in "ab"}).render(),
    ),
    "analyze": Job(
        "analyze model test.jsonl --train train.jsonl -o out/report.html --jobs 1",
        lambda: nerfw.analyze(model(), read("test.jsonl"), train=read("train.jsonl")).save(
            "out/report.html"
        ),
        ("train",),
    ),
    "embed": Job(
        "embed text.jsonl --lang en --method svd -o vectors.txt --jobs 1",
        lambda: nerfw.embed("text.jsonl", "en", method="svd", **ONE),
    ),
    "cluster": Job(
        "cluster text.jsonl --lang en --clusters 200 -o out/paths --jobs 1",
        lambda: nerfw.cluster("text.jsonl", "en", clusters=200, **ONE),
    ),
    "neighbors": Job(
        "neighbors vectors.txt the",
        lambda: nerfw.load_vectors("vectors.txt").neighbors("the", 10),
        ("embed",),
    ),
    "experiment": Job("experiment study.toml -o out --jobs 1"),
    "learning-curve": Job(
        "experiment learning-curve -o curve --lang en --train train.jsonl --test test.jsonl "
        "--jobs 1"
    ),
    "to-frame": program("nerfw.Results.open('curve').to_frame()", ("learning-curve",)),
    "plugins": Job("plugins", sizes=("small",)),
    "new-plugin": Job("new-plugin trial --kind feature", sizes=("small",)),
    "demo": Job("demo --jobs 1", sizes=("small",)),
}
# What a job would resume from, or refuse to replace.
MADE_ANEW = {"first-night": "night", "learning-curve": "curve", "new-plugin": "trial"}


def general_texts(data, language):
    for path in sorted(data.glob(f"{language}/unlabelled/general/*.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            yield from iter(lambda: "".join(islice(lines, 5)), "")


def labelled_files(data, english):
    count = LABELLED_WORDS * len(english) // sum(len(text.split()) for text in english)
    chia = read(data / "en/chia/dev")
    teacher, a, b = (nerfw.train(chia[::step], "en", **ONE) for step in (1, 2, 3))
    tagged = list(teacher.tag_many(english[: 2 * count]))
    labels = dict(Counter(e.label for each in tagged for e in each.entities).most_common(4))

    def gold(documents, kept=labels, attributes=lambda entity: {}):
        return [
            nerfw.Document(
                document.id,
                document.text,
                [
                    nerfw.Entity(entity.label, entity.fragments, None, attributes(entity))
                    for entity in document.entities
                    if entity.label in kept
                ],
            )
            for document in documents
        ]

    def coded(entity):
        return {**entity.attributes, "concept": entity.text[:5].lower()}

    training, test = tagged[:count], tagged[count:]
    files = {"train": gold(training), "test": gold(test), "coded": gold(training, labels, coded)}
    files |= {"half": gold(training[::2]), "partial": gold(training[1::2], list(labels)[:2])}
    files |= {"a": gold(a.tag_many(test)), "b": gold(b.tag_many(test))}
    return files | {f"annotators/{name}": files[name] for name in "ab"}


def tables(texts):
    """Each file's header and rows. A concept has five names, as in a terminology."""
    phrase = re.compile(r"\b(?=([^\W\d_]{4,}(?: [^\W\d_]{4,}){1,3})\b)")
    names = sorted({name.lower() for text in texts for name in phrase.findall(text)})
    names = sorted(random.Random(0).sample(names, TERMS))  # Neighbours are alike, as synonyms are.
    concepts = [names[first : first + 5] for first in range(0, TERMS, 5)]
    random.Random(0).shuffle(concepts)
    terms = [(name, "Term", f"C{n}") for n, synonyms in enumerate(concepts) for name in synonyms]
    actions = "always", "never", "recode"
    fixes = [
        (name, actions[n % 3], "Term", "" if n % 3 == 1 else f"C{n}")
        for n, (name, *_) in enumerate(concepts[:CORRECTIONS])
    ]
    words = sorted({word for text in texts for word in re.findall(r"[A-Z][a-z]+|[a-z]{6,}", text)})
    return {
        "text.csv": (("id", "text"), list(enumerate(texts, 1))),
        "terms.csv": (("term", "label", "code"), terms),
        "fixes.csv": (("term", "action", "label", "code"), fixes),
        "words.txt": (("word",), [(word,) for word in random.Random(0).sample(words, WORDS)]),
        "concepts.tsv": (
            ("concept_id", "vocabulary_id", "concept_code"),
            [(n + 1, "Made", f"C{n}") for n in range(TERMS)],
        ),
    }


def prepare(data, work):
    english, spanish = (list(general_texts(data, language)) for language in ("en", "es"))
    texts = english + spanish
    for shuffled in (english, texts):
        random.Random(0).shuffle(shuffled)
    notes = [nerfw.Document(str(n), text, annotated=False) for n, text in enumerate(texts, 1)]
    files, rows_by_file = labelled_files(data, english) | {"text": notes}, tables(texts)
    for size, share in SIZES.items():
        (work / size / "annotators").mkdir(parents=True, exist_ok=True)
        (work / size / "study.toml").write_text(STUDY)
        for name, documents in files.items():
            nerfw.write(documents[: round(share * len(documents))], work / size / f"{name}.jsonl")
        nerfw.write(notes[: int(0.99 * share * len(notes))], work / size / "older.jsonl")
        for name, (header, rows) in rows_by_file.items():
            with (work / size / name).open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if name.endswith(".tsv") else ",")
                writer.writerows([header, *rows[: round(share * len(rows))]])


def serving_megabytes(arguments):
    """The server's peak after a request for each test note."""
    with subprocess.Popen([NERFW, *arguments], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stderr.readline().rpartition(":")[2])
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                for note in stream("test.jsonl"):
                    connection.request("POST", "/tag", json.dumps({"text": note.text}))
                    answer = connection.getresponse()
                    assert answer.read() and answer.status == 200
            status = Path(f"/proc/{server.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        finally:
            server.terminate()


def command_cost(command):
    """CPU seconds, which other load on the machine changes less than the clock's, and peak MB."""
    first, *rest = arguments = shlex.split(command)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    if first == "serve":
        megabytes = serving_megabytes(arguments)
    else:
        start = [sys.executable] if first == "python" else [NERFW, first]
        megabytes = measure(*start, *rest).megabytes
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes


def cost(name, warm_up):
    job = JOBS[name]

    def cleared(run):
        for folder in filter(None, ["out", MADE_ANEW.get(name)]):
            rmtree(folder, ignore_errors=True)
        copytree(job.starts_from, "out") if job.starts_from else Path("out").mkdir()
        if name == "first-night":
            Path("night").mkdir()
        return run()

    if warm_up:  # This imports and compiles.
        cleared(job.call or (lambda: command_cost(job.command)))
    call = job.call and cleared(lambda: timed(job.call, clock=process_time)[1])
    seconds, megabytes = cleared(lambda: command_cost(job.command))
    return {"command": seconds, "call": call, "megabytes": megabytes}


def run(name, work, sizes, again=False):
    """Of the first `sizes`, measure those with no figures yet, after the jobs that this needs."""
    for needed in JOBS[name].needs:
        run(needed, work, sizes)
    costs = []
    for size in JOBS[name].sizes[:sizes]:
        saved = work / "figures" / f"{name}.{size}.json"
        if again or not saved.exists():
            with chdir(work / size):
                saved.write_text(json.dumps(cost(name, warm_up=size == "small")))
        costs.append(json.loads(saved.read_text()))
    return costs


def row(name, costs):
    cells = [
        " / ".join(format(each[key], style) for each in costs if each[key] is not None)
        for key, style in (("command", ".2f"), ("call", ".2f"), ("megabytes", ",.0f"))
    ]
    growth = [
        f"{costs[2][key] / costs[1][key]:.1f}" for key in ("command", "megabytes") if costs[2:]
    ]
    return f"| {name} | {' | '.join(cells)} | {', '.join(growth)} |"


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("work", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--only", multiple=True, type=click.Choice(list(JOBS)), help="Repeatable.")
@click.option("--quick", is_flag=True, help="Leave out the tenfold input.")
@click.option("--again", is_flag=True, help="Measure anew what has figures already.")
def main(data: Path, work: Path, only: tuple[str, ...], quick: bool, again: bool) -> None:
    """DATA is the folder of corpora. WORK keeps the inputs and figures, so a run resumes."""
    logging.getLogger("nerfw").setLevel(logging.ERROR)
    if not (work / "figures").exists():
        prepare(data, work)
        (work / "figures").mkdir()
    print("| job | command, s | call, s | peak MB | growth in time, memory |")
    for name in only or JOBS:
        print(row(name, run(name, work, len(SIZES) - quick, again)), flush=True)


if __name__ == "__main__":
    main()
