"""The linear member's training data as sparse matrices, and the weights that it gives rise to.

As in CRFsuite, a feature has a weight only for the window offsets and tags that it was seen with:
the nonzero entries of

    X.T @ S[k].T @ Y        (features, tags), for each slice k

where X is (rows, features), S[k] is (tokens, rows) and says which rows a token reads in slice k,
and Y is (tokens, tags), the gold tags as one-hot rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from nerfw.chain.graph import Graph
from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Flags, Floats, Hashes, Ints, bounds_of
from nerfw.native.hashing import HashTable
from nerfw.plugin import Batch, Gold
from nerfw_plugins.taggers.crf.layout import Derived, Layout

_NEVER = -50


@dataclass(frozen=True)
class Block:
    """The features of one layer's values, or of the tokens themselves."""

    matrix: Any
    """X, sparse: (rows, this block's features)."""
    hashes: Hashes
    """(features,)"""
    token_rows: Ints
    """(tokens,): each token's own row."""
    selectors: list[Any]
    """S[k], sparse: (tokens, rows), how often the token reads the row in slice k."""
    applies: Flags
    """(features, slices): whether the feature's deriver has that slice."""


class Problem:
    """The weights come in this order: W's entries, the bias, and each chain's transitions."""

    def __init__(
        self, layout: Layout, batch: Batch, gold: Gold, chains: Sequence[Chain], *, may_tie: bool
    ) -> None:
        self.layout, self.gold, self.chains = layout, gold, chains
        self.tag_counts = gold.tag_counts()
        self.tags = len(self.tag_counts)
        self.tag_mask = np.where(self.tag_counts > 0, 0, _NEVER).astype(np.float32)
        """(tags,), added to the bias. As in CRFsuite, a tag that the gold lacks is ruled out."""
        self.graphs = [
            chain.graph if may_tie and chain.graph.packed else Graph(np.ones_like(chain.allowed))
            for chain in chains
        ]
        """Also as in CRFsuite, training allows any transition, unless the labels are many."""
        self.blocks = [*_value_blocks(layout, batch), _token_block(layout, batch)]
        self.hashes = np.concatenate([block.hashes for block in self.blocks])
        token_weights = gold.token_weights.astype(np.float32)
        one_hot = _incidence(gold.columns, self.tags)
        one_hot.data *= np.repeat(token_weights, len(chains))
        counted = [_count(block, one_hot, token_weights) for block in self.blocks]
        counts, indices, variances = map(np.concatenate, zip(*counted, strict=True))
        self.indptr, self.indices = bounds_of(counts), indices
        """The CSR structure of W: (features, slices * tags)."""
        self.variances = variances
        """(entries of W,): an estimate of the loss's curvature along each."""

    @property
    def sizes(self) -> list[int]:
        """The number of weights in the bias, and in each chain's transitions."""
        return [self.tags, *(prod(graph.shape) for graph in self.graphs)]

    def split(self, rest: Floats) -> tuple[Floats, list[Floats]]:
        """The bias and the transitions, as views of the weights that follow W's entries."""
        bias, *flat = (rest[start:end] for start, end in pairwise(bounds_of(self.sizes)))
        return bias, [
            array.reshape(graph.shape) for array, graph in zip(flat, self.graphs, strict=True)
        ]

    def transition_counts(self, token_weights: Floats) -> list[Floats]:
        """How often the gold tags use each transition weight of each chain."""
        return [
            self.gold.transition_counts(chain, graph, token_weights)
            for chain, graph in enumerate(self.graphs)
        ]


def _value_blocks(layout: Layout, batch: Batch) -> list[Block]:
    blocks = []
    for layer_rows in layout.layers:
        layer = batch.layer(layer_rows.layer)
        token_rows, rows = layer.ids + 1, len(layer.values) + 1
        or_outside = np.append(token_rows, 0)  # A neighbour of -1 gets row 0.
        selectors = [
            _incidence(np.column_stack([or_outside[batch.neighbours(n)] for n in offsets]), rows)
            for offsets in layer_rows.window
        ]
        derived = [layer_rows.outside(), *layer_rows.derive(layer.values)]
        blocks.append(_block(derived, token_rows, selectors))
    return blocks


def _token_block(layout: Layout, batch: Batch) -> Block:
    tokens = np.arange(len(batch))
    return _block(list(layout.of_tokens(batch)), tokens, [_incidence(tokens[:, None], len(batch))])


def _block(derived: list[Derived], token_rows: Ints, selectors: list[Any]) -> Block:
    rows, slices = selectors[0].shape[1], len(selectors)
    matrices = [sparse.csr_array((rows, 0), dtype=np.float32)]
    hashes, applies = [np.zeros(0, np.uint64)], [np.zeros((0, slices), bool)]
    for features, first_row, its_slices in derived:
        table = HashTable(features.hashes)
        after = rows + 1 - first_row - len(features.indptr)
        indptr = np.pad(features.indptr, (first_row, after), mode="edge").astype(np.int32)
        matrices.append(sparse.csr_array((features.data, table.ids, indptr), (rows, len(table))))
        hashes.append(table.hashes)
        applies.append(np.tile(np.isin(np.arange(slices), its_slices), (len(table), 1)))
    matrix = sparse.hstack(matrices, format="csr")
    return Block(matrix, np.concatenate(hashes), token_rows, selectors, np.concatenate(applies))


def _incidence(columns: Ints, width: int) -> Any:
    """Sparse, (rows, width): a 1 in each column that a row of `columns`, (rows, n), names."""
    indptr = np.arange(len(columns) + 1, dtype=np.int32) * np.int32(columns.shape[1])
    entries = np.ones(columns.size, np.float32), columns.ravel().astype(np.int32), indptr
    return sparse.csr_array(entries, (len(columns), width))


def _count(block: Block, one_hot: Any, token_weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Each feature's number of weights, and each weight's column and variance.

    The variance is n p (1 - p), for a feature seen n times, and with this tag a share p of them.
    Occurrences count by the square of their amount. `one_hot` is Y, times the tokens' weights.
    """
    squared = block.matrix.T.tocsr()
    squared.data **= 2
    readers = [selector.T.tocsr() for selector in block.selectors]
    pairs = squared @ sparse.hstack([reader @ one_hot for reader in readers], format="csr")
    pairs.sort_indices()
    features = np.repeat(np.arange(pairs.shape[0], dtype=np.int32), np.diff(pairs.indptr))
    slices = pairs.indices // one_hot.shape[1]
    kept = block.applies[features, slices]
    totals = squared @ np.column_stack([reader @ token_weights for reader in readers])
    features, with_tag = features[kept], pairs.data[kept]
    variances = with_tag * np.maximum(0, 1 - with_tag / totals[features, slices[kept]])
    return np.bincount(features, minlength=pairs.shape[0]), pairs.indices[kept], variances
