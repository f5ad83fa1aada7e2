"""Entities as columns of token numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nerfw.native.arrays import Flags, Ints, bounds_of, ranges

TokenFragment = tuple[int, int, int]
"""A fragment's first token, the token after its last, and its role in a chain."""


@dataclass(frozen=True, eq=False)
class Spans:
    """Span `n` has a label's number, and the fragments from `bounds[n]` up to `bounds[n + 1]`."""

    labels: Ints
    bounds: Ints
    pieces: Ints
    """A `TokenFragment` per row."""

    @classmethod
    def of(cls, spans: Iterable[tuple[int, Sequence[TokenFragment]]]) -> "Spans":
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

    def tolist(self) -> list[tuple[int, tuple[TokenFragment, ...]]]:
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
