"""Teaching: a model or term lists label a sample of unlabelled text, for a tagger to train on."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np

from nerfw.data import Document, in_groups
from nerfw.errors import ConfigError, InputError
from nerfw.model import Model
from nerfw.pipeline import Pipeline
from nerfw.plugin import Batch, Finder
from nerfw.progress import log, progress

_PASSAGE_TOKENS = 250
_MOST_WEIGHT = 4

Passage = tuple[Document, int]
"""Whole sentences of one text, and their number of tokens."""


def taught_documents(
    teacher: Model, student: Pipeline, labels: Sequence[str], texts: Iterable[Document], tokens: int
) -> list[Document]:
    """At most about `tokens` of the texts, with the teacher's entities of these labels."""
    _check(teacher, student, labels, tokens)
    sample, total = _sample(_passages(student, texts), tokens, Random(student.seed))
    if not sample:
        raise InputError("The unlabelled text is empty. Check its path and its format.")
    used = sum(size for _, size in sample)
    if used < total:
        message = (
            "The teacher labels a random %s of the text's %s tokens. --teach-tokens sets that."
        )
        log.warning(message, f"{used:,}", f"{total:,}")
    else:
        log.info("The teacher labels all %s tokens of the text.", f"{total:,}")
    taught = []
    with progress("Labelling", used) as advance:
        tagged = teacher.tag_many(passage for passage, _ in sample)
        for document, (_, size) in zip(tagged, sample, strict=True):
            wanted = [entity for entity in document.entities if entity.label in labels]
            taught.append(document.with_entities(wanted))
            advance(size)
    log.info("The teacher found %s entities.", f"{sum(len(doc.entities) for doc in taught):,}")
    return taught


def listed_documents(
    pipeline: Pipeline, gold: Batch, texts: Iterable[Document], tokens: int
) -> Sequence[Document]:
    """What the term lists make of at most about `tokens` of the texts."""
    sample, _ = _sample(_passages(pipeline, texts), max(tokens, 1), Random(pipeline.seed))
    notes = pipeline.batch(pipeline.privacy.scrambled(passage for passage, _ in sample))
    finder: Finder[Any] = pipeline.part("terms")
    documents = finder.partly_labelled(notes, gold, pipeline.used_vectors)
    mentions = sum(len(document.entities) for document in documents)
    if not (mentions or gold.entity_count):
        raise InputError(
            "The unlabelled text has none of the listed terms, so there is nothing to learn from "
            "it. Check its language, or leave out --unlabelled."
        )
    message = "The tagger learns from %s mentions of listed terms, in a sample of %s tokens."
    log.info(message, f"{mentions:,}", f"{len(notes):,}")
    return documents


def blend(gold: list[Document], taught: list[Document]) -> list[Document]:
    """Both together. Gold that the teacher's labels would drown out weighs more."""
    gold_size, taught_size = (
        sum(len(document.text) for document in side) for side in (gold, taught)
    )
    factor = min(max(taught_size // gold_size, 1), _MOST_WEIGHT)
    return [document.with_fields(weight=factor * document.weight) for document in gold] + taught


def _check(teacher: Model, student: Pipeline, labels: Sequence[str], tokens: int) -> None:
    if tokens < 1:
        raise ConfigError(f"--teach-tokens must be 1 or more, not {tokens}.")
    if (code := teacher.config.language.code) != student.language.code:
        raise ConfigError(
            f"The teacher's language is {code!r}. Give one for {student.language.code!r}."
        )
    if lacking := sorted({*labels} - {*teacher.labels}):
        raise ConfigError(
            f"The teacher never finds {', '.join(lacking)}, and would teach the model not to. "
            "Give a teacher that has every label of the training data."
        )
    if extra := sorted({*teacher.labels} - {*labels}):
        log.warning("The training data has no %s, so the teacher's are left out.", ", ".join(extra))


def _passages(pipeline: Pipeline, texts: Iterable[Document]) -> Iterator[Passage]:
    for group in in_groups(texts):
        batch = pipeline.batch(group, [])
        # Each text's sentences, from the tokens that start them.
        cuts = np.searchsorted(batch.sentence_bounds, batch.document_bounds)
        for text, first, end in zip(group, cuts[:-1], cuts[1:], strict=True):
            bounds = batch.sentence_bounds[first : end + 1]
            if text.tokens is not None and first < end:  # Cutting would lose a file's own layers.
                yield text, int(bounds[-1] - bounds[0])
                continue
            _, starts = np.unique((bounds[:-1] - bounds[0]) // _PASSAGE_TOKENS, return_index=True)
            for start, stop in pairwise([*bounds[starts].tolist(), int(bounds[-1])]):
                passage = text.text[batch.starts[start] : batch.ends[stop - 1]]
                yield Document(text.id, passage, meta=text.meta), stop - start


def _sample(passages: Iterable[Passage], tokens: int, random: Random) -> tuple[list[Passage], int]:
    """Passages drawn until they have `tokens`, and the tokens of all. Only the drawn are held."""
    drawn: list[tuple[float, int, Passage]] = []
    held = total = 0
    for passage in passages:
        heapq.heappush(drawn, (random.random(), total, passage))
        held, total = held + passage[1], total + passage[1]
        while held - drawn[0][2][1] >= tokens:
            held -= heapq.heappop(drawn)[2][1]
    return [passage for _, _, passage in drawn], total
