"""Vectors in closed form, made for tagging: they tell left from right, and know spelling.

A truncated SVD compresses each word's shifted positive PMI with its contexts (Levy and Goldberg
2014). A ridge regression then predicts those vectors from character n-grams. Its prediction is the
vector of an unknown word, and steadies that of a rare one.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.plugin import unit_rows
from nerfw.plugin.corpus import Text
from nerfw_plugins.embeddings import SvdOptions
from nerfw_plugins.embeddings.subwords import Subwords, ngram_buckets
from nerfw_plugins.embeddings.trained import Trained

_CONTEXT_WORDS = 20_000
_FULL_COUNT = 200
"""A word's say in the choice of dimensions grows with its count up to here."""
_EVEN_COUNT = 15
"""A word seen this often is judged by its contexts and by its spelling in equal parts."""
_NGRAM_LENGTHS, _BUCKETS, _WORDS_PER_NGRAM = (3, 5), 1 << 20, 3
_SPARE_DIMENSIONS, _POWER_STEPS, _RIDGE_STEPS = 20, 3, 8


class Svd(Trained[SvdOptions]):
    """A truncated SVD of the words' PMI with their contexts."""

    def learn(self, text: Text) -> Floats:
        vectors = self._compress(_associations(text, self.options.window), text.counts)
        if not self.options.subwords:
            return vectors
        trust = (text.counts / (text.counts + _EVEN_COUNT)).astype(np.float32)[:, None]
        ngrams, used = _ngrams(text.words)
        table = self._ridge(ngrams, vectors, trust)
        self.subwords = Subwords.of(*_NGRAM_LENGTHS, self.options.lowercase, used, table)
        return unit_rows(trust * vectors + (1 - trust) * self._times(ngrams, table))

    def of_unknown(self, values: Sequence[str]) -> Floats:
        return unit_rows(super().of_unknown(values))

    def _compress(self, associations: Any, counts: Any) -> Floats:
        """Subspace iteration (Halko, Martinsson and Tropp 2011), with weighted rows."""
        dim, weights = self.options.dim, np.minimum(counts, _FULL_COUNT).astype(np.float32)[:, None]
        by_context = associations.T.tocsr()
        shape = associations.shape[1], dim + _SPARE_DIMENSIONS
        basis = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        for _ in range(_POWER_STEPS):
            basis = self._times(by_context, weights * self._times(associations, basis))
            basis = _principal(basis, basis, -0.5)
        projected = self._times(associations, basis)
        # The first direction only tells how frequent a word is.
        return unit_rows(_principal(projected, weights * projected, -0.125)[:, 1 : dim + 1])

    def _ridge(self, inputs: Any, targets: Floats, weights: Floats) -> Floats:
        """Weighted least squares with a penalty of 1, by preconditioned conjugate gradients."""
        by_input = inputs.T.tocsr()
        scales = 1 / (by_input.power(2) @ weights + 1)
        residual = self._times(by_input, weights * targets)
        solution, direction, last = np.zeros_like(residual), np.zeros_like(residual), 1.0
        for _ in range(_RIDGE_STEPS):
            scaled = scales * residual
            if (size := float(np.vdot(residual, scaled))) < 1e-12:
                break
            direction, last = scaled + size / last * direction, size
            change = self._times(by_input, weights * self._times(inputs, direction)) + direction
            step = size / np.vdot(direction, change)
            solution += step * direction
            residual -= step * change
        return solution

    def _times(self, sparse: Any, dense: Floats) -> Floats:
        """Each thread takes some columns, so their number does not change the result."""
        with ThreadPoolExecutor(self.context.jobs) as pool:
            shares = np.array_split(dense, min(self.context.jobs, dense.shape[1]), axis=1)
            return np.hstack(list(pool.map(sparse.__matmul__, shares)))


def _principal(matrix: Floats, weighted: Floats, power: float) -> Floats:
    """Rotate to the principal axes, strongest first, and scale each by a power of its variance."""
    variances, axes = np.linalg.eigh(matrix.T.astype(float) @ weighted)
    real = variances > variances[-1] * 1e-10  # A tiny text has fewer axes than were asked for.
    scales = np.power(variances, power, where=real, out=np.zeros_like(variances))
    rotation: Floats = (axes * scales)[:, ::-1].astype(np.float32)
    return matrix @ rotation


def _associations(text: Text, window: int) -> Any:
    """A row per word: its PMI with the next word, the one before, and those further off."""
    from scipy import sparse

    from nerfw.native.cooccurrence import count_pairs

    size = len(text.words)
    following = count_pairs(text.chunks(), size, {1: 1})
    blocks = [_positive_pmi(following), _positive_pmi(following.T)]
    if further := {distance: 2 / distance for distance in range(2, window + 1)}:
        following = count_pairs(text.chunks(), size, further).astype(np.float32)
        blocks.append(_positive_pmi(following + following.T))
    return _unit_sparse_rows(sparse.hstack(blocks, format="csr"))


def _positive_pmi(counts: Any) -> Any:
    matrix = counts.tocsr()[:, :_CONTEXT_WORDS].astype(np.float32)
    contexts = matrix.sum(axis=0) ** 0.75
    expected = np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr)) * contexts[matrix.indices]
    matrix.data = np.maximum(np.log(matrix.data * contexts.sum() / expected) - 1, 0)
    matrix.eliminate_zeros()
    return matrix


def _ngrams(words: list[str]) -> tuple[Any, Any]:
    """Words by the n-gram buckets that several of them share, and which buckets those are."""
    from scipy.sparse import csr_array

    bounds, buckets = ngram_buckets(words, *_NGRAM_LENGTHS, _BUCKETS)
    used = np.bincount(buckets, minlength=_BUCKETS) >= _WORDS_PER_NGRAM
    matrix = csr_array((np.ones(len(buckets), np.float32), buckets, bounds), (len(words), _BUCKETS))
    return _unit_sparse_rows(matrix[:, np.flatnonzero(used)]), used


def _unit_sparse_rows(matrix: Any) -> Any:
    matrix.sum_duplicates()
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix
