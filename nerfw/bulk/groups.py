"""The task of a tagging run: tag a group of documents, and render it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from nerfw.bulk.splicing import render_with_extents
from nerfw.data import Document, Entity
from nerfw.errors import InputError, ModelError, NerfwError
from nerfw.likeness import count_unlike
from nerfw.model import Model, load
from nerfw.plugin.executors import Executor, TaskError, reportable
from nerfw.plugin.formats import Format, Rendered
from nerfw.registry import Registry

_MOST_CRASHES_IN_A_ROW = 10


class Tagging(NamedTuple):
    """The options that decide which entities a document gets."""

    min_score: float = 0.0
    keep_entities: bool = False
    settings: Mapping[str, Any] | None = None
    """Of `Model.adjusted`. They hold the rows of any corrections."""


class Tagged(NamedTuple):
    """A group's part of the output, and what became of its documents."""

    rendered: Rendered
    tagged: int
    empty: int
    problems: list[str]
    """A message for each document that failed."""
    sampled: int = 0
    unlike: int = 0
    """How many of the `sampled` passages are unlike the training text."""
    extents: Sequence[int] = ()
    keys: Sequence[bytes] = ()
    """For `--only-new`, how much of `rendered` each document takes up, and its key."""

    @property
    def documents(self) -> int:
        return self.tagged + self.empty + len(self.problems)


@dataclass
class GroupTagger:
    """It travels without its loaded model: a worker loads its own, once."""

    path: Path
    fingerprint: str
    files: dict[str, bytes] | None
    """The model folder's content, for workers that may not see this disk."""
    format: Format[Any]
    tagging: Tagging
    with_extents: bool
    jobs: int | None
    registry: Registry | None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __call__(self, documents: Sequence[Document]) -> Tagged:
        found = self.model.tag_many(documents, keep_entities=self.tagging.keep_entities)
        tagged = confident(found, self.tagging.min_score)
        empty = sum(not document.text or document.text.isspace() for document in documents)
        unlike, sampled = count_unlike(documents, self.model.training)
        if self.with_extents:
            rendered, extents = render_with_extents(self._format, tagged)
        else:
            rendered, extents = self._format.render_group(tagged), []
        return Tagged(rendered, len(documents) - empty, empty, [], sampled, unlike, extents)

    @cached_property
    def _format(self) -> Format[Any]:
        """A copy that knows what the model looks for."""
        format = copy(self.format)
        format.output = format.output._replace(flags=self.model.pipeline.gives_flags)
        return format

    @cached_property
    def model(self) -> Model:
        try:
            model = load(self.files or self.path, jobs=self.jobs, registry=self.registry)
        except (OSError, MemoryError) as error:
            raise ModelError(f"Could not load {self.path}: {reportable(error)}") from None
        except NerfwError as error:
            raise ModelError(f"On a worker: {error}") if self.files else error from None
        if model.fingerprint != self.fingerprint:
            raise ModelError(f"{self.path} was replaced during the run.")
        return model.adjusted(self.tagging.settings)


def confident(documents: Iterable[Document], min_score: float) -> list[Document]:
    """The documents without the entities that score less. Those with no score stay."""
    if not min_score:
        return list(documents)

    def is_confident(entity: Entity) -> bool:
        return entity.score is None or entity.score >= min_score

    return [
        document.with_entities(list(filter(is_confident, document.entities)))
        for document in documents
    ]


def tag_groups(executor: Executor, groups: Iterable[list[Document]]) -> Iterator[Tagged]:
    """Tag in order. A group that fails is halved until only the documents at fault are left."""
    crashes = 0

    def settled(groups: Iterable[list[Document]]) -> Iterator[Tagged]:
        nonlocal crashes
        for group, tagged, error in executor.map(groups):
            if error is None:
                crashes = 0
                yield tagged
            elif not isinstance(error, InputError | TaskError):
                raise error
            elif half := len(group) // 2:
                yield from settled([group[:half], group[half:]])
            elif (crashes := crashes + isinstance(error, TaskError)) < _MOST_CRASHES_IN_A_ROW:
                name = f"Document {group[0].id!r}"
                problem = str(error) if str(error).startswith(name) else f"{name}: {error}"
                yield Tagged(Rendered(b""), 0, 0, [problem])
            else:
                raise NerfwError(f"Stopped, as {crashes} documents in a row failed: {error}")

    return settled(groups)
