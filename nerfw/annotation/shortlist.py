"""Keeps the most promising notes of a stream, and chooses among them.

    demand(word) = Σ_notes doubt(note, word)                   over the whole pool
    worth(note)  = Σ_words doubt(note, word) · demand(word) · d^chosen(word) / (tokens + overhead)

where chosen(word) counts the notes already chosen that have it. So a note is worth most if it is
short and settles words that the model doubts throughout the pool, and that no chosen note settles.
This is uncertainty sampling weighted by density (Settles and Craven 2008), with a greedy cover.
"""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from nerfw.annotation.copies import Signatures, are_copies, repeats
from nerfw.annotation.doubts import WORD_SLOTS, Doubts
from nerfw.data import Document
from nerfw.native.arrays import Floats

_DISCOUNT = 0.15
_OVERHEAD = 30
"""What opening a note costs an annotator, in tokens."""


class Shortlist:
    """It holds at most twice `size` notes and one group, and no near-copy of `excluded` ones."""

    def __init__(self, size: int, excluded: Signatures) -> None:
        self._size, self._excluded = size, excluded
        self._demand = np.zeros(WORD_SLOTS, np.float32)
        self._notes: list[Document] = []
        self._parts: list[Doubts] = []

    def add(self, notes: Sequence[Document], doubts: Doubts) -> None:
        np.add.at(self._demand, doubts.slots, doubts.data)
        self._notes += notes
        self._parts.append(doubts)
        if len(self._notes) > 2 * self._size:
            self._prune()

    def best_first(self) -> Iterator[Document]:
        """Each note is the best, given those before it."""
        if not self._notes:
            return
        doubts = self._prune()
        values, discounts = self._values(doubts), np.ones(WORD_SLOTS, np.float32)
        heap = list(zip((-self._worths(doubts)).tolist(), range(len(self._notes)), strict=True))
        given: list[int] = []
        # Worths only fall, so a note whose fresh worth still leads is the best.
        while heap:
            _, note = heapq.heappop(heap)
            words = slice(*doubts.indptr[note : note + 2])
            worth = values[words] @ discounts[doubts.slots[words]]
            entry = -float(worth / (doubts.tokens[note] + _OVERHEAD)), note
            if heap and entry > heap[0]:
                heapq.heappush(heap, entry)
            elif not are_copies(doubts.signatures[given], doubts.signatures[note]).any():
                given.append(note)
                discounts[doubts.slots[words]] *= _DISCOUNT
                yield self._notes[note]

    def _values(self, doubts: Doubts) -> Floats:
        """(words,)"""
        return np.asarray(doubts.data * self._demand[doubts.slots])

    def _worths(self, doubts: Doubts) -> Floats:
        """(notes,), before any is chosen."""
        totals = np.append(0, self._values(doubts).cumsum(dtype=np.float64))
        return np.asarray(np.diff(totals[doubts.indptr]) / (doubts.tokens + _OVERHEAD))

    def _prune(self) -> Doubts:
        """Keep the best of each set of near-copies, in order of worth."""
        doubts = Doubts.concatenate(self._parts)
        order = np.argsort(-self._worths(doubts), kind="stable")
        repeated = repeats(np.concatenate([self._excluded, doubts.signatures[order]]))
        kept = order[~repeated[len(self._excluded) :] & (doubts.tokens[order] > 0)][: self._size]
        self._notes = [self._notes[note] for note in kept.tolist()]
        self._parts = [doubts.select(kept)]
        return self._parts[0]
