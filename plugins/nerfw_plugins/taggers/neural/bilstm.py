"""The BiLSTM-CRF tagger of Weegar et al. 2019. Any feature deriver can feed it too."""

from collections.abc import Sequence
from functools import partial

from nerfw.plugin import Entity
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import Context, State
from nerfw.plugin.taggers import Tagger
from nerfw_plugins.taggers.neural.dev import hold_back, strict_f1
from nerfw_plugins.taggers.neural.inference import TrainedNetwork, transitions_of
from nerfw_plugins.taggers.neural.inputs import Encoder, Inputs
from nerfw_plugins.taggers.neural.options import BiLSTMOptions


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
        task = training.Task(
            build=partial(network.Network, self.options, chains, self._encoder.letters, inputs),
            loss=lambda model, tokens, lengths: model(inputs, tokens, lengths, gold[:, tokens]),
            sentence_bounds=train.sentence_bounds,
            dev_f1=lambda weights: strict_f1(
                dev, self._tag(TrainedNetwork(weights), dev, dev_inputs)
            ),
            data=[
                *(gold, self._scheme.tag_bounds, *inputs.arrays()),
                *(self._scheme.encode(dev), *dev_inputs.arrays()),
            ],
        )
        self._network = TrainedNetwork(training.train(task, self.options, self.context))

    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        return self._tag(self._network, batch, self._encoder.encode(batch))

    def state(self) -> State:
        parts = {"encoder": self._encoder.state, "network": self._network.weights}
        return {f"{part}.{key}": state[key] for part, state in parts.items() for key in state}

    def restore(self, state: State) -> None:
        self._encoder.restore(_under("encoder.", state))
        self._network = TrainedNetwork(_under("network.", state))

    def _tag(self, network: TrainedNetwork, batch: Batch, inputs: Inputs) -> list[list[Entity]]:
        scores = network.scores(inputs, self.context.jobs)
        transitions = transitions_of(network.weights, len(self._scheme.chains))
        return self._scheme.decode(batch, scores, transitions)


def _under(prefix: str, state: State) -> State:
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
