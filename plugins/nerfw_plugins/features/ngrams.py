"""Runs of neighbouring values. Beyond the sentence, all values count as one."""

from collections.abc import Sequence

import numpy as np

from nerfw.plugin.arrays import Ints, Keys, kernel
from nerfw.plugin.batch import Batch
from nerfw.plugin.features import Features, TokenFeatures
from nerfw.plugin.keys import mix
from nerfw_plugins.features import NgramOptions


class WordNgrams(TokenFeatures[NgramOptions]):
    layer = "word"

    @property
    def needs(self) -> Sequence[str]:
        return [self.layer]

    def of_tokens(self, batch: Batch) -> Features:
        window, layer = self.options.window, batch.layer(self.layer)
        runs = [
            (start, start + length)
            for length in self.options.lengths
            for start in range(-window, window + 2 - length)
        ]
        own = layer.lower_keys[layer.ids]
        keys = _run_keys(own, batch.sentence_bounds, np.array(runs, np.int64).reshape(-1, 2))
        return Features(np.arange(len(batch) + 1) * len(runs), keys, np.ones(len(keys), np.float32))


class PosNgrams(WordNgrams):
    layer = "pos"


@kernel
def _run_keys(own: Keys, sentence_bounds: Ints, runs: Ints) -> Keys:
    keys = np.empty(len(own) * len(runs), np.uint64)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            for run in range(len(runs)):
                key = np.uint64(run)
                for other in range(token + runs[run, 0], token + runs[run, 1]):
                    key = mix(key, own[other] if begin <= other < end else np.uint64(0))
                keys[token * len(runs) + run] = key
    return keys
