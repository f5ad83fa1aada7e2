"""Simulates annotation with the gold of public corpora. See annotating.md.

python benchmarks/annotating.py DATA select|suspects|inputs|speed [--cache DIR] [--results FILE]
"""

import argparse
import json
import logging
import random
import re
import tempfile
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np
from measuring import NERFW, measure
from msgspec.structs import replace

import nerfw

CORPORA = {
    "bc5cdr": "en/bc5cdr/pubtator/{}.txt",
    "pharmaconer": "es/pharmaconer/{}",
    "ct-ebm-sp": "es/ct-ebm-sp/{}",
}
UNLABELLED = {
    "en": ["clinical", "medical/biomedical-articles.txt.gz"],
    "es": ["clinical", "medical"],
}
ROUNDS, NOTES_A_ROUND = 5, 10
SPOILED_SHARE = 0.1


def spoiled(documents, kind, seed):
    """A tenth of the entities deleted, relabelled, or made a word longer or shorter.

    Also gives what a suspect must be, exactly, to count: the deleted entity, or the changed one.
    """
    rng = random.Random(seed)
    places = [(number, entity) for number, note in enumerate(documents) for entity in note.entities]
    labels = [entity.label for _, entity in places]
    entities, wrong = [list(note.entities) for note in documents], set()
    for number, entity in rng.sample(places, round(SPOILED_SHARE * len(places))):
        changed = None
        if kind == "label":
            others = [label for label in rng.sample(labels, 200) if label != entity.label]
            changed = replace(entity, label=others[0])
        elif kind == "bounds":
            changed = with_other_bounds(entity, documents[number].text, rng)
        entities[number].remove(entity)
        entities[number] += [changed] if changed else []
        wrong.add((documents[number].id, (changed or entity).key))
    return list(map(nerfw.Document.with_entities, documents, entities)), wrong


def with_other_bounds(entity, text, rng):
    start, end = entity.fragments[0]
    spans = []
    if before := re.search(r"\w+\W*\Z", text[max(start - 40, 0) : start]):
        spans.append((start - len(before[0]), end))
    if after := re.match(r"\W*\w+", text[end:]):
        spans.append((start, end + after.end()))
    if len(words := list(re.finditer(r"\w+", text[start:end]))) > 1:
        spans += [(start + words[1].start(), end), (start, start + words[-2].end())]
    return replace(entity, fragments=(rng.choice(spans),), text="")


class Corpus:
    def __init__(self, name, arguments):
        self.path, self.language = str(arguments.data / CORPORA[name]), CORPORA[name][:2]
        self.data, texts = arguments.data, arguments.data / self.language / "unlabelled"
        self.options = {
            "unlabelled": [texts / part for part in UNLABELLED[self.language]],
            "cache": arguments.cache,
            "jobs": 1,
            "settings": {"stages.context": False, "stages.attributes": False},
        }
        if arguments.plain:
            del self.options["unlabelled"]
        if arguments.linear:
            self.options["settings"]["tagger.hidden"] = 0
        self.scored = arguments.scored
        self.read = cache(lambda split: nerfw.read(self.path.format(split), tolerate_slips=True))

    def train(self, documents):
        return nerfw.train(documents, self.language, **self.options)

    def scores(self, model):
        return nerfw.evaluate(model, self.read(self.scored))


def select(corpus, seed):
    """Ten random notes and five rounds of ten, against random text of that size and of twice it."""
    pool = corpus.read("train") + (corpus.read("dev") if corpus.scored == "test" else [])
    pool = random.Random(seed).sample(pool, len(pool))
    by_id, chosen = {note.id: note for note in pool}, pool[:NOTES_A_ROUND]
    for _ in range(ROUNDS):
        found = nerfw.select(corpus.train(chosen), pool, NOTES_A_ROUND)
        chosen = chosen + [by_id[note.id] for note in found]
    model = corpus.train(chosen)
    totals = model.pipeline.batch(pool, []).document_bounds
    models = {"selected": model}
    for name, times in {"random": 1, "twice": 2}.items():
        models[name] = corpus.train(pool[: np.abs(totals - times * model.training.tokens).argmin()])
    return {
        f"{name} {figure}": value
        for name, model in models.items()
        for figure, value in {
            "F1": 100 * corpus.scores(model).f1,
            "tokens": model.training.tokens,
            "entities": model.training.entities,
        }.items()
    }


def suspects(corpus, seed, kind):
    """The share of the spoiled entities that are among as many top suspects."""
    documents, wrong = spoiled(corpus.read(corpus.scored), kind, seed)
    ranked = nerfw.find_suspects(documents, corpus.language, **corpus.options).ranked
    top = {(suspect.document.id, suspect.entity.key) for suspect in ranked[: len(wrong)]}
    return {"spoiled": len(wrong), "found": 100 * len(top & wrong) / len(wrong)}


def inputs(corpus, seed):
    """Twenty BC5CDR documents: alone, and beside NCBI-disease."""
    subtypes = ["SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention"]
    outside = nerfw.read(
        corpus.data / "en/ncbi-disease/pubtator/train.txt",
        labels={"*": "*"} | dict.fromkeys(subtypes, "Disease"),
    )
    local = random.Random(seed).sample(corpus.read("train"), 20)
    return {
        f"{name} {label}": 100 * counts.f1
        for name, documents in {"alone": local, "combined": [outside, local]}.items()
        for label, counts in corpus.scores(corpus.train(documents)).types.items()
    }


def speed(corpus, count, jobs):
    """Both commands on notes of three random sentences, so that few are near-copies."""
    texts = [note.text for split in ("train", "dev", "test") for note in corpus.read(split)]
    sentences, rng = [part for text in texts for part in text.split(". ")], random.Random(0)
    notes = (
        nerfw.Document(str(number), ". ".join(rng.sample(sentences, 3)), annotated=False)
        for number in range(count)
    )
    with tempfile.TemporaryDirectory() as name:
        model, pool, output = (Path(name, part) for part in ("model", "pool.jsonl", "out.jsonl"))
        nerfw.train(corpus.read("train")[:50], corpus.language).save(model)
        nerfw.write(notes, pool)
        for command in [["tag"], ["select", "-n", 100]] * 2:
            cost = measure(NERFW, *command, model, pool, "-o", output, "--jobs", jobs)
            print(f"{command[0]}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=["select", "suspects", "inputs", "speed"])
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--kinds", nargs="+", default=["deleted", "label", "bounds"])
    parser.add_argument("--scored", choices=["dev", "test"], default="test")
    parser.add_argument("--linear", action="store_true", help="No hidden layer, which is faster.")
    parser.add_argument("--plain", action="store_true", help="No unlabelled text.")
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="Keep the word vectors here.")
    parser.add_argument("--results", type=Path, help="Keep each run here, and go on from it.")
    arguments = parser.parse_args()
    logging.getLogger("nerfw").setLevel(logging.ERROR)
    if arguments.task == "speed":
        return speed(Corpus("bc5cdr", arguments), arguments.notes, arguments.jobs)

    task, saved = globals()[arguments.task], arguments.results
    flags = [flag for flag in ("linear", "plain") if getattr(arguments, flag)]
    results = json.loads(saved.read_text()) if saved and saved.exists() else {}
    for name in ["bc5cdr"] if task is inputs else arguments.corpora:
        corpus = Corpus(name, arguments)
        for variant in [[kind] for kind in arguments.kinds] if task is suspects else [[]]:
            title = " ".join([arguments.task, name, *variant, arguments.scored, *flags])
            runs = results.setdefault(title, {})
            for seed in arguments.seeds:
                if str(seed) not in runs:
                    runs[str(seed)] = task(corpus, seed, *variant)
                    if saved:
                        saved.write_text(json.dumps(results))
            print(f"{title}, seeds {', '.join(runs)}", flush=True)
            for figure in next(iter(runs.values())):
                values = [run[figure] for run in runs.values()]
                print(f"  {figure}: {mean(values):.1f} ({min(values):.1f} to {max(values):.1f})")
    return None


if __name__ == "__main__":
    main()
