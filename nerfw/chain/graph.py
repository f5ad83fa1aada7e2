"""Which transitions of a chain are legal, and which weight scores each.

With few labels, every pair of tags has a weight: transitions[i, j] = weights[i, j].

With many, nearly all legal pairs are "an entity ends, and another begins at the next token", and
they grow with the square of the labels. A packed graph ties them, so that one weight for each
opening tag j serves every closing tag i:

    transitions[i, j] = weights[edges + j]   if i closes an entity and j opens one
    transitions[i, j] = weights[e]           if (i, j) is edge e, any other legal pair

A step of Viterbi or of forward-backward then takes one maximum or sum over the closing tags, and
its cost is linear in the tags.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Floats, Ints, bounds_of


class Edges(NamedTuple):
    """A CSR matrix of shape (tags, tags)."""

    indptr: Ints
    indices: Ints
    data: Floats


class Arcs(NamedTuple):
    """A graph with its values, as kernels take it. The values are scores, or their exponentials."""

    incoming: Edges
    """A row for each later tag."""
    outgoing: Edges
    """A row for each earlier tag."""
    closing: Ints
    """(closing tags,): those whose transitions to the opening tags are tied. It may be empty."""
    opening: Floats
    """(tags,): the value of the transition from any closing tag."""
    start: Floats
    """(tags,)"""
    end: Floats
    """(tags,)"""

    def exp(self, dtype: Any) -> "Arcs":
        """From scores to factors. What is illegal goes from -inf to 0."""
        incoming, outgoing = (
            Edges(edges.indptr, edges.indices, np.exp(edges.data).astype(dtype))
            for edges in (self.incoming, self.outgoing)
        )
        opening, start, end = np.exp([self.opening, self.start, self.end]).astype(dtype)
        return Arcs(incoming, outgoing, self.closing, opening, start, end)


class Graph:
    """Maps an array of weights, of its `shape`, to a chain's legal transitions and back."""

    def __init__(self, allowed: Flags, tied: tuple[Flags, Flags] | None = None) -> None:
        """`allowed` is (tags, tags). To pack it, `tied` marks the closing and the opening tags."""
        self.tags, self.packed = len(allowed), tied is not None
        no_tags: Flags = np.zeros(self.tags, bool)
        self._closes, self._opens = tied or (no_tags, no_tags)
        self._closing = np.flatnonzero(self._closes)
        explicit = allowed & ~np.outer(self._closes, self._opens)
        earlier, later = np.nonzero(explicit)
        self._pairs = earlier * self.tags + later
        """(edges,): each edge's position in a flat (tags, tags) matrix, in ascending order."""
        edges = len(self._pairs)
        self.shape = (edges + self.tags,) if self.packed else allowed.shape
        self._positions = np.arange(edges) if self.packed else self._pairs
        """(edges,): each edge's position in the flat weights."""
        self._by_later = np.argsort(later, kind="stable")
        # Unsigned numbers spare a kernel the check for a negative index.
        self._incoming = _unsigned(bounds_of(explicit.sum(axis=0)), earlier[self._by_later])
        self._outgoing = _unsigned(bounds_of(explicit.sum(axis=1)), later)

    def arcs(self, weights: Floats, start: Floats, end: Floats) -> Arcs:
        """The scores, in the type of `start` and `end`, which are (tags,)."""
        scores = weights.take(self._positions).astype(start.dtype)
        opening = np.full(self.tags, -np.inf, start.dtype)
        if self.packed:
            opening[self._opens] = weights[-self.tags :][self._opens]
        incoming = Edges(*self._incoming, scores[self._by_later])
        return Arcs(incoming, Edges(*self._outgoing, scores), self._closing, opening, start, end)

    def scatter(self, amounts: Floats) -> Floats:
        """From (edges + tags,), an amount for each edge and each opening tag, to `shape`."""
        if self.packed:
            return amounts
        matrix = np.zeros(self.shape, amounts.dtype)
        matrix.put(self._positions, amounts[: len(self._positions)])
        return matrix

    def count(self, earlier: Ints, later: Ints, amounts: Floats) -> Floats:
        """How often some legal transitions use each weight. Each argument is (transitions,)."""
        positions = earlier.astype(np.int64) * self.tags + later
        if self.packed:
            tied = self._closes[earlier] & self._opens[later]
            edges = np.searchsorted(self._pairs, positions)
            positions = np.where(tied, len(self._pairs) + later, edges)
        counts: Any = np.bincount(positions, amounts, np.prod(self.shape))
        return np.asarray(counts, np.float64).reshape(self.shape)

    def unpack(self, weights: Floats) -> Floats:
        """The (tags, tags) matrix that packed weights stand for. Illegal pairs get 0."""
        matrix = np.outer(self._closes, self._opens * weights[-self.tags :])
        matrix.put(self._pairs, weights[: len(self._pairs)])
        return matrix


def _unsigned(indptr: Ints, indices: Ints) -> tuple[Any, Any]:
    return indptr.astype(np.uint32), indices.astype(np.uint32)
