"""Where a study's labelled documents come from: files, folders, or lists in Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nerfw.data import Document
from nerfw.errors import ConfigError, unknown_name
from nerfw.evaluation.pairing import refuse_predicted
from nerfw.experiments.study import Data
from nerfw.files import read
from nerfw.files.renaming import Labels, name_pairs
from nerfw.io.sources import Source
from nerfw.registry import Registry
from nerfw.training import annotated_documents


@dataclass(frozen=True)
class Dataset:
    """One corpus in one role: train, dev or test."""

    role: str
    name: str
    key: Path | int
    """The path, or the identity of the list."""
    content: Any = field(compare=False)


def sources_of(given: Any, role: str) -> list[Dataset]:
    """From a path or documents, a list of paths, or a table of either by name."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        named = list(given.items())
    elif isinstance(given, list) and given and all(isinstance(path, Path) for path in given):
        named = [(short_name(path), path) for path in given]
    else:
        named = [(short_name(given) if isinstance(given, Path) else "given in Python", given)]
    return [
        Dataset(role, name, content if isinstance(content, Path) else id(content), content)
        for name, content in named
    ]


def read_sources(
    sources: Sequence[Dataset], data: Data, registry: Registry
) -> dict[Dataset, list[Document]]:
    corpora = {source: _read(source, data, registry) for source in sources}
    return _relabelled(corpora, data.labels) if data.labels else corpora


def short_name(path: Path) -> str:
    """Its folder too, as the file alone is often just `train`."""
    return f"{path.parent.name}/{path.name}"


def _read(source: Dataset, data: Data, registry: Registry) -> list[Document]:
    content = source.content
    if isinstance(content, Path):
        options = {"format": data.format, "encoding": data.encoding, **data.format_options}
        content = read(content, registry=registry, **options)
    documents = list(content) if isinstance(content, Iterable) else [content]
    if not all(isinstance(document, Document) for document in documents):
        raise ConfigError(f"data.{source.role} must be paths or, in Python, a list of documents.")
    refuse_predicted(documents, f"{source.role} data")
    return annotated_documents(documents, source.role)


def _relabelled(
    corpora: Mapping[Dataset, list[Document]], labels: Sequence[str] | Mapping[str, str]
) -> dict[Dataset, list[Document]]:
    documents = (document for corpus in corpora.values() for document in corpus)
    present = {entity.label for document in documents for entity in document.entities}
    if absent := sorted({old for old, _ in name_pairs(labels, "labels")} - present - {"*"}):
        raise ConfigError(f"data.labels: {unknown_name('label', absent[0], present)}")
    return {
        source: list(Labels(labels).applied(corpus, Source(Path(source.name)), False))
        for source, corpus in corpora.items()
    }
