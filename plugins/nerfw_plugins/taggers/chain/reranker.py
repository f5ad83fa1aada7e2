"""Scores each span that the decoder found or nearly found again, with the whole document in view.

    P(entity) = sigmoid(logit(marginal) + Σ_c weights[c] · clues[c])

The weights start from the gold's `consistency`. With dev data, they are those of a logistic
regression whose penalty pulls toward that start. Where they lower dev F1, nothing is reranked.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nerfw.chain.lanes import Blocks
from nerfw.chain.spans import Spans
from nerfw.chain.tagset import Chain
from nerfw.plugin import Batch, Entity, Floats, Scheme, Scores, entities_of, log
from nerfw_plugins.taggers.chain.clues import CLUES, clues_of
from nerfw_plugins.taggers.chain.consistency import prior_weights
from nerfw_plugins.taggers.chain.dev import strict_f1, was_looked_for
from nerfw_plugins.taggers.chain.proposals import Proposals, Proposer, merged

_PENALTY = 2.0
_SUREST = 1 - 1e-6


class Reranker:
    """Decodes a mixture's scores. With no `weights`, it leaves that to the scheme."""

    def __init__(self, scheme: Scheme[Any], weights: Mapping[str, float] | None = None) -> None:
        self._scheme, self.weights = scheme, weights
        # A chain or a scheme that reads tags in a way of its own is left to it.
        plain = [n for n, chain in enumerate(scheme.chains) if type(chain) is Chain]
        if type(scheme).decode is not Scheme.decode:
            plain = []
        self._proposers = [Proposer(scheme.chains[n], n, int(scheme.tag_bounds[n])) for n in plain]
        self._other_chains = [n for n in range(len(scheme.chains)) if n not in plain]

    def fit(self, train: Batch, dev: Batch | None, score: Callable[[Batch], Scores]) -> None:
        # With no bonus, the user has asked for the likeliest path.
        if not (self._proposers and self._scheme.options.bonus):
            return
        self.weights = prior_weights(train, self._scheme)
        if dev is None:
            return
        scores = score(dev)
        self.weights = self._fitted(dev, scores, np.array([self.weights[clue] for clue in CLUES]))
        before = strict_f1(dev, self._scheme.decode(dev, *scores))
        after = strict_f1(dev, self.decode(dev, scores))
        if after <= before:
            self.weights = None
        else:
            log.info("Reranking takes dev F1 from %.1f to %.1f.", 100 * before, 100 * after)

    def decode(self, batch: Batch, scores: Scores) -> list[list[Entity]]:
        """The entities of each document of a batch that has tokens."""
        scheme = self._scheme
        if self.weights is None:
            return scheme.decode(batch, *scores)
        proposals = self.proposals(batch, scores)
        logits = _logit(proposals.probabilities)
        if len(logits):
            # Not a matrix product, whose rounding would depend on the rest of the batch.
            weights = np.array([self.weights[clue] for clue in CLUES])
            logits += np.add.reduce(clues_of(batch, proposals) * weights, axis=1)
        # As on the best path, a span needs odds that beat its absence once it has the bonus.
        chosen = proposals.without_overlaps(logits, -scheme.options.bonus)
        spans, probabilities = proposals.spans(chosen), _sigmoid(logits[chosen])
        if self._other_chains:
            others, marginals = scheme.best_spans(batch, *scores, self._other_chains)
            spans = Spans.concatenate([spans, others])
            order = spans.firsts()
            spans, probabilities = spans[order], np.append(probabilities, marginals)[order]
        return scheme.entities(batch, spans, probabilities)

    def proposals(self, batch: Batch, scores: Scores) -> Proposals:
        emissions = self._scheme.checked(batch, *scores)
        blocks, by_chain = Blocks.within(batch.sentence_bounds), []
        for propose in self._proposers:
            transitions = scores.transitions[propose.number]
            _, factors = propose.chain.decoding(transitions, self._scheme.options.bonus)
            by_chain.append(propose(emissions, blocks, factors))
        return merged(by_chain)

    def _fitted(self, dev: Batch, scores: Scores, prior: Floats) -> dict[str, float]:
        from scipy.optimize import minimize  # Tagging starts without SciPy.

        proposals = self.proposals(dev, scores)
        right, counts = self._verdicts(dev, proposals).T
        clues, offsets = clues_of(dev, proposals), _logit(proposals.probabilities)

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits, change = offsets + clues @ weights, weights - prior
            total = counts @ (np.logaddexp(0, logits) - right * logits)
            gradient = (counts * (_sigmoid(logits) - right)) @ clues
            return total + _PENALTY / 2 * change @ change, gradient + _PENALTY * change

        best = minimize(loss, prior, jac=True, method="L-BFGS-B").x
        return dict(zip(CLUES, best.round(2).tolist(), strict=True))

    def _verdicts(self, dev: Batch, proposals: Proposals) -> Floats:
        """(proposals, 2): whether each is in the gold, and whether the gold can tell."""
        spans = proposals.spans(np.ones(len(proposals.starts), bool))
        found = entities_of(dev, spans, self._scheme.labels, proposals.probabilities)
        verdicts = []
        for document, entities in zip(dev.documents, found, strict=True):
            wanted = {entity.key for entity in document.entities}
            for entity in entities:
                right = entity.key in wanted
                verdicts.append((right, right or was_looked_for(entity, document)))
        return np.array(verdicts, float).reshape(-1, 2)


def _logit(probabilities: Floats) -> Floats:
    probabilities = np.minimum(probabilities, _SUREST)
    logits: Floats = np.log(probabilities / (1 - probabilities))
    return logits


def _sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities
