"""What a tagging run is asked to do, and how it gets groups of documents tagged."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from nerfw import folder
from nerfw.bulk.execution import are_few, open_executor
from nerfw.bulk.groups import GroupTagger, Tagged, Tagging, tag_groups
from nerfw.bulk.inputs import file_digest
from nerfw.data import BATCH_CHARACTERS, Document, in_groups
from nerfw.files import Writer
from nerfw.registry import Registry, portable

_CLUSTER_GROUP = 4 * BATCH_CHARACTERS  # A scheduler spends milliseconds on each task.


@dataclass(frozen=True)
class TaggingRun:
    """The arguments of `tag_files`, checked."""

    model: Path
    fingerprint: str
    inputs: Sequence[Path]
    reading: Mapping[str, Any]
    writer: Writer
    tagging: Tagging
    jobs: int | None
    scheduler: str | None
    executor: str | None
    registry: Registry | None

    @property
    def tables(self) -> list[Path]:
        """The files that are read beside the inputs."""
        return [Path(table)] if (table := self.reading.get("meta_table")) else []

    @property
    def stream_options(self) -> dict[str, Any]:
        return {
            "annotations": self.tagging.keep_entities,
            "numbered_ids": not self.writer.format.needs_ids,
            "registry": self.registry,
            **self.reading,
        }

    @property
    def identity(self) -> dict[str, str]:
        """All that the output depends on, apart from the notes."""
        format = self.writer.format
        written = type(format).__name__, format.options, format.output, format.skip_unwritable
        files = [file_digest(value) for _, value in format.options if isinstance(value, Path)]
        options = repr((sorted(self.reading.items()), written, files, self.tagging))
        return {"model": self.fingerprint, "options": sha256(options.encode()).hexdigest()}

    @contextmanager
    def tag(
        self, documents: Iterable[Document], *, with_extents: bool = False
    ) -> Iterator[Iterator[Tagged]]:
        """Give the tagged groups, in order. Workers start only if there is enough to do."""
        size = _CLUSTER_GROUP if self.scheduler else BATCH_CHARACTERS
        few, groups = are_few(in_groups(documents, size))
        alone = few and not (self.scheduler or self.executor)
        work = GroupTagger(
            path=self.model.resolve(),
            fingerprint=self.fingerprint,
            files=folder.read_files(self.model) if self.scheduler else None,
            format=self.writer.format,
            tagging=self.tagging,
            with_extents=with_extents,
            jobs=self.jobs if alone else 1,
            registry=portable(self.registry),
        )
        if not self.scheduler:
            _ = work.model  # Workers that fork share it, and its faults show before any work.
        with open_executor(
            work,
            jobs=1 if alone else self.jobs,
            scheduler=self.scheduler,
            executor=self.executor,
            registry=self.registry,
        ) as workers:
            yield tag_groups(workers, groups)
