"""Turns a config into the ordered parts of a pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from nerfw.config import Choice, Config, kind_of
from nerfw.errors import ConfigError, PluginError
from nerfw.plugin import Clusterer, FeatureDeriver, Finder, Part, Scheme, Tokenizer, Vectors
from nerfw.plugin.batch import DERIVED_LAYERS
from nerfw.plugin.privacy import Privacy
from nerfw.registry import Entry, Registry

VECTOR_SLOTS = {"word": "embeddings", "lemma": "lemma_embeddings"}


class PipelineContext:
    """The `Context` of a pipeline's parts. It builds parts only during `assemble`."""

    def __init__(self, config: Config, registry: Registry, jobs: int, cache: Path | None) -> None:
        self.config, self.registry, self.jobs, self.cache = config, registry, jobs, cache
        self.language, self.seed = config.language, config.seed
        self.privacy = Privacy(config.privacy)
        self._parts: dict[str, Part[Any]] = {}
        self._assembling = False

    def assemble(self, slots: Iterable[str], layers: Iterable[str]) -> dict[str, Part[Any]]:
        """The parts in these slots, all that they ask for, and the annotators of their layers.

        Each part stands after those that it asked for in its `__init__`. Fitting, saving, loading
        and running all walk this order.
        """
        self._assembling = True
        for slot in ("tokenizer", *slots):
            self.part(slot)
        for layer in annotated_layers(self._parts, layers):
            self.part(annotator_slot(layer))
        self._assembling = False
        return self._parts

    def choice(self, slot: str) -> Choice:
        if choice := self.config.choice(slot):
            return choice
        names = ", ".join(self.registry.names(kind_of(slot)))
        raise ConfigError(
            f"The recipe needs {slot!r} but names none. Add --set {slot}=NAME, "
            f"with one of: {names}."
        )

    def entry(self, slot: str) -> Entry:
        return self.registry.find(kind_of(slot), self.choice(slot).use)

    def part(self, slot: str) -> Any:
        if slot not in self._parts:
            if not self._assembling:
                raise PluginError(
                    f"A component asked for the {kind_of(slot)} too late to have it trained. "
                    "Read it from `context` in `__init__`."
                )
            entry = self.entry(slot)
            self._parts[slot] = entry.load()(entry.options(self.choice(slot).options), self)
        return self._parts[slot]

    @cached_property
    def tokenizer(self) -> Tokenizer[Any]:
        tokenizer: Tokenizer[Any] = self.part("tokenizer")
        return tokenizer

    @cached_property
    def scheme(self) -> Scheme[Any]:
        scheme: Scheme[Any] = self.part("scheme")
        return scheme

    @cached_property
    def clusters(self) -> Clusterer[Any]:
        clusters: Clusterer[Any] = self.part("clusters")
        return clusters

    @cached_property
    def terms(self) -> Finder[Any] | None:
        return self.part("terms") if self.config.terms else None

    @cached_property
    def features(self) -> Sequence[FeatureDeriver[Any]]:
        return list(self.named_features.values())

    @cached_property
    def named_features(self) -> Mapping[str, FeatureDeriver[Any]]:
        slots = self.config.slots("features")
        return {slot.removeprefix("features."): self.part(slot) for slot in slots}

    @property
    def has_vectors(self) -> bool:
        return bool(self.config.embeddings or self.config.lemma_embeddings)

    @cached_property
    def vectors(self) -> Vectors:
        combiner = self.part("combiner")
        sources = {layer: self.part(VECTOR_SLOTS[layer]) for layer in combiner.layers}
        return Vectors(combiner, sources)


def annotated_layers(parts: dict[str, Part[Any]], more: Iterable[str] = ()) -> list[str]:
    """The layers that annotators must add for these parts. A batch derives the others itself."""
    needed = [layer for part in parts.values() for layer in part.needs]
    needed += [layer for layer, slot in VECTOR_SLOTS.items() if slot in parts]
    names = {name for layer in (*needed, *more) for name in layer.split("+")}
    return sorted(names - {"word", *DERIVED_LAYERS})


def annotator_slot(layer: str) -> str:
    return "lemmatizer" if layer == "lemma" else f"annotators.{layer}"
