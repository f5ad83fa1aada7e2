"""What is known of the right tags: one path for a sentence, or a set of allowed paths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nerfw.chain.graph import Graph
from nerfw.native.arrays import Flags, Floats, Ints, bounds_of, items_of

KNOWN = -1
"""In `Gold.mask_rows`: the token's tag in `Gold.tags` is the only right one."""


@dataclass(frozen=True, eq=False)
class Gold:
    """The labels of sentences that stand in a row. `Scheme.gold` makes it."""

    tags: Ints
    """(chains, tokens): the tags of the marked entities, and `O` elsewhere."""
    tag_bounds: Ints
    """(chains + 1,): chain `n` has the emissions' columns from `tag_bounds[n]` up to the next."""
    sentence_bounds: Ints
    """(sentences + 1,)"""
    weights: Floats
    """(sentences,): how much each counts in the loss."""
    mask_rows: Ints | None = None
    """(chains, tokens): the token's row of `masks`, or `KNOWN`. `None` if every tag is known."""
    masks: Flags | None = None
    """(rows, tags of all chains): sets of tags that a token may have."""

    def select(self, sentences: Ints) -> tuple[Ints, "Gold"]:
        """The tokens of these sentences, in this order, and their labels."""
        tokens, lengths = items_of(self.sentence_bounds, sentences)
        rows = None if self.mask_rows is None else self.mask_rows[:, tokens]
        tags, weights = self.tags[:, tokens], self.weights[sentences]
        return tokens, Gold(tags, self.tag_bounds, bounds_of(lengths), weights, rows, self.masks)

    @cached_property
    def is_partial(self) -> Flags:
        """(sentences,): whether several paths are allowed."""
        if self.mask_rows is None:
            return np.zeros(len(self.weights), bool)
        is_open = (self.mask_rows != KNOWN).any(axis=0)
        return np.logical_or.reduceat(is_open, self.sentence_bounds[:-1])

    @cached_property
    def columns(self) -> Ints:
        """(tokens, chains): the emissions' column of each of `tags`."""
        return np.ascontiguousarray(self.tags.T + self.tag_bounds[:-1])

    @cached_property
    def token_weights(self) -> Floats:
        """(tokens,): the weight of each token's sentence."""
        return np.repeat(self.weights, np.diff(self.sentence_bounds))

    @cached_property
    def path_weights(self) -> Floats:
        """(tokens,): as `token_weights`, but 0 in a sentence whose path is not known."""
        return np.repeat(self.weights * ~self.is_partial, np.diff(self.sentence_bounds))

    @cached_property
    def allowed(self) -> Flags:
        """(tokens, tags of all chains): whether the token may have the tag."""
        allowed = np.zeros((self.tags.shape[1], self.tag_bounds[-1]), bool)
        if self.mask_rows is not None and self.masks is not None:
            for chain, rows in enumerate(self.mask_rows):
                columns, is_open = slice(*self.tag_bounds[chain : chain + 2]), rows != KNOWN
                allowed[is_open, columns] = self.masks[rows[is_open], columns]
        np.put_along_axis(allowed, self.columns, True, axis=1)
        return allowed

    def tag_counts(self) -> Floats:
        """(tags of all chains,): how often `tags` has each, by weight."""
        weights = np.repeat(self.token_weights, len(self.tags))
        return np.bincount(self.columns.ravel(), weights, self.tag_bounds[-1]).astype(float)

    def transition_counts(self, chain: int, graph: Graph, token_weights: Floats) -> Floats:
        """How often the chain's `tags` use each weight of the graph, in the graph's shape."""
        amounts = token_weights[1:].copy()
        amounts[self.sentence_bounds[1:-1] - 1] = 0  # No transition joins two sentences.
        return graph.count(self.tags[chain, :-1], self.tags[chain, 1:], amounts)

    def arrays(self) -> list[Ints | Floats | Flags]:
        """All that it holds, for the key of a checkpoint."""
        partial = [array for array in (self.mask_rows, self.masks) if array is not None]
        return [self.tags, self.tag_bounds, self.sentence_bounds, self.weights, *partial]
