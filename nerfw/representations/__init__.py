"""Word vectors and clusters: training them on unlabelled text, and reading them back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nerfw.assembly import VECTOR_SLOTS
from nerfw.config import kind_of
from nerfw.data import PathName, one_or_many
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.model import load
from nerfw.pipeline import Pipeline
from nerfw.plugin.clusters import Clusterer
from nerfw.plugin.embeddings import EmbeddingSource
from nerfw.plugin.language import Language
from nerfw.recipes import configure
from nerfw.registry import Registry, default_registry
from nerfw.representations.fitting import Unlabelled, fit_representations


def embed(
    texts: PathName | Unlabelled,
    language: PathName,
    *,
    method: str | None = None,
    layer: str = "word",
    **arguments: Any,
) -> EmbeddingSource[Any]:
    """Train vectors for the words or the lemmas of some files or documents.

    It also takes `jobs`, `cache`, `seed`, `registry`, a recipe's `settings`, the options of
    `nerfw.read` as `reading`, and the method's options, such as `dim`.
    """
    if layer not in VECTOR_SLOTS:
        raise ConfigError(unknown_name("layer", layer, VECTOR_SLOTS))
    source: EmbeddingSource[Any] = _fit(VECTOR_SLOTS[layer], method, texts, language, **arguments)
    return source


def cluster(
    texts: PathName | Unlabelled, language: PathName, *, method: str | None = None, **arguments: Any
) -> Clusterer[Any]:
    """Cluster the words of some files or documents. The arguments are like those of `embed`."""
    clusterer: Clusterer[Any] = _fit("clusters", method, texts, language, **arguments)
    return clusterer


def load_vectors(path: PathName, *, registry: Registry | None = None) -> EmbeddingSource[Any]:
    """Read a file of vectors, or take those of a model's folder."""
    if Path(path).is_dir():
        parts = load(path, registry=registry).pipeline.parts.values()
        sources = [part for part in parts if isinstance(part, EmbeddingSource)]
        if not sources:
            raise InputError("This model has no embeddings. Train it with some.", path)
        return sources[0]
    Path(path).stat()  # A missing file would pass for a method's name.
    config = configure(Language(code="", name=""), embeddings=Path(path), registry=registry)
    pipeline = Pipeline(config, only=["embeddings"], registry=registry)
    source: EmbeddingSource[Any] = pipeline.part("embeddings")
    source.fit(None)
    return source


def _fit(
    slot: str,
    method: str | None,
    texts: PathName | Unlabelled,
    language: PathName,
    *,
    jobs: int | None = None,
    cache: PathName | None = None,
    seed: int | None = None,
    registry: Registry | None = None,
    settings: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    chosen = {name: value for name, value in options.items() if value is not None}
    registry, use = registry or default_registry(), "cluster" if slot == "clusters" else "embed"
    recipe = {slot: {"use": method or registry.default(kind_of(slot), use), **chosen}}
    config = configure(language, recipe=recipe, seed=seed, settings=settings, registry=registry)
    pipeline = Pipeline(config, only=[slot], registry=registry, jobs=jobs, cache=cache)
    part = pipeline.part(slot)
    fit_representations(pipeline, one_or_many(texts), **(reading or {}))
    return part
