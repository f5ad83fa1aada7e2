"""Turns a row's keys into a checked config, with a hash of all that its results depend on."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

from nerfw.assembly import annotator_slot
from nerfw.config import SLOT_KINDS, Config
from nerfw.errors import ConfigError, NerfwError
from nerfw.experiments.corpus import LabelledData
from nerfw.experiments.rows import configure_row
from nerfw.experiments.study import DEFAULT_CORPUS, Study, leaves
from nerfw.identity import Identifier
from nerfw.io.cache import digest_of
from nerfw.pipeline import Pipeline
from nerfw.progress import log
from nerfw.recipes import Recipe, merge, nest
from nerfw.registry import Registry
from nerfw.training import conditions_of

_LIBRARIES = ("clinical-nerfw", "numpy", "numba", "scipy", "gensim")


class Fitting(NamedTuple):
    """The training of one representation into the cache."""

    title: str
    config: Config
    slot: str
    layer: str
    unlabelled: Sequence[Path]


@dataclass(frozen=True)
class Setup:
    """A checked config, with its unlabelled text."""

    config: Config
    unlabelled: Sequence[Path]
    identity: dict[str, Any]
    """What the results depend on, apart from the labelled data. It holds no path."""
    fittings: dict[str, Fitting]


class Setups:
    """Makes each distinct setup of a study once."""

    def __init__(self, study: Study, corpus: LabelledData, registry: Registry) -> None:
        self._study, self._corpus, self._registry = study, corpus, registry
        self._identifier = Identifier()
        self._made: dict[str, Setup] = {}
        self._tried: dict[str, NerfwError | None] = {}
        self._conditions = cache(lambda source: conditions_of(corpus.select(corpus.places[source])))
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Setup]:
        return iter(self._made.values())

    def get(self, layer: Recipe, row_data: Mapping[str, Any], seed: int) -> Setup:
        sources = self._corpus.training_sources(row_data)
        given = {condition for source in sources for condition in self._conditions(source)}
        if (key := digest_of([layer, sorted(given), seed])) not in self._made:
            self._made[key] = self._checked(layer, seed, given)
        return self._made[key]

    def _checked(self, layer: Recipe, seed: int, given: set[str]) -> Setup:
        corpus = str(layer.get("unlabelled", DEFAULT_CORPUS))
        corpora = self._study.data.unlabelled
        texts = [] if layer.get("unlabelled") is False else corpora.get(corpus, [])
        flag = "PATH" if corpus == DEFAULT_CORPUS else f"{corpus}=PATH"
        missing = ConfigError(
            f"It learns from unlabelled text. Give that with --unlabelled {flag}, or in "
            f"data.unlabelled. The corpora given: {', '.join(corpora) or 'none'}."
        )
        if layer.get("unlabelled") and not texts:
            raise missing
        pipeline = self._pipeline(layer, seed, given | {"unlabelled"} if texts else given)
        if pipeline.needs_text and not texts:
            raise missing
        if texts and not pipeline.needs_text:
            pipeline, texts = self._pipeline(layer, seed, given), []
        return self._identified(pipeline, texts, corpus)

    def _pipeline(self, layer: Recipe, seed: int, given: Collection[str]) -> Pipeline:
        config = configure_row(layer, seed, given, self._registry)
        pipeline = Pipeline(config, registry=self._registry, jobs=1)
        for name in pipeline.layers:
            if error := self._cannot_annotate(config, name):
                chosen = any(key.startswith(annotator_slot(name)) for key, _ in leaves(layer))
                if chosen or name not in self._study.optional_layers:
                    raise error
                return self._pipeline(
                    merge(layer, self._without(pipeline, name, error)), seed, given
                )
        pipeline.check()
        return pipeline

    def _cannot_annotate(self, config: Config, layer: str) -> NerfwError | None:
        """Try a document of each corpus, so that a missing column or model fails first, once."""
        key = digest_of([layer, config.choice(annotator_slot(layer)), config.language])
        if key not in self._tried:
            self._tried[key] = None
            pipeline = Pipeline(config, only=[], layers=[layer], registry=self._registry, jobs=1)
            try:
                pipeline.check()
                firsts = (places[0] for places in self._corpus.places.values())
                pipeline.batch(self._corpus.select(firsts))
            except NerfwError as error:
                self._tried[key] = error
        return self._tried[key]

    def _without(self, pipeline: Pipeline, layer: str, error: NerfwError) -> Recipe:
        """The recipe keys that remove the features which read a layer."""
        names = [
            slot.removeprefix("features.")
            for slot in pipeline.config.slots("features")
            if slot in pipeline.parts
            and any(layer in needed.split("+") for needed in pipeline.parts[slot].needs)
        ]
        if not names:
            raise error
        note = f"This run has no {layer.upper()}, and so lacks the features {', '.join(names)}."
        if note not in self.notes:
            self.notes.append(note)
            log.warning("%s", error)  # It says how to get the layer.
        return nest("features", dict.fromkeys(names, False))

    def _identified(self, pipeline: Pipeline, unlabelled: Sequence[Path], corpus: str) -> Setup:
        config, identifier = pipeline.config, self._identifier
        language = digest_of(identifier.by_content(config.language.model_dump()))
        settings = identifier.by_content(config.model_dump(exclude={*SLOT_KINDS, "language"}))
        parts = {slot: identifier.part(pipeline, slot) for slot in pipeline.parts}
        texts = list(map(identifier.file, unlabelled))
        fittings = {}
        for slot, layer in pipeline.representations().items():
            part, title = pipeline.part(slot), pipeline.entry(slot).title
            depends_on = [parts[slot]]
            if part.needs_text:
                title += f" on {layer}s of the {corpus} text"
                lemmatizer = parts["lemmatizer"] if layer == "lemma" else None
                depends_on += [texts, part.seed, language, parts["tokenizer"], lemmatizer]
                depends_on.append(settings["privacy"])
            fittings[digest_of(depends_on)] = Fitting(title, config, slot, layer, unlabelled)
        identity = {
            "language": language,
            **settings,
            "parts": parts,
            "order": list(parts),
            "unlabelled": texts,
            "versions": library_versions(),
        }
        return Setup(config, unlabelled, identity, fittings)


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
