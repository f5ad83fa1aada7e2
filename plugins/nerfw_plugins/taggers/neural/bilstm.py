"""The `bilstm` member: the network of Weegar et al. 2019. Any feature deriver can feed it too."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

from nerfw.native.arrays import Flags, Ints
from nerfw.plugin import Batch, Context, DevSet, Gold, Member, PluginError, Scores, State
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.neural.inference import TrainedBiLSTM, transitions_of
from nerfw_plugins.taggers.neural.inputs import InputReader, Inputs
from nerfw_plugins.taggers.neural.options import BiLSTMOptions


class BiLSTMMember(Member[BiLSTMOptions]):
    """Trains with torch, and loads and tags without it."""

    stops_early = True

    def __init__(self, options: BiLSTMOptions, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme
        self._reader = InputReader(context, options.max_characters)

    @property
    def needs(self) -> Sequence[str]:
        return self._reader.needs

    def check_training(self) -> None:
        if missing := [name for name in ("torch", "torchcrf") if not find_spec(name)]:
            raise PluginError(
                f"Training a BiLSTM needs {', '.join(missing)}. "
                "In a checkout of clinical-nerfw, run: pip install '.[neural]'"
            )

    def fit(self, train: Batch, gold: Gold, dev: DevSet | None) -> None:
        from nerfw_plugins.taggers.neural import training
        from nerfw_plugins.taggers.neural.network import BiLSTMNetwork

        assert dev is not None
        self._reader.fit(train)
        inputs, dev_inputs = self._reader.encode(train), self._reader.encode(dev.batch)

        def loss(network: Any, sentences: Ints) -> Any:
            return network(inputs, *gold.select(sentences))

        chains, letters = self._scheme.chains, self._reader.letters
        dev_gold = self._scheme.gold(dev.batch)
        task = training.Task(
            build=partial(BiLSTMNetwork, self.options, chains, letters, inputs),
            loss=loss,
            sentence_bounds=train.sentence_bounds,
            dev_f1=lambda weights: dev.f1(self._score(TrainedBiLSTM(weights), dev_inputs)),
            data=[*gold.arrays(), *inputs.arrays(), *dev_gold.arrays(), *dev_inputs.arrays()],
        )
        self._network = TrainedBiLSTM(training.train(task, self.options, self.context))

    def score(self, batch: Batch) -> Scores:
        return self._score(self._network, self._reader.encode(batch))

    def state(self) -> State:
        return prefixed("inputs.", self._reader.state) | prefixed("network.", self._network.weights)

    def restore(self, state: State) -> None:
        self._reader.restore(under("inputs.", state))
        self._network = TrainedBiLSTM(under("network.", state))

    def holds(self, words: Sequence[str]) -> Flags:
        return self._reader.holds(words)

    def _score(self, network: TrainedBiLSTM, inputs: Inputs) -> Scores:
        transitions = transitions_of(network.weights, len(self._scheme.chains))
        return Scores(network.emissions(inputs, self.context.jobs), transitions)
