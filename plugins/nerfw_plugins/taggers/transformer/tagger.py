"""The `transformer` tagger. The scores of a CRF and of a BiLSTM can be added to the encoder's."""

from collections.abc import Sequence
from typing import Any

from nerfw.plugin import Entity, log
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import Context, State
from nerfw.plugin.taggers import Tagger
from nerfw_plugins.taggers.crf import CrfOptions
from nerfw_plugins.taggers.crf.tagger import Crf
from nerfw_plugins.taggers.neural.bilstm import BiLSTMTagger
from nerfw_plugins.taggers.neural.dev import hold_back, strict_f1
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.scores import Scored, fit_weights, mix
from nerfw_plugins.taggers.spelling import spelling_features
from nerfw_plugins.taggers.states import prefixed, under
from nerfw_plugins.taggers.transformer import TransformerOptions
from nerfw_plugins.taggers.transformer.encoders import find
from nerfw_plugins.taggers.transformer.inference import TrainedNetwork
from nerfw_plugins.taggers.transformer.tuning import fine_tune

_NAMES = {"features.": "CRF", "bilstm.": "BiLSTM"}


class TransformerTagger(Tagger[TransformerOptions]):
    def __init__(self, options: TransformerOptions, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme
        self._others: dict[str, Crf | BiLSTMTagger] = {}
        """By the prefix of their state."""
        if context.features:
            self._others["features."] = Crf(CrfOptions(temperature=1), context)
        if options.bilstm:
            own = BiLSTMOptions(device=options.device, bfloat16=options.bfloat16)
            self._others["bilstm."] = BiLSTMTagger(own, context, spelling_features(context))

    @property
    def needs(self) -> Sequence[str]:
        return [layer for other in self._others.values() for layer in other.needs]

    def fit(self, train: Batch, dev: Batch | None) -> None:
        options, context = self.options, self.context
        folder = find(options, context.language)
        if dev is None:
            train, dev = hold_back(train, options.held_back, context.seed)

        def dev_f1(state: State) -> float:
            network = TrainedNetwork(state, self._scheme.chains, options.int8)
            return strict_f1(dev, self._scheme.decode(dev, *network.score(dev, context.jobs)))

        state: dict[str, Any] = {}
        # The encoder comes last, so that its checkpoint outlives the others' training.
        for prefix, other in self._others.items():
            log.info("Training the %s.", _NAMES[prefix])
            other.fit(train, dev)
            state |= prefixed(prefix, other.state())
        log.info("Training the encoder.")
        state |= fine_tune(folder, train, dev_f1, options, context)
        self.restore(state)
        state["mixture"] = weights = fit_weights(self._members(dev), self._scheme, dev)
        named = zip(["encoder", *map(_NAMES.get, self._others)], weights, strict=True)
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
        for prefix, other in self._others.items():
            other.restore(under(prefix, state))

    def _members(self, batch: Batch) -> list[Scored]:
        others = (other.score(batch) for other in self._others.values())
        return [self._network.score(batch, self.context.jobs), *others]
