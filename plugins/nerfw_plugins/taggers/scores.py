"""A model's scores for some sentences: their CRF loss, and weighted sums of several."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nerfw.chain.tagset import Chain, Transitions
from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.plugin import Batch, Scheme

# A little dev data can neither silence a model nor make it surer than it was.
_LEAST, _MOST = 0.1, 1.0


class Scored(NamedTuple):
    scores: Floats
    """By token, then tag."""
    transitions: Sequence[Any]
    """Each chain's `Transitions`."""


def mix(members: Sequence[Scored], weights: Sequence[float]) -> Scored:
    def total(*arrays: Floats | None) -> Any:
        pairs = zip(weights, arrays, strict=True)
        terms = [weight * array for weight, array in pairs if array is not None]
        return sum(terms) if terms else None

    scores, transitions = zip(*members, strict=True)
    chains = zip(*transitions, strict=True)
    return Scored(total(*scores), [Transitions(*map(total, *chain)) for chain in chains])


def fit_weights(members: Sequence[Scored], scheme: Scheme[Any], dev: Batch) -> list[float]:
    """The weights for `mix` under which the dev data's tags are likeliest.

    A trained model is too sure of itself, so even alone it gains from a weight below 1.
    """
    from scipy.optimize import minimize  # Only training needs it.

    gold, lengths = scheme.encode(dev), np.diff(dev.sentence_bounds)

    def loss(weights: Any) -> float:
        # NumPy's weights make the mixed scores float64.
        return loss_of(scheme.chains, gold, lengths, mix(members, weights))[0]

    start, bounds = [1 / len(members)] * len(members), [(_LEAST, _MOST)] * len(members)
    best = minimize(loss, start, bounds=bounds, options={"eps": 1e-3, "ftol": 1e-5})
    return [round(weight, 2) for weight in best.x.tolist()]


def loss_of(
    chains: Sequence[Chain], gold: Ints, lengths: Ints, scored: Scored
) -> tuple[float, Scored]:
    """The summed loss of sentences that stand in a row, over legal paths, and its gradient."""
    cuts = np.cumsum([len(chain.tags) for chain in chains[:-1]], dtype=int)
    columns = np.split(scored.scores, cuts, axis=1)
    each = zip(chains, gold, columns, scored.transitions, strict=True)
    losses, by_token, by_chain = zip(*(_chain_loss(lengths, *own) for own in each), strict=True)
    return sum(losses), Scored(np.hstack(by_token), by_chain)


def _chain_loss(
    lengths: Ints, chain: Chain, gold: Ints, scores: Floats, given: Transitions
) -> tuple[float, Floats, Transitions]:
    tags, bounds = len(chain.tags), bounds_of(lengths)
    log_sum, by_token, expected = chain.expect(scores, bounds, given)
    edges = bounds[:-1], bounds[1:] - 1
    steps = np.delete(gold[:-1] * tags + gold[1:], edges[1][:-1])
    counts = np.bincount(steps, minlength=tags * tags).reshape(tags, tags)
    path = np.arange(len(gold)), gold
    loss = log_sum - scores[path].sum(dtype=np.float64) - (counts * given.between).sum()
    for edge, tokens in zip(given[1:], edges, strict=True):
        loss -= 0 if edge is None else edge[gold[tokens]].sum(dtype=np.float64)
    by_token[path] -= 1
    by_edge = (by_token[tokens].sum(axis=0) for tokens in edges)
    return loss, by_token, Transitions(expected - counts, *by_edge)
