"""Checks a part of a model through real training, saving and loading."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import pairwise
from math import isclose
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nerfw.component import Component, Options
from nerfw.config import SLOT_KINDS
from nerfw.data import Document, Entity
from nerfw.hooks import KINDS
from nerfw.model import load
from nerfw.pipeline import Pipeline
from nerfw.plugin.batch import Batch
from nerfw.plugin.features import ValueFeatures
from nerfw.plugin.part import Context
from nerfw.plugin.taggers import Tagger
from nerfw.recipes import configure
from nerfw.registry import Registry
from nerfw.testing.samples import check_entities, expect, few
from nerfw.training import train

PART_KINDS = {"language", *SLOT_KINDS.values()}
_PROBE = __name__
_TOLERANCE = 1e-3

Rows = Sequence[Any]


def check_part(
    kind: str,
    choice: Mapping[str, Any],
    layer: str,
    language: str,
    settings: Mapping[str, Any],
    documents: Sequence[Document],
    registry: Registry,
) -> None:
    asks, look = _VIEWS[kind]
    checked: dict[str, Any] = {"tagger": _PROBE, "stages": []}
    if kind == "language":
        language = choice["use"]
    else:
        slot = next(slot for slot, its_kind in SLOT_KINDS.items() if its_kind == kind)
        grouped = {"features": [choice], "stages": [choice], "annotators": {layer: choice}}
        checked[slot] = grouped.get(slot, choice)
    registry = _with_probe(registry, asks, [layer] if look is _layer else [])
    config = configure(language, settings={**settings, **checked}, registry=registry)
    text = documents if Pipeline(config, registry=registry).needs_text else ()
    model = train(documents, config=config, unlabelled=text, jobs=1, registry=registry)

    tried, run = few(documents), partial(_run, model.pipeline, look)
    together = run(tried)

    def expect_same(results: Sequence[Rows], problem: str) -> None:
        for document, one, other in zip(tried, together, results, strict=True):
            expect(_close(one, other), f"The result for document {document.id!r} {problem}.")

    expect(any(together), "It gave no result on its own training data, so nothing was checked.")
    expect_same(together, "has a number that is not finite")
    expect_same([run([note])[0] for note in tried], "differs alone and in a batch")
    if kind not in ("scheme", "stage"):
        expect_same(run([note.with_entities([]) for note in tried]), "depends on its gold entities")
    with TemporaryDirectory() as folder:
        model.save(folder)
        loaded = load(folder, jobs=1, registry=registry)
    expect_same(_run(loaded.pipeline, look, tried), "differs after saving and loading")


def _with_probe(registry: Registry, asks: str, layers: Sequence[str]) -> Registry:
    """A copy with one more tagger, which only asks for the part, so that it is trained."""

    class Probe(Tagger[Options]):
        needs = layers

        def __init__(self, options: Options, context: Context) -> None:
            super().__init__(options, context)
            getattr(context, asks)

        def fit(self, train: Batch, dev: Batch | None) -> None: ...

        def tag(self, batch: Batch) -> Sequence[Sequence[Entity]]:
            return [[] for _ in batch.documents]

    copy = Registry()
    for kind in KINDS:
        for entry in registry.entries(kind):
            copy.register(kind, entry.component)
    copy.register("tagger", Component(_PROBE, "", Probe))
    return copy


Look = Callable[[Pipeline, Batch], Sequence[Rows]]
"""What a part gives for each document, as plain data."""


def _run(pipeline: Pipeline, look: Look, documents: Sequence[Document]) -> Sequence[Rows]:
    try:
        return look(pipeline, pipeline.batch(documents))
    except Exception as error:
        error.add_note(f"The documents were: {', '.join(note.id for note in documents)}.")
        raise


def _tokens(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    opens = np.isin(np.arange(len(batch)), batch.sentence_bounds)
    rows = _by_document(batch, np.column_stack([batch.starts, batch.ends, opens]).tolist())
    for document, tokens in zip(batch.documents, rows, strict=True):
        edges = [0, *(edge for token in tokens for edge in token[:2]), len(document.text)]
        fit = edges == sorted(edges) and all(start < end for start, end, _ in tokens)
        expect(fit, "Tokens are empty, overlap or lie outside their text.")
        expect(not tokens or tokens[0][2], "A document's first token starts no sentence.")
    return rows


def _layer(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    layer = batch.layer(pipeline.tagger.needs[0])
    expect(all(isinstance(value, str) for value in layer.values), "A value is not a string.")
    return _by_document(batch, layer.strings())


def _vectors(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    vectors = pipeline.vectors
    matrix = vectors.lookup(batch.layer(vectors.layer).strings())
    expect(matrix.shape[1:] == (vectors.dim,), f"The vectors' size is not {vectors.dim}.")
    expect(matrix.dtype == np.float32, f"The vectors are {matrix.dtype}, not float32.")
    return _by_document(batch, matrix.tolist())


def _clusters(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    paths = [*pipeline.clusters.paths, None]
    numbers = pipeline.clusters.lookup(batch.layer("word").strings())
    return _by_document(batch, [paths[number] for number in numbers.tolist()])


def _features(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    deriver: Any = pipeline.features[0]
    if isinstance(deriver, ValueFeatures):
        features = deriver.of_values(batch.layer(deriver.layer).strings())
    else:
        features = deriver.of_tokens(batch)
    pairs = list(zip(features.hashes.tolist(), features.data.tolist(), strict=True))
    rows = [sorted(pairs[start:end]) for start, end in pairwise(features.indptr.tolist())]
    return _by_document(batch, rows)


def _mentions(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    found = pipeline.part("terms").find(batch)
    expect((found.starts[1:] >= found.ends[:-1]).all(), "Mentions overlap, or are out of order.")
    rows = np.zeros((len(batch), 3), int)
    rows[found.starts] = np.column_stack([found.ends - found.starts, found.names, found.likenesses])
    return [[row for row in tokens if row[0]] for tokens in _by_document(batch, rows.tolist())]


def _entities(batch: Batch, found: Sequence[Sequence[Entity]]) -> Sequence[Rows]:
    expect(len(found) == len(batch.documents), "There is not one list of entities per document.")
    for document, entities in zip(batch.documents, found, strict=True):
        check_entities(document, entities)
        starts = [entity.start for entity in entities]
        expect(starts == sorted(starts), "The entities are not in order of position.")
    return [
        [(entity.key, entity.score, sorted(entity.attributes.items())) for entity in entities]
        for entities in found
    ]


def _staged(pipeline: Pipeline, batch: Batch) -> Sequence[Rows]:
    """What the stage makes of the documents' entities. It must leave those that it got alone."""
    given = deepcopy([document.entities for document in batch.documents])
    staged = pipeline.entities(batch, keep=True)
    for stage in pipeline.stages.values():
        staged = stage.apply(batch, staged) if stage.helps_tagger else staged
    unchanged = given == [document.entities for document in batch.documents]
    expect(unchanged, "It changed an entity in place. Make a copy, as `with_attributes` does.")
    return _entities(batch, staged)


# For each kind: what a tagger reads of its context to get such a part, and what the part gives.
_VIEWS: dict[str, tuple[str, Look]] = {
    "language": ("language", _tokens),
    "tokenizer": ("language", _tokens),
    "lemmatizer": ("language", _layer),
    "annotator": ("language", _layer),
    "embedding": ("vectors", _vectors),
    "combiner": ("vectors", _vectors),
    "clusterer": ("clusters", _clusters),
    "finder": ("terms", _mentions),
    "feature": ("features", _features),
    "scheme": ("scheme", lambda parts, batch: _entities(batch, parts.scheme.round_trip(batch))),
    "stage": ("language", _staged),
    "tagger": ("language", lambda parts, batch: _entities(batch, parts.tagger.tag(batch))),
}


def _by_document(batch: Batch, rows: Rows) -> Sequence[Rows]:
    expect(len(rows) == len(batch), f"It gave {len(rows)} rows for {len(batch)} tokens.")
    return [rows[start:end] for start, end in pairwise(batch.document_bounds.tolist())]


def _close(one: Any, other: Any) -> bool:
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_close, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return isclose(one - other, 0, abs_tol=_TOLERANCE * max(1, abs(one)))
    return bool(one == other)
