"""Builds the parts that a config needs, and runs documents through them."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from nerfw.config import Choice, Config, kind_of
from nerfw.data import Document, PathName
from nerfw.errors import ConfigError
from nerfw.plugin.annotators import Annotator
from nerfw.plugin.batch import Batch
from nerfw.plugin.clusters import Clusterer
from nerfw.plugin.embeddings import Vectors
from nerfw.plugin.features import FeatureDeriver
from nerfw.plugin.part import Part
from nerfw.plugin.schemes import Scheme
from nerfw.plugin.taggers import Tagger
from nerfw.plugin.tokenizers import Tokenizer
from nerfw.registry import Entry, Registry, default_registry

VECTOR_SLOTS = {"word": "embeddings", "lemma": "lemma_embeddings"}


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pipeline:
    """It is also the `Context` of its parts. Each part is built when first asked for."""

    def __init__(
        self,
        config: Config,
        *,
        registry: Registry | None = None,
        jobs: int | None = None,
        cache: PathName | None = None,
    ) -> None:
        self.config = config
        self.registry = registry or default_registry()
        self.language, self.seed = config.language, config.seed
        self.jobs = jobs or available_cores()
        self.cache = None if cache is None else Path(cache)
        self.parts: dict[str, Part[Any]] = {}

    def choice(self, slot: str) -> Choice:
        if choice := self.config.choice(slot):
            return choice
        kind = kind_of(slot)
        raise ConfigError(
            f"The recipe needs {slot!r} but names none. Add --set {slot}=NAME, "
            f"with one of: {', '.join(self.registry.names(kind))}."
        )

    def entry(self, slot: str) -> Entry:
        return self.registry.find(kind_of(slot), self.choice(slot).use)

    def part(self, slot: str) -> Any:
        if slot not in self.parts:
            entry = self.entry(slot)
            self.parts[slot] = entry.load()(entry.options(self.choice(slot).options), self)
        return self.parts[slot]

    @cached_property
    def tokenizer(self) -> Tokenizer[Any]:
        tokenizer: Tokenizer[Any] = self.part("tokenizer")
        return tokenizer

    @cached_property
    def tagger(self) -> Tagger[Any]:
        tagger: Tagger[Any] = self.part("tagger")
        return tagger

    @cached_property
    def scheme(self) -> Scheme[Any]:
        scheme: Scheme[Any] = self.part("scheme")
        return scheme

    @cached_property
    def clusters(self) -> Clusterer[Any]:
        clusters: Clusterer[Any] = self.part("clusters")
        return clusters

    @cached_property
    def features(self) -> Sequence[FeatureDeriver[Any]]:
        return [self.part(f"features.{number}") for number in range(len(self.config.features))]

    @property
    def has_vectors(self) -> bool:
        return bool(self.config.embeddings or self.config.lemma_embeddings)

    @cached_property
    def vectors(self) -> Vectors:
        combiner = self.part("combiner")
        sources = {layer: self.part(VECTOR_SLOTS[layer]) for layer in combiner.layers}
        return Vectors(combiner, sources)

    @cached_property
    def layers(self) -> list[str]:
        """The layers that annotators must add for the tagger. Asking builds every part."""
        self.part("tokenizer")
        self.part("tagger")
        needs = [layer for part in self.parts.values() for layer in part.needs]
        layers = _annotated([*needs, *(self.vectors.sources if "combiner" in self.parts else ())])
        self._annotators(layers)
        return layers

    def check(self) -> None:
        """Raise now what would otherwise stop the work halfway."""
        for annotator, layers in self._annotators(self.layers):
            annotator.check(layers)
        if "combiner" in self.parts:
            self.vectors.check()

    def batch(self, documents: Sequence[Document], layers: Iterable[str] | None = None) -> Batch:
        """Tokenize, and add these layers: by default, all that the tagger needs."""
        wanted = self.layers if layers is None else _annotated(layers)
        batch = self.tokenizer.tokenize(documents)
        for annotator, its_layers in self._annotators(wanted):
            batch.layers.update(annotator.annotate(batch, its_layers))
        return batch

    @property
    def needs_text(self) -> bool:
        """Whether some part learns from unlabelled text."""
        self.check()
        return any(self.part(slot).needs_text for slot in self.representations())

    def representations(self) -> dict[str, str]:
        """The slots of the embeddings and clusters that were asked for, each with its layer."""
        layers = {"clusters": "word"} | {slot: layer for layer, slot in VECTOR_SLOTS.items()}
        return {slot: layer for slot, layer in layers.items() if slot in self.parts}

    def _annotators(self, layers: Sequence[str]) -> list[tuple[Annotator[Any], list[str]]]:
        groups: dict[tuple[type, str], tuple[Annotator[Any], list[str]]] = {}
        for layer in layers:
            annotator = self.part("lemmatizer" if layer == "lemma" else f"annotators.{layer}")
            same_work = type(annotator), annotator.options.model_dump_json()
            groups.setdefault(same_work, (annotator, []))[1].append(layer)
        return list(groups.values())


def _annotated(layers: Iterable[str]) -> list[str]:
    return sorted({name for layer in layers for name in layer.split("+")} - {"word", "lower"})
