"""Entities as columns of token numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nerfw.native.arrays import Flags, Ints, bounds_of, lengths_of, ranges

TokenFragment = tuple[int, int, int]
"""A fragment's first token, the token after its last, and its role in a chain."""


@dataclass(frozen=True, eq=False)
class Spans:
    """Entities of one or more fragments, laid out like a CSR matrix."""

    labels: Ints
    """(spans,): the number of each one's label."""
    indptr: Ints
    """(spans + 1,): span `n` has the fragments from `indptr[n]` up to `indptr[n + 1]`."""
    fragments: Ints
    """(fragments, 3): a `TokenFragment` per row."""

    @classmethod
    def of(cls, spans: Iterable[tuple[int, Sequence[TokenFragment]]]) -> "Spans":
        listed = list(spans)
        rows = [fragment for _, fragments in listed for fragment in fragments]
        labels = np.array([label for label, _ in listed], np.int64)
        indptr = bounds_of([len(fragments) for _, fragments in listed])
        return cls(labels, indptr, np.array(rows, np.int64).reshape(-1, 3))

    @classmethod
    def between(cls, starts: Ints, ends: Ints, labels: Ints) -> "Spans":
        """Contiguous ones. Each argument is (spans,)."""
        fragments = np.zeros((len(starts), 3), np.int64)
        fragments[:, 0], fragments[:, 1] = starts, ends
        return cls(labels, np.arange(len(starts) + 1), fragments)

    @classmethod
    def concatenate(cls, parts: Sequence["Spans"]) -> "Spans":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.labels for part in parts]),
            bounds_of(np.concatenate([part.sizes for part in parts])),
            np.concatenate([part.fragments for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Ints | Flags) -> "Spans":
        if chosen.dtype == np.bool_ and np.count_nonzero(chosen) == len(chosen) == len(self):
            return self
        sizes = self.sizes[chosen]
        fragments = self.fragments[ranges(self.indptr[:-1][chosen], sizes)]
        return Spans(self.labels[chosen], bounds_of(sizes), fragments)

    @cached_property
    def sizes(self) -> Ints:
        """Each span's number of fragments."""
        return lengths_of(self.indptr)

    @property
    def contiguous(self) -> bool:
        """Whether each span has one fragment."""
        return len(self.fragments) == len(self.labels)

    @cached_property
    def starts(self) -> Ints:
        return self.fragments[:, 0].take(self.indptr[:-1])

    @cached_property
    def ends(self) -> Ints:
        return self.fragments[:, 1].take(self.indptr[1:] - 1)

    def tolist(self) -> list[tuple[int, tuple[TokenFragment, ...]]]:
        fragments = tuple(map(tuple, self.fragments.tolist()))
        by_span = (fragments[start:end] for start, end in pairwise(self.indptr.tolist()))
        return list(zip(self.labels.tolist(), by_span, strict=True))

    def distinct(self) -> "Spans":
        """In order of position, with no repeats."""
        if self.contiguous and not np.count_nonzero(self.starts[1:] <= self.starts[:-1]):
            return self
        return self[self.firsts()]

    def firsts(self) -> Ints:
        """The number of each distinct span's first copy, in order of position."""
        variants = np.zeros(len(self), np.int64)
        several = self.sizes > 1
        shapes = [tuple(row[:2] for row in rows) for _, rows in self[several].tolist()]
        numbers = {shape: number for number, shape in enumerate(sorted(set(shapes)), 1)}
        variants[several] = [numbers[shape] for shape in shapes]
        columns = np.stack([self.labels, variants, self.ends, self.starts])
        order = np.lexsort(columns)
        new = np.diff(columns[:, order], prepend=-1).any(axis=0)
        firsts: Ints = order[new]
        return firsts
