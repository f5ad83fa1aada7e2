"""Makes a corpus of unlabelled text, and fits a part to it unless the cache has the result."""

import os
from collections.abc import Iterator
from functools import cache
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from typing import Any

from nerfw.data import Document, PathName, in_groups
from nerfw.errors import InputError
from nerfw.files import input_files, stream
from nerfw.pipeline import Pipeline, Unlabelled
from nerfw.plugin.batch import Batch
from nerfw.plugin.cache import cached, digest_of
from nerfw.plugin.corpus import Corpus
from nerfw.plugin.part import State
from nerfw.plugin.sources import Source
from nerfw.progress import log


def texts_of(pipeline: Pipeline, unlabelled: Unlabelled, **reading: Any) -> Iterator[Document]:
    options = {"registry": pipeline.registry, "annotations": False, "pieces": True, **reading}
    # Opening all of them first finds a wrong path before any work is done.
    return chain.from_iterable(
        [[each] if isinstance(each, Document) else stream(each, **options) for each in unlabelled]
    )


def corpus_of(pipeline: Pipeline, unlabelled: Unlabelled, layer: str, **reading: Any) -> Corpus:
    """Nothing is read until a part asks for it. `reading` has the options of `nerfw.stream`."""

    def batches() -> Iterator[Batch]:
        texts = texts_of(pipeline, unlabelled, **reading)
        return (pipeline.batch(group, [layer]) for group in in_groups(texts))

    @cache
    def digest() -> str:
        slots = ["tokenizer", *(["lemmatizer"] if layer == "lemma" else [])]
        rules = pipeline.language.model_dump(include={"code", "tokens", "sentences"})
        texts = list(map(_digest_of_text, unlabelled))
        return digest_of([texts, reading, rules, [_description(pipeline, each) for each in slots]])

    return Corpus(batches, layer, digest)


def fit_cached(pipeline: Pipeline, slot: str, corpus: Corpus) -> None:
    part, title = pipeline.part(slot), pipeline.entry(slot).title

    def key() -> Any:
        learning = [corpus.digest(), part.seed] if part.needs_text else []
        return [_description(pipeline, slot), *learning]

    def fit() -> State:
        if part.needs_text:
            log.info("Training the %s on %ss.", title, corpus.layer)
        part.fit(corpus if part.needs_text else None)
        state: State = part.state()
        return state

    part.restore(cached(pipeline.cache, pipeline.choice(slot).use, key, fit))


def digest_of_path(path: Path) -> str:
    """A hash of what a file or a folder holds, wherever it lies."""
    if Source(path).is_pipe:
        raise InputError("A pipe cannot be cached. Save it as a file, or leave out --cache.", path)
    contents = []
    for file in input_files(path):
        with file.open("rb") as opened:
            content = file_digest(opened, "sha256").digest()
        contents.append([os.fsencode(file.relative_to(path)), Source(file).suffix, content])
    return digest_of(contents)


def _digest_of_text(source: PathName | Document) -> str:
    if isinstance(source, Document):
        return digest_of([source.text.encode(errors="surrogatepass"), source.tokens])
    return digest_of_path(Path(source))


def _description(pipeline: Pipeline, slot: str) -> Any:
    component = pipeline.entry(slot).component
    options = {
        name: digest_of_path(value) if isinstance(value, Path) else value
        for name, value in pipeline.part(slot).options.model_dump().items()
    }
    return [component.name, component.state_version, options]
