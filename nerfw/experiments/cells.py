"""A cell is one training. Its key is a hash of all that its predictions depend on."""

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from nerfw.data import Document
from nerfw.evaluation.pairing import tag_unseen
from nerfw.experiments.corpus import Places, Split
from nerfw.experiments.setups import Fitting, Setup
from nerfw.io.cache import digest_of
from nerfw.pipeline import Entities, Pipeline
from nerfw.progress import log
from nerfw.registry import Registry
from nerfw.representations.fitting import corpus_of, fit_cached
from nerfw.training import train


class Cell(NamedTuple):
    """One training, and the tagging of its test documents."""

    title: str
    setup: Setup
    split: Split
    keep_model: bool = False

    @property
    def key(self) -> str:
        return digest_of([self.setup.identity, self.split.hashes])[:24]


class TaskResult(NamedTuple):
    """What a worker sends back. For a representation, it has only the time and the messages."""

    entities: Entities = ()
    on_gold_spans: Entities | None = None
    """What the stages alone made of the gold's entities, if the gold has attributes."""
    model: dict[str, bytes] | None = None
    seconds: float = 0
    messages: Sequence[tuple[int, str]] = ()


@dataclass(frozen=True)
class Worker:
    """Does a study's tasks, each on one core, so that results never depend on `--jobs`."""

    documents: Sequence[Document]
    cache: Path | None
    registry: Registry | None

    def __call__(self, keyed: tuple[str, Cell | Fitting]) -> TaskResult:
        _, task = keyed
        start = perf_counter()
        with _captured() as messages:
            run = self._train(task) if isinstance(task, Cell) else self._fit(task)
        # A model and its parts refer to each other, and the collector doesn't count their arrays.
        gc.collect()
        return run._replace(seconds=perf_counter() - start, messages=messages)

    def _select(self, places: Places) -> list[Document]:
        return [self.documents[place] for place in places]

    def _fit(self, task: Fitting) -> TaskResult:
        pipeline = Pipeline(task.config, registry=self.registry, jobs=1, cache=self.cache)
        pipeline.check()
        fit_cached(pipeline, task.slot, corpus_of(pipeline, task.unlabelled, task.layer))
        return TaskResult()

    def _train(self, cell: Cell) -> TaskResult:
        split = cell.split
        model = train(
            {name: self._select(places) for name, places in split.inputs.items()},
            dev=self._select(split.dev) or None,
            unlabelled=cell.setup.unlabelled,
            config=cell.setup.config,
            jobs=1,
            cache=self.cache,
            registry=self.registry,
        )
        test = self._select(split.test)

        def tag(keep_entities: bool) -> Entities:
            return [document.entities for document in tag_unseen(model, test, keep_entities)]

        has_attributes = any(entity.attributes for note in test for entity in note.entities)
        return TaskResult(
            tag(keep_entities=False),
            tag(keep_entities=True) if model.config.stages and has_attributes else None,
            model.files() if cell.keep_model else None,
        )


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
