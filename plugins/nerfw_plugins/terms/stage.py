"""The term tagger. Alone it tags every sure mention; after a tagger, those that it left out."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import Flags
from nerfw.plugin import Batch, ConfigError, Context, Entity, Likeness, Mentions, Stage, State
from nerfw.plugin.part import TrainingData
from nerfw_plugins.terms import TermStageOptions
from nerfw_plugins.terms.gold import Spans, judged, overlap

_PRIOR_MENTIONS = 10
"""A list starts with this many agreements."""
_LEAST_PRECISION, _MOST_PRECISION, _HALFWAY_ENTITIES = 0.5, 0.93, 500


class TermStage(Stage[TermStageOptions]):
    """The gold can refute a name, or a whole list, whose terms are then left to the tagger."""

    adds_entities = True
    helps_tagger = True

    def __init__(self, options: TermStageOptions, context: Context) -> None:
        super().__init__(options, context)
        if context.terms is None:
            raise ConfigError("The stage 'terms' needs a term list. Give one with --terms.")
        self._finder = context.terms

    def fit_to(self, data: TrainingData) -> None:
        self.fit(data.gold, data.dev)  # Masked words would hide where a list is wrong.

    def fit(self, train: Batch, dev: Batch | None) -> None:
        terms, sure = self._finder.list, self._sure(train)
        entities = Spans.of(train, [document.entities for document in train.documents])
        hits, misses = (np.zeros(len(terms.names), np.int32) for _ in range(2))
        for label in train.labels:
            found = judged(
                sure.only(self._labels[terms.name_labels[sure.names]] == label), label, train
            )
            agreed = overlap(found, entities, train)
            for counts, part in (hits, found.only(agreed)), (misses, found.only(~agreed)):
                # A name counts once in a note.
                in_notes = np.unique([part.names, train.document_ids[part.starts]], axis=1)
                np.add.at(counts, in_notes[0], 1)
        agreeing, refuting = (
            np.add.reduceat(counts, terms.list_bounds[:-1]) for counts in (hits, misses)
        )
        precision = (agreeing + _PRIOR_MENTIONS) / (agreeing + refuting + _PRIOR_MENTIONS)
        self.restore(
            {
                "gold_labels": train.labels,
                "trusted": precision >= self._min_precision(train.entity_count),
                "refuted": np.flatnonzero(
                    (misses > hits) & (misses >= self.context.privacy.min_notes)
                ),
            }
        )

    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        terms, found = self._finder.list, self._sure(batch)
        if self._state["gold_labels"]:
            found = found.only(
                ~self._learned[terms.name_labels[found.names]]
                | self._missed(batch, found, entities)
            )
        notes = batch.document_ids[found.starts].tolist()
        labels = self._labels[terms.name_labels[found.names]].tolist()
        starts, ends = batch.starts[found.starts].tolist(), batch.ends[found.ends - 1].tolist()
        added: list[list[Entity]] = [[] for _ in entities]
        for note, label, start, end in zip(notes, labels, starts, ends, strict=True):
            text = batch.documents[note].text[start:end]
            added[note].append(Entity(label, ((start, end),), None, {}, text))
        return [
            sorted({*given, *new}, key=attrgetter("key")) if given and new else given or new
            for given, new in zip(entities, added, strict=True)
        ]

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state = state
        self._learned = np.isin(self._labels, state["gold_labels"])

    @property
    def _labels(self) -> NDArray[Any]:
        return np.array(self._finder.labels, object)

    def _sure(self, batch: Batch) -> Mentions:
        found = self._finder.find(batch)
        return found.only(found.likenesses != Likeness.DOUBTFUL)

    def _missed(self, batch: Batch, found: Mentions, entities: Sequence[Sequence[Entity]]) -> Flags:
        lists = np.searchsorted(self._finder.list.list_bounds, found.names, "right") - 1
        believed = self._state["trusted"][lists] & ~np.isin(found.names, self._state["refuted"])
        missed: Flags = believed & ~overlap(found, Spans.of(batch, entities), batch)
        return missed

    def _min_precision(self, entity_count: int) -> float:
        """The more gold a tagger has had, the likelier it is right to leave a mention out."""
        if self.options.min_precision is not None:
            return self.options.min_precision
        experience = entity_count / (entity_count + _HALFWAY_ENTITIES)
        return _LEAST_PRECISION + (_MOST_PRECISION - _LEAST_PRECISION) * experience
