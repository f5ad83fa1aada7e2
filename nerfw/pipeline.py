"""A config's parts in order, and the way of documents through them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nerfw.assembly import VECTOR_SLOTS, PipelineContext, annotated_layers, annotator_slot
from nerfw.config import Config
from nerfw.data import Document, Entity, PathName
from nerfw.errors import ConfigError, PluginError
from nerfw.native.cores import available_cores
from nerfw.plugin import Annotator, Batch, Finder, Part, Stage, Tagger, Vectors
from nerfw.plugin.part import TrainingData
from nerfw.registry import Registry, default_registry

Entities = Sequence[Sequence[Entity]]
"""For each document of a batch, its entities in order of position."""


class Pipeline(PipelineContext):
    """The tokenizer, the tagger and the stages of a config, with all that they read.

    For a task that needs less, `only` names the slots to build in place of the tagger and the
    stages. `layers` are added to each batch even if no part reads them. The parts
    that are `built` already are taken as they are.
    """

    def __init__(
        self,
        config: Config,
        *,
        only: Sequence[str] | None = None,
        layers: Sequence[str] = (),
        built: Mapping[str, Part[Any]] | None = None,
        registry: Registry | None = None,
        jobs: int | None = None,
        cache: PathName | None = None,
    ) -> None:
        folder = None if cache is None else Path(cache)
        super().__init__(config, registry or default_registry(), jobs or available_cores(), folder)
        slots = [*config.slots("tagger"), *config.slots("stages")] if only is None else only
        self._parts.update(built or {})
        self.parts = self.assemble(slots, layers)
        """By slot, in the order in which they are fitted."""
        self.layers = annotated_layers(self.parts, layers)
        self.stages: dict[str, Stage[Any]] = {
            slot: self.part(slot) for slot in config.slots("stages") if slot in self.parts
        }
        self._annotators = self._grouped_annotators()

    @property
    def tagger(self) -> Tagger[Any]:
        tagger: Tagger[Any] = self.part("tagger")
        return tagger

    @property
    def used_vectors(self) -> Vectors | None:
        """The vectors, if some part reads them."""
        return self.vectors if "combiner" in self.parts else None

    @property
    def used_terms(self) -> Finder[Any] | None:
        """The term lists, if some part reads them."""
        return self.terms if "terms" in self.parts else None

    @property
    def gives_flags(self) -> bool:
        """Whether some stage looks for negation and the like."""
        return any(stage.gives_flags for stage in self.stages.values())

    @property
    def needs_text(self) -> bool:
        """Whether some part learns from unlabelled text."""
        learns = any(self.part(slot).needs_text for slot in self.representations())
        return learns or any(part.pretrains for part in self.parts.values())

    def representations(self) -> dict[str, str]:
        """The slots of the embeddings and clusters, each with its layer."""
        layers = {"clusters": "word"} | {slot: layer for layer, slot in VECTOR_SLOTS.items()}
        return {slot: layer for slot, layer in layers.items() if slot in self.parts}

    def check(self) -> None:
        """Raise now what would otherwise stop the work halfway."""
        for annotator, layers in self._annotators:
            annotator.check(layers)
        if self.used_vectors:
            self.used_vectors.check()

    def with_stages(self, config: Config) -> "Pipeline":
        """The trained pipeline for a config that differs only in its stages. Parts are shared."""
        if "terms" not in self.parts:
            config = config.model_copy(update={"terms": None})
        changed = {slot for slot in self.stages if self.choice(slot) != config.choice(slot)}
        # What only a changed stage read may have no reader now, and must not be saved.
        wanted = Pipeline(config, registry=self.registry).parts if changed else self.parts
        shared = {slot: self.parts[slot] for slot in wanted if slot in self.parts.keys() - changed}
        pipeline = Pipeline(config, built=shared, registry=self.registry, jobs=self.jobs)
        pipeline.check()
        for slot, part in pipeline.parts.items():
            if slot in shared:
                continue
            if slot in changed and self.choice(slot).use == pipeline.choice(slot).use:
                part.restore(self.parts[slot].state())
            elif isinstance(part, Stage | Annotator):
                nothing = pipeline.batch([])
                part.fit_to(TrainingData(nothing, nothing, None))
            else:
                raise ConfigError(f"That needs the {pipeline.entry(slot).title}. Train with it.")
        return pipeline

    def batch(self, documents: Sequence[Document], layers: Iterable[str] | None = None) -> Batch:
        """Tokenize, and add the pipeline's layers, or only these of them."""
        wanted = self.layers if layers is None else annotated_layers({}, layers)
        batch = self.tokenizer.tokenize(documents)
        for annotator, its_layers in self._annotators:
            if asked := [layer for layer in its_layers if layer in wanted]:
                batch.layers.update(annotator.annotate(batch, asked))
        return batch

    def entities(self, batch: Batch, *, keep: bool = False) -> Entities:
        """Run the tagger, or `keep` the documents' own entities, and then each stage."""
        entities = _given(batch) if keep else self._found(batch)
        for slot, stage in self.stages.items():
            if not (keep and stage.helps_tagger):
                entities = self._checked(stage.apply(batch, entities), batch, slot)
        return entities

    def _found(self, batch: Batch) -> Entities:
        if "tagger" in self.parts:
            return self._checked(self.tagger.tag(self.tokenizer.for_tagger(batch)), batch, "tagger")
        if not any(stage.adds_entities for stage in self.stages.values()):
            raise ConfigError(
                "This model has no tagger. Give it documents with entities, and --keep-entities."
            )
        return [() for _ in batch.documents]

    def _checked(self, entities: Entities, batch: Batch, slot: str) -> Entities:
        if len(entities) != len(batch.documents):
            title = self.entry(slot).title
            raise PluginError(f"The {title} must give one list of entities for each document.")
        return entities

    def _grouped_annotators(self) -> list[tuple[Annotator[Any], list[str]]]:
        """Annotators of one class and the same options give all their layers in one pass."""
        groups: dict[tuple[type, str], tuple[Annotator[Any], list[str]]] = {}
        for layer in self.layers:
            annotator = self.part(annotator_slot(layer))
            same_work = type(annotator), annotator.options.model_dump_json()
            groups.setdefault(same_work, (annotator, []))[1].append(layer)
        return list(groups.values())


def _given(batch: Batch) -> Entities:
    return [
        sorted(document.entities, key=lambda entity: entity.key) for document in batch.documents
    ]
