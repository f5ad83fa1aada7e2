"""The default CRF's CPU time beside another installation's, such as an earlier release.

The two take turns, so that a busy machine slows both alike. Stages are left out.
"""

import csv
import logging
import subprocess
import sys
from pathlib import Path
from time import process_time

import click
from measuring import timed
from robustness import CORPORA

import nerfw

ROUNDS = {"train": 2, "tag": 15}


def jobs(data):
    """Each job by name. Training comes first, and leaves the model that tags."""
    models, named = {}, {}

    def train(corpus, documents):
        language = CORPORA[corpus][:2]
        settings = {"stages": []} if hasattr(nerfw.configure(language), "stages") else {}
        models[corpus] = nerfw.train(documents, language, jobs=1, settings=settings)

    def add_tagging(name, corpus, texts):
        named[f"tag {name}"] = lambda: list(models[corpus].tag_many(texts))

    for corpus in "bc5cdr", "pharmaconer":
        gold, dev = (list(nerfw.read(data / CORPORA[corpus].format(n))) for n in ("train", "dev"))
        named[f"train {corpus}"] = lambda corpus=corpus, gold=gold: train(corpus, gold)
        add_tagging(corpus, corpus, [document.text for document in dev])
    with (data / "en/aci-bench-notes.csv").open(encoding="utf-8", newline="") as file:
        add_tagging("visit notes", "bc5cdr", [row["note"] for row in csv.DictReader(file)] * 5)
    return named


def serve(data):
    logging.getLogger("nerfw").setLevel(logging.ERROR)
    named = jobs(data)
    print(",".join(named), flush=True)
    for line in sys.stdin:
        print(timed(named[line.strip()], clock=process_time)[1], flush=True)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("other_python", required=False)
def main(data, other_python):
    if not other_python:
        serve(data)
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [
        subprocess.Popen([python, __file__, data], **pipes)
        for python in (sys.executable, other_python)
    ]
    names, _ = (worker.stdout.readline().strip().split(",") for worker in workers)

    def seconds(worker, name):
        print(name, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    for name in names:
        rounds = [
            [seconds(worker, name) for worker in workers] for _ in range(ROUNDS[name.split()[0]])
        ]
        this, other = map(min, zip(*rounds, strict=True))
        print(f"| {name} | {other:.3f} s | {this:.3f} s | {this / other:.2f}x |")
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    main()
