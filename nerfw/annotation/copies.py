"""Near-copies: notes that have half of their runs of three words in common, whatever the numbers.

A signature is a MinHash (Broder 1997) with one permutation (Li, Owen and Zhang 2012): a run's hash
picks a bin, and each bin keeps its least hash. The share of bins in which two signatures agree
estimates the Jaccard similarity of the notes' runs.
"""

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import Flags, Hashes
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin.batch import Batch

BINS = 64
_EMPTY = np.iinfo(np.uint32).max
_RUN = 3
_LEAST_SIMILARITY = 0.5

Signatures = NDArray[np.uint32]
"""(notes, BINS)"""


def word_hashes(batch: Batch) -> Hashes:
    """(tokens,): alike whatever the case and accents, and alike for all numbers."""
    words = batch.layer("word")
    codes, bounds = words.folded_codes
    initials = np.append(codes, 0)[bounds[:-1]]
    is_number = (initials >= ord("0")) & (initials <= ord("9"))
    hashes: Hashes = np.where(is_number, np.uint64(0), words.folded_hashes)[words.ids]
    return hashes


def signatures_of(batch: Batch, words: Hashes) -> Signatures:
    """`words` are the batch's `word_hashes`."""
    runs = words
    notes = batch.document_ids
    for offset in range(1, _RUN):
        same_note = np.append(notes[offset:] == notes[:-offset], [False] * offset)[: len(notes)]
        runs = pair_hashes(runs, np.roll(words, -offset) * same_note)
    signatures = np.full(len(batch.documents) * BINS, _EMPTY, np.uint32)
    bins = notes.astype(np.int64) * BINS + (runs % np.uint64(BINS)).astype(np.int64)
    np.minimum.at(signatures, bins, (runs >> np.uint64(32)).astype(np.uint32))
    return signatures.reshape(-1, BINS)


def are_copies(first: Signatures, second: Signatures) -> Flags:
    """(notes,): row by row. Either may also be one signature."""
    filled = (first != _EMPTY) | (second != _EMPTY)
    agreeing = ((first == second) & filled).sum(axis=-1)
    return np.asarray(agreeing >= _LEAST_SIMILARITY * filled.sum(axis=-1))


def repeats(signatures: Signatures) -> Flags:
    """(notes,): whether an earlier note is a near-copy.

    To spare comparing all pairs, a note meets only the first that shares a pair of its bins.
    """
    repeated = np.zeros(len(signatures), bool)
    for pairs in np.ascontiguousarray(signatures.view(np.uint64).T):
        table = HashTable(pair_hashes(pairs, pairs))
        firsts = table.firsts[table.ids]
        later = np.flatnonzero((firsts < np.arange(len(firsts))) & ~repeated)
        repeated[later] = are_copies(signatures[later], signatures[firsts[later]])
    return repeated
