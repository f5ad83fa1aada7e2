"""Taggers learn to find entities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from nerfw.chain.scores import Scores
from nerfw.data import Entity
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import OptionsT, Part, TrainingData


class Tagger(Part[OptionsT], ABC):
    """Finds entities. To score tags and leave the rest to nerfw, write a `Member` instead."""

    def fit_to(self, data: TrainingData) -> None:
        for_tagger = self.context.tokenizer.for_tagger
        dev = None if data.dev is None else for_tagger(data.dev)
        self.fit(for_tagger(data.train, training=True), dev)

    @abstractmethod
    def fit(self, train: Batch, dev: Batch | None) -> None:
        """Learn from the entities of the batch's documents."""

    @abstractmethod
    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        """Give the entities of each document, in order of position."""

    def chain_scores(self, batch: Batch) -> Scores | None:
        """The scores that `tag` has `context.scheme` decode, if it works that way.

        `select` and `check --suspects` then also learn what the tagger nearly found.
        """
        return None
