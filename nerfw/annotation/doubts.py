"""How unsure a model is of each word of a note.

    error(token)      = Σ_chains (1 - max_tag P(tag))          the expected number of wrong tags
    doubt(note, word) = max error(token)^a · mean(word)^b      over the word's tokens in the note

where mean(word) is the word's mean error in a batch of notes. It tells a word that the model
doesn't know, which one annotation settles, from a common word that stands beside such a word.
A model with no tag scores, such as one made from term lists, is in doubt where it finds entities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nerfw.annotation.copies import Signatures, signatures_of, word_hashes
from nerfw.chain.loss import tag_marginals
from nerfw.data import Document
from nerfw.model import Model
from nerfw.native.arrays import Floats, Ints, bounds_of, items_of, ranges
from nerfw.native.forking import no_forks
from nerfw.pipeline import Pipeline
from nerfw.plugin.alignment import align
from nerfw.plugin.batch import Batch

WORD_SLOTS = 1 << 20
"""Words share this many slots by their hashes, so that memory does not grow with a pool."""
_LEAST_ERROR = 0.02
_UNSCORED_ERROR = 0.5
_TOKEN_POWER, _USUAL_POWER = 0.3, 0.5


class Doubts(NamedTuple):
    """The distinct doubted words of some notes, laid out like a CSR matrix."""

    indptr: Ints
    """(notes + 1,)"""
    slots: Ints
    """(words,): each one's slot."""
    data: Floats
    """(words,): its doubt in the note."""
    tokens: Ints
    """(notes,): their lengths."""
    signatures: Signatures

    def select(self, notes: Ints) -> "Doubts":
        words, sizes = items_of(self.indptr, notes)
        return Doubts(
            bounds_of(sizes),
            self.slots[words],
            self.data[words],
            self.tokens[notes],
            self.signatures[notes],
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Doubts"]) -> "Doubts":
        sizes = np.concatenate([np.diff(part.indptr) for part in parts])
        _, *columns = zip(*parts, strict=True)
        return cls(bounds_of(sizes), *map(np.concatenate, columns))


@dataclass(frozen=True)
class Assessor:
    """The task of a worker: the doubts of a group of notes."""

    model: Model

    def __call__(self, notes: Sequence[Document]) -> Doubts:
        with no_forks():
            batch = self.model.pipeline.batch(notes)
            errors = _errors(self.model.pipeline, batch) if len(batch) else np.zeros(0)
            return _by_word(batch, errors)


def _by_word(batch: Batch, errors: Floats) -> Doubts:
    hashes = word_hashes(batch)
    slots = (hashes % np.uint64(WORD_SLOTS)).astype(np.int64)
    tokens = np.flatnonzero(errors >= _LEAST_ERROR)
    usual = np.bincount(slots, errors)[slots[tokens]] / np.bincount(slots)[slots[tokens]]
    blended = errors[tokens] ** _TOKEN_POWER * usual**_USUAL_POWER
    owners = batch.document_ids[tokens].astype(np.int64)
    keys, words = np.unique(owners * WORD_SLOTS + slots[tokens], return_inverse=True)
    greatest = np.zeros(len(keys), np.float32)
    np.maximum.at(greatest, words, blended.astype(np.float32))
    return Doubts(
        np.searchsorted(keys, np.arange(len(batch.documents) + 1) * WORD_SLOTS),
        (keys % WORD_SLOTS).astype(np.int32),
        greatest,
        np.diff(batch.document_bounds),
        signatures_of(batch, hashes),
    )


def _errors(pipeline: Pipeline, batch: Batch) -> Floats:
    """(tokens,)"""
    errors = np.zeros(len(batch), np.float32)
    has_tagger = "tagger" in pipeline.parts
    if has_tagger and (
        scores := pipeline.tagger.chain_scores(pipeline.tokenizer.for_tagger(batch))
    ):
        scheme = pipeline.scheme
        marginals = tag_marginals(scheme.chains, batch.sentence_bounds, scores)
        for start, end in pairwise(scheme.tag_bounds.tolist()):
            errors += 1 - marginals[:, start:end].max(axis=1)
        return np.maximum(errors, 0)
    found = list(map(Document.with_found, batch.documents, pipeline.entities(batch)))
    entities = [entity for note in found for entity in note.entities]
    if entities:
        spans = align(replace(batch, documents=found), []).spans
        unsure = [_UNSCORED_ERROR if e.score is None else 1 - e.score for e in entities]
        starts, lengths = spans.starts, spans.ends - spans.starts
        errors[ranges(starts, lengths)] = np.repeat(np.maximum(unsure, 2 * _LEAST_ERROR), lengths)
    return errors
