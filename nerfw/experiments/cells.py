"""A cell is one training. Its key is a hash of all that its predictions depend on."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from nerfw.config import Config
from nerfw.data import Document, Entity
from nerfw.experiments.corpus import Split
from nerfw.identity import Identifier
from nerfw.io.cache import digest_of
from nerfw.pipeline import Pipeline
from nerfw.progress import log
from nerfw.registry import Registry
from nerfw.representations.fitting import corpus_of, fit_cached
from nerfw.training import train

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


class Cell(NamedTuple):
    title: str
    setup: Setup
    split: Split

    @property
    def key(self) -> str:
        return digest_of([self.setup.identity, self.split.hashes])[:24]


class Run(NamedTuple):
    """What a worker sends back for a cell."""

    entities: list[Sequence[Entity]]
    seconds: float
    messages: list[tuple[int, str]]


def identify(
    identifier: Identifier, pipeline: Pipeline, unlabelled: Sequence[Path], corpus: str
) -> Setup:
    config = pipeline.config
    language = digest_of(config.language.model_dump())
    parts = {slot: identifier.part(pipeline, slot) for slot in pipeline.parts}
    texts = list(map(identifier.file, unlabelled))
    privacy = {
        "min_notes": config.privacy.min_notes,
        "rule": digest_of(pipeline.privacy.describe()),
    }
    fittings = {}
    for slot, layer in pipeline.representations().items():
        part, title = pipeline.part(slot), pipeline.entry(slot).title
        depends_on = [parts[slot], privacy]
        if part.needs_text:
            title += f" on {layer}s of the {corpus} text"
            lemmatizer = parts["lemmatizer"] if layer == "lemma" else None
            depends_on += [texts, part.seed, language, parts["tokenizer"], lemmatizer]
        fittings[digest_of(depends_on)] = Fitting(title, config, slot, layer, unlabelled)
    identity = {
        "language": language,
        "seed": config.seed,
        "privacy": privacy,
        "parts": parts,
        "order": list(parts),
        "unlabelled": texts,
        "versions": _versions(),
    }
    return Setup(config, unlabelled, identity, fittings)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


@dataclass(frozen=True)
class Worker:
    """Does a study's tasks, each on one core, so that results never depend on `--jobs`."""

    documents: Sequence[Document]
    cache: Path | None
    registry: Registry | None

    def __call__(self, keyed: tuple[str, Cell | Fitting]) -> Run:
        start, (_, task) = perf_counter(), keyed
        with _captured() as messages:
            entities = self._train(task) if isinstance(task, Cell) else self._fit(task)
        return Run(entities, perf_counter() - start, messages)

    def _fit(self, task: Fitting) -> list[Sequence[Entity]]:
        pipeline = Pipeline(task.config, registry=self.registry, jobs=1, cache=self.cache)
        pipeline.check()
        fit_cached(pipeline, task.slot, corpus_of(pipeline, task.unlabelled, task.layer))
        return []

    def _train(self, cell: Cell) -> list[Sequence[Entity]]:
        split = cell.split
        model = train(
            [self.documents[place] for place in split.train],
            dev=[self.documents[place] for place in split.dev] or None,
            unlabelled=cell.setup.unlabelled,
            config=cell.setup.config,
            jobs=1,
            cache=self.cache,
            registry=self.registry,
        )
        unseen = (self.documents[place].with_entities(()) for place in split.test)
        return [document.entities for document in model.tag_many(unseen)]


@contextmanager
def _captured() -> Iterator[list[tuple[int, str]]]:
    """Keep a task's messages, which would otherwise repeat for every cell."""
    messages: list[tuple[int, str]] = []

    def keep(record: logging.LogRecord) -> bool:
        messages.append((record.levelno, record.getMessage()))
        return False

    log.addFilter(keep)
    try:
        yield messages
    finally:
        log.removeFilter(keep)
