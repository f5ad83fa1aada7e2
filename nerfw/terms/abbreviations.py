"""Abbreviations that a document defines, as in "myotonic dystrophy (DM)"."""

from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from nerfw.native.arrays import Ints
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin import Batch

_LONGEST = 10


class Definition(NamedTuple):
    """An abbreviation in brackets and its long form, as token numbers of a batch."""

    short: int
    start: int
    """The long form's first token."""
    end: int
    """The opening bracket, where the long form ends."""


def definitions(batch: Batch) -> list[Definition]:
    """Every definition in the batch, in order of position."""
    words = batch.layer("word")
    found = []
    for bracket, short in _bracketed(batch):
        floor = max(int(batch.sentence_bounds[batch.sentence_ids[short]]), short - 2 * _LONGEST)
        *before, letters = map(words.values.__getitem__, words.ids[floor : short + 1].tolist())
        if (start := _long_form_start(letters, before)) is not None:
            found.append(Definition(short, floor + start, bracket))
    return found


def uses(batch: Batch, defined: list[Definition]) -> Ints:
    """For each token, the number of its first definition in its own document, or -1."""
    words = batch.layer("word")
    in_document = pair_hashes(words.hashes[words.ids], batch.document_ids.astype(np.uint64))
    shorts = HashTable(in_document[[definition.short for definition in defined]])
    return np.append(shorts.firsts, -1)[shorts.find(in_document)]


def _bracketed(batch: Batch) -> Iterator[tuple[int, int]]:
    """Opening brackets, each with a short token in capitals just inside it or after a number."""
    ids, values = batch.layer("word").ids, batch.layer("word").values
    if "(" not in values:
        return
    for bracket in np.flatnonzero(ids == values.index("(")).tolist():
        for token, word_id in enumerate(ids[bracket + 1 : bracket + 4].tolist(), bracket + 1):
            word = values[word_id]
            if word.isalpha() and 1 < len(word) <= _LONGEST and not word[1:].islower():
                yield bracket, token
            if not (word.isdigit() or word == "-"):
                break


def _long_form_start(letters: str, before: list[str]) -> int | None:
    """Where the fewest last words begin that have all the letters, and start with one of them."""
    wanted = set(letters.removesuffix("s").lower())
    first, missing = letters[0].lower(), set(wanted)
    start, word_count = None, 0
    for position in reversed(range(len(before))):
        if not before[position].isalpha():
            continue
        word, word_count = before[position].lower(), word_count + 1
        initial = normalize("NFD", word[0])[0]
        missing.difference_update(word, initial)
        if not missing and initial in wanted:
            if initial == first:
                return position
            start = position if start is None else start
        if word_count > len(letters) + 2:
            break
    return start
