"""Probabilities of spans, each from a tagger that never saw the span's note."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import get_ident

import numpy as np

from nerfw.annotation.candidates import Candidates
from nerfw.chain.spans import Spans
from nerfw.data import Document
from nerfw.errors import InputError
from nerfw.experiments.splits import folds
from nerfw.native.arrays import Floats, Ints, items_of
from nerfw.pipeline import Pipeline
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import TrainingData
from nerfw.progress import log, progress

_FOLDS = 3


def out_of_fold(shared: Pipeline, batch: Batch, given: Candidates) -> tuple[Candidates, Floats]:
    """The `given` spans and those that the taggers find, and the probability of each.

    The representations and the term lists of `shared` are fitted, and serve every fold.
    """
    texts, labels = [note.text for note in batch.documents], batch.labels
    if len({note.text for note in batch.documents if note.entities}) < _FOLDS:
        raise InputError(
            f"Suspects are found by comparing notes, so {_FOLDS} or more must have entities. "
            "Annotate more, or cut a long document into several."
        )
    # Dealt apart, so that every tagger has entities to learn from.
    has_entities = np.array([bool(note.entities) for note in batch.documents])
    parts: list[Ints] = []
    annotated = np.flatnonzero(has_entities)
    for number, (_, held) in enumerate(folds([texts[n] for n in annotated], _FOLDS, shared.seed)):
        parts.append(np.union1d(annotated[held], np.flatnonzero(~has_entities)[number::_FOLDS]))
    results = []
    with progress("Folds", _FOLDS) as advance:
        for notes in parts:
            others = np.setdiff1d(np.arange(len(texts)), notes)
            pipeline = _trained(shared, [batch.documents[note] for note in others])
            tokens, _ = items_of(batch.document_bounds, notes)
            inside = given[np.isin(batch.document_ids[given.starts], notes)]
            spans = _moved(inside, np.searchsorted(tokens, inside.starts))
            held_out = [batch.documents[note].with_entities(()) for note in notes]
            spans, probabilities = _judged(pipeline, pipeline.batch(held_out), spans, labels)
            results.append((_moved(spans, tokens[spans.starts]), probabilities))
            advance(1)
    everything = Candidates.union(*(spans for spans, _ in results))
    joined = np.zeros(len(everything))
    for spans, probabilities in results:
        joined[everything.find(spans)] = probabilities
    return everything, joined


def _moved(spans: Candidates, starts: Ints) -> Candidates:
    return Candidates(starts, starts + spans.ends - spans.starts, spans.labels)


def _trained(shared: Pipeline, documents: Sequence[Document]) -> Pipeline:
    slots = {"tokenizer", "terms", *shared.representations()} & shared.parts.keys()
    built = {slot: shared.parts[slot] for slot in slots}
    pipeline = Pipeline(
        shared.config,
        only=["tagger"],
        built=built,
        registry=shared.registry,
        jobs=shared.jobs,
        cache=shared.cache,
    )
    batch = pipeline.batch(documents)
    with _quiet():
        for slot, part in pipeline.parts.items():
            if slot not in built:
                part.fit_to(TrainingData(batch, batch, None))
    return pipeline


@contextmanager
def _quiet() -> Iterator[None]:
    """What training would say of each fold, `check` says of the whole corpus."""

    thread = get_ident()

    def is_told(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR or record.thread != thread

    log.addFilter(is_told)
    try:
        yield
    finally:
        log.removeFilter(is_told)


def _judged(
    pipeline: Pipeline, batch: Batch, given: Candidates, labels: list[str]
) -> tuple[Candidates, Floats]:
    readable = pipeline.tokenizer.for_tagger(batch)
    scores = pipeline.tagger.chain_scores(readable)
    found = pipeline.scheme.decode(batch, *scores) if scores else pipeline.tagger.tag(readable)
    tagged = replace(batch, documents=list(map(Document.with_found, batch.documents, found)))
    predicted, numbers = Candidates.of_entities(tagged, labels)
    spans = Candidates.union(given, predicted)
    probabilities = np.zeros(len(spans))
    if scores is None:
        stated = [1 if e.score is None else e.score for entities in found for e in entities]
        probabilities[spans.find(predicted)] = np.array(stated)[numbers]
        return spans, probabilities
    # A fold may lack a rare label.
    learned = pipeline.scheme.labels
    renumbered = np.array([learned.index(name) if name in learned else -1 for name in labels])
    known = np.flatnonzero(renumbered[spans.labels] >= 0)
    asked = Spans.between(spans.starts[known], spans.ends[known], renumbered[spans.labels[known]])
    probabilities[known] = pipeline.scheme.probabilities(asked, batch, *scores)
    return spans, probabilities
