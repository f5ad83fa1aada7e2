"""The peer: a python-crfsuite tagger as users write it, from and to JSON Lines.

    python benchmarks/peer.py train TRAIN.jsonl MODEL [--vectors FILE --as rawemb|binemb]
    python benchmarks/peer.py tag MODEL NOTES.jsonl OUT.jsonl [the same options]

It gives no scores. Where entities overlap it trains on the longest. It skips discontinuous ones.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pycrfsuite

TOKEN = re.compile(r"\w+|[^\w\s]")
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s+[^\Wa-záéíóúåäö\d])|$)", re.MULTILINE)
Embedded = dict[str, dict[str, float]]


def sentences(text: str) -> Iterator[list[re.Match[str]]]:
    for sentence in SENTENCE.finditer(text):
        yield list(TOKEN.finditer(text, *sentence.span()))


def shape(word: str) -> str:
    marks = [
        "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word
    ]
    return "".join(mark for n, mark in enumerate(marks) if n == 0 or mark != marks[n - 1])


def features(words: list[str], embedded: Embedded) -> list[Any]:
    lowered = [word.lower() for word in words]
    own = [
        [f"w={low}", f"s={shape(word)}"]
        + [f"p{n}={low[:n]}" for n in (2, 3, 4)]
        + [f"e{n}={low[-n:]}" for n in (2, 3, 4)]
        for word, low in zip(words, lowered, strict=True)
    ]
    items: list[Any] = []
    for token in range(len(words)):
        names, amounts = ["bias"], {}
        for offset, prefix in ((-2, "-2"), (-1, "-1"), (0, "0"), (1, "+1"), (2, "+2")):
            if 0 <= token + offset < len(words):
                names += [prefix + name for name in own[token + offset]]
                if vector := embedded.get(lowered[token + offset]):
                    amounts[prefix] = vector
            else:
                names.append(prefix + "outside")
        if token > 0:
            names.append(f"-1|0={lowered[token - 1]}|{lowered[token]}")
        if token + 1 < len(words):
            names.append(f"0|+1={lowered[token]}|{lowered[token + 1]}")
        items.append(dict.fromkeys(names, 1.0) | amounts if embedded else names)
    return items


def gold_tags(tokens: list[re.Match[str]], entities: list[dict[str, Any]]) -> list[str]:
    tags = ["O"] * len(tokens)
    for entity in entities:
        start, end = entity["start"], entity["end"]
        if start < tokens[-1].end() and end > tokens[0].start():
            inside = [n for n, t in enumerate(tokens) if t.start() < end and t.end() > start]
            if all(tags[n] == "O" for n in inside):
                for n in inside:
                    tags[n] = ("B-" if n == inside[0] else "I-") + entity["label"]
    return tags


def records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8", newline="\n") as lines:
        yield from map(json.loads, lines)


def train(data: Path, model: Path, embedded: Embedded) -> None:
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": 0.1, "c2": 0.1, "max_iterations": 100})
    if embedded:  # Or features whose amounts sum below zero would be dropped.
        trainer.set("feature.minfreq", -1e30)
    for record in records(data):
        entities = [entity for entity in record["entities"] if "fragments" not in entity]
        entities.sort(key=lambda entity: entity["start"] - entity["end"])
        for tokens in sentences(record["text"]):
            trainer.append(features([t[0] for t in tokens], embedded), gold_tags(tokens, entities))
    trainer.train(str(model))


def find(tagger: pycrfsuite.Tagger, text: str, embedded: Embedded) -> list[dict[str, Any]]:
    entities: list[dict[str, Any]] = []
    for tokens in sentences(text):
        previous = "O"
        found = tagger.tag(features([t[0] for t in tokens], embedded))
        for token, name in zip(tokens, found, strict=True):
            if name[0] == "I" and name[1:] == previous[1:]:
                entities[-1]["end"] = token.end()
            elif name != "O":
                entities.append({"label": name[2:], "start": token.start(), "end": token.end()})
            previous = name
    return entities


def tag(model: Path, notes: Path, output: Path, embedded: Embedded) -> None:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    with output.open("w", encoding="utf-8") as out:
        for record in records(notes):
            entities = find(tagger, record["text"], embedded)
            out.write(json.dumps(record | {"entities": entities}) + "\n")


def embedding_features(path: Path, kind: str) -> Embedded:
    """Made once per word, from word2vec text."""
    import numpy as np

    rows = [line.split(" ") for line in path.read_text(encoding="utf-8").split("\n")[1:-1]]
    matrix = np.array([row[1:] for row in rows], float)
    names = [f"d{n}" for n in range(matrix.shape[1])]
    if kind == "binemb":
        high, low = matrix.mean(0, where=matrix > 0), matrix.mean(0, where=matrix < 0)
        matrix = np.hstack([matrix > high, matrix < low]).astype(float)
        names = [name + sign for sign in "+-" for name in names]
    return {
        row[0]: {name: amount for name, amount in zip(names, vector, strict=True) if amount}
        for row, vector in zip(rows, matrix.tolist(), strict=True)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "tag"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--as", dest="kind", choices=["rawemb", "binemb"])
    given = parser.parse_args()
    vectors = embedding_features(given.vectors, given.kind) if given.vectors else {}
    if given.action == "train":
        train(given.paths[0], given.paths[1], vectors)
    else:
        tag(given.paths[0], given.paths[1], given.paths[2], vectors)
