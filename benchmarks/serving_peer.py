"""Starlette and uvicorn around spaCy's `ner` and medspaCy's ConText.

    python serving_peer.py TRAIN.jsonl MODEL

MODEL is made if it is missing: the efficiency config after a few updates, which is as slow as a
trained one. ConText is at its fastest, with spaCy's own tokenizer and sentencizer.
"""

import json
import socket
import sys
from pathlib import Path

import medspacy  # noqa: F401  It registers the component.
import spacy
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


def train(data, model):
    from spacy.cli.init_config import init_config
    from spacy.training import Example

    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency")
    nlp, examples = spacy.util.load_model_from_config(config, auto_fill=True), []
    for record in map(json.loads, data.read_text("utf-8").split("\n")[:80]):
        gold = nlp.make_doc(record["text"])
        spans = (gold.char_span(e["start"], e["end"], e["label"]) for e in record["entities"])
        gold.ents = spacy.util.filter_spans(filter(None, spans))
        examples.append(Example(nlp.make_doc(record["text"]), gold))
    optimizer = nlp.initialize(lambda: examples)
    for example in examples:
        nlp.update([example], sgd=optimizer)
    nlp.to_disk(model)


async def tag(request):
    doc = nlp(text := (await request.json())["text"])
    entities = [
        {"label": e.label_, "start": e.start_char, "end": e.end_char, **e._.context_attributes}
        for e in doc.ents
    ]
    return JSONResponse({"text": text, "entities": entities})


data, model = map(Path, sys.argv[1:])
if not model.exists():
    train(data, model)
nlp = spacy.load(model)
nlp.add_pipe("sentencizer")
nlp.add_pipe("medspacy_context")
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
app = Starlette(routes=[Route("/tag", tag, methods=["POST"])])
uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])
