"""From entities to a batch's tokens, and back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from nerfw.chain.spans import Spans, TokenFragment
from nerfw.data import Document, Entity, Fragment
from nerfw.entities import covered_text, join_fragments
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
    firsts, stops, on_bounds = _touched(batch, map(_fragments_of, batch.documents))
    spans = Spans(
        np.array([numbers.get(entity.label, -1) for entity in entities], np.int64),
        bounds,
        np.column_stack([firsts, stops, np.zeros_like(firsts)]),
    )
    first_sentences, last_sentences = (
        np.searchsorted(batch.sentence_bounds, tokens, side="right")
        for tokens in (spans.starts, spans.ends - 1)
    )
    filled = np.logical_and.reduceat(firsts < stops, bounds[:-1])
    whole = filled & (first_sentences == last_sentences)
    return Alignment(spans, np.logical_and.reduceat(on_bounds, bounds[:-1]), whole)


def unknown_tokens(batch: Batch) -> Flags:
    """(tokens,): whether the token touches a part of its document that is `unknown`."""
    parts = (
        ((start, end) for start, end in note.unknown if start < end) for note in batch.documents
    )
    return _in_any(batch, parts)


def gold_tokens(batch: Batch) -> Flags:
    """(tokens,): whether the token touches an entity that a person marked."""
    return _in_any(
        batch, (() if note.predicted else _fragments_of(note) for note in batch.documents)
    )


def _fragments_of(document: Document) -> Iterator[Fragment]:
    return (fragment for entity in document.entities for fragment in entity.fragments)


def _in_any(batch: Batch, fragments: Iterable[Iterable[Fragment]]) -> Flags:
    firsts, stops, _ = _touched(batch, fragments)
    inside = np.zeros(len(batch), np.bool_)
    inside[ranges(firsts, np.maximum(stops - firsts, 0))] = True
    return inside


def _touched(batch: Batch, fragments: Iterable[Iterable[Fragment]]) -> tuple[Ints, Ints, Flags]:
    """From each document's fragments: the first token that each touches, the token after its last,
    and whether it begins and ends on token bounds. All three are (fragments,).
    """
    by_document = list(map(list, fragments))
    offsets = np.fromiter(chain.from_iterable(chain.from_iterable(by_document)), np.int64)
    owners = np.repeat(np.arange(len(by_document)), list(map(len, by_document)))
    # No fragment may reach into another document's text.
    lengths = np.diff(batch.text_bounds)[owners]
    starts, ends = offsets.reshape(-1, 2).T.clip(0, lengths) + batch.text_bounds[owners]
    shifts = batch.text_bounds[batch.document_ids]
    token_starts, token_ends = batch.starts + shifts, batch.ends + shifts
    firsts = np.searchsorted(token_ends, starts, side="right")
    stops = np.searchsorted(token_starts, ends)
    on_bounds = np.append(token_starts, -1)[firsts] == starts
    return firsts, stops, on_bounds & (np.append(-1, token_ends)[stops] == ends)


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
