"""The term tagger. Alone it tags every sure mention. After a tagger, it settles where they differ.

A tagger that has had little gold knows less than the lists do. With n gold entities:

    a list is trusted if its precision on the gold is at least     0.9 · n² / (n² + 120²)
    an entity that differs from a trusted mention must score       1.2 · d,  d = 500 / (n + 500)
    an entity that is no mention must score                        min(the lists' recall, 0.7) · d
"""

from collections.abc import Sequence
from itertools import islice
from operator import attrgetter

import numpy as np

from nerfw.plugin import (
    Batch,
    ConfigError,
    Context,
    Entity,
    Flags,
    Ints,
    Mentions,
    Options,
    Stage,
    State,
)
from nerfw.plugin.part import TrainingData
from nerfw_plugins.terms.gold import PRIOR_MENTIONS, FragmentTokens, judged, overlap, recall, sure
from nerfw_plugins.terms.words import is_acronym

Entities = Sequence[Sequence[Entity]]

_MOST_PRECISION, _MOST_TO_DIFFER, _MOST_TO_ADD = 0.9, 1.2, 0.7
_HALF_PRECISION_AT, _HALF_DOUBT_AT = 120, 500
"""In gold entities."""


class TermStage(Stage[Options]):
    """The gold can refute a name, or a whole list, whose mentions are then left to the tagger."""

    adds_entities = True
    helps_tagger = True

    def __init__(self, options: Options, context: Context) -> None:
        super().__init__(options, context)
        if context.terms is None:
            raise ConfigError("The stage 'terms' needs a term list. Give one with --terms.")
        self._finder = context.terms

    def fit_to(self, data: TrainingData) -> None:
        self.fit(data.gold, data.dev)  # Masked words would hide where a list is wrong.

    def fit(self, train: Batch, dev: Batch | None) -> None:
        terms, found, size = self._finder.list, sure(self._finder.find(train)), train.entity_count
        entities, gold_labels = FragmentTokens.of_gold(train), train.labels
        hits, misses = np.zeros((2, len(terms.names)), np.int32)
        for number, label in enumerate(self._finder.labels):
            if label in gold_labels:
                mentions = judged(
                    found.only(terms.name_labels[found.names] == number), label, train
                )
                agreed = overlap(mentions, entities, train)
                np.add.at(hits, _once_a_note(mentions.only(agreed), train), 1)
                np.add.at(misses, _once_a_note(mentions.only(~agreed), train), 1)
        agreeing, refuting = np.add.reduceat([hits, misses], terms.list_bounds[:-1], axis=1)
        precisions = 1 - refuting / (agreeing + refuting + PRIOR_MENTIONS)
        several_notes = misses >= self.context.privacy.min_notes
        needed = _MOST_PRECISION * size**2 / (size**2 + _HALF_PRECISION_AT**2)
        doubt = _HALF_DOUBT_AT / (size + _HALF_DOUBT_AT)
        self.restore(
            {
                "gold_labels": gold_labels,
                "trusted": precisions >= needed,
                "refuted": np.flatnonzero((misses > hits) & several_notes),
                "to_differ": _MOST_TO_DIFFER * doubt,
                "to_add": doubt * min(recall(found, train), _MOST_TO_ADD),
            }
        )

    def apply(self, batch: Batch, entities: Entities) -> Entities:
        found = sure(self._finder.find(batch))
        if not (self._state["gold_labels"] or any(entities)):
            return self._entities(batch, found)
        learned = self._learned[self._finder.list.name_labels[found.names]]
        believed = found.only(learned & self._believed(found.names))
        kept = self._convincing(batch, entities, found, believed)
        missed = believed.only(~overlap(believed, FragmentTokens.of(batch, kept), batch))
        # A label that the gold lacks is tagged wherever its terms stand.
        added = self._entities(batch, missed), self._entities(batch, found.only(~learned))
        return [
            sorted([*given, *new, *other], key=attrgetter("key"))
            for given, new, other in zip(kept, *added, strict=True)
        ]

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        labels = self._finder.labels
        self._state, self._learned = state, np.isin(labels, state["gold_labels"] or labels)

    def _believed(self, names: Ints) -> Flags:
        lists = np.searchsorted(self._finder.list.list_bounds, names, "right") - 1
        believed: Flags = self._state["trusted"][lists] & ~np.isin(names, self._state["refuted"])
        return believed

    def _convincing(
        self, batch: Batch, entities: Entities, found: Mentions, believed: Mentions
    ) -> Entities:
        """The tagger's entities that are mentions, or that score enough to go against the lists."""
        disputed = iter(overlap(FragmentTokens.of(batch, entities), believed, batch).tolist())
        kept = []
        for given, mentions in zip(entities, self._entities(batch, found), strict=True):
            keys, convincing = {mention.key for mention in mentions}, []
            for entity in given:
                differs = sum(islice(disputed, len(entity.fragments)))
                needed = self._state["to_differ"] if differs else self._to_add(entity)
                if entity.score is None or entity.score >= needed or entity.key in keys:
                    convincing.append(entity)
            kept.append(convincing)
        return kept

    def _to_add(self, entity: Entity) -> float:
        """An acronym's letters say nothing of what it names, so it needs as much as differing."""
        score: float = self._state["to_add"] if entity.label in self._finder.labels else 0
        return score * _MOST_TO_DIFFER / _MOST_TO_ADD if is_acronym(entity.text) else score

    def _entities(self, batch: Batch, found: Mentions) -> Entities:
        notes = batch.document_ids[found.starts].tolist()
        numbers = self._finder.list.name_labels[found.names].tolist()
        starts, ends = batch.starts[found.starts].tolist(), batch.ends[found.ends - 1].tolist()
        labels, texts = self._finder.labels, [document.text for document in batch.documents]
        entities: list[list[Entity]] = [[] for _ in texts]
        for note, number, start, end in zip(notes, numbers, starts, ends, strict=True):
            text = texts[note][start:end]
            entities[note].append(Entity(labels[number], ((start, end),), None, {}, text))
        return entities


def _once_a_note(found: Mentions, batch: Batch) -> Ints:
    """The mentions' names, each once for a note that has it."""
    names: Ints = np.unique([found.names, batch.document_ids[found.starts]], axis=1)[0]
    return names
