"""Brown clustering (Brown et al. 1992), with a window of clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nerfw.native.arrays import Ints
from nerfw.plugin import Clusterer, Corpus, progress
from nerfw.plugin.corpus import END
from nerfw_plugins.clusterers import BrownOptions


class Brown(Clusterer[BrownOptions]):
    """The greedy clustering of Brown et al. 1992."""

    @property
    def seed(self) -> int:
        return 0  # Nothing is random, so all seeds share one cache entry.

    def fit(self, corpus: Corpus | None) -> None:
        from nerfw.native.cooccurrence import count_pairs

        assert corpus
        text = corpus.text(min_count=self.options.min_count, lowercase=self.options.lowercase)
        size = len(text.words)
        bigrams = count_pairs((ids[ids != END] for ids in text.chunks()), size, {1: 1})
        clusters = min(self.options.clusters, size)
        merges = []
        with progress("Brown merges", size - 1) as advance:
            for merge in greedy_merges(bigrams, text.counts, clusters):
                merges.append(merge)
                advance(1)
        self.keep(text.words, _paths(merges, clusters), text.counts)


def greedy_merges(bigrams: Any, counts: Ints, clusters: int) -> Iterator[tuple[int, int]]:
    """Yield the cluster that stays and the one that joins it, each named by a word of its own.

    Words enter one by one, and a merge follows each that is one too many. When all have entered,
    the clusters merge into one.
    """
    from nerfw_plugins.clusterers.window import add_word, merge_cheapest, new_window

    window = new_window(clusters + 1, len(counts))
    after, before = (
        (
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.int64),
        )
        for matrix in (bigrams.tocsr(), bigrams.tocsc())
    )
    for word, count in enumerate(counts.tolist()):
        add_word(window, word, count, after, before)
        if word >= clusters:
            yield merge_cheapest(window)
    for _ in range(clusters - 1):
        yield merge_cheapest(window)


def _paths(merges: list[tuple[int, int]], clusters: int) -> list[str]:
    """Undo the merges from the root down. Only those between final clusters add a bit."""
    paths = [""] * (len(merges) + 1)
    for number, (kept, joined) in enumerate(reversed(merges)):
        paths[joined] = paths[kept]
        if number < clusters - 1:
            paths[kept] += "0"
            paths[joined] += "1"
    return paths
