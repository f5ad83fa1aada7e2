"""The combiners."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.plugin import Combiner, ConfigError, Options


class Concat(Combiner[Options]):
    """The word's vector, then the lemma's."""

    def combine(self, matrices: Sequence[Floats]) -> Floats:
        return np.hstack(matrices)


class Words(Concat):
    """The word's vector alone."""

    layers = ("word",)


class Lemmas(Concat):
    """The lemma's vector alone."""

    layers = ("lemma",)


class Sum(Combiner[Options]):
    """The word's vector plus the lemma's."""

    operation: np.ufunc = np.add

    def combine(self, matrices: Sequence[Floats]) -> Floats:
        words, lemmas = matrices
        if words.shape != lemmas.shape:
            raise ConfigError(
                f"Word vectors have {words.shape[1]} dimensions and lemma vectors have "
                f"{lemmas.shape[1]}, but this combiner needs equal sizes. Give both the same "
                "`dim`, or use the combiner 'concat'."
            )
        combined: Floats = self.operation(words, lemmas)
        return combined


class Subtract(Sum):
    """The word's vector less the lemma's."""

    operation = np.subtract
