"""The `encoder` member."""

from collections.abc import Sequence

import numpy as np

from nerfw.plugin import Batch, Context, DevSet, Flags, Gold, Member, Scores, State, log
from nerfw_plugins.taggers.transformer import EncoderOptions
from nerfw_plugins.taggers.transformer.inference import TrainedEncoder
from nerfw_plugins.taggers.transformer.tuning import fine_tune


class EncoderMember(Member[EncoderOptions]):
    """A fine-tuned encoder with a linear output layer (Devlin et al. 2019)."""

    def __init__(self, options: EncoderOptions, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme

    @property
    def stops_early(self) -> bool:
        return self.options.patience > 0

    def fit(self, train: Batch, gold: Gold, dev: DevSet | None) -> None:
        def dev_f1(state: State) -> float:
            assert dev is not None
            return dev.f1(self._trained(state).score(dev.batch, self.context.jobs))

        scoring = dev_f1 if self.stops_early else None
        self.restore(fine_tune(train, gold, scoring, self.options, self.context))

    def score(self, batch: Batch) -> Scores:
        return self._encoder.score(batch, self.context.jobs)

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state, self._encoder = state, self._trained(state)
        log.info("The encoder tags in %s.", "8-bit integers" if self.options.int8 else "float32")

    @property
    def searchable(self) -> bool:
        return False

    def holds(self, words: Sequence[str]) -> Flags:
        """Its vocabulary was fixed before it saw any note, and its weights cannot be searched."""
        return np.zeros(len(words), np.bool_)

    def _trained(self, state: State) -> TrainedEncoder:
        return TrainedEncoder(state, self._scheme.chains, self.options.int8)
