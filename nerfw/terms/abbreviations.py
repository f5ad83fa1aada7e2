"""Abbreviations that a document defines, as in "myotonic dystrophy (DM)"."""

from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize
from weakref import WeakKeyDictionary

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin import Batch

_LONGEST, _LONGEST_CASELESS, _SURELY_SHORT = 10, 6, 4  # In letters.


class Definition(NamedTuple):
    """An abbreviation in brackets and its long form, as token numbers of a batch."""

    short: int
    start: int
    """The long form's first token."""
    end: int
    """The opening bracket, where the long form ends."""


# A feature, the reranker and the linker all ask for those of the same batch.
_FOUND: WeakKeyDictionary[Batch, list[Definition]] = WeakKeyDictionary()


def definitions(batch: Batch) -> list[Definition]:
    """Every definition in the batch, in order of position, whatever the sentences' case."""
    by_capitals = definitions_by_capitals(batch)
    if not batch.caseless.any():
        return by_capitals
    cased = [found for found in by_capitals if not batch.caseless[batch.sentence_ids[found.short]]]
    return sorted(cased + caseless_definitions(batch, batch.caseless))


def definitions_by_capitals(batch: Batch) -> list[Definition]:
    """Those whose abbreviation has a capital after its first letter."""
    if batch not in _FOUND:
        words = batch.layer("word")
        _FOUND[batch] = [
            definition
            for bracket, short in _bracketed(batch)
            if not words.values[words.ids[short]][1:].islower()
            and (definition := _definition(batch, bracket, short, capitals=True))
        ]
    return list(_FOUND[batch])


def caseless_definitions(batch: Batch, sentences: Flags) -> list[Definition]:
    """Those in these sentences. With no capitals to go by, the test is stricter."""
    words, found = batch.layer("word"), []
    for bracket, short in _bracketed(batch, sentences):
        letters, *after = (words.values[n].lower() for n in words.ids[short : short + 2].tolist())
        # A word, a unit or a sum may stand in brackets too.
        if (
            len(letters) > _LONGEST_CASELESS
            or not after
            or after[0].isalpha()
            or after[0] in "/=<>"
        ):
            continue
        if definition := _definition(batch, bracket, short, capitals=False):
            long_form = [words.values[n].lower() for n in words.ids[definition.start : short]]
            starts_alike = long_form[0][0] == letters[0] or len(letters) <= _SURELY_SHORT
            if starts_alike and letters not in long_form:
                found.append(definition)
    return found


def uses(batch: Batch, defined: list[Definition]) -> Ints:
    """For each token, the number of its first definition in its own document, or -1."""
    words = batch.layer("word")
    found = np.full(len(batch), -1)
    if defined:
        shorts = np.array([definition.short for definition in defined])
        is_short = HashTable(words.hashes[words.ids[shorts]]).find(words.hashes) >= 0
        tokens = np.flatnonzero(is_short[words.ids])
        notes = np.searchsorted(batch.document_bounds, tokens, "right").astype(np.uint64)
        in_note = pair_hashes(words.hashes[words.ids[tokens]], notes)
        distinct = HashTable(in_note[np.searchsorted(tokens, shorts)])
        found[tokens] = np.append(distinct.firsts, -1)[distinct.find(in_note)]
    return found


def _bracketed(batch: Batch, sentences: Flags | None = None) -> Iterator[tuple[int, int]]:
    """Opening brackets, each with a short word just inside it or after a number."""
    ids, values = batch.layer("word").ids, batch.layer("word").values
    if "(" not in values:
        return
    brackets = np.flatnonzero(ids == values.index("("))
    if sentences is not None:
        owners = np.searchsorted(batch.sentence_bounds, brackets, "right") - 1
        brackets = brackets[sentences[owners]]
    inside = ids.take(brackets[:, None] + np.arange(1, 4), mode="clip").tolist()
    for bracket, word_ids in zip(brackets.tolist(), inside, strict=True):
        for token, word_id in zip(range(bracket + 1, len(ids)), word_ids, strict=False):
            word = values[word_id]
            if word.isalpha() and 1 < len(word) <= _LONGEST:
                yield bracket, token
            if not (word.isdigit() or word == "-"):
                break


def _definition(batch: Batch, bracket: int, short: int, *, capitals: bool) -> Definition | None:
    words = batch.layer("word")
    floor = max(int(batch.sentence_bounds[batch.sentence_ids[short]]), short - 2 * _LONGEST)
    *before, letters = map(words.values.__getitem__, words.ids[floor : short + 1].tolist())
    start = _long_form_start(letters if capitals else letters.lower(), before)
    return None if start is None else Definition(short, floor + start, bracket)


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
