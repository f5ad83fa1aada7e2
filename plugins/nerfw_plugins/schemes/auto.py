"""The default scheme: it looks at the training data and makes the chains that can hold it.

Labels that seldom overlap form a group, and compete for tokens in its first chain. What still
overlaps within a group goes into further chains. Discontinuous entities have a chain of their own.
A flat corpus gets a single chain.

A label that was looked for in far less of the text than another is kept from that one's chain.
There, the rest of the text could be explained by it as well as by `O`, and it would be found
everywhere.
"""

from collections.abc import Sequence

import numpy as np

from nerfw.chain.spans import Spans
from nerfw.chain.tagset import BIO, BIOES, Chain
from nerfw.native.arrays import Flags, Floats, Ints, ranges
from nerfw.plugin import Batch, Scheme, State
from nerfw_plugins.schemes import AutoOptions
from nerfw_plugins.schemes.levels import levels_of
from nerfw_plugins.schemes.pairs import PairChain

_DEEPEST, _MOST_BIOES_LABELS = 8, 7


class AutoScheme(Scheme[AutoOptions]):
    """As many independent chains as the overlaps in the training data need."""

    def plan(self, spans: Spans, batch: Batch) -> None:
        contiguous = spans[spans.sizes == 1]
        enough = max(1.0, self.options.min_share * len(spans))
        levels = self._groups(contiguous, self.coverage(batch))
        free = np.ones((len(levels), len(batch)), bool)
        rest = contiguous[levels_of(contiguous, free, self._holds(levels)) < 0]
        depths = levels_of(rest, np.ones((_DEEPEST, len(batch)), bool))
        deeper = [self._common(rest.labels[depths == depth], enough) for depth in range(_DEEPEST)]
        levels += filter(None, deeper)
        paired = self._common(spans.labels[spans.sizes == 2], enough)
        self.restore({"labels": self.labels, "levels": levels, "paired": paired})

    def write(self, spans: Spans, batch: Batch) -> Sequence[Ints]:
        contiguous = spans[spans.sizes == 1]
        free = np.ones((len(self._levels), len(batch)), bool)
        levels = levels_of(contiguous, free, self._holds(self._levels))
        return [
            chain.write(contiguous[levels == level] if level < len(free) else spans, len(batch))
            for level, chain in enumerate(self.chains)
        ]

    def state(self) -> State:
        return {"labels": self.labels, "levels": self._levels, "paired": self._paired}

    def restore(self, state: State) -> None:
        self.labels, self._levels, self._paired = state["labels"], state["levels"], state["paired"]
        few = len(self.labels) <= _MOST_BIOES_LABELS
        letters = {"bio": BIO, "bioes": BIOES, "auto": BIOES if few else BIO}[self.options.tags]
        self.chains = [Chain(self.labels, held, letters) for held in self._levels]
        if self._paired:
            self.chains.append(PairChain(self.labels, self._paired))

    def _holds(self, levels: list[list[int]]) -> Flags:
        return np.array([np.isin(np.arange(len(self.labels)), held) for held in levels])

    def _common(self, labels: Ints, enough: float) -> list[int]:
        """The labels worth a chain: none if they are too few, and none that is a stray there."""
        common = np.flatnonzero(np.bincount(labels) >= enough / 4)
        return list(common.tolist()) if len(labels) >= enough else []

    def _groups(self, spans: Spans, coverage: Floats) -> list[list[int]]:
        counts = np.bincount(spans.labels, minlength=len(self.labels))
        overlaps = _overlaps(spans, len(self.labels))
        groups: list[list[int]] = []
        for label in np.argsort(-counts, kind="stable").tolist():
            shares = [coverage[[label, group[0]]] for group in groups]
            clashes = [
                overlaps[label, group].sum() if 2 * pair.min() >= pair.max() else np.inf
                for group, pair in zip(groups, shares, strict=True)
            ]
            allowed = max(
                self.options.tolerance * counts[label], self.options.min_share * len(spans)
            )
            if groups and min(clashes) <= allowed:
                groups[np.argmin(clashes)].append(label)
            else:
                groups.append([label])
        return [sorted(group) for group in groups]


def _overlaps(spans: Spans, labels: int) -> Ints:
    """How often each two labels overlap. The spans are in order of position."""
    following = np.arange(1, len(spans) + 1)
    counts = np.searchsorted(spans.starts, spans.ends) - following
    pairs = np.repeat(spans.labels, counts) * labels + spans.labels[ranges(following, counts)]
    overlaps = np.bincount(pairs, minlength=labels**2).reshape(labels, labels)
    return overlaps + overlaps.T
