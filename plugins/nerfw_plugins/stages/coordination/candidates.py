"""The entities that a coordination may hide next to an *anchor*, a contiguous entity.

A candidate splits the anchor into a shared part and an item, and puts a *piece* in the item's
place. The piece is another item of the list, so a *joiner* is next to the anchor and to the piece:

    mild  hepatic  ,       cardiac  or      renal  failure           step = -1
          piece    joiner           joiner  item   shared

    infection of the  teeth  or      jaw                             step = +1
    shared            item   joiner  piece
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nerfw.chain.spans import Spans
from nerfw.native.arrays import Flags, Ints, ranges
from nerfw.plugin import Batch

# In tokens.
_LONGEST_ANCHOR, _LONGEST_PIECE, _REACH = 8, 4, 32


class Pairings(NamedTuple):
    """Candidates, in fields of that length. Those after `step` are tokens, towards the piece."""

    anchor: Ints
    """The anchor's number."""
    step: Ints
    """-1 if the piece is before the anchor, and 1 if it is after it."""
    shared_first: Ints
    item_first: Ints
    item_last: Ints
    piece_first: Ints
    piece_last: Ints

    def select(self, chosen: Ints | Flags | slice) -> "Pairings":
        return Pairings(*(field[chosen] for field in self))

    def spans(self, anchors: Spans) -> Spans:
        """Each as a span of two fragments, with its anchor's label."""
        shared_last, count = self.item_first - self.step, len(self.anchor)
        tokens = np.column_stack(
            [self.shared_first, shared_last, self.piece_first, self.piece_last]
        )
        firsts, lasts = np.sort(tokens).reshape(-1, 2).T
        fragments = np.column_stack([firsts, lasts + 1, np.zeros_like(firsts)])
        return Spans(anchors.labels[self.anchor], 2 * np.arange(count + 1), fragments)


def in_sentence(batch: Batch, tokens: Ints, origins: Ints) -> Flags:
    """Whether each of any numbers is a token in the sentence of its origin."""
    sentences, bounds = batch.sentence_ids[origins], batch.sentence_bounds
    return (bounds[sentences] <= tokens) & (tokens < bounds[sentences + 1])


def find_candidates(batch: Batch, anchors: Spans, is_joiner: Flags) -> Pairings:
    """All within reach of the anchors. `is_joiner` is (tokens,)."""
    lengths = anchors.ends - anchors.starts
    usable = np.flatnonzero((lengths > 1) & (lengths <= _LONGEST_ANCHOR))
    numbers, steps = np.tile(usable, 2), np.repeat([-1, 1], len(usable))
    edges = np.concatenate([anchors.starts[usable], anchors.ends[usable] - 1])
    joined = in_sentence(batch, edges + steps, edges) & is_joiner.take(edges + steps, mode="clip")
    numbers, steps, edges = numbers[joined], steps[joined], edges[joined]

    # Walk away from each edge, a row each, until a run between joiners is too long for an item.
    distances = np.arange(1, _REACH + 1)
    tokens = edges[:, None] + steps[:, None] * distances
    runs = distances - np.maximum.accumulate(is_joiner.take(tokens, mode="clip") * distances, 1)
    goes_on = in_sentence(batch, tokens, edges[:, None]) & (runs <= _LONGEST_PIECE)
    walks, columns = np.nonzero(np.logical_and.accumulate(goes_on, axis=1) & (runs > 0))

    splits = lengths[numbers[walks]] - 1
    shared_lengths = ranges(np.ones_like(splits), splits)
    walks, columns = walks.repeat(splits), columns.repeat(splits)
    anchor, step, item_last = numbers[walks], steps[walks], edges[walks]
    shared_first = item_last - step * (lengths[anchor] - 1)
    item_first, piece_last = shared_first + step * shared_lengths, tokens[walks, columns]
    piece_first = piece_last - step * (runs[walks, columns] - 1)
    return Pairings(anchor, step, shared_first, item_first, item_last, piece_first, piece_last)


def gold_joiners(gold: Spans) -> Iterator[tuple[int, int]]:
    """For each discontinuous entity that has an anchor, the tokens next to it and to the piece."""
    starts_by_end, ends_by_start = defaultdict(list), defaultdict(list)
    for label, ((start, end, _),) in gold[gold.sizes == 1].tolist():
        starts_by_end[label, end].append(start)
        ends_by_start[label, start].append(end)
    for label, (left, right) in gold[gold.sizes == 2].tolist():
        if starts := [
            start for start in starts_by_end[label, right[1]] if left[1] < start < right[0]
        ]:
            yield left[1], min(starts) - 1
        elif ends := [end for end in ends_by_start[label, left[0]] if left[1] < end < right[0]]:
            yield max(ends), right[0] - 1
