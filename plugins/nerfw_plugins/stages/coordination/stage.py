"""The stage `coordination`.

Logistic regression gives q, the probability of a candidate if its anchor is right. It learns from
the gold's anchors, and so needs no tagger's output. With p for an entity's score from the tagger,

    score = 1 - (1 - p[entity]) · (1 - q · p[anchor])

where p[entity] is 0 unless the tagger found the discontinuous entity too.
"""

from bisect import insort
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import msgspec
import numpy as np

from nerfw.chain.spans import Spans
from nerfw.native.arrays import Flags, Floats, Hashes, Ints
from nerfw.native.hashing import HashTable, hashes_of, pair_hashes
from nerfw.plugin import Batch, Context, Entity, Stage, State, align, entities_of, fold, log
from nerfw.plugin.alignment import unknown_tokens
from nerfw.plugin.part import TrainingData
from nerfw_plugins.stages.coordination import CoordinationOptions
from nerfw_plugins.stages.coordination.candidates import Pairings, find_candidates, gold_joiners
from nerfw_plugins.stages.coordination.features import (
    WORD,
    WORD_TEMPLATES,
    Wording,
    lexicon_entries,
    lexicon_keys,
    template_features,
)
from nerfw_plugins.stages.coordination.regression import fit_logistic, probabilities

_ENOUGH_EXAMPLES, _ENOUGH_SHARE = 30, 0.005
"""Of coordinated entities in the gold. Where they are rarer, the stage gains nothing."""
_JOINER_SHARE = 0.01
"""Of the words that stand where joiners do in the gold."""
_NEGLIGIBLE, _DIGITS = 0.05, 4
_CHUNK = 8192
"""How many candidates are scored at once."""


class Coordination(Stage[CoordinationOptions]):
    """Adds "hepatic failure" where "renal failure" was found in "hepatic or renal failure"."""

    helps_tagger = True

    def __init__(self, options: CoordinationOptions, context: Context) -> None:
        super().__init__(options, context)
        self._labels: list[str] = []
        """Those that the gold coordinates. With none, the stage does nothing."""

    def fit_to(self, data: TrainingData) -> None:
        train, privacy, labels = data.gold, self.context.privacy, data.gold.labels
        alignment = align(train, labels)
        gold = alignment.spans[alignment.whole].distinct()
        joiner_tokens = np.array(list(gold_joiners(gold)), np.int64)
        if len(joiner_tokens) < max(_ENOUGH_EXAMPLES, _ENOUGH_SHARE * len(gold)):
            log.debug("Too few coordinated entities to learn from: %d.", len(joiner_tokens))
            return
        permitted = privacy.permitted(train)
        self._joiners = _common_words(train, joiner_tokens.ravel(), permitted)
        wording = Wording(train, self._joiners, permitted)
        anchors = gold[gold.sizes == 1]
        candidates = find_candidates(train, anchors, wording.is_joiner)
        wanted = set(gold[gold.sizes == 2].tolist())
        is_gold = np.array([span in wanted for span in candidates.spans(anchors).tolist()], bool)
        numbers = anchors.labels[candidates.anchor]
        coordinated = np.unique(numbers[is_gold])
        is_known = is_gold | ~unknown_tokens(train)[candidates.piece_first]
        usable = is_known & np.isin(numbers, coordinated)
        self._labels = [labels[number] for number in coordinated]
        label_hashes = hashes_of(labels)[numbers[usable]]
        self._learn(gold, wording, candidates.select(usable), label_hashes, is_gold[usable])

    def _learn(
        self, gold: Spans, wording: Wording, candidates: Pairings, labels: Hashes, is_gold: Flags
    ) -> None:
        train, privacy = wording.batch, self.context.privacy
        notes = train.document_ids.astype(np.uint64)
        keys, tokens = lexicon_entries(gold, wording.words)
        in_notes = HashTable(pair_hashes(keys, notes[tokens]))
        keys, counts = np.unique(keys[in_notes.firsts], return_counts=True)
        self._lexicon, self._counts = HashTable(keys), np.append(counts, 0)

        def in_other_notes(keys: Hashes, tokens: Ints) -> Ints:
            is_own = in_notes.find(pair_hashes(keys, notes[tokens])) >= 0
            return self._frequency(keys, tokens) - is_own

        features = wording.features(candidates, labels, in_other_notes)
        shared = map(partial(privacy.shared, train, tokens=candidates.item_last), features)
        self._features = HashTable(np.sort(np.concatenate(list(shared))))
        weights = np.array([document.weight for document in train.documents])
        weights = weights[train.document_ids[candidates.item_last]]
        self._weights = fit_logistic(self._numbers(features), is_gold, weights, len(self._features))

    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        if not self._labels or not any(entities):
            return entities
        least = self.options.min_probability
        return [
            _merged(found, paired, least)
            for found, paired in zip(entities, self._paired(batch, entities), strict=True)
        ]

    def state(self) -> State:
        if not self._labels:
            return {"labels": []}
        return {
            "labels": self._labels,
            "joiners": self._joiners,
            "lexicon": self._lexicon.hashes,
            "counts": np.minimum(self._counts, 127).astype(np.int8),
            "features": self._features.hashes,
            "weights": self._weights,
        }

    def restore(self, state: State) -> None:
        self._labels = state["labels"]
        if self._labels:
            self._joiners, self._weights = state["joiners"], state["weights"]
            self._lexicon, self._counts = HashTable(state["lexicon"]), state["counts"]
            self._features = HashTable(state["features"])

    def holds(self, words: Sequence[str]) -> Flags:
        if not self._labels:
            return np.zeros(len(words), np.bool_)
        hashes = hashes_of(list(map(fold, words)))
        held = np.isin(hashes, self._joiners) | (
            self._lexicon.find(lexicon_keys(hashes, WORD)) >= 0
        )
        for template in range(WORD_TEMPLATES):
            for step in -1, 1:
                features = template_features(template, hashes, np.full(len(words), step))
                held |= self._features.find(features) >= 0
        return held

    def _paired(self, batch: Batch, entities: Sequence[Sequence[Entity]]) -> list[list[Entity]]:
        """The best candidate for each anchor and item of its list, scored q · p[anchor]."""
        labels = set(self._labels)
        documents = [
            document.with_found([entity for entity in found if entity.label in labels])
            for document, found in zip(batch.documents, entities, strict=True)
        ]
        alignment = align(replace(batch, documents=documents), self._labels)
        usable = alignment.whole & (alignment.spans.sizes == 1)
        anchors, wording = alignment.spans[usable], Wording(batch, self._joiners)
        candidates = find_candidates(batch, anchors, wording.is_joiner)
        if not len(candidates.anchor):
            return [[] for _ in documents]
        label_hashes = hashes_of(self._labels)[anchors.labels]
        scores = np.empty(len(candidates.anchor))
        for start in range(0, len(scores), _CHUNK):
            chunk = candidates.select(slice(start, start + _CHUNK))
            features = wording.features(chunk, label_hashes[chunk.anchor], self._frequency)
            scores[start : start + _CHUNK] = probabilities(self._numbers(features), self._weights)
        anchor_scores = np.array(
            [_score_of(e) for document in documents for e in document.entities]
        )
        scores *= anchor_scores[usable][candidates.anchor]
        best = _best_of_items(candidates, scores)
        spans = candidates.select(best).spans(anchors)
        order = np.argsort(spans.starts, kind="stable")
        return entities_of(batch, spans[order], self._labels, scores[best][order].round(_DIGITS))

    def _frequency(self, keys: Hashes, tokens: Ints) -> Ints:
        return self._counts[self._lexicon.find(keys)]  # An unknown key's -1 finds the final 0.

    def _numbers(self, features: Hashes) -> Ints:
        return self._features.find(features.ravel()).reshape(features.shape)


def _common_words(train: Batch, tokens: Ints, permitted: Flags) -> Hashes:
    layer = train.layer("word")
    words = layer.folded_hashes[layer.ids[tokens[permitted[tokens]]]]
    words, counts = np.unique(words, return_counts=True)
    # One entity gives its joiner twice where the list has two items.
    return words[counts > max(2, _JOINER_SHARE * len(tokens))]


def _best_of_items(candidates: Pairings, scores: Floats) -> Ints:
    """The best of the candidates that differ only in their bounds, unless it is negligible."""
    likely = np.flatnonzero(scores > _NEGLIGIBLE)
    likely = likely[np.argsort(-scores[likely], kind="stable")]
    anchors, pieces = (
        field[likely].astype(np.uint64) for field in (candidates.anchor, candidates.piece_first)
    )
    return likely[HashTable(pair_hashes(anchors, pieces)).firsts]


def _score_of(entity: Entity) -> float:
    return 1.0 if entity.score is None else entity.score


def _merged(found: Sequence[Entity], paired: list[Entity], least: float) -> Sequence[Entity]:
    """One document's entities, in order."""
    merged = [entity for entity in found if len(entity.fragments) == 1]
    if not paired and len(merged) == len(found):
        return found
    tagged = {entity.key: entity for entity in found if len(entity.fragments) > 1}
    # Two anchors may give the same entity. The better one comes last, and so stays.
    best = {entity.key: entity for entity in sorted(paired, key=_score_of)}
    for key in best.keys() & tagged.keys():
        score = 1 - (1 - _score_of(tagged[key])) * (1 - _score_of(best[key]))
        tagged[key] = msgspec.structs.replace(tagged[key], score=round(score, _DIGITS))
    for entity in (best | tagged).values():
        if _score_of(entity) >= least:
            insort(merged, entity, key=attrgetter("key"))
    return merged
