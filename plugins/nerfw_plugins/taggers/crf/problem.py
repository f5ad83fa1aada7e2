"""The training data as sparse matrices, and the weights that it gives rise to.

As in CRFsuite, a feature has a weight only for the tags that it was seen with.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from nerfw.native.arrays import Floats, Hashes, Ints, bounds_of
from nerfw.native.hashing import HashTable
from nerfw.plugin import Batch
from nerfw_plugins.taggers.crf.layout import Derived, Layout

_NEVER = -50


@dataclass(frozen=True)
class Block:
    """The features of one table's rows, or of the tokens themselves."""

    matrix: Any
    """Rows by this block's features."""
    hashes: Hashes
    token_rows: Ints
    seen_from: list[Any]
    """For each place: tokens by rows, with how often the token sees the row there."""
    applies: Any
    """Features by places, as booleans."""


class Problem:
    """Weights come in this order: feature pairs, the bias, and each chain's transitions."""

    def __init__(self, layout: Layout, batch: Batch, gold: Ints, tag_bounds: Ints) -> None:
        self.layout, self.sentence_bounds = layout, batch.sentence_bounds
        self.tag_bounds, self.tags = tag_bounds, int(tag_bounds[-1])
        self.gold = np.ascontiguousarray(gold.T + tag_bounds[:-1])
        """By token and chain: the column of the right tag."""
        self.tag_counts = np.bincount(self.gold.ravel(), minlength=self.tags)
        self.handicaps = np.where(self.tag_counts > 0, 0, _NEVER).astype(np.float32)
        """Added to the bias. Also as in CRFsuite, a tag that the gold lacks is ruled out."""
        self.blocks = [*_value_blocks(layout, batch), _token_block(layout, batch)]
        self.hashes = np.concatenate([block.hashes for block in self.blocks])
        one_hot = _incidence(self.gold, self.tags)
        counted = [_count(block, one_hot) for block in self.blocks]
        counts, self.columns, self.spreads = (
            np.concatenate(each) for each in zip(*counted, strict=True)
        )
        self.bounds = bounds_of(counts)
        inside = np.flatnonzero(batch.neighbours(1) >= 0)
        self.crossings = [
            np.bincount(tags[inside] * size + tags[inside + 1], minlength=size**2).reshape(size, -1)
            for tags, size in zip(gold, np.diff(tag_bounds), strict=True)
        ]
        """How often the gold has each transition, per chain."""

    def split(self, rest: Floats) -> tuple[Floats, list[Floats]]:
        """The bias and the transitions, as views of the weights after the feature pairs."""
        sizes = np.diff(self.tag_bounds)
        bounds = pairwise(self.tags + bounds_of(sizes**2))
        between = [rest[a:b].reshape(size, -1) for (a, b), size in zip(bounds, sizes, strict=True)]
        return rest[: self.tags], between


def _value_blocks(layout: Layout, batch: Batch) -> list[Block]:
    blocks = []
    for table in layout.tables:
        layer = batch.layer(table.layer)
        token_rows, rows = layer.ids + 1, len(layer.values) + 1
        or_outside = np.append(token_rows, 0)
        seen_from = [
            _incidence(np.column_stack([or_outside[batch.neighbours(n)] for n in place]), rows)
            for place in table.places
        ]
        blocks.append(_block([table.outside(), *table.derive(layer.values)], token_rows, seen_from))
    return blocks


def _token_block(layout: Layout, batch: Batch) -> Block:
    tokens = np.arange(len(batch))
    return _block(list(layout.of_tokens(batch)), tokens, [_incidence(tokens[:, None], len(batch))])


def _block(derived: list[Derived], token_rows: Ints, seen_from: list[Any]) -> Block:
    rows, places = seen_from[0].shape[1], len(seen_from)
    matrices = [sparse.csr_array((rows, 0), dtype=np.float32)]
    hashes, applies = [np.zeros(0, np.uint64)], [np.zeros((0, places), bool)]
    for features, first_row, own_places in derived:
        index = HashTable(features.hashes)
        after = rows + 1 - first_row - len(features.indptr)
        bounds = np.pad(features.indptr, (first_row, after), mode="edge").astype(np.int32)
        matrices.append(sparse.csr_array((features.data, index.ids, bounds), (rows, len(index))))
        hashes.append(index.hashes)
        applies.append(np.tile(np.isin(np.arange(places), own_places), (len(index), 1)))
    matrix = sparse.hstack(matrices, format="csr")
    return Block(matrix, np.concatenate(hashes), token_rows, seen_from, np.concatenate(applies))


def _incidence(columns: Ints, width: int) -> Any:
    """A row for each row of `columns`, with a 1 in each column that it names."""
    bounds = np.arange(len(columns) + 1, dtype=np.int32) * np.int32(columns.shape[1])
    entries = np.ones(columns.size, np.float32), columns.ravel().astype(np.int32), bounds
    return sparse.csr_array(entries, (len(columns), width))


def _count(block: Block, gold: Any) -> tuple[Ints, Ints, Floats]:
    """Each feature's number of pairs, and each pair's column and its gold tag's variance."""
    squared = block.matrix.T.tocsr()
    squared.data **= 2
    by_place = [seen.T.tocsr() for seen in block.seen_from]
    pairs = squared @ sparse.hstack([seen @ gold for seen in by_place], format="csr")
    pairs.sort_indices()
    features = np.repeat(np.arange(pairs.shape[0], dtype=np.int32), np.diff(pairs.indptr))
    places = pairs.indices // gold.shape[1]
    kept = block.applies[features, places]
    totals = squared @ np.column_stack([seen.sum(axis=1) for seen in by_place])
    features, together = features[kept], pairs.data[kept]
    spreads = together * np.maximum(0, 1 - together / totals[features, places[kept]])
    return np.bincount(features, minlength=pairs.shape[0]), pairs.indices[kept], spreads
