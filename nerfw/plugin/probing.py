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
    every_bit = np.array([sum(bit for bit, _ in _changes(word)) for word in words], np.int64)
    spelled = np.zeros(len(words), np.int64)
    for deriver, has in kept:
        if isinstance(deriver, TokenFeatures):
            features = deriver.telltales(words)
            held[features.owners[has(features.hashes)]] = True
        elif isinstance(deriver, ValueFeatures) and reads_spelling(deriver):
            owners, hashes, depends = probe(deriver, words)
            whole, present = depends == every_bit[owners], has(hashes)
            has_whole[owners[whole]] = True
            held[owners[whole & present]] = True
            sizes = np.array([(bits & _CHARACTERS).bit_count() for bits in depends.tolist()], int)
            telling = present & (sizes >= _TELLING_RUN)
            np.bitwise_or.at(spelled, owners[telling], depends[telling])
    spelled_out = (spelled > 0) & (spelled & _CHARACTERS == every_bit & _CHARACTERS)
    confirmed: Flags = held | (spelled_out & ~has_whole)
    return confirmed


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
    copies = deriver.layer.count("+") + 1
    features = deriver.of_values([JOINER.join([word] * copies) for word in words])
    return features.owners, features.hashes
