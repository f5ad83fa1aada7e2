"""The other peer: spaCy's `ner` with its efficiency config, from and to JSON Lines.

    python benchmarks/spacy_peer.py train LANGUAGE TRAIN.jsonl DEV.jsonl MODEL
    python benchmarks/spacy_peer.py tag MODEL NOTES.jsonl

Where entities overlap it trains on the longest. It skips discontinuous ones.
"""

import json
import sys
from pathlib import Path

import spacy
from peer import records


def train(language, train_path, dev_path, model):
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as run
    from spacy.tokens import DocBin

    model, blank, paths = Path(model), spacy.blank(language), {}
    model.mkdir(exist_ok=True)
    for split, path in ("train", train_path), ("dev", dev_path):
        docs = DocBin()
        for record in records(Path(path)):
            doc = blank(record["text"])
            spans = [
                doc.char_span(each["start"], each["end"], each["label"], alignment_mode="expand")
                for each in record["entities"]
                if "fragments" not in each
            ]
            doc.ents = spacy.util.filter_spans(filter(None, spans))
            docs.add(doc)
        paths[f"paths.{split}"] = str(model / f"{split}.spacy")
        docs.to_disk(paths[f"paths.{split}"])
    init_config(lang=language, pipeline=["ner"], optimize="efficiency").to_disk(model / "ner.cfg")
    run(model / "ner.cfg", model, overrides=paths)


def tag(model, notes):
    nlp = spacy.load(Path(model, "model-best"))
    pairs = ((record["text"], record) for record in records(Path(notes)))
    # Memory grows with the batch, and the default is 1,000 notes.
    for doc, record in nlp.pipe(pairs, as_tuples=True, batch_size=32):
        entities = [
            {"label": each.label_, "start": each.start_char, "end": each.end_char}
            for each in doc.ents
        ]
        sys.stdout.write(json.dumps(record | {"entities": entities}) + "\n")


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
