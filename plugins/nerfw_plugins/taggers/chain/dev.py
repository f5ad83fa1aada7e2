"""Dev data for early stopping and calibration, and its F1."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from nerfw.native.arrays import Flags, Ints, bounds_of
from nerfw.plugin import Batch, Document, Entity, Layer, log


def hold_back(train: Batch, share: float, seed: int) -> tuple[Batch, Batch]:
    """Split off some gold documents as dev data or, where there are too few, some sentences.

    What a model labelled is held back only if there is no gold.
    """
    homes = _sentences_of_entities(train)
    owners = train.document_ids[train.sentence_bounds[:-1]]
    is_gold = np.array([not document.predicted for document in train.documents])[owners]
    with_entities = np.isin(np.arange(len(owners)), np.concatenate(homes))
    eligible = is_gold if (is_gold & with_entities).any() else np.ones_like(is_gold)
    # Copies of a document must stay together.
    documents = Layer.of(document.id + document.text for document in train.documents).ids[owners]
    for name, units in ("documents", documents), ("sentences", np.arange(len(documents))):
        annotated = np.unique(units[eligible & with_entities])
        if len(annotated) * share >= 1:
            random = np.random.default_rng(seed)
            # Drawn apart, so that both sides have entities however rare they are.
            held = np.concatenate(
                [
                    random.choice(group, round(len(group) * share), replace=False)
                    for group in (annotated, np.setdiff1d(units[eligible], annotated))
                ]
            )
            log.info("No dev data: holding back %d training %s.", len(held), name)
            chosen = np.isin(units, held)
            return _select(train, ~chosen, homes), _select(train, chosen, homes)
    log.warning("No dev data, and too little to hold any back: stopping on the training data's F1.")
    return train, train


def strict_f1(gold: Batch, predicted: Sequence[Sequence[Entity]]) -> float:
    """A prediction is not wrong where the labels are partial and do not rule it out."""
    right = total = 0
    for document, entities in zip(gold.documents, predicted, strict=True):
        wanted = {entity.key for entity in document.entities}
        found = {e.key for e in entities if e.key in wanted or was_looked_for(e, document)}
        right, total = right + len(wanted & found), total + len(wanted) + len(found)
    return 2 * right / total


def was_looked_for(entity: Entity, document: Document) -> bool:
    if document.labels is not None and entity.label not in document.labels:
        return False
    return not any(start <= entity.start and entity.end <= end for start, end in document.unknown)


def _sentences_of_entities(batch: Batch) -> list[Ints]:
    """For each document, the sentence in which each of its entities starts."""
    lasts = batch.sentence_bounds[1:] - 1
    ends = batch.ends[lasts] + batch.text_bounds[batch.document_ids[lasts]]
    return [
        np.searchsorted(ends[:-1], [shift + entity.start for entity in document.entities], "right")
        for shift, document in zip(batch.text_bounds[:-1], batch.documents, strict=True)
    ]


def _select(batch: Batch, sentences: Flags, homes: Sequence[Ints]) -> Batch:
    """The same texts, with the tokens and entities of some sentences only."""
    tokens = np.flatnonzero(sentences[batch.sentence_ids])
    return Batch(
        [
            document.with_entities(list(compress(document.entities, sentences[home])))
            for document, home in zip(batch.documents, homes, strict=True)
        ],
        batch.starts[tokens],
        batch.ends[tokens],
        bounds_of(np.diff(batch.sentence_bounds)[sentences]),
        np.searchsorted(tokens, batch.document_bounds),
        {name: _used(layer, tokens) for name, layer in batch.layers.items()},
        batch.breaks[sentences],
    )


def _used(layer: Layer, tokens: Ints) -> Layer:
    used, ids = np.unique(layer.ids[tokens], return_inverse=True)
    return Layer(ids.astype(np.int32), [layer.values[number] for number in used.tolist()])
