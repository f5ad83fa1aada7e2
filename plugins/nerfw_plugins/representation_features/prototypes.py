"""ProtoEmb: a word's features are the prototypes that it resembles."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.plugin import Batch, Context, Features, unit_rows
from nerfw_plugins.representation_features import ProtoOptions
from nerfw_plugins.representation_features.vectors import VectorFeatures


class ProtoEmb(VectorFeatures[ProtoOptions]):
    def __init__(self, options: ProtoOptions, context: Context) -> None:
        super().__init__(options, context)
        self.scheme = context.scheme

    def fit(self, batch: Batch) -> None:
        # Spellings that share a vector, such as "Asthma" and "asthma", are one candidate.
        layer = batch.layer(self.layer)
        vectors, owners = np.unique(self.vectors.lookup(layer.values), axis=0, return_inverse=True)
        words, usable = owners[layer.ids], vectors.any(axis=1)
        chosen = np.zeros(len(vectors), np.bool_)
        for tags in self.scheme.encode(batch):
            for tag in np.unique(tags):
                scores = np.where(usable, normalised_pmi(words, tags == tag, len(vectors)), -1)
                best = np.argsort(-scores, kind="stable")[: self.options.prototypes]
                chosen[best[scores[best] > -1]] = True
        self.learned = unit_rows(vectors[chosen])

    def of_values(self, values: Sequence[str]) -> Features:
        cosines = unit_rows(self.vectors.lookup(values)) @ self.learned.T
        return Features.from_matrix(cosines > self.options.threshold)


def normalised_pmi(words: Ints, tagged: Flags, size: int) -> Floats:
    """From -1, for a word that never has the tag, to 1, for the only word that always has it."""
    joint = np.bincount(words[tagged], minlength=size) / len(words)
    apart = np.bincount(words, minlength=size) / len(words) * tagged.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        scores: Floats = np.nan_to_num(np.log(apart) / np.log(joint) - 1, nan=-1)
    return scores
