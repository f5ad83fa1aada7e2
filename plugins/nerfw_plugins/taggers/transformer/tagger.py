"""The `transformer` tagger. With features, a CRF's scores are added to the encoder's."""

from collections.abc import Sequence

from nerfw.plugin import Batch, Context, Entity, State, Tagger, log
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.crf import CrfOptions
from nerfw_plugins.taggers.crf.tagger import Crf
from nerfw_plugins.taggers.neural.dev import hold_back, strict_f1
from nerfw_plugins.taggers.scores import Scored, fit_weights, mix
from nerfw_plugins.taggers.transformer import TransformerOptions
from nerfw_plugins.taggers.transformer.inference import TrainedNetwork
from nerfw_plugins.taggers.transformer.tuning import fine_tune

_CRF = "features."


class TransformerTagger(Tagger[TransformerOptions]):
    def __init__(self, options: TransformerOptions, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme
        # The mixture sets its temperature.
        own = CrfOptions(hidden=options.hidden, temperature=1)
        self._crf = Crf(own, context) if context.features else None

    @property
    def needs(self) -> Sequence[str]:
        return self._crf.needs if self._crf else []

    def fit(self, train: Batch, dev: Batch | None) -> None:
        options, context = self.options, self.context
        if dev is None:
            train, dev = hold_back(train, options.held_back, context.seed)

        def dev_f1(state: State) -> float:
            network = TrainedNetwork(state, self._scheme.chains, options.int8)
            return strict_f1(dev, self._scheme.decode(dev, *network.score(dev, context.jobs)))

        state = dict(fine_tune(train, dev_f1, options, context))
        if self._crf:
            self._crf.fit(train, dev)
            state |= prefixed(_CRF, self._crf.state())
        self.restore(state)
        state["mixture"] = weights = fit_weights(self._members(dev), self._scheme, dev)
        named = zip(("encoder", "CRF"), weights, strict=False)
        log.info("Weights of the scores: %s.", ", ".join(f"{name} {each}" for name, each in named))

    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        if not len(batch):
            return [[] for _ in batch.documents]
        return self._scheme.decode(batch, *mix(self._members(batch), self._state["mixture"]))

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state = state
        self._network = TrainedNetwork(state, self._scheme.chains, self.options.int8)
        if self._crf:
            self._crf.restore(under(_CRF, state))

    def _members(self, batch: Batch) -> list[Scored]:
        crf = [self._crf.score(batch)] if self._crf else []
        return [self._network.score(batch, self.context.jobs), *crf]
