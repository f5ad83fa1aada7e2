"""From entities to a batch's tokens, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from nerfw.chain.spans import Spans, TokenFragment
from nerfw.data import Entity, covered_text, join_fragments
from nerfw.native.arrays import Flags, Floats, Ints, bounds_of, ranges
from nerfw.plugin.batch import Batch


@dataclass(frozen=True, eq=False)
class Alignment:
    """A row per entity of a batch, in order. Each is widened to the tokens that it touches."""

    spans: Spans
    exact: Flags
    """Whether its fragments begin and end on token bounds."""
    whole: Flags
    """Whether each fragment has a token, and all lie in one sentence."""


def align(batch: Batch, labels: Sequence[str]) -> Alignment:
    """Place the documents' entities on the tokens. An unknown label has the number -1."""
    entities = [entity for document in batch.documents for entity in document.entities]
    numbers = {label: number for number, label in enumerate(labels)}
    bounds = bounds_of([len(entity.fragments) for entity in entities])
    counts = [len(document.entities) for document in batch.documents]
    shifts = np.repeat(np.repeat(batch.text_bounds[:-1], counts), np.diff(bounds))
    offsets = chain.from_iterable(fragment for entity in entities for fragment in entity.fragments)
    starts, ends = np.fromiter(offsets, np.int64).reshape(-1, 2).T + shifts
    token_shifts = batch.text_bounds[batch.document_ids]
    token_starts, token_ends = batch.starts + token_shifts, batch.ends + token_shifts
    firsts = np.searchsorted(token_ends, starts, side="right")
    stops = np.searchsorted(token_starts, ends)
    spans = Spans(
        np.array([numbers.get(entity.label, -1) for entity in entities], np.int64),
        bounds,
        np.column_stack([firsts, stops, np.zeros_like(firsts)]),
    )
    exact = np.append(token_starts, -1)[firsts] == starts
    exact &= np.append(-1, token_ends)[stops] == ends
    first_sentences, last_sentences = (
        np.searchsorted(batch.sentence_bounds, tokens, side="right")
        for tokens in (spans.starts, spans.ends - 1)
    )
    filled = np.logical_and.reduceat(firsts < stops, bounds[:-1])
    whole = filled & (first_sentences == last_sentences)
    return Alignment(spans, np.logical_and.reduceat(exact, bounds[:-1]), whole)


def unknown_tokens(batch: Batch) -> Flags:
    """(tokens,): whether the token touches a part of its document that is `unknown`."""
    unknown = np.zeros(len(batch), bool)
    for document, (first, stop) in zip(
        batch.documents, pairwise(batch.document_bounds.tolist()), strict=True
    ):
        if document.unknown:
            spans = np.array(document.unknown)
            starts, ends = spans[:, 0], spans[:, 1]
            firsts: Ints = np.searchsorted(batch.ends[first:stop], starts, side="right")
            stops = np.searchsorted(batch.starts[first:stop], ends)
            counts = np.maximum(stops - firsts, 0) * (starts < ends)
            unknown[first + ranges(firsts, counts)] = True
    return unknown


def entities_of(
    batch: Batch, spans: Spans, labels: Sequence[str], scores: Floats
) -> list[list[Entity]]:
    """Each document's entities, from spans in order of position."""
    owners = batch.document_bounds[1:].searchsorted(spans.starts, "right")
    starts, ends = batch.starts[spans.starts], batch.ends[spans.ends - 1]
    texts = [document.text for document in batch.documents]
    # Mapped, not looped: with dense annotation this is a large part of tagging time.
    start_offsets, end_offsets = starts.tolist(), ends.tolist()
    owner_texts = map(texts.__getitem__, owners.tolist())
    entities = list(
        map(
            Entity,
            map(labels.__getitem__, spans.labels.tolist()),
            zip(zip(start_offsets, end_offsets, strict=True)),
            scores.tolist(),
            iter(dict, None),
            map(str.__getitem__, owner_texts, map(slice, start_offsets, end_offsets)),
        )
    )
    for number, rows in _discontinuous(spans):
        offsets = [(int(batch.starts[start]), int(batch.ends[end - 1])) for start, end, _ in rows]
        text, plain = texts[owners[number]], entities[number]
        fragments = join_fragments(text, offsets)
        shown = covered_text(text, fragments)
        entities[number] = Entity(plain.label, fragments, plain.score, {}, shown)
    bounds = spans.starts.searchsorted(batch.document_bounds).tolist()
    return [entities[start:end] for start, end in pairwise(bounds)]


def _discontinuous(spans: Spans) -> list[tuple[int, Sequence[TokenFragment]]]:
    """The number and the fragments of each span that has several."""
    if spans.contiguous:
        return []
    numbers = np.flatnonzero(spans.sizes > 1)
    return list(zip(numbers.tolist(), [rows for _, rows in spans[numbers].tolist()], strict=True))
