"""Stages work on the entities that the tagger found, or that the input already has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from nerfw.data import Entity
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import OptionsT, Part, TrainingData


class Stage(Part[OptionsT], ABC):
    """A step after the tagger that adds, drops or changes entities, in the recipe's order."""

    adds_entities: ClassVar[bool] = False
    """Whether it finds entities of its own, and so has a use in a pipeline with no tagger."""
    gives_flags: ClassVar[bool] = False
    """Whether it looks for negation and the like, so that an entity with no flag is affirmed."""
    helps_tagger: ClassVar[bool] = False
    """Whether it is skipped along with the tagger, when the input's entities are kept."""

    def fit_to(self, data: TrainingData) -> None:
        if type(self).fit is not Stage.fit:  # Redacting takes time.
            self.fit(self.context.privacy.redacted(data.gold), data.dev)

    def fit(self, train: Batch, dev: Batch | None) -> None:
        """Learn from the gold entities of the batches' documents, if there is anything to learn.

        `train` has a shape, such as `Xxxx`, for each word that a model may not keep.
        """

    @abstractmethod
    def apply(
        self, batch: Batch, entities: Sequence[Sequence[Entity]]
    ) -> Sequence[Sequence[Entity]]:
        """From each document's entities, in order of position, give its new ones in that order."""
