"""GloVe (Pennington, Socher and Manning 2014).

A cell x counts a word and a context within the window, each time as 1 / distance. AdaGrad minimises

    Σ_cells min(1, x / x_max)^0.75 · (word · context + word's bias + context's bias - ln x)² / 2

and the result is each word's two vectors added.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.plugin import progress
from nerfw.plugin.corpus import RARE, Text
from nerfw_plugins.embeddings import GloveOptions
from nerfw_plugins.embeddings.trained import Trained

# Words are dealt into groups, and the cells into a block per pair of groups. A block's vectors
# fit the processor's cache, and blocks that share no group can run at once, so any number of
# threads gives the same result.
_GROUPS = 32


class Glove(Trained[GloveOptions]):
    """GloVe (Pennington et al. 2014)."""

    def learn(self, text: Text) -> Floats:
        options, random = self.options, np.random.default_rng(self.seed)
        blocks = _blocks(cooccurrences(text, options.window), random)
        # For words and for contexts: each one's vector, then its bias.
        weights = random.random((2, len(text.words), options.dim + 1), np.float32)
        weights -= 0.5
        weights /= options.dim
        squares = np.ones_like(weights)

        def run(block: tuple[Ints, Ints, Floats]) -> None:
            descend(*block, weights, squares, options.rate, options.x_max)

        with (
            ThreadPoolExecutor(self.context.jobs) as pool,
            progress("Epochs", options.epochs) as advance,
        ):
            for _ in range(options.epochs):
                for shift in random.permutation(_GROUPS):
                    list(pool.map(run, blocks[shift * _GROUPS : (shift + 1) * _GROUPS]))
                advance(1)
        vectors: Floats = weights[0, :, :-1] + weights[1, :, :-1]
        return vectors


def cooccurrences(text: Text, window: int) -> Any:
    from nerfw.native.cooccurrence import count_pairs

    weights = {distance: 1 / distance for distance in range(1, window + 1)}
    chunks = (ids[ids != RARE] for ids in text.chunks())
    following = count_pairs(chunks, len(text.words), weights).astype(np.float32)
    return (following + following.T).tocoo()


def _blocks(cells: Any, random: np.random.Generator) -> list[tuple[Ints, Ints, Floats]]:
    """Shuffled cells in blocks. No two blocks of a run of `_GROUPS` share a word or a context."""
    numbers = ((cells.col - cells.row) % _GROUPS * _GROUPS + cells.row % _GROUPS).astype(np.int16)
    bounds = bounds_of(np.bincount(numbers, minlength=_GROUPS**2))
    members = map(random.permutation, np.split(np.argsort(numbers, kind="stable"), bounds[1:-1]))
    return [(cells.row[block], cells.col[block], cells.data[block]) for block in members]


@kernel
def descend(
    words: Ints,  # (cells,), as are the next two
    contexts: Ints,
    counts: Floats,
    weights: Floats,  # (2, vocabulary, dim + 1)
    squares: Floats,  # The same shape: 1 plus the squares of each weight's steps so far
    rate: float,
    x_max: float,
) -> None:
    """One AdaGrad step per cell."""
    dim = weights.shape[2] - 1
    for cell, count in enumerate(counts):
        word, word_squares = weights[0, words[cell]], squares[0, words[cell]]
        context, context_squares = weights[1, contexts[cell]], squares[1, contexts[cell]]
        error = word[dim] + context[dim] - np.log(count)
        for column in range(dim):
            error += word[column] * context[column]
        step = np.float32(rate * min(1.0, count / x_max) ** 0.75 * error)
        for column in range(dim):
            word_step, context_step = step * context[column], step * word[column]
            _adagrad(word, word_squares, column, word_step)
            _adagrad(context, context_squares, column, context_step)
        _adagrad(word, word_squares, dim, step)
        _adagrad(context, context_squares, dim, step)


@kernel
def _adagrad(weights: Floats, squares: Floats, column: int, step: np.float32) -> None:
    weights[column] -= step / np.sqrt(squares[column])
    squares[column] += step * step
