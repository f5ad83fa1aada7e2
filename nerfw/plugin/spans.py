"""Entities as columns of token numbers, and the way there and back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from nerfw.data import Entity, covered_text, join_fragments
from nerfw.plugin.arrays import Flags, Floats, Ints, bounds_of, ranges
from nerfw.plugin.batch import Batch

Piece = tuple[int, int, int]
"""A fragment's first token, the token after its last, and its role in a chain."""


@dataclass(frozen=True, eq=False)
class Spans:
    """Span `n` has a label's number, and the fragments from `bounds[n]` up to `bounds[n + 1]`."""

    labels: Ints
    bounds: Ints
    pieces: Ints
    """A `Piece` per row."""

    @classmethod
    def of(cls, spans: Iterable[tuple[int, Sequence[Piece]]]) -> "Spans":
        listed = list(spans)
        pieces = np.array([piece for _, own in listed for piece in own], np.int64).reshape(-1, 3)
        labels = np.array([label for label, _ in listed], np.int64)
        return cls(labels, bounds_of([len(own) for _, own in listed]), pieces)

    @classmethod
    def concatenate(cls, parts: Sequence["Spans"]) -> "Spans":
        return cls(
            np.concatenate([part.labels for part in parts]),
            bounds_of(np.concatenate([part.sizes for part in parts])),
            np.concatenate([part.pieces for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Ints | Flags) -> "Spans":
        sizes = self.sizes[chosen]
        pieces = self.pieces[ranges(self.bounds[:-1][chosen], sizes)]
        return Spans(self.labels[chosen], bounds_of(sizes), pieces)

    @cached_property
    def sizes(self) -> Ints:
        """Each span's number of fragments."""
        return np.diff(self.bounds)

    @cached_property
    def starts(self) -> Ints:
        return self.pieces[:, 0].take(self.bounds[:-1])

    @cached_property
    def ends(self) -> Ints:
        return self.pieces[:, 1].take(self.bounds[1:] - 1)

    def tolist(self) -> list[tuple[int, tuple[Piece, ...]]]:
        pieces = tuple(map(tuple, self.pieces.tolist()))
        each = (pieces[start:end] for start, end in pairwise(self.bounds.tolist()))
        return list(zip(self.labels.tolist(), each, strict=True))

    def distinct(self) -> "Spans":
        """In order of position, with no repeats."""
        variants = np.zeros(len(self), np.int64)
        several = self.sizes > 1
        shapes = [tuple(piece[:2] for piece in own) for _, own in self[several].tolist()]
        numbers = {shape: number for number, shape in enumerate(sorted(set(shapes)), 1)}
        variants[several] = [numbers[shape] for shape in shapes]
        columns = np.stack([self.labels, variants, self.ends, self.starts])
        order = np.lexsort(columns)
        new = np.diff(columns[:, order], prepend=-1).any(axis=0)
        return self[order[new]]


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
    offsets = chain.from_iterable(fragment for each in entities for fragment in each.fragments)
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


def entities_of(
    batch: Batch, spans: Spans, labels: Sequence[str], scores: Floats
) -> list[list[Entity]]:
    """Each document's entities, from spans in order of position."""
    owners = batch.document_ids[spans.starts]
    starts, ends = batch.starts[spans.starts], batch.ends[spans.ends - 1]
    texts = [document.text for document in batch.documents]
    # Mapped, not looped: with dense annotation this is a large part of tagging time.
    own_starts, own_ends = starts.tolist(), ends.tolist()
    own_texts = map(texts.__getitem__, owners.tolist())
    entities = list(
        map(
            Entity,
            map(labels.__getitem__, spans.labels.tolist()),
            zip(zip(own_starts, own_ends, strict=True)),
            scores.tolist(),
            iter(dict, None),
            map(str.__getitem__, own_texts, map(slice, own_starts, own_ends)),
        )
    )
    several = np.flatnonzero(spans.sizes > 1)
    for number, (_, pieces) in zip(several.tolist(), spans[several].tolist(), strict=True):
        offsets = [(int(batch.starts[start]), int(batch.ends[end - 1])) for start, end, _ in pieces]
        text, plain = texts[owners[number]], entities[number]
        fragments = join_fragments(text, offsets)
        shown = covered_text(text, fragments)
        entities[number] = Entity(plain.label, fragments, plain.score, {}, shown)
    bounds = np.searchsorted(owners, np.arange(len(texts) + 1)).tolist()
    return [entities[start:end] for start, end in pairwise(bounds)]
