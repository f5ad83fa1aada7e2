"""One spelling for text whose case tells nothing, and training text that is partly like it.

A sentence in capitals or in lower case is read in lower case, but for the abbreviations that its
note defines. A tagger that has learned from such sentences uses case where there is any, and does
not depend on it (Mayhew, Tsygankova and Roth 2019).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nerfw.native.arrays import Flags, lengths_of
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin import Batch, Layer
from nerfw.terms.abbreviations import caseless_definitions

_MOST_SPARE_VALUES = 1.2
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples spread evenly, and fall in step with no pattern.


def recased(batch: Batch, share: float) -> Batch:
    """With its caseless sentences respelled, and this share of the others."""
    chosen = batch.caseless
    if share:
        chosen = chosen | (np.arange(1, len(chosen) + 1) * _GOLDEN_RATIO % 1 < share)
    if not np.count_nonzero(chosen):
        return batch
    tokens = chosen.repeat(lengths_of(batch.sentence_bounds))
    written = batch.layer("word")
    words = _respelled(written, tokens, str.lower)
    # In training, a definition counts even where its own sentence keeps its case.
    defined = caseless_definitions(batch, chosen | bool(share))
    if defined:
        in_note = pair_hashes(
            written.lower_hashes[written.ids], batch.document_ids.astype(np.uint64)
        )
        shorts = HashTable(in_note[[definition.short for definition in defined]])
        words = _respelled(words, tokens & (shorts.find(in_note) >= 0), str.upper)
    if share or len(words.values) > _MOST_SPARE_VALUES * len(written.values):
        words = _compacted(words)
    # Joint layers are made again when a part asks for them.
    layers = {name: layer for name, layer in batch.layers.items() if "+" not in name}
    return replace(batch, layers=layers | {"word": words})


def _respelled(words: Layer, tokens: Flags, change: Callable[[str], str]) -> Layer:
    """Changes only these tokens. A value may then stand twice, or be left with no token."""
    positions = tokens.nonzero()[0]
    old_ids = words.ids[positions]
    values, new_ids = list(words.values), np.arange(len(words.values), dtype=np.int32)
    for old in np.bincount(old_ids).nonzero()[0].tolist():
        if (value := change(values[old])) != values[old]:
            new_ids[old] = len(values)
            values.append(value)
    ids = words.ids.copy()
    ids[positions] = new_ids[old_ids]
    return Layer(ids, values)


def _compacted(words: Layer) -> Layer:
    """Each value once, and only if a token has it."""
    used = np.flatnonzero(np.bincount(words.ids))
    distinct = Layer.of(map(words.values.__getitem__, used.tolist()))
    new_ids = np.zeros(len(words.values), np.int32)
    new_ids[used] = distinct.ids
    return Layer(new_ids[words.ids], distinct.values)
