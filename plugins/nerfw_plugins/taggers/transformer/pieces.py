"""Cuts tokens into the encoder's word pieces, and sentences into windows of them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from tokenizers import Tokenizer

from nerfw.native.arrays import Ints, bounds_of, items_of
from nerfw.plugin import Batch, State


@dataclass(frozen=True, eq=False)
class Pieces:
    """The word pieces of a batch's tokens, in a row."""

    ids: Ints
    sizes: Ints
    """Each token's number of pieces, which is at least 1."""
    sentence_bounds: Ints


@dataclass(frozen=True, eq=False)
class Windows:
    """What the encoder reads: runs of pieces, each between the encoder's special pieces."""

    ids: Ints
    bounds: Ints
    positions: Ints
    """Where in `ids` each piece has the most context."""


class Splitter:
    """The encoder's own tokenizer, from its saved JSON."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._tokenizer = Tokenizer.from_str(state["tokenizer"])
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # In a note, `[SEP]` is only text.
        probe = self._tokenizer.encode("a")
        ordinary = np.flatnonzero(np.logical_not(probe.special_tokens_mask))
        self._opening, self._closing = probe.ids[: ordinary[0]], probe.ids[ordinary[-1] + 1 :]
        self._width = state["window"] - len(self._opening) - len(self._closing)

    def pieces(self, batch: Batch) -> Pieces:
        """Each distinct word is cut once, as if after a space: the text's spacing is not seen."""
        words = batch.layer("word")
        cut = [
            self._tokenizer.encode(f" {word}", add_special_tokens=False).ids
            or [self.state["unknown"]]
            for word in words.values
        ]
        items, lengths = items_of(bounds_of(list(map(len, cut))), words.ids)
        ids = np.array([piece for word in cut for piece in word], np.int64)
        return Pieces(ids[items], lengths, bounds_of(lengths)[batch.sentence_bounds])

    def windows(self, ids: Ints, lengths: Ints) -> Windows:
        """The windows of sentences whose pieces stand in a row."""
        rows, positions, size = [], [], 0
        for sentence in np.split(ids, np.cumsum(lengths)[:-1]):
            spare = max(len(sentence) - self._width, 0)
            # Neighbours share at least a quarter of a window, and each answers for half of that.
            steps = -(-spare // max(self._width * 3 // 4, 1))
            starts = [spare * step // max(steps, 1) for step in range(steps + 1)]
            cuts = [0, *((a + b + self._width) // 2 for a, b in pairwise(starts)), len(sentence)]
            for start, answered in zip(starts, pairwise(cuts), strict=True):
                positions.append(np.arange(*answered) + size + len(self._opening) - start)
                rows.append(
                    [*self._opening, *sentence[start : start + self._width], *self._closing]
                )
                size += len(rows[-1])
        return Windows(
            np.concatenate(rows), bounds_of(list(map(len, rows))), np.concatenate(positions)
        )
