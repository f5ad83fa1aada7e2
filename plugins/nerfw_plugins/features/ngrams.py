"""Runs of neighbouring values. Beyond the sentence, all values count as one."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nerfw.native.arrays import Hashes, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import hashes_of, mix
from nerfw.plugin import Batch, Features, TokenFeatures
from nerfw_plugins.features import NgramOptions

_MARKS = list(".,:;()-/")


class WordNgrams(TokenFeatures[NgramOptions]):
    """Runs of words within the window, each with its position."""

    layer = "word"

    @property
    def needs(self) -> Sequence[str]:
        return [self.layer]

    def of_tokens(self, batch: Batch) -> Features:
        layer = batch.layer(self.layer)
        words = (layer.lower_hashes if self.options.accents else layer.folded_hashes)[layer.ids]
        hashes = _run_hashes(words, batch.sentence_bounds, self._runs)
        return Features.from_hashes(hashes.reshape(len(batch), len(self._runs)))

    def telltales(self, words: Sequence[str]) -> Features:
        """The n-grams of each word with a mark or a sentence's edge. Other words are too many."""
        sentences = np.zeros((len(words), len(_MARKS) + 1, 3), np.uint64)
        sentences[:, 1:] = hashes_of(_MARKS)[:, None]
        bounds = np.arange(0, sentences.size + 1, 3)
        without = _run_hashes(sentences.ravel(), bounds, self._runs)
        sentences[:, :, 1] = hashes_of(words)[:, None]
        hashes = _run_hashes(sentences.ravel(), bounds, self._runs)
        return Features.from_hashes(np.where(hashes == without, 0, hashes).reshape(len(words), -1))

    @cached_property
    def _runs(self) -> Ints:
        """Each n-gram's first offset, and the one after its last."""
        window = self.options.window
        runs = [
            (start, start + length)
            for length in self.options.lengths
            for start in range(-window, window + 2 - length)
        ]
        return np.array(runs, np.int64).reshape(-1, 2)


class PosNgrams(WordNgrams):
    """The same for parts of speech."""

    layer = "pos"


@kernel
def _run_hashes(words: Hashes, sentence_bounds: Ints, runs: Ints) -> Hashes:
    hashes = np.empty(len(words) * len(runs), np.uint64)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            for run in range(len(runs)):
                hashed = np.uint64(run)
                for other in range(token + runs[run, 0], token + runs[run, 1]):
                    hashed = mix(hashed, words[other] if begin <= other < end else np.uint64(0))
                hashes[token * len(runs) + run] = hashed
    return hashes
