"""Fits a pipeline to annotated documents."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

from nerfw.config import Config
from nerfw.data import Document, PathName
from nerfw.errors import ConfigError, InputError
from nerfw.model import Model, load
from nerfw.pipeline import Pipeline
from nerfw.plugin.features import FeatureDeriver
from nerfw.plugin.schemes import Scheme
from nerfw.progress import log
from nerfw.recipes import configure
from nerfw.registry import Registry
from nerfw.representations.fitting import Unlabelled, fit_representations, texts_of
from nerfw.teaching import blend, taught_documents


def train(
    documents: Iterable[Document],
    language: PathName | None = None,
    *,
    dev: Iterable[Document] | None = None,
    unlabelled: PathName | Unlabelled = (),
    teacher: Model | PathName | None = None,
    teach_tokens: int = 1_000_000,
    reading: Mapping[str, Any] | None = None,
    config: Config | None = None,
    jobs: int | None = None,
    cache: PathName | None = None,
    registry: Registry | None = None,
    **choices: Any,
) -> Model:
    """Train a model from a `config`, or from the language and other arguments of `configure`.

    `reading` has the options of `nerfw.stream` for the paths among `unlabelled`. A `teacher`
    labels up to `teach_tokens` of that text, and the model learns from those labels too.
    """
    unlabelled = [unlabelled] if isinstance(unlabelled, str | PathLike) else list(unlabelled)
    if config is None:
        config = configure(language, unlabelled=bool(unlabelled), registry=registry, **choices)
    elif language or choices:
        raise ConfigError("Give either a config or the choices that make one, not both.")
    pipeline = Pipeline(config, registry=registry, jobs=jobs, cache=cache)
    pipeline.check()
    if teacher and not unlabelled:
        raise ConfigError("A teacher needs text to label. Give some with --unlabelled.")
    if unlabelled and not (teacher or pipeline.needs_text):
        raise ConfigError(
            "No part of this recipe learns from unlabelled text. Leave out --unlabelled, "
            "or choose features that use embeddings or clusters."
        )
    only_taught = teacher and not choices.get("embeddings")
    if pipeline.has_vectors and "combiner" not in pipeline.parts and not only_taught:
        log.warning("No feature of this recipe uses embeddings, so the model has none.")
    for slot in ("lemmatizer", "combiner"):
        if choices.get(slot) and slot not in pipeline.parts:
            log.warning("No feature of this recipe uses the %s, so it has no effect.", slot)

    gold = annotated_documents(documents, "training")
    batch = pipeline.batch(gold)
    dev_batch = None if dev is None else pipeline.batch(annotated_documents(dev, "dev"))
    labels = batch.labels
    log.info(
        "Training data: documents %s, tokens %s, entities %s, labels %s.",
        *(f"{n:,}" for n in (len(gold), len(batch), batch.entity_count, len(labels))),
    )
    if teacher:
        if not isinstance(teacher, Model):
            teacher = load(teacher, jobs=jobs, registry=registry)
        texts = texts_of(pipeline, unlabelled, **(reading or {}))
        taught = taught_documents(teacher, pipeline, labels, texts, teach_tokens)
        batch, teacher = pipeline.batch(blend(gold, taught)), None  # Its memory is free again.
    fit_representations(pipeline, unlabelled, **(reading or {}))
    if "combiner" in pipeline.parts:
        layer = batch.layer(pipeline.vectors.layer)
        share = pipeline.vectors.known(layer.values)[layer.ids].mean()
        log.info("The embeddings know %.0f%% of the training tokens.", 100 * share)
    for part in pipeline.parts.values():
        if isinstance(part, Scheme | FeatureDeriver):
            part.fit(batch)
    if "scheme" in pipeline.parts:
        pipeline.scheme.report_losses(batch)
    pipeline.tagger.fit(batch, dev_batch)
    return Model(pipeline, labels)


def annotated_documents(documents: Iterable[Document], role: str) -> list[Document]:
    if isinstance(documents, str | PathLike):
        raise TypeError(f"The {role} data must be documents: pass nerfw.read(path).")
    everything = list(documents)
    gold = [document for document in everything if document.annotated]
    if not everything:
        raise InputError(f"The {role} data has no documents. Check its path and its format.")
    if not any(document.entities for document in gold):
        raise InputError(f"The {role} data has no entities. Give annotated documents.")
    if skipped := [document.id for document in everything if not document.annotated]:
        log.warning(
            "Left out %d %s documents that have no annotations, such as %r.",
            *(len(skipped), role, skipped[0]),
        )
    return gold
