"""Trains nerfw's recipes and both peers on the same data, scores them, and times their tagging.

WORK keeps the models and the figures, so a run that was stopped goes on where it was.
"""

import json
import os
import random
import sys
from itertools import product
from pathlib import Path

import click
import crf
from crf import PEER, write_notes
from measuring import NERFW, measure
from terms import NCBI_LABELS

import nerfw
from nerfw.evaluation.calibration import Calibration

SPACY = [sys.executable, Path(__file__).with_name("spacy_peer.py")]
SYSTEMS = ["crfsuite", "spacy", "fast", "fast-unlabelled", "balanced"]
SLOW_SYSTEMS = ["bilstm-crf", "accurate", "taught"]
# The PubTator files keep each abstract whole, where the CoNLL files have single sentences.
CORPORA = crf.CORPORA | {
    "ncbi-pubtator": "en/ncbi-disease/pubtator/{}.txt",
    "bc5cdr-pubtator": "en/bc5cdr/pubtator/{}.txt",
}
# The packs' own encoders are likely better. These are the general ones that were measured.
ENCODERS = {
    "en": "FacebookAI/roberta-base",
    "es": "google-bert/bert-base-multilingual-cased",
    "sv": "FacebookAI/xlm-roberta-base",
}
FLAT = ["ncbi-pubtator", "bc5cdr-pubtator", "pharmaconer", "1177"]


class Trial:
    def __init__(self, data, work, corpus, system, seed, sample):
        self.system, self.language = system, CORPORA[corpus][:2]
        self.seed, self.sample = seed, sample
        self.folder = work / f"{corpus}-{sample or 'all'}-{seed}" / system
        self.texts = data / self.language / "unlabelled"
        self.model, self.found = self.folder / "model", self.file("found")
        self.folder.mkdir(parents=True, exist_ok=True)
        labels = dict.fromkeys(NCBI_LABELS, "Disease") if corpus == "ncbi-pubtator" else None
        for split in "train", "dev", "test":
            if not self.file(split).exists():
                documents = nerfw.read(data / CORPORA[corpus].format(split), labels=labels)
                if sample and split == "train":
                    documents = random.Random(seed).sample(documents, sample)
                nerfw.write(documents, self.file(split))

    def file(self, name):
        return self.folder / f"{name}.jsonl"

    def train(self, jobs, cache):
        train, dev = self.file("train"), self.file("dev")
        if self.system == "crfsuite":
            return measure(*PEER, "train", train, self.model)
        if self.system == "spacy":
            return measure(*SPACY, "train", self.language, train, dev, self.model)
        domains = [self.texts / "clinical"] if self.sample else sorted(self.texts.iterdir())
        texts = [f"--unlabelled={domain}" for domain in domains]
        # Whoever has annotated a few documents has no dev data.
        neural = texts if self.sample else [*texts, "--dev", dev]
        flags = {
            "fast": ["--recipe=fast"],
            "fast-unlabelled": ["--recipe=fast", *texts],
            "taught": [*neural, "--teacher", self.folder.with_name("accurate") / "model"],
        }.get(self.system, [f"--recipe={self.system}", *neural])
        if self.system == "accurate":
            flags.append(f"--set=tagger.encoder={ENCODERS[self.language]}")
        seed = 0 if self.sample else self.seed  # Samples differ in their documents alone.
        flags += [f"--lang={self.language}", f"--seed={seed}", f"--jobs={jobs}"]
        flags += [f"--cache={cache}"] if cache else []
        return measure(NERFW, "train", train, *flags, "-o", self.model)

    def tag(self, notes):
        if self.system == "crfsuite":
            return measure(*PEER, "tag", self.model, notes, self.found)
        if self.system == "spacy":
            return measure(*SPACY, "tag", self.model, notes, stdout=self.found)
        return measure(NERFW, "tag", self.model, notes, "--jobs=1", stdout=self.found)

    def train_and_score(self, jobs, cache):
        cost, gold = self.train(jobs, cache), nerfw.read(self.file("test"))
        bare = self.file("bare")
        nerfw.write([nerfw.Document(each.id, each.text) for each in gold], bare)
        self.tag(bare)
        found = nerfw.read(self.found)
        calibration = Calibration.of(
            (entity.score, entity.key in {each.key for each in wanted.entities})
            for wanted, document in zip(gold, found, strict=True)
            for entity in document.entities
        )
        scores = nerfw.score(gold, found)
        figures = f"F1 {100 * scores.f1:.2f}"
        if split := scores.shapes.get("discontinuous"):
            figures += f", discontinuous {100 * split.f1:.1f}"
        figures += f", ECE {calibration.ece:.3f}" if calibration else ""
        return f"{figures}; training {cost.seconds:.1f} s, {cost.megabytes:.0f} MB"

    def time_tagging(self, tokens):
        tokens //= 20 if self.system == "accurate" else 1
        notes = self.file(f"notes-{tokens}")
        count, cost = write_notes(self.texts, tokens, notes), self.tag(notes)
        return f"tagging {count / cost.seconds:,.0f} tokens/s, {cost.megabytes:.0f} MB"


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("work", type=Path)
@click.option("--corpus", "corpora", multiple=True, type=click.Choice(CORPORA), default=FLAT)
@click.option(
    "--system", "systems", multiple=True, type=click.Choice(SYSTEMS + SLOW_SYSTEMS), default=SYSTEMS
)
@click.option("--seed", "seeds", multiple=True, type=int, default=[0])
@click.option("--sample", type=int, help="Train on so many documents, and the clinical text alone.")
@click.option("--jobs", default=1, help="Cores for nerfw's training.")
@click.option("--cache", type=Path, help="Share what is pretrained. The times then leave that out.")
@click.option("--tokens", default=3_000_000, help="How much to tag. 0 times no tagging.")
def main(data, work, corpora, systems, seeds, sample, jobs, cache, tokens):
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for corpus, system, seed in product(corpora, systems, seeds):
        trial = Trial(data, work, corpus, system, seed, sample)
        if not (kept := trial.folder / "figures.json").exists():
            kept.write_text(json.dumps(trial.train_and_score(jobs, cache)))
        speed = [trial.time_tagging(tokens)] if tokens else []
        title = f"{trial.folder.parent.name}, {system}"
        click.echo("; ".join([f"{title}: {json.loads(kept.read_text())}", *speed]))


if __name__ == "__main__":
    main()
