"""Annotators, lemmatizers among them, add layers to a batch and keep its tokens."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from nerfw.plugin.batch import Batch, Layer
from nerfw.plugin.part import OptionsT, Part


class Annotator(Part[OptionsT], ABC):
    """Gives each token a value in one or more layers, such as `lemma` or `pos`."""

    def check(self, layers: Sequence[str]) -> None:
        """Raise before any work starts if these layers cannot be given."""

    @abstractmethod
    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        """Give these layers. One class with one set of options is asked once for all of them."""
