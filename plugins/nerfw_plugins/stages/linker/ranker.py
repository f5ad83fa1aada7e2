"""Turns the evidence for a mention's candidates into probabilities.

For a candidate's row x (COLUMNS,):

    h = softsign(x W + b)                 (_UNITS,)
    y = x (PRIOR + D) + h U + BIAS + c    (3,)

y[0] is the candidate's logit. The first candidate's y[1] is that of "no code fits", and its y[2]
that of "one does, but is no candidate". A softmax over them all gives the probabilities. Training
minimises the weighted cross-entropy plus an L2 penalty, which pulls towards `PRIOR`: that alone
ranks where a list has no synonyms and there is no gold. Training that has too few examples to learn
what a replaced word costs ("leg pain" for "chest pain") is `cautious`, and adds that to y[0].
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw_plugins.stages.linker.comparing import (
    COLUMNS,
    CONCEPT_NOTES,
    IN_ORDER,
    IS_EXACT,
    IS_PREFERRED,
    MATCH,
    MENTION_COVERAGE,
    MENTION_LEFT,
    MENTION_SHORT_LEFT,
    NAME_LEFT,
    NAME_NOTES,
    NAME_SHORT_LEFT,
)
from nerfw_plugins.stages.linker.evidence import CandidateConcepts

NO_CODE, MISSED = -1, -2
"""The targets that are no candidate."""

_UNITS, _PENALTY, _ITERATIONS = 12, 1.0, 120
_WHOLE_WORD, _MOST_WITH_WORD_LEFT = 0.2, 0.45
"""A cautious ranker cannot tell "diabetes" from "type 2 diabetes", and is then right this often."""
_SHAPES = (COLUMNS, _UNITS), (_UNITS,), (_UNITS, 3), (COLUMNS, 3), (3,)
_ENDS = np.cumsum([np.prod(shape) for shape in _SHAPES])
"""Of each of the `Weights`, among the flat ones."""
_BIAS = np.array([0, 7.5, 7], np.float32)
_PRIOR = np.zeros((COLUMNS, 3), np.float32)
_PRIOR[[MATCH, MENTION_COVERAGE, IS_EXACT, IN_ORDER], 0] = 8, 4, 1, 1
_PRIOR[[IS_PREFERRED, NAME_NOTES, CONCEPT_NOTES], 0] = 0.3, 3, 1


class Weights(NamedTuple):
    """W, b, U, D and c of the equations."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    direct: Floats
    bias: Floats

    @classmethod
    def of(cls, flat: Floats) -> "Weights":
        pieces = np.split(flat, _ENDS[:-1])
        return cls(*(piece.reshape(shape) for piece, shape in zip(pieces, _SHAPES, strict=True)))


class Probabilities(NamedTuple):
    """The probabilities of K candidates, and of the other two outcomes for each of Q mentions."""

    candidates: Floats
    no_code: Floats
    missed: Floats


def rank(found: CandidateConcepts, weights: Weights, cautious: bool) -> Probabilities:
    logits = _forward(found.evidence, weights, _PRIOR, _BIAS)
    if cautious:
        logits[:, 0] += _caution(found.evidence)
    probabilities = Probabilities(*_softmax(found.indptr, logits))
    if cautious:
        has_word_left = found.evidence[:, [MENTION_LEFT, NAME_LEFT]].max(axis=1) > _WHOLE_WORD
        candidates = probabilities.candidates
        np.minimum(candidates, _MOST_WITH_WORD_LEFT, out=candidates, where=has_word_left)
    return probabilities


def _caution(evidence: Floats) -> Floats:
    """(K,) Against a name with a word that the mention lacks, above all if it has another there."""
    replaced = np.minimum(evidence[:, MENTION_LEFT], evidence[:, NAME_LEFT])
    short_replaced = np.minimum(evidence[:, MENTION_SHORT_LEFT], evidence[:, NAME_SHORT_LEFT])
    caution: Floats = -evidence[:, NAME_LEFT] - 1.5 * replaced - 2.5 * short_replaced
    return caution


def train(
    found: CandidateConcepts, targets: Ints, importance: Floats, cautious: bool, seed: int
) -> Floats:
    """The flat weights. `targets` (Q,) has a row of `found`, `NO_CODE` or `MISSED`."""
    from scipy.optimize import minimize  # Tagging starts without these.
    from threadpoolctl import threadpool_limits

    evidence, sizes = found.evidence, np.diff(found.indptr)
    used = np.flatnonzero(sizes > 0)
    firsts, targets = found.indptr[used], targets[used]
    row_importance = np.repeat(importance, sizes)
    # Where each mention's right answer stands among the (K, 3) outputs.
    answers = np.where(targets >= 0, targets, firsts), np.maximum(-targets, 0)
    fixed_logits = evidence @ _PRIOR + _BIAS
    if cautious:
        fixed_logits[:, 0] += _caution(evidence)
    ones = np.ones(len(evidence), np.float32)  # A product with these sums narrow columns fastest.

    def objective(flat: Floats) -> tuple[float, Any]:
        weights = Weights.of(flat.astype(np.float32))
        # `_forward` as products of matrices, which are faster, but depend on the batch.
        units = evidence @ weights.hidden
        derivatives = _softsign(units, weights.hidden_bias)
        logits = evidence @ weights.direct + units @ weights.output + fixed_logits + weights.bias
        candidates, no_code, missed = _softmax(found.indptr, logits)
        d_logits = np.zeros((len(evidence), 3), np.float32)
        d_logits[:, 0] = candidates
        d_logits[firsts, 1], d_logits[firsts, 2] = no_code[used], missed[used]
        loss = -importance[used] @ np.log(d_logits[answers] + 1e-30, dtype=np.float64)
        d_logits[answers] -= 1
        d_logits *= row_importance[:, None]
        d_hidden = d_logits @ weights.output.T * derivatives
        gradients = Weights(
            hidden=evidence.T @ d_hidden,
            hidden_bias=ones @ d_hidden,
            output=units.T @ d_logits,
            direct=evidence.T @ d_logits,
            bias=ones @ d_logits,
        )
        gradient = np.concatenate([piece.ravel() for piece in gradients])
        return loss + _PENALTY * flat @ flat, gradient + 2 * _PENALTY * flat

    start = np.zeros(_ENDS[-1])
    if not len(used):
        return start.astype(np.float32)
    Weights.of(start).hidden[:] = np.random.default_rng(seed).normal(0, 0.4, (COLUMNS, _UNITS))
    with threadpool_limits(1):  # So the number of cores does not change the result.
        options = {"maxiter": _ITERATIONS, "maxcor": 20}
        best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(best.x, np.float32)


@kernel
def _softsign(units: Floats, bias: Floats) -> Floats:
    """Turn x W, (K, _UNITS), into h in place, and give the derivative of each element."""
    derivatives = np.empty_like(units)
    for row in range(len(units)):
        for unit in range(_UNITS):
            total = units[row, unit] + bias[unit]
            scale = np.float32(1) / (np.float32(1) + abs(total))
            units[row, unit], derivatives[row, unit] = total * scale, scale * scale
    return derivatives


@kernel
def _forward(evidence: Floats, weights: Weights, prior: Floats, bias: Floats) -> Floats:
    """y (K, 3). Row by row, so no result depends on the rest of the batch."""
    hidden, output = weights.hidden.T.copy(), weights.output.T.copy()
    direct = (weights.direct + prior).T.copy()
    units = np.empty((len(evidence), _UNITS), np.float32)
    logits = np.empty((len(evidence), 3), np.float32)
    for row in range(len(evidence)):
        for unit in range(_UNITS):
            total = weights.hidden_bias[unit]
            for column in range(COLUMNS):
                total += evidence[row, column] * hidden[unit, column]
            units[row, unit] = total / (np.float32(1) + abs(total))
        for outcome in range(3):
            total = bias[outcome] + weights.bias[outcome]
            for column in range(COLUMNS):
                total += evidence[row, column] * direct[outcome, column]
            for unit in range(_UNITS):
                total += units[row, unit] * output[outcome, unit]
            logits[row, outcome] = total
    return logits


@kernel
def _softmax(indptr: Ints, logits: Floats) -> tuple[Floats, Floats, Floats]:
    candidates = np.empty(len(logits), np.float32)
    no_code, missed = np.ones(len(indptr) - 1, np.float32), np.zeros(len(indptr) - 1, np.float32)
    for query in range(len(no_code)):
        first, end = indptr[query], indptr[query + 1]
        if first < end:
            top = max(logits[first:end, 0].max(), logits[first, 1], logits[first, 2])
            none, other = np.exp(logits[first, 1] - top), np.exp(logits[first, 2] - top)
            total = none + other
            for row in range(first, end):
                candidates[row] = np.exp(logits[row, 0] - top)
                total += candidates[row]
            candidates[first:end] /= total
            no_code[query], missed[query] = none / total, other / total
    return candidates, no_code, missed
