"""Clusterers put words in a tree of clusters."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.plugin.batch import Layer
from nerfw.plugin.corpus import Representation, Vocabulary
from nerfw.plugin.part import OptionsT, State


class Clusterer(Representation[OptionsT]):
    """A tree of word clusters. `fit` ends with a call of `keep`."""

    def keep(self, words: list[str], paths: Sequence[str], counts: Ints) -> None:
        """Take each word's path from the root, as a string of bits, and its count."""
        clusters = Layer.of(paths)
        self.restore(
            {"words": words, "paths": clusters.values, "clusters": clusters.ids, "counts": counts}
        )

    def forget(self, unwanted: Flags) -> None:
        words = list(compress(self.vocabulary.words, ~unwanted))
        paths = [self.paths[cluster] for cluster in self.clusters[~unwanted].tolist()]
        self.keep(words, paths, self.counts[~unwanted])

    def lookup(self, values: Sequence[str]) -> Ints:
        """Each value's cluster, as a number into `paths`, or -1."""
        numbers = self.vocabulary.find(values)
        return np.where(numbers < 0, -1, self.clusters[numbers])

    def lines(self) -> Iterator[bytes]:
        """A paths file: bits, word and count, between tabs."""
        paths = [self.paths[cluster] for cluster in self.clusters.tolist()]
        rows = zip(paths, self.vocabulary.spellings(), self.counts.tolist(), strict=True)
        for bits, word, count in sorted(rows, key=lambda row: (row[0], -row[2])):
            yield f"{bits}\t{word}\t{count}\n".encode()

    def state(self) -> State:
        return {
            "words": self.vocabulary.words,
            "paths": self.paths,
            "clusters": self.clusters,
            "counts": self.counts,
        }

    def restore(self, state: State) -> None:
        self.vocabulary = Vocabulary(state["words"])
        self.paths: list[str] = state["paths"]
        """Each cluster's path."""
        self.clusters: Ints = state["clusters"]
        """Each word's cluster."""
        self.counts: Ints = state["counts"]
