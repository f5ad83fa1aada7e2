"""Logistic regression on binary features, of which each example has one per template.

    z = _PRIOR + Σ_template w[feature]        p = 1 / (1 + exp(-z))
    loss = Σ_example weight · (log(1 + exp(z)) - y z) + _L2 / 2 · |w|²

`features` is (templates, examples). An unknown feature is -1, and so reads the last weight, a 0.
"""

import numpy as np

from nerfw.native.arrays import Flags, Floats, Ints

_PRIOR, _L2, _ITERATIONS = -4.0, 4.0, 40
_CURVATURE = 0.02
"""A typical p (1 - p)."""


def probabilities(features: Ints, weights: Floats) -> Floats:
    """(examples,)"""
    return np.asarray(1 / (1 + np.exp(-_logits(features, weights))))


def fit_logistic(features: Ints, targets: Flags, example_weights: Floats, size: int) -> Floats:
    """(size + 1,): the weights. `targets` and `example_weights` are (examples,)."""
    from scipy.optimize import minimize  # Tagging starts without SciPy.
    from threadpoolctl import threadpool_limits

    columns = np.where(features < 0, size, features).astype(np.intp)

    def by_feature(amounts: Floats) -> Floats:
        return np.bincount(columns.ravel(), np.tile(amounts, len(columns)), size + 1).astype(float)

    # L-BFGS converges far sooner on weights that are scaled by their curvature.
    scales = 1 / np.sqrt(_L2 + _CURVATURE * by_feature(example_weights))
    scales[-1] = 0

    def objective(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scales
        logits = _logits(columns, weights)
        softplus = np.logaddexp(0, logits)
        loss = example_weights @ (softplus - targets * logits) + _L2 / 2 * weights @ weights
        d_logits = example_weights * (np.exp(logits - softplus) - targets)
        return float(loss), (by_feature(d_logits) + _L2 * weights) * scales

    options = {"maxiter": _ITERATIONS}
    with threadpool_limits(1):  # BLAS's own threads would change the order of its sums.
        best = minimize(objective, np.zeros(size + 1), method="L-BFGS-B", jac=True, options=options)
    return np.asarray(best.x * scales, np.float32)


def _logits(features: Ints, weights: Floats) -> Floats:
    return np.asarray(_PRIOR + weights.take(features).sum(axis=0, dtype=np.float64))
