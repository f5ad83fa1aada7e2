"""Members of the chain tagger. Each scores tags, and the tagger mixes and decodes the scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from nerfw.chain.gold import Gold
from nerfw.chain.loss import crf_loss
from nerfw.chain.scores import Scores
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import OptionsT, Part

__all__ = ["DevSet", "Gold", "Member", "Scores", "crf_loss"]


class DevSet(NamedTuple):
    """Annotated data that no member trains on."""

    batch: Batch
    f1: Callable[[Scores], float]
    """The strict F1 of the entities that some scores for the batch decode to."""


class Member(Part[OptionsT], ABC):
    """A model that gives emission and transition scores for the tags of `context.scheme`."""

    @property
    def stops_early(self) -> bool:
        """Whether `fit` needs dev data. If the user gives none, the tagger holds some back."""
        return False

    @abstractmethod
    def fit(self, train: Batch, gold: Gold, dev: DevSet | None) -> None:
        """Learn the batch's tags. `crf_loss` takes care of partial labels and weights."""

    @abstractmethod
    def score(self, batch: Batch) -> Scores:
        """The scores of a batch that has tokens. The caller may overwrite the emissions."""
