"""Adds up the scores of several models, each with a weight that is fitted to dev data.

A fine-tuned encoder is too sure of itself, so even alone it gains from a weight below 1.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nerfw.plugin.arrays import Floats
from nerfw.plugin.batch import Batch
from nerfw.plugin.chains import Transitions
from nerfw.plugin.schemes import Scheme
from nerfw_plugins.taggers.neural.crf import chain_loss

# A little dev data can neither silence a model nor make it surer than it was.
_LEAST, _MOST = 0.1, 1.0


class Scored(NamedTuple):
    scores: Floats
    transitions: Sequence[Any]
    """Each chain's `Transitions`."""


def mix(members: Sequence[Scored], weights: Sequence[float]) -> Scored:
    def total(*arrays: Floats | None) -> Any:
        pairs = zip(weights, arrays, strict=True)
        return sum(weight * array for weight, array in pairs if array is not None)

    scores, transitions = zip(*members, strict=True)
    chains = zip(*transitions, strict=True)
    return Scored(total(*scores), [Transitions(*map(total, *chain)) for chain in chains])


def fit_weights(members: Sequence[Scored], scheme: Scheme[Any], dev: Batch) -> list[float]:
    """The weights under which the dev data's tags are likeliest."""
    from scipy.optimize import minimize  # Only training needs it.

    gold, lengths = scheme.encode(dev), np.diff(dev.sentence_bounds)

    def loss(weights: Any) -> float:
        scores, transitions = mix(members, weights)  # NumPy's weights make these float64.
        columns = map(np.ascontiguousarray, np.split(scores, scheme.tag_bounds[1:-1], axis=1))
        return sum(
            chain_loss(chain, tags, lengths, own, *given)[0]
            for chain, tags, own, given in zip(
                scheme.chains, gold, columns, transitions, strict=True
            )
        )

    start, bounds = [1 / len(members)] * len(members), [(_LEAST, _MOST)] * len(members)
    best = minimize(loss, start, bounds=bounds, options={"eps": 1e-3, "ftol": 1e-5})
    return [round(weight, 2) for weight in best.x.tolist()]
