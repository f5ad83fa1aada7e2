"""Finds out what a hashed feature says of a word, by changing the word's characters one by one.

This needs nothing of a deriver but its features, so it works for anyone's.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Hashes, Ints
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin.batch import JOINER
from nerfw.plugin.features import FeatureDeriver, TokenFeatures, ValueFeatures
from nerfw.privacy.search import spellings_of

_SPELLED_LAYERS = {"word", "lower", "folded", "lemma"}
_MOST_CHARACTERS = 60
_BEFORE, _AFTER = 1 << _MOST_CHARACTERS, 2 << _MOST_CHARACTERS
_CHARACTERS = _BEFORE - 1
_TELLING_RUN = 5
"""Shorter runs of characters are in so many words that they say nothing of one."""
_AT_ONCE = 2000

Kept = tuple[FeatureDeriver[Any], Callable[[Hashes], Flags]]
"""A deriver, and a function that says which of its hashes a tagger has."""


class Probe(NamedTuple):
    """An entry for each feature of each word."""

    words: Ints
    hashes: Hashes
    depends: Ints
    """Bit `n` is set if changing character `n` ends the feature. Two more bits say whether a
    letter added before the word does, and one added after it."""


def probe(deriver: ValueFeatures[Any], words: Sequence[str]) -> Probe:
    changes = [(number, *change) for number, word in enumerate(words) for change in _changes(word)]
    owners = np.array([number for number, _, _ in changes], np.int64)
    bits = np.array([bit for _, bit, _ in changes], np.int64)
    entry_words, hashes = _entries(deriver, words)
    entries = HashTable(pair_hashes(hashes, entry_words.astype(np.uint64)))
    rows, changed_hashes = _entries(deriver, [changed for _, _, changed in changes])
    found = entries.find(pair_hashes(changed_hashes, owners[rows].astype(np.uint64)))
    survived, tried = np.zeros(len(entries), np.int64), np.zeros(len(words), np.int64)
    np.bitwise_or.at(survived, found[found >= 0], bits[rows[found >= 0]])
    np.bitwise_or.at(tried, owners, bits)
    return Probe(entry_words, hashes, tried[entry_words] & ~survived[entries.ids])


def reads_spelling(deriver: FeatureDeriver[Any]) -> bool:
    """Whether `probe` can make sense of the deriver."""
    if not isinstance(deriver, ValueFeatures) or deriver.from_vectors:
        return False
    return set(deriver.layer.split("+")) <= _SPELLED_LAYERS


def held_words(kept: Sequence[Kept], words: Sequence[str]) -> Flags:
    """Whether the features that a tagger kept confirm each word.

    A word is confirmed by a feature that only it gives or, where no deriver has any such feature,
    by long runs of characters that together spell it.
    """
    found: list[Any] = [np.zeros(0, np.bool_)]
    for first in range(0, len(words), _AT_ONCE):
        some = words[first : first + _AT_ONCE]
        spellings = [spelling for word in some for spelling in spellings_of(word)]
        distinct = list(dict.fromkeys(spellings))
        held = dict(zip(distinct, _held(kept, distinct).tolist(), strict=True))
        found.append(np.reshape([held[text] for text in spellings], (len(some), -1)).any(axis=1))
    return np.concatenate(found)


def _held(kept: Sequence[Kept], words: Sequence[str]) -> Flags:
    held, has_whole = np.zeros((2, len(words)), np.bool_)
    changed = [[other for _, other in _changes(word)] for word in words]
    spelling = []
    for deriver, has in kept:
        if isinstance(deriver, TokenFeatures):
            features = deriver.telltales(words)
            held[features.owners[has(features.hashes)]] = True
        elif isinstance(deriver, ValueFeatures) and reads_spelling(deriver):
            spelling.append((deriver, has))
            owners, hashes = _entries(deriver, words)
            present = has(hashes)
            telling = np.flatnonzero((present | ~has_whole[owners]) & ~held[owners])
            whole = telling[_are_whole(deriver, changed, owners[telling], hashes[telling])]
            has_whole[owners[whole]] = True
            held[owners[whole[present[whole]]]] = True
    if len(undecided := np.flatnonzero(~held & ~has_whole)):
        held[undecided] = _spelled_out(spelling, [words[number] for number in undecided.tolist()])
    confirmed: Flags = held
    return confirmed


def _are_whole(
    deriver: ValueFeatures[Any], changed: Sequence[Sequence[str]], owners: Ints, hashes: Hashes
) -> Flags:
    """Whether every change of its word ends each feature.

    Most features outlast one of the first two changes, so each round asks about fewer words.
    """
    entries = HashTable(pair_hashes(hashes, owners.astype(np.uint64)))
    survived, counts = np.zeros(len(entries), np.bool_), np.array(list(map(len, changed)))
    for turn in range(counts.max(initial=0)):
        is_open = np.zeros(len(changed), np.bool_)
        is_open[owners[~survived[entries.ids]]] = True
        if not len(asked := np.flatnonzero(is_open & (counts > turn))):
            break
        rows, others = _entries(deriver, [changed[number][turn] for number in asked.tolist()])
        found = entries.find(pair_hashes(others, asked[rows].astype(np.uint64)))
        survived[found[found >= 0]] = True
    return ~survived[entries.ids]


def _spelled_out(
    kept: Sequence[tuple[ValueFeatures[Any], Callable[[Hashes], Flags]]], words: Sequence[str]
) -> Flags:
    """Whether long runs of characters that the tagger has cover each word."""
    every_bit = np.array([sum(bit for bit, _ in _changes(word)) for word in words], np.int64)
    spelled = np.zeros(len(words), np.int64)
    for deriver, has in kept:
        owners, hashes, depends = probe(deriver, words)
        sizes = np.array([(bits & _CHARACTERS).bit_count() for bits in depends.tolist()], int)
        telling = has(hashes) & (sizes >= _TELLING_RUN)
        np.bitwise_or.at(spelled, owners[telling], depends[telling])
    covered: Flags = (spelled > 0) & (spelled & _CHARACTERS == every_bit & _CHARACTERS)
    return covered


def pattern_of(word: str, depends: int) -> str:
    """What a feature reads of a word, such as `cancer`, `…oma` or `as in HbA1c`."""
    places = [place for place in range(_MOST_CHARACTERS) if depends >> place & 1]
    if not places:
        return f"as in {word}"
    first = 0 if depends & _BEFORE else places[0]
    end = len(word) if depends & _AFTER else places[-1] + 1
    shown = "".join(
        word[place] if place in places or not word[place].isalnum() else "?"
        for place in range(first, end)
    )
    return f"{'' if depends & _BEFORE else '…'}{shown}{'' if depends & _AFTER else '…'}"


def _changes(word: str) -> list[tuple[int, str]]:
    """Other words, each with its bit. A changed character keeps its case and its class."""
    changes = [(_BEFORE, f"ŧ{word}"), (_AFTER, f"{word}ŧ")]
    for place, character in enumerate(word[:_MOST_CHARACTERS]):
        if character.isalnum():
            # Look-alikes that no text has, so that the change cannot make a feature anew.
            other = "߇" if character.isdecimal() else "Ŧ" if character.isupper() else "ŧ"
            changes.append((1 << place, word[:place] + other + word[place + 1 :]))
    return changes


def _entries(deriver: ValueFeatures[Any], words: Sequence[str]) -> tuple[Ints, Hashes]:
    if (copies := deriver.layer.count("+") + 1) > 1:
        words = [JOINER.join([word] * copies) for word in words]
    features = deriver.of_values(words)
    return features.owners, features.hashes
