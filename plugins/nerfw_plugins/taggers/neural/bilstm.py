"""The `bilstm` member: the network of Weegar et al. 2019. Any feature deriver can feed it too."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.util import find_spec
from typing import Any

from nerfw.io.cache import cached
from nerfw.io.code import digest_of_code
from nerfw.native.arrays import Flags, Ints
from nerfw.plugin import (
    Batch,
    ConfigError,
    Context,
    DevSet,
    Gold,
    Member,
    PluginError,
    Scores,
    State,
)
from nerfw.plugin.corpus import Corpus
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.counts import MIN_COUNT
from nerfw_plugins.taggers.neural.inference import TrainedBiLSTM, transitions_of
from nerfw_plugins.taggers.neural.inputs import InputReader, Inputs
from nerfw_plugins.taggers.neural.options import BiLSTMOptions

_PRETRAINING_OPTIONS = {
    "pretraining_tokens", "units", "character_units", "character_dim", "max_characters"
}  # fmt: skip


class BiLSTMMember(Member[BiLSTMOptions]):
    """Trains with torch, and loads and tags without it."""

    def __init__(self, options: BiLSTMOptions, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme
        self._reader = InputReader(context, options)
        self._pretrained: State = {}
        if self.pretrains and self._reader.needs != ["word"]:
            raise ConfigError(
                "The BiLSTM is pretrained on word vectors alone. Name embeddings and the combiner "
                "'words', or set the option pretraining_tokens to 0."
            )

    @property
    def stops_early(self) -> bool:
        return self.options.patience > 0

    @property
    def pretrains(self) -> bool:
        return self.options.pretraining_tokens > 0

    @property
    def needs(self) -> Sequence[str]:
        return self._reader.needs

    def check_training(self) -> None:
        if missing := [name for name in ("torch", "torchcrf") if not find_spec(name)]:
            raise PluginError(
                f"Training a BiLSTM needs {', '.join(missing)}. "
                "In a checkout of clinical-nerfw, run: pip install '.[neural]'"
            )

    def pretrain(self, corpus: Corpus) -> None:
        from nerfw_plugins.taggers.neural import pretraining

        options, context = self.options, self.context

        def key() -> Any:
            source = context.vectors.sources["word"]
            vectors = sha256(source.matrix.tobytes()).hexdigest(), source.options.model_dump()
            settings = options.model_dump(include=_PRETRAINING_OPTIONS), context.seed
            code = digest_of_code(pretraining.LanguageModel)
            return [corpus.digest(), context.privacy.describe(), vectors, settings, code]

        def make() -> State:
            text = corpus.text(min_count=MIN_COUNT, lowercase=False)
            sample = pretraining.sample(text, options.pretraining_tokens, context.seed)
            reading, inputs = self._reader.fit_words(*sample)
            weights = pretraining.pretrain(inputs, self._reader.letters, options, context)
            return prefixed("inputs.", reading) | prefixed("network.", weights)

        self._pretrained = cached(context.cache, "bilstm", key, make)

    def fit(self, train: Batch, gold: Gold, dev: DevSet | None) -> None:
        from nerfw_plugins.taggers.neural import training
        from nerfw_plugins.taggers.neural.network import BiLSTMNetwork

        self._reader.fit(train, under("inputs.", self._pretrained))
        inputs, start = self._reader.encode(train), under("network.", self._pretrained)

        def build() -> BiLSTMNetwork:
            network = BiLSTMNetwork(self.options, self._scheme.chains, self._reader.letters, inputs)
            if start:
                network.start_from(start)
            return network

        def loss(network: Any, sentences: Ints) -> Any:
            return network(inputs, *gold.select(sentences))

        data = [*gold.arrays(), *inputs.arrays(), *start.values()]
        task = training.Task(build, loss, train.sentence_bounds, None, data)
        if dev and self.stops_early:
            dev_inputs = self._reader.encode(dev.batch)
            task = replace(
                task,
                dev_f1=lambda weights: dev.f1(self._score(TrainedBiLSTM(weights), dev_inputs)),
                data=[*data, *self._scheme.gold(dev.batch).arrays(), *dev_inputs.arrays()],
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
