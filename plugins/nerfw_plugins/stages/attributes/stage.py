"""The stage `attributes`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from nerfw.native.arrays import Flags, Floats, Hashes, Ints, bounds_of
from nerfw.native.hashing import HashTable, hashes_of, pack, slice_hashes
from nerfw.plugin import FLAGS, Batch, Context, Entity, Stage, State, log
from nerfw.plugin.part import TrainingData
from nerfw_plugins.stages.attributes import AttributeOptions
from nerfw_plugins.stages.attributes.features import entity_features, word_features
from nerfw_plugins.stages.attributes.gold import Attribute, annotated_attributes, targets_of
from nerfw_plugins.stages.attributes.network import (
    ABSENT,
    HIDDEN,
    UNKNOWN,
    Examples,
    Network,
    fit_network,
)
from nerfw_plugins.stages.context.rules import Findings, Rules
from nerfw_plugins.stages.context.stage import CUE_SUFFIX, regrouped
from nerfw_plugins.stages.context.syntax import NO_CUE

_RULE_OFFSET = 2.0
_BONUS = 1.5
"""Added to each value's score: a rare attribute is otherwise missed too often."""
_FOLDS = 4
_CLEAR_LEAD, _CERTAIN_LEAD = 2.0, 4.0
"""In standard deviations of a sign test."""
_STEM, _PREFIX = 5, 3


class AttributeClassifier(Stage[AttributeOptions]):
    """Decides the attributes that the gold has, in place of the rules where it does better."""

    def __init__(self, options: AttributeOptions, context: Context) -> None:
        super().__init__(options, context)
        self._rules = Rules(context)
        self._attributes: list[Attribute] = []
        self._features = HashTable(np.empty(0, np.uint64))
        self._network = Network(
            np.zeros((0, HIDDEN), np.float32), np.zeros((HIDDEN, 0), np.float32)
        )

    @property
    def gives_flags(self) -> bool:  # type: ignore[override]
        return any(attribute.name in FLAGS for attribute in self._attributes)

    @property
    def needs(self) -> Sequence[str]:
        return ["section"]

    def fit_to(self, data: TrainingData) -> None:
        train = data.gold  # The rules need every word. Features get only those that may be kept.
        gold = [sorted(note.entities, key=lambda entity: entity.key) for note in train.documents]
        findings = self._rules.find(train, gold)
        self._attributes = annotated_attributes(findings.entities, self.options.names)
        if not self._attributes:
            return
        hashes, indptr = self._hashes(train, findings, self.context.privacy.permitted(train))
        sentences = np.searchsorted(train.sentence_bounds, findings.spans[:, 0], side="right")
        self._features = HashTable(_recurring(hashes, np.repeat(sentences, np.diff(indptr))))
        ruled = self._ruled(findings)
        examples = Examples(self._features.find(hashes), indptr, self._offsets(ruled))
        documents = np.repeat(np.arange(len(gold)), list(map(len, gold)))
        targets = targets_of(findings.entities, self._attributes, documents, ruled)
        rows = np.flatnonzero((targets != UNKNOWN).any(axis=1))
        kept = self._beat_rules(examples, targets, rows)
        weights, output = self._fitted(examples, targets, rows)
        # Where the rules did as well, their offsets are left to decide.
        dropped = np.flatnonzero(np.repeat(~kept, np.diff(self._column_bounds)))
        weights[:, dropped] = output[:, dropped] = 0
        if not kept.any():
            self._features, weights = HashTable(self._features.hashes[:0]), weights[:0]
        self._network = Network(weights.astype(np.float16).astype(np.float32), output)
        for attribute, is_kept in zip(self._attributes, kept, strict=True):
            outcome = (
                "learned" if is_kept else "left to the rules, which the gold did not improve on"
            )
            log.info("The attribute %r is %s.", attribute.name, outcome)

    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        if not self._attributes or not any(entities):
            return entities
        findings = self._rules.find(batch, entities)
        hashes, indptr = self._hashes(batch, findings, None)
        offsets = self._offsets(self._ruled(findings))
        scores = self._network.scores(Examples(self._features.find(hashes), indptr, offsets))
        choices, flat = self._choices(scores), findings.entities
        values = [value for attribute in self._attributes for value in attribute.values]
        documents = np.repeat(np.arange(len(entities)), list(map(len, entities)))
        given = {
            (number, entity.key): entity.attributes
            for number, document in enumerate(batch.documents)
            for entity in document.entities
            if entity.attributes
        }
        concerned = (choices != ABSENT).any(axis=1) | (findings.cues != NO_CUE).any(axis=1)
        for number in np.flatnonzero(concerned).tolist():
            entity = flat[number]
            stated = given.get((documents[number], entity.key), ()) if given else ()
            attributes = dict(entity.attributes)
            for (name, _, labels), column in zip(self._attributes, choices[number], strict=True):
                if name in stated or entity.label not in labels:
                    continue
                if column == ABSENT:
                    attributes.pop(name, None)
                    attributes.pop(name + CUE_SUFFIX, None)
                else:
                    attributes[name] = values[column]
            flat[number] = replace(entity, attributes=attributes)
        return regrouped(flat, entities)

    def state(self) -> State:
        return {
            "attributes": [list(attribute) for attribute in self._attributes],
            "features": self._features.hashes,
            "weights": self._network.weights.astype(np.float16),
            "output": self._network.output,
        }

    def restore(self, state: State) -> None:
        self._attributes = [Attribute(*fields) for fields in state["attributes"]]
        self._features = HashTable(state["features"])
        self._network = Network(state["weights"].astype(np.float32), np.array(state["output"]))

    def holds(self, words: Sequence[str]) -> Flags:
        features = word_features(hashes_of([word.lower() for word in words]))
        known = self._features.find(features.ravel()).reshape(features.shape) >= 0
        return np.asarray(known.any(axis=1))

    @property
    def _column_bounds(self) -> Ints:
        return bounds_of([len(attribute.values) for attribute in self._attributes])

    def _hashes(
        self, batch: Batch, findings: Findings, permitted: Flags | None
    ) -> tuple[Hashes, Ints]:
        lower = batch.layer("lower")
        codes, bounds = pack(lower.values)
        stems, prefixes = (
            slice_hashes(codes, bounds[:-1], np.minimum(bounds[:-1] + size, bounds[1:]))[lower.ids]
            for size in (_STEM, _PREFIX)
        )
        spellings = np.stack([findings.words, stems, prefixes])
        if permitted is not None:
            # Each gets a hash of its own, as a word never seen before has when tagging.
            spellings[:, ~permitted] = np.flatnonzero(~permitted)
        return entity_features(
            findings.spans,
            hashes_of(findings.labels)[findings.spans[:, 2] - 1],
            spellings,
            batch.layer("section").hashes,
            findings.sentences,
            findings.matches,
            findings.cues,
            self._rules.compiled[1],
        )

    def _ruled(self, findings: Findings) -> Flags:
        """(entities, attributes): where the rules give each of the learned attributes."""
        ruled = np.zeros((len(findings.entities), len(self._attributes)), np.bool_)
        for number, attribute in enumerate(self._attributes):
            if self._has_rules(attribute):
                ruled[:, number] = (
                    findings.cues[:, self._rules.attributes.index(attribute.name)] != NO_CUE
                )
        return ruled

    def _has_rules(self, attribute: Attribute) -> bool:
        return attribute.name in self._rules.attributes and attribute.values == [True]

    def _offsets(self, ruled: Flags) -> Floats:
        by_column = np.repeat(ruled, np.diff(self._column_bounds), axis=1)
        return np.where(by_column, np.float32(_RULE_OFFSET), np.float32(-_RULE_OFFSET))

    def _choices(self, scores: Floats) -> Ints:
        """(entities, attributes): the best column, or `ABSENT`."""
        bounds = self._column_bounds.tolist()
        choices = np.empty((len(scores), len(self._attributes)), np.int64)
        for number, (first, stop) in enumerate(pairwise(bounds)):
            best = scores[:, first:stop].argmax(axis=1) + first
            is_present = scores[:, first:stop].max(axis=1) + _BONUS > 0
            choices[:, number] = np.where(is_present, best, ABSENT)
        return choices

    def _fitted(self, examples: Examples, targets: Ints, rows: Ints) -> Network:
        size, epochs, seed = len(self._features), self.options.epochs, self.context.seed
        return fit_network(examples, targets, self._column_bounds, rows, size, epochs, seed)

    def _beat_rules(self, examples: Examples, targets: Ints, rows: Ints) -> Flags:
        """For each attribute, whether learning clearly beats the rules in cross-validation."""
        unrivalled = np.array([not self._has_rules(attribute) for attribute in self._attributes])
        if unrivalled.all() or len(rows) < _FOLDS:
            return unrivalled
        by_rules = self._choices(examples.offsets)
        learned = by_rules.copy()
        # Folds are runs of entities, so that those of one note mostly stay together.
        for held_out in np.array_split(rows, _FOLDS):
            network = self._fitted(examples, targets, np.setdiff1d(rows, held_out))
            learned[held_out] = self._choices(network.scores(examples))[held_out]
            leads = _leads(learned, by_rules, targets)
            if (unrivalled | (leads > _CERTAIN_LEAD)).all():
                break
        finds_as_much = _f1(learned, targets) > _f1(by_rules, targets)
        kept: Flags = unrivalled | ((leads > _CLEAR_LEAD) & finds_as_much)
        return kept


def _recurring(hashes: Hashes, sentences: Ints) -> Hashes:
    """The hashes that occur in more than one sentence, sorted."""
    seen = HashTable(hashes)
    elsewhere = sentences != sentences[seen.firsts][seen.ids]
    return np.sort(seen.hashes[np.unique(seen.ids[elsewhere])])


def _leads(choices: Ints, rival: Ints, targets: Ints) -> Floats:
    """Per attribute, the sign test's z for being right where the rival is wrong."""
    wins = ((choices == targets) & (rival != targets)).sum(axis=0)
    losses = ((choices != targets) & (rival == targets)).sum(axis=0)
    leads: Floats = (wins - losses) / np.sqrt(np.maximum(wins + losses, 1))
    return leads


def _f1(choices: Ints, targets: Ints) -> Floats:
    found, gold = (choices >= 0) & (targets != UNKNOWN), targets >= 0
    scores: Floats = 2 * (found & gold).sum(axis=0) / (found.sum(axis=0) + gold.sum(axis=0))
    return scores
