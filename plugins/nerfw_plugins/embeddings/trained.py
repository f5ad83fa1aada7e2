"""The base of the sources that learn from text."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from nerfw.native.arrays import Floats
from nerfw.plugin import ConfigError, Corpus
from nerfw.plugin.corpus import Text
from nerfw_plugins.embeddings import TrainedOptions
from nerfw_plugins.embeddings.subwords import SubwordSource

TrainedT = TypeVar("TrainedT", bound=TrainedOptions)


class Trained(SubwordSource[TrainedT]):
    """The base of the sources that learn from unlabelled text."""

    def fit(self, corpus: Corpus | None) -> None:
        assert corpus
        text = corpus.text(min_count=self.options.min_count, lowercase=self.options.lowercase)
        with threadpool_limits(1), np.errstate(over="ignore", invalid="ignore"):
            matrix = self.learn(text)
        if not np.isfinite(matrix).all():
            raise ConfigError("Training the embeddings diverged. Lower their option `rate`.")
        self.keep(text.words, matrix)

    @abstractmethod
    def learn(self, text: Text) -> Floats:
        """A vector for each word of the text."""
