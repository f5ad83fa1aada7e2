"""Makes a corpus of unlabelled text, and fits a part to it unless the cache has the result."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from nerfw.assembly import VECTOR_SLOTS
from nerfw.data import Document, PathName, in_groups
from nerfw.errors import ConfigError
from nerfw.files import stream
from nerfw.identity import Identifier, digest_of_path
from nerfw.io.cache import cached, digest_of
from nerfw.patients import patient_of
from nerfw.pipeline import Pipeline
from nerfw.plugin.batch import Batch
from nerfw.plugin.corpus import Corpus
from nerfw.plugin.part import State
from nerfw.progress import log

Unlabelled = Sequence[PathName | Document]


def fit_representations(
    pipeline: Pipeline, unlabelled: Unlabelled, *, pretrain: bool = True, **reading: Any
) -> None:
    """Fit the embeddings and clusters that the parts have asked for, then let parts pretrain.

    Pretraining is slow, and of use only to a caller that goes on to fit these very parts.
    `reading` has the options of `nerfw.stream` for the paths among `unlabelled`.
    """
    pipeline.privacy.announce()
    corpora = {layer: corpus_of(pipeline, unlabelled, layer, **reading) for layer in VECTOR_SLOTS}
    layers = pipeline.representations()
    # Files come first, so that a size that does not suit shows before any training.
    slots = sorted(layers, key=lambda slot: pipeline.part(slot).needs_text)
    pretrained = [slot for slot, part in pipeline.parts.items() if pretrain and part.pretrains]
    learners = [slot for slot in slots if pipeline.part(slot).needs_text] + pretrained
    if learners and not unlabelled:
        title = pipeline.entry(learners[0]).title
        raise ConfigError(f"The {title} learns from text. Give some with --unlabelled.")
    for slot in slots:
        fit_cached(pipeline, slot, corpora[layers[slot]])
        if pipeline.used_vectors:
            pipeline.used_vectors.check()
    for slot in pretrained:
        pipeline.part(slot).pretrain(corpora["word"])


def texts_of(pipeline: Pipeline, unlabelled: Unlabelled, **reading: Any) -> Iterator[Document]:
    options = {"registry": pipeline.registry, "annotations": False, "pieces": True, **reading}
    # Opening all of them first finds a wrong path before any work is done.
    return chain.from_iterable(
        [
            [source] if isinstance(source, Document) else stream(source, **options)
            for source in unlabelled
        ]
    )


def corpus_of(pipeline: Pipeline, unlabelled: Unlabelled, layer: str, **reading: Any) -> Corpus:
    """Nothing is read until a part asks for it. `reading` has the options of `nerfw.stream`."""

    def batches() -> Iterator[Batch]:
        texts = texts_of(pipeline, unlabelled, **reading)
        return (pipeline.batch(group, [layer]) for group in in_groups(texts))

    @cache
    def digest() -> str:
        slots = ["tokenizer"]
        if layer == "lemma":
            pipeline.part("lemmatizer").check([layer])  # That finds the models that it would use.
            slots.append("lemmatizer")
        parts = [Identifier().part(pipeline, slot) for slot in slots]
        rules = pipeline.language.model_dump(include={"code", "tokens", "sentences"})
        texts = list(map(_digest_of_text, unlabelled))
        return digest_of([texts, reading, rules, parts])

    return Corpus(batches, layer, digest, pipeline.privacy)


def fit_cached(pipeline: Pipeline, slot: str, corpus: Corpus) -> None:
    part, title = pipeline.part(slot), pipeline.entry(slot).title

    def key() -> Any:
        learning = [corpus.digest(), part.seed] if part.needs_text else []
        return [Identifier().part(pipeline, slot), pipeline.privacy.describe(), *learning]

    def fit() -> State:
        if part.needs_text:
            log.info("Training the %s on %ss.", title, corpus.layer)
        part.fit(corpus if part.needs_text else None)
        if pipeline.privacy.active:
            # A file, or a method that reads the batches itself, has not been through the rule.
            words = part.vocabulary.words
            unwanted = pipeline.privacy.forbids(words)
            if part.needs_text:
                unwanted |= corpus.withholds(words)
            if unwanted.any():
                part.forget(unwanted)
        state: State = part.state()
        return state

    part.restore(cached(pipeline.cache, pipeline.choice(slot).use, key, fit))


def _digest_of_text(source: PathName | Document) -> str:
    if isinstance(source, Document):
        text = source.text.encode(errors="surrogatepass")
        return digest_of([text, source.tokens, source.id, patient_of(source.meta)])
    return digest_of_path(Path(source))
