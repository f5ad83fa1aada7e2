"""Abbreviations that a document defines, as in "myotonic dystrophy (DM)".

Wherever the abbreviation stands in that document, it has features of the words that it stands for.
"""

from collections.abc import Iterator
from unicodedata import normalize

import numpy as np

from nerfw.native.arrays import Ints
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin import Batch, Features, Options, TokenFeatures

_LONGEST = 10


class Abbreviations(TokenFeatures[Options]):
    def of_tokens(self, batch: Batch) -> Features:
        words = batch.layer("word")
        in_document = pair_hashes(words.hashes[words.ids], batch.document_ids.astype(np.uint64))
        definitions = dict(_definitions(batch))
        defined = HashTable(in_document[list(definitions)])
        long_forms = list(definitions.values())
        features = Features.from_names([*(_names(long_forms[n]) for n in defined.firsts), []])
        return features.rows(defined.find(in_document))


def _names(long_form: list[str]) -> Iterator[str]:
    yield from ("defined", f"first {long_form[0]}", f"last {long_form[-1]}")
    yield f"ends {long_form[-1][-3:]}"
    for word in long_form:
        yield from (f"has {word}", f"prefix {word[:4]}", f"suffix {word[-4:]}")


def _definitions(batch: Batch) -> Iterator[tuple[int, list[str]]]:
    """The token of each abbreviation in brackets, with the words before it that it stands for."""
    words = batch.layer("word")
    shorts = _bracketed(batch)
    floors = np.maximum(batch.sentence_bounds[batch.sentence_ids[shorts]], shorts - 2 * _LONGEST)
    for short, floor in zip(shorts.tolist(), floors.tolist(), strict=True):
        *before, letters = (words.values[each] for each in words.ids[floor : short + 1].tolist())
        if long_form := _long_form(letters, before):
            yield short, long_form


def _bracketed(batch: Batch) -> Ints:
    """Short tokens with capitals, just inside an opening bracket or after a number there."""
    ids, values = batch.layer("word").ids, batch.layer("word").values
    if "(" not in values:
        return np.zeros(0, np.int64)
    found = []
    for bracket in np.flatnonzero(ids == values.index("(")).tolist():
        for token, each in enumerate(ids[bracket + 1 : bracket + 4].tolist(), bracket + 1):
            word = values[each]
            if word.isalpha() and 1 < len(word) <= _LONGEST and not word[1:].islower():
                found.append(token)
            if not (word.isdigit() or word == "-"):
                break
    return np.array(found, np.int64)


def _long_form(letters: str, before: list[str]) -> list[str]:
    """The fewest last words that have all the letters, and start with one of them."""
    wanted = set(letters.removesuffix("s").lower())
    first, missing = letters[0].lower(), set(wanted)
    words: list[str] = []
    long_form: list[str] = []
    for word in reversed(before):
        if word.isalpha():
            words.append(word := word.lower())
            missing.difference_update(word)
            initial = normalize("NFD", word[0])[0]
            missing.discard(initial)
            if not missing and initial in wanted:
                long_form = long_form or words[::-1]
                if initial == first:
                    return words[::-1]
            if len(words) > len(letters) + 2:
                break
    return long_form
