"""Finds sequences of tokens, however many there are to look for.

A phrase is the hashes of its tokens, t1 ... tn. Its prefixes have the hashes p1 = t1 and
pk = mix(pk-1, tk), and one hash table of all prefixes serves as a trie: from each token, a match
grows for as long as its hash is in the table.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Hashes, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable, mix, slot_of
from nerfw.plugin import Batch, Document, State, Tokenizer


class Matches(NamedTuple):
    """Phrase `phrases[n]` has the tokens from `starts[n]` up to `ends[n]`."""

    starts: Ints
    ends: Ints
    phrases: Ints

    def only(self, chosen: Ints | Flags) -> "Matches":
        return Matches(self.starts[chosen], self.ends[chosen], self.phrases[chosen])

    def longest(self) -> "Matches":
        """Those that overlap no longer one. Of equals, the first is kept."""
        by_length = np.argsort(self.starts - self.ends, kind="stable")
        return self.only(without_overlaps(self.starts, self.ends, by_length))


class Matcher:
    """Phrases to look for, numbered as they were given. Several may have the same tokens."""

    def __init__(self, prefixes: Hashes, counts: Ints, phrases: Ints) -> None:
        """`counts[n]` phrases end at `prefixes[n]`; `phrases` has their numbers, in that order."""
        self._prefixes, self._phrases = HashTable(prefixes), phrases.astype(np.int32, copy=False)
        self._indptr = bounds_of(counts)

    @classmethod
    def of_phrases(cls, phrases: Sequence[str], tokenizer: Tokenizer[Any], layer: str) -> "Matcher":
        """A matcher for `find_in`, with a layer that needs no annotator, such as `folded`."""
        batch = tokenizer.tokenize([Document("", phrase) for phrase in phrases])
        return cls.of_hashes(token_hashes(batch, layer), batch.document_bounds)

    @classmethod
    def of_hashes(cls, hashes: Hashes, bounds: Ints) -> "Matcher":
        """Phrase `n` is `hashes[bounds[n] : bounds[n + 1]]`. An empty one matches nothing."""
        prefixes = HashTable(_prefix_hashes(hashes, bounds))
        phrases = np.flatnonzero(np.diff(bounds))
        whole = prefixes.ids[bounds[1:][phrases] - 1]
        counts = np.bincount(whole, minlength=len(prefixes))
        return cls(prefixes.hashes, counts, phrases[np.argsort(whole, kind="stable")])

    def find(self, hashes: Hashes, bounds: Ints) -> Matches:
        """Every match, nested ones too, by start and then by end. None crosses one of `bounds`."""
        table = self._prefixes
        found = _find(hashes, bounds, table.hashes, table.slots, self._indptr, self._phrases)
        return Matches(*found)

    def find_leftmost(self, hashes: Hashes, bounds: Ints) -> Ints:
        """From left to right, the longest match at each place: (matches, 3) of start, end, phrase.

        Where most tokens match, this is far faster than choosing among all matches.
        """
        table = self._prefixes
        return _leftmost(hashes, bounds, table.hashes, table.slots, self._indptr, self._phrases)

    def find_in(self, batch: Batch, layer: str) -> Matches:
        """Every match inside a sentence."""
        return self.find(token_hashes(batch, layer), batch.sentence_bounds)

    def state(self) -> State:
        """The arguments that make this matcher again."""
        counts = np.diff(self._indptr).astype(np.int32)
        return {"prefixes": self._prefixes.hashes, "counts": counts, "phrases": self._phrases}


def token_hashes(batch: Batch, layer: str) -> Hashes:
    """The hash of each token's value in a layer."""
    values = batch.layer(layer)
    return values.hashes[values.ids]


@kernel
def without_overlaps(starts: Ints, ends: Ints, order: Ints) -> Flags:
    """Take the spans in this order, and keep each that overlaps none kept before it."""
    last = 0
    for end in ends:
        last = max(last, end)
    taken, kept = np.zeros(last, np.bool_), np.zeros(len(starts), np.bool_)
    for span in order:
        kept[span] = True
        for token in range(starts[span], ends[span]):
            kept[span] &= not taken[token]
        for token in range(starts[span], ends[span]):
            taken[token] |= kept[span]
    return kept


@kernel
def _prefix_hashes(hashes: Hashes, bounds: Ints) -> Hashes:
    prefixes = hashes.copy()
    for phrase in range(len(bounds) - 1):
        for token in range(bounds[phrase] + 1, bounds[phrase + 1]):
            prefixes[token] = mix(prefixes[token - 1], hashes[token])
    return prefixes


@kernel
def _find(
    hashes: Hashes, bounds: Ints, prefixes: Hashes, slots: Ints, indptr: Ints, phrases: Ints
) -> Ints:
    """The starts, ends and phrases of the matches: (3, matches)."""
    found = []
    for run in range(len(bounds) - 1):
        for start in range(bounds[run], bounds[run + 1]):
            prefix = hashes[start]
            for token in range(start, bounds[run + 1]):
                if token > start:
                    prefix = mix(prefix, hashes[token])
                node = slots[slot_of(prefix, prefixes, slots)]
                if node < 0:
                    break
                for entry in range(indptr[node], indptr[node + 1]):
                    found.append((start, token + 1, np.int64(phrases[entry])))
    columns = np.empty((3, len(found)), np.int64)
    for number, match in enumerate(found):
        columns[0, number], columns[1, number], columns[2, number] = match
    return columns


@kernel
def _leftmost(
    hashes: Hashes, bounds: Ints, prefixes: Hashes, slots: Ints, indptr: Ints, phrases: Ints
) -> Ints:
    found, count = np.empty((len(hashes), 3), np.int32), 0
    for run in range(len(bounds) - 1):
        start, stop = bounds[run], bounds[run + 1]
        while start < stop:
            prefix, end, phrase = hashes[start], start + 1, -1
            for token in range(start, stop):
                if token > start:
                    prefix = mix(prefix, hashes[token])
                node = slots[slot_of(prefix, prefixes, slots)]
                if node < 0:
                    break
                if indptr[node + 1] > indptr[node]:
                    end, phrase = token + 1, phrases[indptr[node + 1] - 1]
            found[count, 0], found[count, 1], found[count, 2] = start, end, phrase
            count, start = count + (phrase >= 0), end
    return found[:count]
