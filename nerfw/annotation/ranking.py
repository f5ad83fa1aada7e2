"""Weighs the evidence for each candidate, and ranks those whose annotation goes against it.

    support = w_model · logit(p) + Σ_scope w_scope · log((marked + k) / (unmarked + k))

is roughly the log-odds that a candidate is an entity. p is its out-of-fold probability. The counts
are of the other occurrences of its words: in its note, and in the other notes. Occurrences inside a
longer entity are counted apart, since `heart` in `heart failure` says nothing of `heart` alone.

A suspect's score is the support of what is missing, or the lack of it for what is there. A kind of
mistake with few clear cases in this corpus then loses the log of its share of the commonest kind's.
"""

from collections import Counter
from math import log
from typing import NamedTuple

import numpy as np

from nerfw.annotation.candidates import (
    Candidates,
    Phrases,
    Votes,
    hash_rows,
    votes_of,
    were_looked_for,
)
from nerfw.native.arrays import Flags, Floats, Ints, ranges
from nerfw.plugin.batch import Batch

MISTAKES = MISSED, SPURIOUS, LABEL, BOUNDS = "missed", "spurious", "label", "bounds"

_LEAST_PROBABILITY, _MOST_PROBABILITY = 0.03, 0.995
"""A tagger is often sure, and wrongly, that words which it has never met are no entity."""
_MODEL_WEIGHT, _NOTE_WEIGHT, _CORPUS_WEIGHT = 0.6, 1.0, 0.6
_SMOOTHING = 0.2
_SPURIOUS_HANDICAP = 3.0
"""Support is also low for a right annotation of words that the model has never met."""
_RIVAL_SHARE = 0.3
_LEAST_SCORE, _CLEAR_SCORE = -1.0, 3.0
_PRIOR_CASES, _PRIOR_WEIGHT = 5, 1.0
_NESTING_SHARE, _LEAST_NESTED = 0.02, 5


class Finding(NamedTuple):
    """A suspect, by the numbers of its candidates."""

    kind: str
    score: float
    """Roughly the log-odds of a mistake."""
    annotated: int
    """The candidate that is annotated, or -1."""
    suggested: int
    """The candidate that should be, or -1."""


class Ranker:
    """What speaks for and against each candidate. Arrays are (candidates,) unless they say so."""

    def __init__(
        self, batch: Batch, gold: Candidates, spans: Candidates, probabilities: Floats
    ) -> None:
        self.spans, self.probabilities = spans, probabilities
        self.is_marked = gold.find(spans) >= 0
        self._is_open = were_looked_for(spans, batch, batch.labels) & ~self.is_marked
        marked = np.flatnonzero(self.is_marked)
        some, others = spans.overlaps(spans[marked], len(batch))
        distinct = some != marked[others]
        self._pairs = some, others = some[distinct], marked[others[distinct]]
        """Each candidate, with each other annotated one that it overlaps."""
        lengths = spans.ends - spans.starts
        within = (spans.starts[others] <= spans.starts[some]) & (lengths[some] < lengths[others])
        within &= spans.ends[some] <= spans.ends[others]
        self._is_inside = np.isin(np.arange(len(spans)), some[within])
        self._nests = self._nesting(len(batch.labels))

        phrases, covered = Phrases(batch), np.zeros(len(batch), bool)
        covered[ranges(gold.starts, gold.ends - gold.starts)] = True
        self._outsideness = -_log_odds(*votes_of(phrases.words, covered, np.ones_like(covered)))
        """(tokens,): the log-odds that the same word, elsewhere, lies in no entity."""
        kinds = hash_rows(phrases.of(spans), spans.labels)
        in_notes = hash_rows(kinds, batch.document_ids[spans.starts])
        may_vote = self.is_marked | self._is_open
        self.votes, in_note = (
            votes_of(groups, self.is_marked, self.is_marked | (may_vote & ~self._is_inside))
            for groups in (kinds, in_notes)
        )
        self._support = self._weighed(self.votes, in_note)
        nested_votes = (
            votes_of(groups, self.is_marked, may_vote & self._is_inside)
            for groups in (kinds, in_notes)
        )
        self._support_here = np.where(self._is_inside, self._weighed(*nested_votes), self._support)

    def findings(self) -> list[Finding]:
        """The likeliest first. No two are about the same words, unless their labels may nest."""
        against = self._against_annotations()
        some, others = self._pairs
        clashes = ~self._nests[self.spans.labels[some], self.spans.labels[others]]
        is_free = self._is_open & ~np.isin(np.arange(len(self.spans)), some[clashes])
        missed = np.flatnonzero(is_free & (self._support_here > _LEAST_SCORE)).tolist()
        found = [*against, *(Finding(MISSED, self._support_here[n], -1, n) for n in missed)]
        return self._without_rivals(sorted(_with_priors(found), key=lambda one: -one.score))

    def _weighed(self, overall: Votes, in_note: Votes) -> Floats:
        p = np.clip(self.probabilities, _LEAST_PROBABILITY, _MOST_PROBABILITY)
        elsewhere = overall.marked - in_note.marked, overall.unmarked - in_note.unmarked
        return np.asarray(
            _MODEL_WEIGHT * np.log(p / (1 - p))
            + _NOTE_WEIGHT * _log_odds(*in_note)
            + _CORPUS_WEIGHT * _log_odds(*elsewhere)
        )

    def _nesting(self, labels: int) -> Flags:
        """(labels, labels): whether it is usual here for entities of the two to overlap."""
        some, others = (side[self.is_marked[self._pairs[0]]] for side in self._pairs)
        overlaps = np.zeros((labels, labels))
        np.add.at(overlaps, (self.spans.labels[some], self.spans.labels[others]), 1)
        counts = np.bincount(self.spans.labels[self.is_marked], minlength=labels)
        usual = np.maximum(_NESTING_SHARE * np.minimum.outer(counts, counts), _LEAST_NESTED)
        return np.asarray(overlaps >= usual)

    def _against_annotations(self) -> list[Finding]:
        """For each annotation, the best reason to change it or to remove it."""
        spans, support = self.spans, self._support
        marked = np.flatnonzero(self.is_marked)
        removal = -support - _SPURIOUS_HANDICAP
        best = {
            number: Finding(SPURIOUS, removal[number], number, -1)
            for number in marked[removal[marked] > _LEAST_SCORE].tolist()
        }
        rivals, annotated = (side[self._is_open[self._pairs[0]]] for side in self._pairs)
        # Both must hold: the rival is right, and the annotation is wrong.
        claims = np.stack([self._as_replacements(rivals, annotated), -support[annotated]])
        scores = claims.min(axis=0) * (1 - _RIVAL_SHARE) + claims.max(axis=0) * _RIVAL_SHARE
        same_place = (spans.starts[rivals] == spans.starts[annotated]) & (
            spans.ends[rivals] == spans.ends[annotated]
        )
        likely = (scores > _LEAST_SCORE) & (claims.sum(axis=0) > 0) & (claims[0] > _LEAST_SCORE)
        for pair in np.flatnonzero(likely)[np.argsort(scores[likely])].tolist():
            number = int(annotated[pair])
            score = max(scores[pair], removal[number])
            best[number] = Finding(
                LABEL if same_place[pair] else BOUNDS, score, number, rivals[pair]
            )
        return list(best.values())

    def _as_replacements(self, rivals: Ints, annotated: Ints) -> Floats:
        """(pairs,): the rivals' support. Many a right name holds a shorter one, so a rival that
        cuts words off has no more support than it has that those belong outside.
        """
        old, new = self.spans[annotated], self.spans[rivals]
        cut = np.maximum(
            np.where(old.starts < new.starts, self._outsideness[old.starts], -np.inf),
            np.where(new.ends < old.ends, self._outsideness[old.ends - 1], -np.inf),
        )
        most = np.where(np.isfinite(cut), cut, np.inf)
        return np.asarray(np.minimum(self._support[rivals], most))

    def _without_rivals(self, findings: list[Finding]) -> list[Finding]:
        kept: list[Finding] = []
        suggested_at: dict[int, list[int]] = {}
        for finding in findings:
            if (number := finding.suggested) >= 0:
                label = self.spans.labels[number]
                tokens = range(self.spans.starts[number], self.spans.ends[number])
                earlier = (other for token in tokens for other in suggested_at.get(token, ()))
                if finding.kind == MISSED and any(
                    other == number or not self._nests[label, self.spans.labels[other]]
                    for other in earlier
                ):
                    continue
                for token in tokens:
                    suggested_at.setdefault(token, []).append(number)
            kept.append(finding)
        return kept


def _log_odds(marked: Ints, unmarked: Ints) -> Floats:
    return np.log((marked + _SMOOTHING) / (unmarked + _SMOOTHING))


def _with_priors(findings: list[Finding]) -> list[Finding]:
    clear = Counter(finding.kind for finding in findings if finding.score >= _CLEAR_SCORE)
    most = max(clear.values(), default=0)
    priors = {kind: log((clear[kind] + _PRIOR_CASES) / (most + _PRIOR_CASES)) for kind in MISTAKES}
    return [one._replace(score=one.score + _PRIOR_WEIGHT * priors[one.kind]) for one in findings]
