"""The CRF loss, for whole and for partial labels (Tsuboi et al. 2008).

For each sentence and chain, with A the legal paths that the labels allow,

    loss = weight · (log Z - log Σ_{y in A} exp(s(y)))

The gradient of either term is the expected count of each emission and transition under its paths.
Where the labels are whole, A has one path, and the second term is just that path's score.
"""

from collections.abc import Sequence

import numpy as np

from nerfw.chain.gold import Gold
from nerfw.chain.lanes import Blocks
from nerfw.chain.lattice import Lattice, expected_counts, forward_backward, zero_sums
from nerfw.chain.scores import Scores, Transitions
from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Floats, Ints
from nerfw.native.simd import LANES


def crf_loss(chains: Sequence[Chain], gold: Gold, scores: Scores) -> tuple[float, Scores]:
    """The summed loss of the gold's sentences, and its gradient."""
    emissions = scores.emissions[: gold.tags.shape[1]]
    loss, (d_emissions, d_matrices) = log_partition(chains, gold, emissions, scores.transitions)

    path = np.arange(len(emissions))[:, None], gold.columns
    weights = gold.path_weights
    loss -= float(weights @ emissions[path].sum(axis=1, dtype=np.float64))
    d_emissions[path] -= weights[:, None]
    ends = gold.sentence_bounds[:-1], gold.sentence_bounds[1:] - 1
    for number, (chain, transitions) in enumerate(zip(chains, scores.transitions, strict=True)):
        counts = gold.transition_counts(number, chain.graph_of(transitions), weights)
        loss -= float((counts * transitions.matrix).sum())
        d_matrices[number] -= counts
        for end_scores, tokens in zip((transitions.start, transitions.end), ends, strict=True):
            if end_scores is not None:
                loss -= float(weights[tokens] @ end_scores[gold.tags[number, tokens]])

    if gold.is_partial.any():
        tokens, partial = gold.select(np.flatnonzero(gold.is_partial))
        log_sum, expected = log_allowed(chains, partial, emissions[tokens], scores.transitions)
        loss -= log_sum
        d_emissions[tokens] -= expected[0]
        for d_matrix, counts in zip(d_matrices, expected[1], strict=True):
            d_matrix -= counts

    # A start or end score is added to the emissions of one token, so it has their gradient.
    d_starts, d_ends = (
        np.split(d_emissions[tokens].sum(axis=0), gold.tag_bounds[1:-1]) for tokens in ends
    )
    return loss, Scores(d_emissions, list(map(Transitions, d_matrices, d_starts, d_ends)))


def log_allowed(
    chains: Sequence[Chain], gold: Gold, emissions: Floats, transitions: Sequence[Transitions]
) -> tuple[float, tuple[Floats, list[Floats]]]:
    """As `log_partition`, over only the paths that the gold allows."""
    return log_partition(chains, gold, np.where(gold.allowed, emissions, -np.inf), transitions)


def log_partition(
    chains: Sequence[Chain], gold: Gold, emissions: Floats, transitions: Sequence[Transitions]
) -> tuple[float, tuple[Floats, list[Floats]]]:
    """The weighted sum of log Z over the gold's sentences, from (tokens, tags) `emissions`.

    Also gives its gradient by the emissions, and by each chain's transition matrix.
    """
    blocks = Blocks.within(gold.sentence_bounds, gold.weights)
    return _log_partition(chains, blocks, Scores(emissions, transitions), count_transitions=True)


def tag_marginals(chains: Sequence[Chain], sentence_bounds: Ints, scores: Scores) -> Floats:
    """(tokens, tags of all chains): P(y[t] = tag), which is the gradient of log Z."""
    scores = scores._replace(emissions=scores.emissions[: sentence_bounds[-1]])
    blocks = Blocks.within(sentence_bounds)
    _, (marginals, _) = _log_partition(chains, blocks, scores, count_transitions=False)
    return marginals


def _log_partition(
    chains: Sequence[Chain], blocks: Blocks, scores: Scores, count_transitions: bool
) -> tuple[float, tuple[Floats, list[Floats]]]:
    spare_rows = np.zeros((LANES, scores.emissions.shape[1]))
    d_emissions = np.concatenate([scores.emissions, spare_rows], dtype=np.float32)
    log_z, d_matrices, column = 0.0, [], 0
    for chain, transitions in zip(chains, scores.transitions, strict=True):
        factors = chain.arcs(transitions).exp(np.float64)
        lattice = Lattice.of(blocks.longest, len(chain.tags), np.float64)
        sums = zero_sums(factors) if count_transitions else np.zeros((0, LANES))
        log_z += forward_backward(d_emissions, column, blocks, factors, lattice, sums)
        if count_transitions:
            d_matrices.append(chain.graph_of(transitions).scatter(expected_counts(factors, sums)))
        column += len(chain.tags)
    return log_z, (d_emissions[: len(scores.emissions)], d_matrices)
