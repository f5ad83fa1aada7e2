"""The spans that are or might be entities, and how the same words were annotated elsewhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nerfw.native.arrays import Flags, Hashes, Ints, bounds_of, ranges
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin.alignment import align, unknown_tokens
from nerfw.plugin.batch import Batch

_LONGEST_SEARCHED = 8
"""In tokens. Longer strings seldom come twice."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Contiguous spans of a batch's tokens, each in one sentence. All arrays are (spans,)."""

    starts: Ints
    ends: Ints
    labels: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Ints | Flags) -> "Candidates":
        return Candidates(self.starts[chosen], self.ends[chosen], self.labels[chosen])

    @classmethod
    def of_entities(cls, batch: Batch, labels: list[str]) -> tuple["Candidates", Ints]:
        """The documents' entities that can be candidates, and the number of each in the batch."""
        if not batch.entity_count:
            nothing = np.zeros(0, np.int64)
            return cls(nothing, nothing, nothing), nothing
        alignment = align(batch, labels)
        spans = alignment.spans
        numbers = np.flatnonzero(alignment.whole & (spans.sizes == 1))
        return cls(spans.starts, spans.ends, spans.labels)[numbers], numbers

    @classmethod
    def union(cls, *parts: "Candidates") -> "Candidates":
        """In order of position, with no repeats."""
        columns = np.hstack([np.stack([part.starts, part.ends, part.labels]) for part in parts])
        joined = cls(*columns)
        distinct = joined[HashTable(joined.hashes).firsts]
        return distinct[np.lexsort([distinct.labels, distinct.ends, distinct.starts])]

    @cached_property
    def hashes(self) -> Hashes:
        return hash_rows(self.starts, self.ends, self.labels)

    def find(self, others: "Candidates") -> Ints:
        """(others,): each one's first number among these, or -1."""
        table = HashTable(self.hashes)
        return np.append(table.firsts, -1)[table.find(others.hashes)]

    def overlaps(self, others: "Candidates", tokens: int) -> tuple[Ints, Ints]:
        """All pairs that share a token: the numbers among these, and among the others."""
        pairs = (self._incidence(tokens) @ others._incidence(tokens).T).tocoo()
        return pairs.row, pairs.col

    def _incidence(self, tokens: int) -> csr_array:
        lengths = self.ends - self.starts
        indices = ranges(self.starts, lengths)
        matrix = np.ones(len(indices), bool), indices, bounds_of(lengths)
        return csr_array(matrix, shape=(len(self), tokens))


class Phrases:
    """Hashes of runs of tokens. Case counts only in capitals, to keep `NO` apart from `no`."""

    def __init__(self, batch: Batch) -> None:
        words = batch.layer("word")
        self.words = np.where(words.upper, words.hashes, words.folded_hashes)[words.ids]
        """(tokens,)"""
        self._sentence_ends = batch.sentence_bounds[1:][batch.sentence_ids]

    def of(self, spans: Candidates) -> Hashes:
        hashes, lengths = self.words[spans.starts], spans.ends - spans.starts
        for offset in range(1, int(lengths.max(initial=0))):
            longer = np.flatnonzero(lengths > offset)
            hashes[longer] = pair_hashes(hashes[longer], self.words[spans.starts[longer] + offset])
        return hashes

    def occurrences(self, spans: Candidates) -> Candidates:
        """The spans, and every other run of tokens that spells one of them, with its label."""
        found, strings = [spans], self.of(spans)
        kinds = HashTable(hash_rows(strings, spans.labels)).firsts
        table = HashTable(strings[kinds])
        labels = spans.labels[kinds][np.argsort(table.ids, kind="stable")]
        indptr = bounds_of(np.bincount(table.ids))
        runs = self.words
        for length in range(1, min(_LONGEST_SEARCHED, len(runs)) + 1):
            if length > 1:
                runs = pair_hashes(runs[:-1], self.words[length - 1 :])
            numbers = table.find(runs)
            starts = np.flatnonzero(numbers >= 0)
            starts = starts[starts + length <= self._sentence_ends[starts]]
            counts = np.diff(indptr)[numbers[starts]]
            their_labels = labels[ranges(indptr[numbers[starts]], counts)]
            starts = np.repeat(starts, counts)
            found.append(Candidates(starts, starts + length, their_labels))
        return Candidates.union(*found)


class Votes(NamedTuple):
    """Of the other occurrences of each candidate's words: (candidates,) counts."""

    marked: Ints
    """Those that have its label."""
    unmarked: Ints


def votes_of(groups: Hashes, is_marked: Flags, may_vote: Flags) -> Votes:
    """The candidates of one group vote on each other."""
    ids = HashTable(groups).ids
    sides = is_marked & may_vote, ~is_marked & may_vote
    return Votes(*(np.bincount(ids, side).astype(np.int64)[ids] - side for side in sides))


def were_looked_for(spans: Candidates, batch: Batch, labels: list[str]) -> Flags:
    """(spans,): false under partial labels, and beside an entity that cannot be a candidate."""
    unknown = unknown_tokens(batch)
    alignment = align(batch, labels)
    starts, ends, _ = alignment.spans[~alignment.whole | (alignment.spans.sizes > 1)].fragments.T
    unknown[ranges(starts, np.maximum(ends - starts, 0))] = True
    before = bounds_of(unknown)
    searched = np.array(
        [
            [note.labels is None or name in note.labels for name in labels]
            for note in batch.documents
        ]
    )
    is_known = before[spans.ends] == before[spans.starts]
    return np.asarray(is_known & searched[batch.document_ids[spans.starts], spans.labels])


def hash_rows(*columns: Ints | Hashes | Flags) -> Hashes:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = pair_hashes(hashes, column.astype(np.uint64))
    return hashes
