"""Term lists: accuracy as notes and annotations are added, speed, and growth with the list.

python benchmarks/terms.py DATA accuracy [--corpus NAME] [--split test] [--cache FOLDER]
python benchmarks/terms.py DATA drugs | speed | size [--names N] [--no-linker]
"""

import argparse
import gzip
import json
import logging
import os
import re
import sys
from itertools import count, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from measuring import NERFW, measure

import nerfw

MEDIC, MESH = "en/terms/medic.tsv.gz", "en/terms/mesh-chemicals.tsv.gz"
CORPORA = {
    "bc5cdr": ("en", [MEDIC, MESH], "en/bc5cdr/pubtator/{}.txt"),
    "ncbi": ("en", [MEDIC], "en/ncbi-disease/pubtator/{}.txt"),
    "codiesp": ("es", ["es/terms/cie-10.tsv.gz"], "es/codiesp/{}.jsonl.gz"),
}
NCBI_LABELS = ("SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention")
DRUGS = """acetaminophen albuterol allopurinol amlodipine amoxicillin aspirin atorvastatin
carvedilol clindamycin clopidogrel dexamethasone doxycycline fluoxetine furosemide gabapentin
hydrochlorothiazide ibuprofen insulin levothyroxine lisinopril losartan meloxicam metformin
metoprolol naproxen omeprazole prednisone sertraline simvastatin warfarin""".split()  # noqa: SIM905
ONLY_TERMS = {"stages": ["terms"]}
PEER = sys.executable, Path(__file__).with_name("terms_peer.py")


def accuracy(options, scratch):
    language, lists, parts = CORPORA[options.corpus]
    labels = dict.fromkeys(NCBI_LABELS, "Disease") if options.corpus == "ncbi" else None
    train, test = (
        nerfw.read(options.data / parts.format(part), labels=labels)
        for part in ("train", options.split)
    )
    texts = [options.data / language / "unlabelled" / kind for kind in ("clinical", "medical")]
    print("| annotated documents | without unlabelled text | with it |")
    for size in (0, 5, 20, len(train)):
        scores = []
        for unlabelled in (), texts:
            seeds = range(options.samples if 0 < size < len(train) else 1)
            models = (
                nerfw.train(
                    Random(seed).sample(train, size) or None,
                    language,
                    terms=[options.data / path for path in lists],
                    unlabelled=unlabelled,
                    settings=ONLY_TERMS,
                    cache=options.cache or scratch,
                    jobs=1,
                )
                for seed in seeds
            )
            scores.append(", ".join(f"{100 * nerfw.evaluate(m, test).f1:.1f}" for m in models))
        print(f"| {size} | {' | '.join(scores)} |", flush=True)


def drug_list(scratch):
    rows = "".join(f"{drug}\tChemical\n" for drug in DRUGS)
    (scratch / "drugs.tsv").write_text(f"term\tlabel\n{rows}")
    return scratch / "drugs.tsv"


def drugs(options, scratch):
    """How many mentions of thirty drugs in the visit notes a BC5CDR model finds."""
    train = nerfw.read(options.data / CORPORA["bc5cdr"][2].format("train"))
    notes = nerfw.read(options.data / "en/aci-bench-notes.csv")
    pattern = re.compile(rf"\b(?:{'|'.join(DRUGS)})\b", re.IGNORECASE)
    large = [options.data / MEDIC, options.data / MESH]
    for name, lists in {"no list": None, "thirty": [drug_list(scratch)], "large": large}.items():
        model = nerfw.train(train, "en", terms=lists, settings={"stages.linker": False}, jobs=1)
        found = [
            any(e.label == "Chemical" and e.start <= match.start() < e.end for e in note.entities)
            for note in model.tag_many(notes)
            for match in pattern.finditer(note.text)
        ]
        print(f"{name}: {sum(found)} of {len(found)}", flush=True)


def cpu(*command, **streams):
    """A command's CPU seconds, which a busy machine changes little, and its cost."""
    before = os.times()
    cost = measure(*command, **streams)
    after = os.times()
    seconds = sum(after[2:4]) - sum(before[2:4])
    return seconds, f"{seconds:.1f} s of CPU, {cost.seconds:.1f} s in all, {cost.megabytes:.0f} MB"


def write_notes(data, path, lines):
    with gzip.open(data / "en/unlabelled/medical/pmc-rct-fulltext.txt.gz", "rt") as file:
        text = list(islice(file, lines))
    notes = [{"id": str(n), "text": "".join(text[n : n + 5])} for n in range(0, len(text), 5)]
    path.write_text("".join(f"{json.dumps(note)}\n" for note in notes))
    return sum(len(line.split()) for line in text)


def speed(options, scratch):
    notes, model, patterns = scratch / "notes.jsonl", scratch / "model", scratch / "patterns"
    print(f"{write_notes(options.data, notes, options.lines):,} words")
    for lists in [drug_list(scratch)], [options.data / MESH]:
        measure(
            NERFW, "train", "--lang", "en", "--terms", *lists, "--set", "stages=terms", "-o", model
        )
        measure(NERFW, "tag", model, "--text", "Given aspirin (ASA).")  # It may compile kernels.
        measure(*PEER, "build", patterns, *lists)
        ours, our_cost = cpu(NERFW, "tag", model, notes, "--jobs", 1)
        theirs, their_cost = cpu(*PEER, "tag", patterns, notes)
        print(f"{lists[0].name}: {theirs / ours:.1f}x; {our_cost}; spaCy {their_cost}", flush=True)


def size(options, scratch):
    """The default model, with its linker. Beyond the real names come numbered variants of them."""
    with gzip.open(options.data / MESH, "rt", encoding="utf-8") as file:
        header, *rows = (line.rstrip("\n").split("\t") for line in file)
    made = (
        (f"{code}-{copy}", label, f"{term} variant {copy}") if copy else (code, label, term)
        for copy in count()
        for code, label, term in rows
    )
    terms, model, notes = scratch / "terms.tsv", scratch / "model", scratch / "notes.jsonl"
    with terms.open("w", encoding="utf-8") as file:
        print(*header, sep="\t", file=file)
        file.writelines("\t".join(row) + "\n" for row in islice(made, options.names or len(rows)))
    stages = ["--set", "stages.linker=false"] * options.no_linker
    print("build:", cpu(NERFW, "train", "--lang", "en", "--terms", terms, *stages, "-o", model)[1])
    print(f"model: {sum(file.stat().st_size for file in model.rglob('*')) / 1e6:.0f} MB")
    start = NERFW, "tag", model, "--text", "No aspirin (ASA) or metformins."
    measure(*start)
    print("start:", cpu(*start)[1])
    words = write_notes(options.data, notes, options.lines)
    print(f"{words:,} words:", cpu(NERFW, "tag", model, notes, "--jobs", 1)[1])


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (accuracy, drugs, speed, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--corpus", choices=CORPORA, default="bc5cdr")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--names", type=int)
    parser.add_argument("--no-linker", action="store_true")
    parser.add_argument("--lines", type=int, default=25_000)
    arguments = parser.parse_args()
    logging.getLogger("nerfw").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        tasks[arguments.task](arguments, Path(folder))
