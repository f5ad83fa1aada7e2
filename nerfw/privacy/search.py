"""Looks for words in what a part saved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nerfw.component import State
from nerfw.native.arrays import Flags
from nerfw.native.hashing import hashes_of
from nerfw.privacy.secrets import plain, words_of


def spellings_of(word: str) -> list[str]:
    """The ways in which a part may have met a word. There are always equally many."""
    return [word, word.lower(), word.capitalize(), word.upper(), plain(word)]


def found_in_state(state: State, words: Sequence[str]) -> Flags:
    """Whether the state has each word in a string, in UTF-8 bytes, or among 64-bit hashes."""
    texts: list[str] = []
    found = np.zeros(len(words), np.bool_)
    if not words:
        return found
    guesses = hashes_of([spelling for word in words for spelling in spellings_of(word)])
    for leaf in _leaves(list(state.values())):
        if isinstance(leaf, str | Path):
            texts.append(str(leaf))
        elif leaf.dtype == np.uint8:
            texts.append(leaf.tobytes().decode(errors="replace"))
        elif leaf.dtype in (np.uint64, np.int64):
            found |= np.isin(guesses, leaf.view(np.uint64)).reshape(len(words), -1).any(axis=1)
    pieces = set(" ".join(texts).split())
    held = set(map(plain, pieces))
    # A number is not held just because "12.5" is.
    held.update(word for word in words_of(" ".join(pieces)) if not word.isdecimal())
    return found | np.array([plain(word) in held for word in words], np.bool_)


def names_a_file(options: Mapping[str, Any]) -> bool:
    """Whether a part with these options may read words that are not in the training data."""
    return any(
        isinstance(leaf, Path) or (isinstance(leaf, str) and _exists(leaf))
        for leaf in _leaves(list(options.values()))
    )


def _exists(name: str) -> bool:
    with suppress(OSError):  # Too long for a name.
        return bool(name) and Path(name).exists()
    return False


def _leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, str | Path | np.ndarray):
        yield data
    elif isinstance(data, Mapping):
        yield from _leaves(list(data.items()))
    elif isinstance(data, list | tuple):
        for member in data:
            yield from _leaves(member)
