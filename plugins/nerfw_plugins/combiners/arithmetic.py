"""The combiners."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.plugin import Combiner, ConfigError, Options


class Concat(Combiner[Options]):
    def combine(self, matrices: Sequence[Floats]) -> Floats:
        return np.hstack(matrices)


class Words(Concat):
    layers = ("word",)


class Lemmas(Concat):
    layers = ("lemma",)


class Sum(Combiner[Options]):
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
    operation = np.subtract
