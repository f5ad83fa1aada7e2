"""Where each deriver's features and scores go.

The derivers of one layer share a row of scores for each value. The row has a slice of all the tags
for each entry of their window: one offset from the tagged token, or a bag of offsets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Floats, Hashes, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable, hashes_of, namespaced
from nerfw.plugin import Batch, FeatureDeriver, Features, PluginError, TokenFeatures, ValueFeatures
from nerfw.plugin.spelling import SharedValues

Offsets = tuple[int, ...]
"""Window offsets that share their weights."""


class Derived(NamedTuple):
    """What one deriver gives for consecutive rows."""

    features: Features
    first_row: int
    slices: list[int]
    """Which slices of a row these features have weights for."""


@dataclass(frozen=True)
class LayerRows:
    """The rows of one layer's values."""

    layer: str
    derivers: dict[int, ValueFeatures[Any]]
    """By their number in the recipe, which keeps their hashes apart."""
    window: list[Offsets]
    """The offsets that read each slice of a row."""

    def outside(self) -> Derived:
        """Row 0 stands for whatever lies beyond the sentence."""
        features = Features.from_hashes(hashes_of([f"outside {self.layer}"])[:, None])
        return Derived(features, 0, list(range(len(self.window))))

    def derive(self, values: Sequence[str]) -> Iterator[Derived]:
        """The features of rows 1 and up."""
        values = SharedValues(values)
        for number, deriver in self.derivers.items():
            features = _checked(deriver.of_values(values), len(values), number, deriver)
            yield Derived(features, 1, self._slices[number])

    @cached_property
    def _slices(self) -> dict[int, list[int]]:
        return {
            number: [self.window.index(offsets) for offsets in deriver.places]
            for number, deriver in self.derivers.items()
        }


class Layout:
    """Sorts derivers into those of each layer's values, and those of tokens in their context."""

    def __init__(self, derivers: Sequence[FeatureDeriver[Any]]) -> None:
        self._derivers = derivers
        by_layer: dict[str, dict[int, ValueFeatures[Any]]] = {}
        self._of_tokens: dict[int, TokenFeatures[Any]] = {}
        for number, deriver in enumerate(derivers):
            if isinstance(deriver, ValueFeatures):
                by_layer.setdefault(deriver.layer, {})[number] = deriver
            elif isinstance(deriver, TokenFeatures):
                self._of_tokens[number] = deriver
        self.layers = [LayerRows(name, group, _window(group)) for name, group in by_layer.items()]

    def of_tokens(self, batch: Batch, *, emphasized: bool = False) -> Iterator[Derived]:
        """Features with a row for each token, and one slice."""
        for number, deriver in self._of_tokens.items():
            features = _checked(deriver.of_tokens(batch), len(batch), number, deriver)
            if emphasized and deriver.emphasis != 1:
                features = replace(features, data=features.data * np.float32(deriver.emphasis))
            yield Derived(features, 0, [0])

    def permitted(self, hashes: Hashes, batch: Batch) -> Flags:
        """Which of these features a model that is trained on the batch may keep."""
        if not any(deriver.context.privacy.active for deriver in self._derivers):
            return np.ones(len(hashes), np.bool_)
        allowed = [rows.outside().features.hashes for rows in self.layers]
        for number, deriver in enumerate(self._derivers):
            allowed.append(namespaced(deriver.permitted(batch), number))
        # Only the last entry takes the features that the model does not have.
        table, flags = HashTable(hashes), np.zeros(len(hashes) + 1, np.bool_)
        for block in allowed:
            flags[table.find(block)] = True
        return flags[table.ids]

    def holds(self, table: HashTable, words: Sequence[str]) -> Flags:
        """Which words the features in a model's table confirm."""
        from nerfw.plugin.probing import held_words

        def has(number: int, hashes: Hashes) -> Flags:
            return table.find(namespaced(hashes, number)) >= 0

        derivers = enumerate(self._derivers)
        return held_words([(deriver, partial(has, n)) for n, deriver in derivers], words)

    def slices(self, tags: int) -> Ints:
        """(slices, 3), for `gather_indices`. A bag's slice stands once for each of its offsets."""
        slices = [
            (layer, offset, number * tags)
            for layer, rows in enumerate(self.layers)
            for number, offsets in enumerate(rows.window)
            for offset in offsets
        ]
        return np.array(slices, np.int64).reshape(-1, 3)


def _window(derivers: dict[int, ValueFeatures[Any]]) -> list[Offsets]:
    window = {offsets for deriver in derivers.values() for offsets in deriver.places}
    return sorted(window, key=lambda offsets: (len(offsets), offsets))


def _checked(features: Features, rows: int, number: int, deriver: object) -> Features:
    """Kernels trust these arrays, and a deriver may be anyone's. Its hashes get its namespace."""
    indptr, hashes, amounts = features.indptr, features.hashes, features.data
    name = type(deriver).__name__
    if len(indptr) != rows + 1 or not indptr[-1] == len(hashes) == len(amounts):
        raise PluginError(f"{name} gave {len(indptr) - 1} rows of features, not {rows}.")
    if not len(hashes):
        return features
    if not _all_finite(amounts):
        raise PluginError(f"{name} gave a feature whose amount is not finite.")
    return Features(indptr, namespaced(hashes, number), amounts)


@kernel
def _all_finite(amounts: Floats) -> bool:
    finite = True
    for amount in amounts:
        finite &= abs(amount) < np.inf
    return finite
