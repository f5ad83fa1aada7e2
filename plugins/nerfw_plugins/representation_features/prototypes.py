"""ProtoEmb: a word's features are the prototypes that it resembles."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.plugin import Batch, Context, Features, State, unit_rows
from nerfw_plugins.representation_features import ProtoOptions
from nerfw_plugins.representation_features.vectors import VectorFeatures


class ProtoEmb(VectorFeatures[ProtoOptions]):
    """Guo et al. 2014. `learned` is `[prototype, dimension]`, with rows of length 1."""

    def __init__(self, options: ProtoOptions, context: Context) -> None:
        super().__init__(options, context)
        self.scheme = context.scheme
        self.prototypes: dict[str, list[str]] = {}
        """Each tag's words, best first. Models of format 1 kept only their vectors."""

    def fit(self, batch: Batch) -> None:
        # Spellings that share a vector, such as "Asthma" and "asthma", are one candidate.
        layer = batch.layer(self.layer)
        vectors, owners = np.unique(self.vectors.lookup(layer.values), axis=0, return_inverse=True)
        words, usable = owners[layer.ids], vectors.any(axis=1)
        spellings = {
            owner: value for value, owner in sorted(zip(layer.values, owners, strict=True))
        }
        chosen = np.zeros(len(vectors), np.bool_)
        for chain, tags in zip(self.scheme.chains, self.scheme.encode(batch), strict=True):
            for tag in np.unique(tags):
                scores = np.where(usable, normalised_pmi(words, tags == tag, len(vectors)), -1)
                best = np.argsort(-scores, kind="stable")[: self.options.prototypes]
                best = best[scores[best] > -1]
                chosen[best] = True
                listed = self.prototypes.setdefault(chain.tags[tag], [])
                listed += [spellings[word] for word in best if spellings[word] not in listed]
        self.learned = unit_rows(vectors[chosen])

    def prototypes_of(self, word: str) -> list[str]:
        """Those that a word gets as features, nearest first."""
        names = sorted({name for names in self.prototypes.values() for name in names})
        vectors = unit_rows(self.vectors.lookup([word, *names]))
        cosines = vectors[1:] @ vectors[0]
        nearest = np.argsort(-cosines)
        return [names[number] for number in nearest[cosines[nearest] > self.options.threshold]]

    def state(self) -> State:
        return {**super().state(), "prototypes": self.prototypes}

    def of_values(self, values: Sequence[str]) -> Features:
        cosines = unit_rows(self.vectors.lookup(values)) @ self.learned.T
        return Features.from_matrix(cosines > self.options.threshold)


def normalised_pmi(words: Ints, tagged: Flags, size: int) -> Floats:
    """ln (p(word, tag) / p(word) p(tag)) / -ln p(word, tag): (size,), from two (tokens,) arrays.

    It is -1 for a word that never has the tag, and 1 for the only word that always has it.
    """
    joint = np.bincount(words[tagged], minlength=size) / len(words)
    apart = np.bincount(words, minlength=size) / len(words) * tagged.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        scores: Floats = np.nan_to_num(np.log(apart) / np.log(joint) - 1, nan=-1)
    return scores
