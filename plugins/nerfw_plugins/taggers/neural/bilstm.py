"""The BiLSTM-CRF tagger of Weegar et al. 2019. Any feature deriver can feed it too."""

from collections.abc import Sequence
from functools import partial

from nerfw.plugin import Batch, Context, Entity, State, Tagger
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.neural.dev import hold_back, strict_f1
from nerfw_plugins.taggers.neural.inference import TrainedNetwork, transitions_of
from nerfw_plugins.taggers.neural.inputs import Encoder, Inputs
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.scores import Scored, fit_weights


class BiLSTMTagger(Tagger[BiLSTMOptions]):
    def __init__(self, options: BiLSTMOptions, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme
        self._encoder = Encoder(context, options.max_characters)

    @property
    def needs(self) -> Sequence[str]:
        return self._encoder.needs

    def fit(self, train: Batch, dev: Batch | None) -> None:
        # Only training imports torch.
        from nerfw_plugins.taggers.neural import network, training

        if dev is None:
            train, dev = hold_back(train, self.options.held_back, self.context.seed)
        self._encoder.fit(train)
        inputs, dev_inputs = self._encoder.encode(train), self._encoder.encode(dev)
        gold, chains = self._scheme.encode(train), self._scheme.chains

        def dev_f1(weights: State) -> float:
            scored = self._score(TrainedNetwork(weights), dev_inputs)
            return strict_f1(dev, self._scheme.decode(dev, *scored))

        task = training.Task(
            build=partial(network.Network, self.options, chains, self._encoder.letters, inputs),
            loss=lambda model, tokens, lengths: model(inputs, tokens, lengths, gold[:, tokens]),
            sentence_bounds=train.sentence_bounds,
            dev_f1=dev_f1,
            data=[
                *(gold, self._scheme.tag_bounds, *inputs.arrays()),
                *(self._scheme.encode(dev), *dev_inputs.arrays()),
            ],
        )
        weights = training.train(task, self.options, self.context)
        scored = self._score(TrainedNetwork(weights), dev_inputs)
        [sureness] = fit_weights([scored], self._scheme, dev)
        last = [name for name in weights if name.startswith(("output.", "crf."))]
        tempered = {name: weights[name] * sureness for name in last}
        self._network = TrainedNetwork({**weights, **tempered})

    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        return self._scheme.decode(batch, *self._score(self._network, self._encoder.encode(batch)))

    def state(self) -> State:
        network = prefixed("network.", self._network.weights)
        return prefixed("encoder.", self._encoder.state) | network

    def restore(self, state: State) -> None:
        self._encoder.restore(under("encoder.", state))
        self._network = TrainedNetwork(under("network.", state))

    def _score(self, network: TrainedNetwork, inputs: Inputs) -> Scored:
        transitions = transitions_of(network.weights, len(self._scheme.chains))
        return Scored(network.scores(inputs, self.context.jobs), transitions)
