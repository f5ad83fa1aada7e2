"""One chain, which holds the longest contiguous entities."""

from collections.abc import Sequence

import numpy as np

from nerfw.chain.spans import Spans
from nerfw.chain.tagset import BIO, BIOES, Chain
from nerfw.native.arrays import Ints
from nerfw.plugin import Batch, Scheme, SchemeOptions, State
from nerfw_plugins.schemes.levels import levels_of


class Bio(Scheme[SchemeOptions]):
    """One chain of B and I tags, for the longest contiguous entities."""

    def chain(self) -> Chain:
        return Chain(self.labels, range(len(self.labels)), BIO)

    def plan(self, spans: Spans, batch: Batch) -> None:
        self.chains = [self.chain()]

    def write(self, spans: Spans, batch: Batch) -> Sequence[Ints]:
        contiguous = spans[spans.sizes == 1]
        longest = contiguous[levels_of(contiguous, np.ones((1, len(batch)), bool)) == 0]
        return [self.chains[0].write(longest, len(batch))]

    def state(self) -> State:
        return {"labels": self.labels}

    def restore(self, state: State) -> None:
        self.labels = state["labels"]
        self.chains = [self.chain()]


class Bioes(Bio):
    """The same, with tags for a last token and for a single one."""

    def chain(self) -> Chain:
        return Chain(self.labels, range(len(self.labels)), BIOES)
