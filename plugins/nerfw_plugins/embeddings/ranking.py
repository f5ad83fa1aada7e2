"""Ranking embeddings (Collobert and Weston 2008).

    score(window) = output @ hardtanh(its vectors, concatenated, @ hidden + bias)
    loss(window)  = mean over negatives of max(0, 1 - score(window) + score(negative))

A negative is the window with another middle word. The gradients `d_*` are already times the rate.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.plugin import progress
from nerfw.plugin.corpus import END, Text
from nerfw_plugins.embeddings import RankingOptions
from nerfw_plugins.embeddings.trained import Trained

_BATCH = 64
_FREQUENT = 1e-4
"""Words above this share of the text are thinned out as middle words, as word2vec does."""


@dataclass(eq=False)
class RankingNetwork:
    """The weights that score a window."""

    vectors: Floats
    """(words + 2, dim). The last two are of rare words and of the padding around a sentence."""
    hidden: Floats
    """(window's words * dim, units). The first `dim` rows read the middle word."""
    bias: Floats
    """(units,)"""
    output: Floats
    """(units,)"""

    def step(self, windows: Ints, negatives: int, rate: float) -> float:
        """Descend on the hinge loss, summed over windows, and give that loss.

        A window is its middle word and then its context. The windows are in random order, so
        the next few lend their middle words, which have then passed the hidden layer already.
        """
        dim = self.vectors.shape[1]
        inputs = self.vectors[windows].reshape(len(windows), -1)
        middles = inputs[:, :dim] @ self.hidden[:dim]
        contexts = inputs[:, dim:] @ self.hidden[dim:] + self.bias
        loss, d_middles, d_contexts = _rank(middles, contexts, self.output, negatives, rate)
        _subtract(self.vectors, windows[:, :1], d_middles @ self.hidden[:dim].T)
        _subtract(self.vectors, windows[:, 1:], d_contexts @ self.hidden[dim:].T)
        self.hidden[:dim] -= inputs[:, :dim].T @ d_middles
        self.hidden[dim:] -= inputs[:, dim:].T @ d_contexts
        self.bias -= d_contexts.sum(axis=0)
        return loss


class Ranking(Trained[RankingOptions]):
    """The ranking network of Collobert and Weston 2008."""

    def learn(self, text: Text) -> Floats:
        options, random = self.options, np.random.default_rng(self.seed)
        inputs = (2 * options.window + 1) * options.dim

        def normal(shape: tuple[int, ...], deviation: float) -> Floats:
            return random.standard_normal(shape, np.float32) * deviation

        network = RankingNetwork(
            normal((len(text.words) + 2, options.dim), 0.05),
            normal((inputs, options.hidden), 3 * inputs**-0.5),
            # Only at its bends does hardtanh let the middle word and its context interact.
            np.sign(normal((options.hidden,), 1)),
            normal((options.hidden,), 3 * options.hidden**-0.5),
        )
        with progress("Epochs", options.epochs) as advance:
            for _ in range(options.epochs):
                for windows in _windows(text, options.window, random):
                    network.step(windows, options.negatives, options.rate)
                advance(1)
        return network.vectors[:-2]


def _windows(text: Text, window: int, random: np.random.Generator) -> Iterator[Ints]:
    chances = np.sqrt(_FREQUENT * text.counts.sum() / text.counts)
    chances = np.append(chances, [0, 0])
    offsets = np.array(sorted(range(-window, window + 1), key=abs))
    for ids in text.chunks():
        padded = np.append(np.repeat(ids, np.where(ids == END, window, 1)), END)
        middles = random.permutation(np.flatnonzero(random.random(len(padded)) < chances[padded]))
        for start in range(0, len(middles), _BATCH):
            yield padded[middles[start : start + _BATCH, None] + offsets]


@kernel
def _hardtanh(value: np.float32) -> np.float32:
    return min(max(value, np.float32(-1)), np.float32(1))


@kernel
def _rank(
    middles: Floats, contexts: Floats, output: Floats, negatives: int, rate: float
) -> tuple[float, Floats, Floats]:
    """Update `output`. Give the loss, and the gradients of the two (windows, units) inputs."""
    d_middles, d_contexts = np.zeros_like(middles), np.zeros_like(contexts)
    d_output = np.zeros_like(output)
    scores = np.empty(negatives + 1, np.float32)
    loss = 0.0
    for window, context in enumerate(contexts):
        for shift in range(negatives + 1):
            middle, score = middles[(window + shift) % len(middles)], np.float32(0)
            for unit in range(len(output)):
                score += output[unit] * _hardtanh(context[unit] + middle[unit])
            scores[shift] = score
        violations = 0
        for shift in range(negatives, -1, -1):
            margin = 1 - scores[0] + scores[shift]
            if shift == 0:
                step = np.float32(-violations * rate / negatives)
            elif margin > 0:
                step = np.float32(rate / negatives)
                violations += 1
                loss += margin / negatives
            else:
                continue
            donor = (window + shift) % len(middles)
            for unit in range(len(output)):
                total = context[unit] + middles[donor, unit]
                grad = step * output[unit] if abs(total) < 1 else np.float32(0)
                d_output[unit] += step * _hardtanh(total)
                d_middles[donor, unit] += grad
                d_contexts[window, unit] += grad
    output -= d_output
    return loss, d_middles, d_contexts


@kernel
def _subtract(vectors: Floats, words: Ints, steps: Floats) -> None:
    """vectors[words] -= steps, for (windows, positions) words and (windows, positions * dim)."""
    dim = vectors.shape[1]
    for window in range(words.shape[0]):
        for position in range(words.shape[1]):
            vector, step = vectors[words[window, position]], steps[window, position * dim :]
            for column in range(dim):
                vector[column] -= step[column]
