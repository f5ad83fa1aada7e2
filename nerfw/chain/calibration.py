"""Mixes several models' scores, and calibrates the mixture.

    scores = Σ_m weights[m] · scores[m]

for emissions and transitions alike. A trained model is too sure of itself, so even a single one
gains from a weight below 1: its inverse temperature (Guo et al. 2017).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nerfw.chain.gold import Gold
from nerfw.chain.loss import crf_loss
from nerfw.chain.scores import Scores, Transitions
from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Floats

# A little dev data can neither silence a model nor make it surer than it was.
_WEIGHT_BOUNDS = 0.1, 1.0


def mix(chains: Sequence[Chain], models: Sequence[Scores], weights: Sequence[float]) -> Scores:
    """The weighted sum, of models whose emissions have one shape."""
    emissions = _weighted_sum([model.emissions for model in models], weights)
    return Scores(emissions, mix_transitions(chains, models, weights))


def mix_transitions(
    chains: Sequence[Chain], models: Sequence[Scores], weights: Sequence[float]
) -> list[Transitions]:
    if len(models) == 1:
        weight = weights[0]
        return [
            Transitions(weight * matrix, _scaled(start, weight), _scaled(end, weight))
            for matrix, start, end in models[0].transitions
        ]
    mixed = []
    for number, chain in enumerate(chains):
        matrices, starts, ends = zip(*(model.transitions[number] for model in models), strict=True)
        if len({matrix.ndim for matrix in matrices}) > 1:
            matrices = tuple(chain.graph.unpack(m) if m.ndim == 1 else m for m in matrices)
        sums = (_weighted_sum(arrays, weights) for arrays in (matrices, starts, ends))
        mixed.append(Transitions(*sums))
    return mixed


def fit_weights(chains: Sequence[Chain], models: Sequence[Scores], gold: Gold) -> list[float]:
    """The weights for `mix` under which the gold of some dev data is likeliest."""
    from scipy.optimize import minimize  # Tagging starts without SciPy.

    def loss(weights: Any) -> float:
        # NumPy's weights make the mixed scores float64.
        return crf_loss(chains, gold, mix(chains, models, weights))[0]

    start, bounds = np.full(len(models), 1 / len(models)), [_WEIGHT_BOUNDS] * len(models)
    best = minimize(loss, start, bounds=bounds, options={"eps": 1e-3, "ftol": 1e-5})
    return [round(weight, 2) for weight in best.x.tolist()]


def _scaled(scores: Floats | None, weight: float) -> Floats | None:
    return None if scores is None else weight * scores


def _weighted_sum(arrays: Sequence[Floats | None], weights: Sequence[float]) -> Any:
    pairs = zip(weights, arrays, strict=True)
    terms = [weight * array for weight, array in pairs if array is not None]
    return sum(terms[1:], terms[0]) if terms else None
