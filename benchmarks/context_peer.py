"""medspaCy's ConText at its fastest: spaCy's own tokenizer and sentencizer, and entities given.

python context_peer.py IN.jsonl OUT.jsonl
"""

import json
import sys

import medspacy  # noqa: F401  It registers the component.
import spacy

nlp = spacy.blank("en")
sentencizer, context = nlp.add_pipe("sentencizer"), nlp.add_pipe("medspacy_context")
with open(sys.argv[1], encoding="utf-8") as notes, open(sys.argv[2], "w") as output:  # noqa: PTH123
    for line in notes:
        note = json.loads(line)
        doc = sentencizer(nlp.make_doc(note["text"]))
        offsets = [(e["start"], e["end"], e["label"]) for e in note["entities"] if "start" in e]
        spans = [doc.char_span(*offset, alignment_mode="expand") for offset in offsets]
        doc.ents = spacy.util.filter_spans([span for span in spans if span])
        note["entities"] = [
            {"start": span.start_char, "end": span.end_char, **span._.context_attributes}
            for span in context(doc).ents
        ]
        print(json.dumps(note), file=output)
