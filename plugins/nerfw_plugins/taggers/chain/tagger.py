"""The chain tagger. It owns holding out, mixing, calibration, decoding and reranking."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from math import sqrt
from typing import Any, TypeVar

import numpy as np

from nerfw.chain.calibration import fit_weights, mix, mix_transitions
from nerfw.plugin import (
    Batch,
    ConfigError,
    Context,
    DevSet,
    Entity,
    Evidence,
    Flags,
    Member,
    ModelError,
    Scores,
    State,
    Tagger,
    log,
)
from nerfw.plugin.corpus import Corpus
from nerfw.plugin.part import prefixed, under
from nerfw_plugins.taggers.chain import ChainOptions, MixtureOptions
from nerfw_plugins.taggers.chain.dev import hold_back, strict_f1
from nerfw_plugins.taggers.chain.reranker import Reranker
from nerfw_plugins.taggers.chain.scarcity import tag_boosts
from nerfw_plugins.taggers.crf import corpus_size

_ENOUGH_DEV_ENTITIES = 100  # With fewer, weights are better guessed than fitted.
_ENOUGH_WITH_TEACHER = 20

MixtureOptionsT = TypeVar("MixtureOptionsT", bound=MixtureOptions)

Group = Mapping[str, Mapping[str, Any]]
"""The options of some members, by name. Their scores are averaged, and get one fitted weight."""


class Mixture(Tagger[MixtureOptionsT]):
    """Trained apart, no member leans on another, and their mixture is better than each."""

    def __init__(self, options: MixtureOptionsT, context: Context) -> None:
        super().__init__(options, context)
        self._scheme = context.scheme
        self.members: dict[str, Member[Any]] = {}
        self.weights: dict[str, float] = {}
        """What each member's scores are multiplied by."""
        self._versions: dict[str, int] = {}
        self._groups = self.groups()
        for group in self._groups:
            for name, table in group.items():
                entry = context.registry.find("member", table.get("use", name))
                values = {key: value for key, value in table.items() if key != "use"}
                self.members[name] = entry.load()(entry.options(values), context)
                self._versions[name] = entry.component.state_version

    @abstractmethod
    def groups(self) -> Sequence[Group]:
        """The members that the options ask for."""

    @property
    def needs(self) -> Sequence[str]:
        return [layer for member in self.members.values() for layer in member.needs]

    def check_training(self) -> None:
        for member in self.members.values():
            member.check_training()

    @property
    def pretrains(self) -> bool:
        return any(member.pretrains for member in self.members.values())

    def pretrain(self, corpus: Corpus) -> None:
        for member in self.members.values():
            if member.pretrains:
                member.pretrain(corpus)

    def fit(self, train: Batch, dev: Batch | None) -> None:
        stops_early = any(member.stops_early for member in self.members.values())
        gold_documents = [document for document in train.documents if not document.predicted]
        entities = sum(len(document.entities) for document in gold_documents)
        # How well a model fits another's labels says nothing of how sure it should be.
        is_taught = len(gold_documents) < len(train.documents)
        # A teacher passes on what it learned from the gold, so even a little of that can be spared.
        has_teacher = any(document.predicted_by for document in train.documents)
        enough = _ENOUGH_WITH_TEACHER if has_teacher else _ENOUGH_DEV_ENTITIES
        can_spare = entities * self.options.held_back >= enough
        calibrates_on_gold = is_taught and can_spare and not self.options.temperature
        must_fit = stops_early or (dev is None and calibrates_on_gold)
        if dev is None and must_fit:
            train, dev = hold_back(train, self.options.held_back, self.context.seed)
        gold = self._scheme.gold(train)
        dev_set = None if dev is None else DevSet(dev, partial(self._f1, dev))
        for member in self.members.values():
            member.fit(train, gold, dev_set)
        if self.options.temperature:
            weights = self._equal_weights(1 / self.options.temperature)
        elif dev is not None and (must_fit or dev.entity_count >= _ENOUGH_DEV_ENTITIES):
            weights = self._fitted_weights(dev)
        else:
            # The less the data, the more of it is learnt by heart, and more so by a network.
            least = 0.65 if len(self.members) == 1 else 0.42
            weights = self._equal_weights(least + (1 - least) * sqrt(corpus_size(entities)))
        self.weights = {
            name: weight / len(group)
            for group, weight in zip(self._groups, weights, strict=True)
            for name in group
        }
        boosts = tag_boosts(self._scheme, train, len(self.members))
        self._boosts = boosts if boosts.any() else None
        if len(self._groups) > 1:
            named = (f"{name} {weight:.2g}" for name, weight in self.weights.items())
            log.info("Weights of the scores: %s.", ", ".join(named))
        self._reranker = Reranker(self._scheme)
        if self.options.rerank:
            # The members know their own training data too well to show what the clues are worth.
            can_fit = dev and dev is not train and dev.entity_count >= _ENOUGH_DEV_ENTITIES
            self._reranker.fit(train, dev if can_fit else None, self.score)

    def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
        if not len(batch):
            return [[] for _ in batch.documents]
        return self._reranker.decode(batch, self.score(batch))

    def chain_scores(self, batch: Batch) -> Scores:
        return self.score(batch)

    def score(self, batch: Batch) -> Scores:
        """The mixture. The emissions are large, so they are summed in place."""
        models = [member.score(batch) for member in self.members.values()]
        weights = [self.weights[name] for name in self.members]
        transitions = mix_transitions(self._scheme.chains, models, weights)
        total = models[0].emissions
        for (emissions, _), weight in zip(models, weights, strict=True):
            rows = emissions[: len(batch)]
            rows *= weight
            if emissions is not total:
                total[: len(batch)] += rows
        if self._boosts is not None:
            total += self._boosts
        return Scores(total, transitions)

    def state(self) -> State:
        state: dict[str, Any] = {"weights": self.weights, "versions": self._versions}
        state |= {"boosts": self._boosts, "clues": self._reranker.weights}
        for name, member in self.members.items():
            state |= prefixed(f"{name}.", member.state())
        return state

    def restore(self, state: State) -> None:
        self.weights, self._boosts = state["weights"], state.get("boosts")
        self._reranker = Reranker(self._scheme, state.get("clues"))
        for name, member in self.members.items():
            saved, version = under(f"{name}.", state), state["versions"][name]
            if version > self._versions[name]:
                raise ModelError(f"The member {name!r} was saved by a newer plugin. Upgrade it.")
            member.restore(
                member.migrate(saved, version) if version < self._versions[name] else saved
            )

    @property
    def searchable(self) -> bool:
        return all(member.searchable for member in self.members.values())

    def holds(self, words: Sequence[str]) -> Flags:
        return np.asarray(np.any([member.holds(words) for member in self.members.values()], axis=0))

    def strongest(self, words: Sequence[str]) -> list[Evidence]:
        return [
            evidence._replace(weight=evidence.weight * self.weights[name])
            for name, member in self.members.items()
            for evidence in member.strongest(words)
        ]

    def _f1(self, dev: Batch, scores: Scores) -> float:
        return strict_f1(dev, self._scheme.decode(dev, *scores))

    def _equal_weights(self, inverse_temperature: float) -> list[float]:
        return [inverse_temperature / len(self._groups)] * len(self._groups)

    def _fitted_weights(self, dev: Batch) -> list[float]:
        chains, means = self._scheme.chains, []
        for group in self._groups:
            models = [self.members[name].score(dev) for name in group]
            models = [Scores(emissions[: len(dev)], rest) for emissions, rest in models]
            means.append(mix(chains, models, [1 / len(group)] * len(group)))
        return fit_weights(chains, means, self._scheme.gold(dev))


class ChainTagger(Mixture[ChainOptions]):
    """Any members, each with a weight of its own."""

    def groups(self) -> Sequence[Group]:
        tables = {name: table for name, table in self.options.members.items() if table is not False}
        if not tables:
            raise ConfigError(
                "The chain tagger has no member. Add --set tagger.members.NAME=true, with one of: "
                f"{', '.join(self.context.registry.names('member'))}."
            )
        if dotted := [name for name in tables if "." in name]:
            raise ConfigError(f"The member's name {dotted[0]!r} has a dot. Choose another.")
        return [{name: table if isinstance(table, dict) else {}} for name, table in tables.items()]
