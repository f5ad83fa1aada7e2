"""Scores and times the stages `context` and `attributes`. See context.md.

python benchmarks/context.py DATA rules|learned|few [--split test]
python benchmarks/context.py DATA speed --peer VENV/bin/python
"""

import argparse
import gzip
import random
import re
import resource
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter, process_time

from measuring import NERFW, timed

import nerfw
from nerfw import Document, Entity

HERE = Path(__file__).parent
CT_NAMES = "Negated=negated,Speculated=uncertain,History_of=historical"
CORPORA = {
    "kit": ("en", "en/negex-kit/{}.jsonl", ["negated", "hypothetical", "historical"]),
    "NUBes": ("es", "es/nubes/{}.jsonl.gz", ["negated", "uncertain"]),
    "CT-EBM-SP": ("es", "es/ct-ebm-sp/{}", ["negated", "uncertain", "historical"]),
}
LETTERS = {
    "n": "negated",
    "u": "uncertain",
    "y": "hypothetical",
    "h": "historical",
    "f": "family",
    "a": "allergy",
}


def read(data, corpus, split, with_cues=False):
    path = data / CORPORA[corpus][1].format(split)
    if corpus != "CT-EBM-SP":
        return list(nerfw.read(path))
    if with_cues:
        return list(nerfw.read(path, attributes=CT_NAMES))
    # Its annotators marked the cues as entities, which are a hint that real notes lack.
    return [
        note.with_entities([e for e in note.entities if not e.label.endswith("_cue")])
        for note in nerfw.read(path, attributes=CT_NAMES)
    ]


def read_swedish(split):
    path = HERE / "context-sv" / ("unseen.txt" if split == "test" else "dev.txt")
    for number, line in enumerate(path.read_text("utf-8").splitlines()):
        text, entities = "", []
        for place, piece in enumerate(re.split(r"\[(.*?)\]", line.replace("\\n", "\n"))):
            if place % 2:
                piece, _, letters = piece.partition("|")
                flags = {LETTERS[letter]: True for letter in letters}
                entities.append(Entity.at("Finding", len(text), len(text) + len(piece), **flags))
            text += piece
        yield Document(str(number), text, entities)


def stages_only(gold, language):
    return nerfw.train(gold, language, settings={"tagger": False})


def f1s(model, gold, names):
    scores = nerfw.evaluate(model, gold, keep_entities=True).attributes
    return {name: round(100 * scores[name].f1, 1) for name in names}


def rules(options):
    for corpus, (language, _, names) in CORPORA.items():
        gold = read(options.data, corpus, options.split)
        print(corpus, f1s(stages_only(None, language), gold, names))
    swedish = list(read_swedish(options.split))
    scores = nerfw.evaluate(stages_only(None, "sv"), swedish, keep_entities=True).attributes
    for name, counts in scores.items():
        print(f"Swedish {name}: {100 * counts.f1:.1f}, gold {counts.tp + counts.fn}")


def learned(options):
    for corpus, with_cues in [("NUBes", False), ("CT-EBM-SP", False), ("CT-EBM-SP", True)]:
        language, _, names = CORPORA[corpus]
        gold = read(options.data, corpus, "train", with_cues)
        model, seconds = timed(stages_only, gold, language, clock=process_time)
        size = sum(map(len, model.files().values())) / 1e6
        scores = f1s(model, read(options.data, corpus, options.split, with_cues), names)
        print(corpus + " with its cues" * with_cues, scores, f"{seconds:.1f} s, {size:.1f} MB")


def few(options):
    """The change from the rules' F1 after training on so many annotated entities, by seed."""
    for corpus, (language, _, names) in CORPORA.items():
        pool = read(options.data, corpus, "dev" if corpus == "kit" else "train")
        test = read(options.data, corpus, options.split)
        if corpus == "kit" and options.split == "dev":
            pool, test = pool[::2], pool[1::2]
        base = f1s(stages_only(None, language), test, names)
        for size in (5, 20, 100, 500):
            changes = []
            for seed in range(5):
                gold, count = [], 0
                for note in random.Random(seed).sample(pool, len(pool)):
                    if count < size and note.entities:
                        gold.append(note.with_entities(note.entities[: size - count]))
                        count += len(gold[-1].entities)
                scores = f1s(stages_only(gold, language), test, names)
                changes += [scores[name] - base[name] for name in names]
            print(f"{corpus}, {size}: from {min(changes):+.1f} to {max(changes):+.1f}")


def command_seconds(*command):
    """CPU and wall seconds."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), perf_counter() - start


def speed(options):
    model = nerfw.train(nerfw.read(options.data / "en/bc5cdr/train.tsv"), "en", jobs=1)
    plain = model.adjusted({"stages.context": False})
    texts = []
    for path in sorted((options.data / "en/unlabelled/clinical").glob("*.gz")):
        lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        texts += ["\n".join(lines[start : start + 5]) for start in range(0, len(lines), 5)]
    texts = random.Random(0).sample(texts, round(options.share * len(texts)))
    tagged = list(plain.tag_many(texts))
    print(f"{len(plain.pipeline.batch(tagged)):,} tokens")

    def bulk(tagger):
        return sum(len(note.entities) for note in tagger.tag_many(texts[: len(texts) // 3]))

    def small(tagger):
        return [tagger.tag("She denies chest pain and takes aspirin daily.") for _ in range(1000)]

    for work in (bulk, small):
        rounds = [[timed(work, m, clock=process_time)[1] for m in (plain, model)] for _ in range(4)]
        without, with_rules = map(min, zip(*rounds, strict=True))
        print(f"{work.__name__}: {without:.2f} s to {with_rules:.2f} s, {without / with_rules:.0%}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "model")
        nerfw.write(tagged, folder / "in.jsonl")
        tag = [NERFW, "tag", folder / "model", folder / "in.jsonl", "--jobs", 1, "-o"]
        commands = {
            "nerfw tag, no rules": [*tag, folder / "a.jsonl", "--set", "stages.context=false"],
            "nerfw tag": [*tag, folder / "b.jsonl"],
            "nerfw tag --keep-entities": [*tag, folder / "c.jsonl", "--keep-entities"],
        }
        if options.peer:
            peer = [options.peer, HERE / "context_peer.py", folder / "in.jsonl", folder / "d.jsonl"]
            commands["medspaCy, entities given"] = peer
        for title, command in commands.items():
            print("{}: {:.2f} s of CPU, {:.2f} s".format(title, *command_seconds(*command)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["rules", "learned", "few", "speed"])
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--peer", help="the Python of an environment with medspacy")
    parser.add_argument("--share", type=float, default=1.0, help="of the clinical text, for speed")
    arguments = parser.parse_args()
    globals()[arguments.part](arguments)
