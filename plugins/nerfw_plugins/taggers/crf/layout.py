"""Where each deriver's features and scores go.

Derivers of one layer share a table with a row of scores per value. A row has a stretch of all the
tags for each place from which a token can see the value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Ints
from nerfw.native.hashing import hashes_of, namespaced
from nerfw.plugin import Batch, FeatureDeriver, Features, PluginError, TokenFeatures, ValueFeatures
from nerfw.plugin.features import Place


class Derived(NamedTuple):
    features: Features
    first_row: int
    places: list[int]
    """Which of the table's places see these features."""


@dataclass(frozen=True)
class Table:
    layer: str
    derivers: dict[int, ValueFeatures[Any]]
    places: list[Place]

    def outside(self) -> Derived:
        """Row 0 stands for whatever lies beyond the sentence."""
        features = Features.from_hashes(hashes_of([f"outside {self.layer}"])[:, None])
        return Derived(features, 0, list(range(len(self.places))))

    def derive(self, values: Sequence[str]) -> Iterator[Derived]:
        """The features of rows 1 and up."""
        for number, deriver in self.derivers.items():
            features = _own(deriver.of_values(values), len(values), number, deriver)
            yield Derived(features, 1, [self.places.index(place) for place in deriver.places])


class Layout:
    def __init__(self, derivers: Sequence[FeatureDeriver[Any]]) -> None:
        by_layer: dict[str, dict[int, ValueFeatures[Any]]] = {}
        self._of_tokens: dict[int, TokenFeatures[Any]] = {}
        for number, deriver in enumerate(derivers):
            if isinstance(deriver, ValueFeatures):
                by_layer.setdefault(deriver.layer, {})[number] = deriver
            elif isinstance(deriver, TokenFeatures):
                self._of_tokens[number] = deriver
        self.tables = [Table(layer, own, _places(own)) for layer, own in by_layer.items()]

    def of_tokens(self, batch: Batch) -> Iterator[Derived]:
        for number, deriver in self._of_tokens.items():
            yield Derived(_own(deriver.of_tokens(batch), len(batch), number, deriver), 0, [0])

    def views(self, tags: int) -> Ints:
        """Each stretch that a token adds up: its table, the value's offset, and its column."""
        views = [
            (number, offset, column * tags)
            for number, table in enumerate(self.tables)
            for column, place in enumerate(table.places)
            for offset in place
        ]
        return np.array(views, np.int64).reshape(-1, 3)


def _places(derivers: dict[int, ValueFeatures[Any]]) -> list[Place]:
    places = {place for deriver in derivers.values() for place in deriver.places}
    return sorted(places, key=lambda place: (len(place), place))


def _own(features: Features, rows: int, number: int, deriver: object) -> Features:
    """Kernels trust these arrays, and a deriver may be anyone's."""
    bounds, hashes, amounts = features.indptr, features.hashes, features.data
    name = type(deriver).__name__
    if len(bounds) != rows + 1 or not bounds[-1] == len(hashes) == len(amounts):
        raise PluginError(f"{name} gave {len(bounds) - 1} rows of features, not {rows}.")
    if not np.isfinite(amounts.sum()):
        raise PluginError(f"{name} gave a feature whose amount is not finite.")
    return replace(features, hashes=namespaced(hashes, number))
