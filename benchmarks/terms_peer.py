"""spaCy's PhraseMatcher as a command, at its fastest: the patterns are tokenized beforehand.

python terms_peer.py build PATTERNS LIST...
python terms_peer.py tag PATTERNS NOTES.jsonl > tagged.jsonl
"""

import csv
import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path

import spacy
import srsly
from spacy.matcher import PhraseMatcher
from spacy.util import filter_spans

action, saved, *inputs = sys.argv[1:]
nlp = spacy.blank("en")
if action == "build":
    patterns = defaultdict(set)
    for path in inputs:
        with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                patterns[row["label"]].add(
                    tuple(token.lower for token in nlp.make_doc(row["term"]))
                )
    srsly.write_msgpack(saved, {label: list(hashes) for label, hashes in patterns.items()})
else:
    matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
    for label, hashes in srsly.read_msgpack(saved).items():
        matcher.add(label, hashes)
    with Path(inputs[0]).open(encoding="utf-8") as file:
        for note in map(json.loads, file):
            spans = filter_spans(matcher(nlp.make_doc(note["text"]), as_spans=True))
            note["entities"] = [
                {
                    "label": span.label_,
                    "start": span.start_char,
                    "end": span.end_char,
                    "text": span.text,
                }
                for span in spans
            ]
            print(json.dumps(note))
