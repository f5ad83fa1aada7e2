"""Trains nerfw's recipes and both peers on the same data, scores them, and times their tagging.

WORK keeps the models and the figures, so a run that was stopped goes on where it was.
"""

import json
import os
import sys
from pathlib import Path

import click
from crf import CORPORA, PEER, write_notes
from measuring import NERFW, measure

import nerfw
from nerfw.evaluation.calibration import Calibration

SPACY = [sys.executable, Path(__file__).with_name("spacy_peer.py")]
SYSTEMS = ["crfsuite", "spacy", "fast", "fast-unlabelled", "bilstm-crf", "accurate", "taught"]
# The packs' own encoders are likely better. These are the general ones that were measured.
ENCODERS = {
    "en": "FacebookAI/roberta-base",
    "es": "google-bert/bert-base-multilingual-cased",
    "sv": "FacebookAI/xlm-roberta-base",
}
FLAT = ["ncbi-disease", "bc5cdr", "pharmaconer", "1177"]


class Trial:
    def __init__(self, data, work, corpus, system):
        self.system, self.language = system, CORPORA[corpus][:2]
        self.folder, self.texts = work / corpus, data / self.language / "unlabelled"
        self.model, self.found = self.folder / system, self.folder / f"{system}.found.jsonl"
        self.folder.mkdir(parents=True, exist_ok=True)
        for split in "train", "dev", "test":
            if not self.file(split).exists():
                nerfw.write(nerfw.read(data / CORPORA[corpus].format(split)), self.file(split))

    def file(self, name):
        return self.folder / f"{name}.jsonl"

    def train(self):
        train, dev = self.file("train"), self.file("dev")
        if self.system == "crfsuite":
            return measure(*PEER, "train", train, self.model)
        if self.system == "spacy":
            return measure(*SPACY, "train", self.language, train, dev, self.model)
        texts = [f"--unlabelled={domain}" for domain in sorted(self.texts.iterdir())]
        neural = [*texts, "--dev", dev, "--cache", self.folder / f"{self.system}.cache"]
        flags = {
            "fast": ["--recipe=fast"],
            "fast-unlabelled": ["--recipe=fast", *texts],
            "bilstm-crf": ["--recipe=bilstm-crf", *neural],
            "accurate": ["--recipe=accurate", *neural],
            "taught": [*texts, "--dev", dev, "--teacher", self.folder / "accurate"],
        }[self.system]
        if self.system == "accurate":
            flags.append(f"--set=tagger.encoder={ENCODERS[self.language]}")
        language = f"--lang={self.language}"
        return measure(NERFW, "train", train, language, *flags, "--jobs=1", "-o", self.model)

    def tag(self, notes):
        if self.system == "crfsuite":
            return measure(*PEER, "tag", self.model, notes, self.found)
        if self.system == "spacy":
            return measure(*SPACY, "tag", self.model, notes, stdout=self.found)
        return measure(NERFW, "tag", self.model, notes, "--jobs=1", stdout=self.found)

    def train_and_score(self):
        cost, gold = self.train(), nerfw.read(self.file("test"))
        bare = self.file(f"{self.system}.test")
        nerfw.write([nerfw.Document(each.id, each.text) for each in gold], bare)
        self.tag(bare)
        found = nerfw.read(self.found)
        calibration = Calibration.of(
            (entity.score, entity.key in {each.key for each in wanted.entities})
            for wanted, document in zip(gold, found, strict=True)
            for entity in document.entities
        )
        figures = f"F1 {100 * nerfw.score(gold, found).f1:.1f}"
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
@click.option("--system", "systems", multiple=True, type=click.Choice(SYSTEMS), default=SYSTEMS)
@click.option("--tokens", default=3_000_000, help="How much to tag. 0 times no tagging.")
def main(data, work, corpora, systems, tokens):
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for corpus in corpora:
        for system in systems:
            trial = Trial(data, work, corpus, system)
            if not (kept := trial.folder / f"{system}.json").exists():
                kept.write_text(json.dumps(trial.train_and_score()))
            speed = [trial.time_tagging(tokens)] if tokens else []
            click.echo("; ".join([f"{corpus}, {system}: {json.loads(kept.read_text())}", *speed]))


if __name__ == "__main__":
    main()
