"""Finds the words and features that occur in several notes.

An occurrence counts only if it is independent of all that were counted before it: it is another
patient's, in another text, and, in text without note bounds, far enough away.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nerfw.data import Document
from nerfw.native.arrays import Flags, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.patients import patient_of

_LONGEST_NOTE = 80_000
"""In characters. A longer document is taken for many notes in a row."""
_WHOLE_LINE = 200
"""A line of this many characters may be a note, so its copies count once."""
_SHORTEST_SPAN, _LONGEST_SPAN = 800, 4000
"""How many tokens in a row may be one note. Between these, it is a tenth of the text."""
_UNKNOWN = 0
_BOUNDED, _UNBOUNDED, _COPY = range(3)


class _Passages(NamedTuple):
    """Runs of tokens that have one source. Each array has an entry per passage."""

    starts: Ints
    owners: Ints
    """A hash of the patient, or else of the document's id."""
    texts: Ints
    """A hash of the text."""
    kinds: Ints


class Notes:
    """Which note each token is in. Tokens are numbered through all that was added."""

    def __init__(self, min_notes: int) -> None:
        self.min_notes, self.tokens = min_notes, 0
        self._tables: list[Ints] = []
        self._unbounded_texts: set[int] = set()
        self._too_few = False

    def add(self, documents: Sequence[Document], starts: Ints, document_bounds: Ints) -> None:
        """Take the next documents, with each token's offset and each document's first token."""
        if not self._tables:
            self._too_few = len({document.id for document in documents}) < self.min_notes
        rows: list[tuple[int, int, int, int]] = []
        bounds = pairwise(document_bounds.tolist())
        for document, (first, end) in zip(documents, bounds, strict=True):
            # Python's hashes differ between runs, but are only ever compared within one.
            position, text = self.tokens + first, hash(document.text)
            if document.meta and (patient := patient_of(document.meta)) is not None:
                rows.append((position, hash(("patient", patient)), text, _BOUNDED))
            elif document.tokens and len(document.tokens.sentence_starts) == 1:
                # A file of tokens that marks no documents is read as one for each sentence.
                rows.append((position, _UNKNOWN, text, _UNBOUNDED))
            elif len(document.text) <= _LONGEST_NOTE and not self._too_few:
                rows.append((position, hash(("id", document.id)), text, _BOUNDED))
            elif text in self._unbounded_texts:
                rows.append((position, _UNKNOWN, text, _COPY))
            else:
                self._unbounded_texts.add(text)
                lines = _lines(document.text, starts[first:end])
                rows += [(position + token, _UNKNOWN, line, _UNBOUNDED) for token, line in lines]
        self._tables.append(np.array(rows, np.int64).reshape(-1, 4))
        self.tokens += len(starts)

    def tally(self, items: int) -> "Tally":
        """An empty count for this many words or features."""
        span = min(max(self.tokens // 10, _SHORTEST_SPAN), _LONGEST_SPAN)
        gap = -(-span // max(self.min_notes - 1, 1))
        passages = _Passages(*np.ascontiguousarray(np.concatenate(self._tables).T))
        return Tally(passages, items, self.min_notes, gap)


def _lines(text: str, starts: Ints) -> list[tuple[int, int]]:
    """The first token and the hash of each long line, and of each run of short ones."""
    lines = text.split("\n")
    hashes = np.array([hash(line) if len(line) >= _WHOLE_LINE else _UNKNOWN for line in lines])
    changes = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    offsets = bounds_of(list(map(len, lines)))[changes] + changes
    tokens = np.searchsorted(starts, offsets)
    return list(zip(tokens.tolist(), hashes[changes].tolist(), strict=True))


class Tally:
    """Counts each item's independent occurrences, up to the number that is enough."""

    def __init__(self, passages: _Passages, items: int, enough: int, gap: int) -> None:
        self._passages, self._enough, self._gap = passages, enough, gap
        self._counts = np.zeros(items, np.int64)
        self._counted = np.empty((items, enough, 2), np.int64)

    def add(self, items: Ints, tokens: Ints) -> None:
        """Item `items[n]` occurs at the token `tokens[n]`. Negative items are passed over."""
        items, tokens = (np.ascontiguousarray(array, np.int64) for array in (items, tokens))
        _count(items, tokens, self._passages, self._gap, self._counts, self._counted)

    @property
    def shared(self) -> Flags:
        """For each item, whether it is in enough notes."""
        return self._counts >= self._enough


@kernel
def _count(
    items: Ints, tokens: Ints, passages: _Passages, gap: int, counts: Ints, counted: Ints
) -> None:
    """`counted` is (items, enough, 2): the passage and the token of each occurrence that counts."""
    starts, owners, texts, kinds = passages
    for entry, item in enumerate(items):
        if item < 0 or counts[item] == counted.shape[1]:
            continue
        token = tokens[entry]
        passage = np.searchsorted(starts, token, side="right") - 1
        independent = kinds[passage] != _COPY
        for earlier in range(counts[item]):
            other, other_token = counted[item, earlier, 0], counted[item, earlier, 1]
            same_owner = owners[passage] == owners[other] != _UNKNOWN
            same_text = texts[passage] == texts[other] != _UNKNOWN
            bounded = kinds[passage] == kinds[other] == _BOUNDED
            if same_owner or same_text or (not bounded and abs(token - other_token) < gap):
                independent = False
        if independent:
            counted[item, counts[item], 0], counted[item, counts[item], 1] = passage, token
            counts[item] += 1
