"""Fits a pipeline to annotated documents."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from nerfw.combining import Inputs, as_list, combine
from nerfw.config import Config
from nerfw.data import Document, PathName, one_or_many
from nerfw.errors import ConfigError, InputError
from nerfw.evaluation.pairing import refuse_predicted
from nerfw.evaluation.scoring import score_pairs
from nerfw.files.parts import refuse_held_out
from nerfw.folder import Training
from nerfw.likeness import common_words
from nerfw.model import Model, load
from nerfw.outlines import outline_hashes
from nerfw.pipeline import Pipeline
from nerfw.plugin import Annotator
from nerfw.plugin.part import TrainingData
from nerfw.privacy.search import found_in_state, names_a_file
from nerfw.privacy.secrets import words_of
from nerfw.progress import log
from nerfw.recipes import configure
from nerfw.registry import Registry
from nerfw.representations.fitting import Unlabelled, fit_representations, texts_of
from nerfw.teaching import blend, listed_documents, taught_documents


def train(
    documents: Inputs | None = None,
    language: PathName | None = None,
    *,
    weights: Sequence[float] | None = None,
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

    `documents` may be several inputs, in a list or by name. Each then annotates only the labels
    that it has, and counts by its entry in `weights`: by default, more if it is small.

    `reading` has the options of `nerfw.stream` for the paths among `unlabelled`. A `teacher`
    labels up to `teach_tokens` of that text, and the model learns from those labels too.
    `terms` are term lists, each `[LABEL=]FILE`. With them, `documents` may be left out.
    """
    unlabelled = one_or_many(unlabelled)
    listed = None if documents is None else combine(documents, weights)
    if config is None:
        config = configure_for(
            listed or [], language, bool(unlabelled), registry=registry, **choices
        )
    elif language or choices:
        raise ConfigError("Give either a config or the choices that make one, not both.")
    pipeline = Pipeline(config, registry=registry, jobs=jobs, cache=cache)
    pipeline.check()
    for part in pipeline.parts.values():
        part.check_training()
    gold = [] if listed is None else annotated_documents(listed, "training")
    _check_inputs(pipeline, bool(gold), bool(unlabelled), bool(teacher))
    _warn_of_unused(pipeline, choices, bool(unlabelled))

    scrambled = pipeline.privacy.scrambled
    gold, dev = scrambled(gold), None if dev is None else annotated_documents(dev, "dev")
    batch, dev_batch = pipeline.batch(gold), None if dev is None else pipeline.batch(scrambled(dev))
    data, labels = TrainingData(batch, batch, dev_batch), batch.labels
    sizes = len(gold), len(batch), batch.entity_count
    if gold:
        log.info(
            "Training data: documents %s, tokens %s, entities %s, labels %s.",
            *(f"{size:,}" for size in (*sizes, len(labels))),
        )
    if finder := pipeline.used_terms:
        finder.fit(batch)
    if teacher:
        if not isinstance(teacher, Model):
            teacher = load(teacher, jobs=jobs, registry=registry)
        texts = texts_of(pipeline, unlabelled, **(reading or {}))
        taught = taught_documents(teacher, pipeline, labels, texts, teach_tokens)
        teacher = None  # Its memory is free again.
        data = data._replace(train=pipeline.batch(blend(gold, scrambled(taught))))
    fit_representations(pipeline, unlabelled, **(reading or {}))
    if (
        finder
        and unlabelled
        and config.tagger
        and data.train is batch
        and finder.wants_notes(batch)
    ):
        texts = texts_of(pipeline, unlabelled, **(reading or {}))
        partly_labelled = listed_documents(pipeline, batch, texts, teach_tokens)
        data = data._replace(train=pipeline.batch([*gold, *partly_labelled]))
    if (vectors := pipeline.used_vectors) and len(data.train):
        layer = data.train.layer(vectors.layer)
        share = vectors.known(layer.values)[layer.ids].mean()
        log.info("The embeddings know %.0f%% of the training tokens.", 100 * share)
    for part in pipeline.parts.values():
        part.fit_to(data)
    _refuse_forbidden(pipeline, labels)

    stages = pipeline.stages.values()
    if finder and any(stage.helps_tagger and stage.adds_entities for stage in stages):
        labels = sorted({*labels, *finder.labels})
    model, today = Model(pipeline, labels), datetime.now(UTC).date().isoformat()
    model.training = Training(
        today,
        *sizes,
        dev=_dev_scores(model, dev),
        outlines=outline_hashes(gold),
        common=common_words(batch, pipeline.privacy),
    )
    return model


def configure_for(
    gold: Sequence[Document], language: PathName | None, unlabelled: bool, **choices: Any
) -> Config:
    """The config that training on these documents gets. `choices` are those of `configure`."""
    return configure(language, unlabelled=unlabelled, given=conditions_of(gold), **choices)


def conditions_of(documents: Sequence[Document]) -> set[str]:
    """The conditions of a recipe's `when` that this training data meets."""
    gold = [document for document in documents if document.is_gold]
    entities = [entity for document in gold for entity in document.entities]
    shapes = {"discontinuous" for entity in entities if len(entity.fragments) > 1}
    attributes = {f"attribute.{name}" for entity in entities for name in entity.attributes}
    return {"annotations", *shapes, *attributes} if gold else set()


def _check_inputs(pipeline: Pipeline, gold: bool, unlabelled: bool, teacher: bool) -> None:
    if not (pipeline.config.tagger or pipeline.stages):
        raise ConfigError("This recipe has neither a tagger nor a stage. Name one.")
    if pipeline.config.tagger and not (
        gold or (pipeline.used_terms and unlabelled and not teacher)
    ):
        raise ConfigError(
            "The tagger learns from annotated documents. Give some, or --terms and --unlabelled."
        )
    if teacher and not unlabelled:
        raise ConfigError("A teacher needs text to label. Give some with --unlabelled.")
    if unlabelled and not (
        teacher or pipeline.needs_text or (pipeline.used_terms and pipeline.config.tagger)
    ):
        raise ConfigError(
            "No part of this recipe learns from unlabelled text. Leave out --unlabelled, "
            "or choose features that use embeddings or clusters."
        )


def _warn_of_unused(pipeline: Pipeline, choices: Mapping[str, Any], unlabelled: bool) -> None:
    # With unlabelled text, the base recipe names embeddings whether or not the user wants any.
    asked_for_vectors = choices.get("embeddings") or (pipeline.has_vectors and not unlabelled)
    if asked_for_vectors and not pipeline.used_vectors:
        log.warning("No feature of this recipe uses embeddings, so the model has none.")
    if pipeline.config.terms and not pipeline.used_terms:
        log.warning(
            "No feature or stage of this recipe uses the term lists, so the model has none."
        )
    for slot in ("lemmatizer", "combiner"):
        if choices.get(slot) and slot not in pipeline.parts:
            log.warning("No feature of this recipe uses the %s, so it has no effect.", slot)


def _refuse_forbidden(pipeline: Pipeline, labels: Sequence[str]) -> None:
    """No part saw these words in the notes, but one may have read them in a file of its own.

    The others are not searched, as their stems, trigrams and keys spell short names by chance.
    """
    labels = [*labels, *(pipeline.used_terms.labels if pipeline.used_terms else ())]
    words = sorted(pipeline.privacy.secrets.words - {*words_of(" ".join(labels))})
    for slot, part in pipeline.parts.items():
        learns = words and part.searchable and not isinstance(part, Annotator)
        reads_file = learns and names_a_file(part.options.model_dump())
        if reads_file and (count := found_in_state(part.state(), words).sum()):
            raise ConfigError(
                f"The {pipeline.entry(slot).title} holds {count} of the forbidden words. Take them "
                "out of the files that it reads, or out of the list."
            )


def _dev_scores(model: Model, dev: list[Document] | None) -> dict[str, float] | None:
    if dev is None or not (model.config.tagger or model.config.terms):
        return None
    pairs = zip(dev, model.tag_many(dev), strict=True)
    scores = score_pairs(pairs, registry=model.pipeline.registry)
    return {name: round(getattr(scores, name), 4) for name in ("precision", "recall", "f1")}


def annotated_documents(documents: Iterable[Document], role: str) -> list[Document]:
    """The gold among the documents. The rest are counted."""
    everything = as_list(documents, role)
    refuse_held_out(everything, role)
    gold = [document for document in everything if document.is_gold]
    if not everything:
        raise InputError(f"The {role} data has no documents. Check its path and its format.")
    refuse_predicted(everything, f"{role} data", leave_out=bool(gold))
    if not any(document.entities for document in gold):
        raise InputError(f"The {role} data has no entities. Give annotated documents.")
    if skipped := [document.id for document in everything if not document.annotated]:
        log.warning(
            "Left out %d %s documents that have no annotations, such as %r.",
            *(len(skipped), role, skipped[0]),
        )
    return gold
