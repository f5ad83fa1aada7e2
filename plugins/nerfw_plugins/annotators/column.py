"""A corpus's own columns. Each of our tokens takes the value of the given token it starts in."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from unicodedata import normalize

import numpy as np

from nerfw.native.arrays import Ints
from nerfw.plugin import Annotator, Batch, Document, InputError, Layer, Options

_BLANK = "_"


class CorpusColumn(Annotator[Options]):
    """A layer that the input file has, carried over to the tokens by offset."""

    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        return {layer: _carried(batch, layer) for layer in layers}


def _carried(batch: Batch, layer: str) -> Layer:
    values: list[str] = []
    bounds = pairwise(batch.document_bounds.tolist())
    for document, (first, last) in zip(batch.documents, bounds, strict=True):
        if first < last:
            values += _values_at(document, batch.starts[first:last], layer)
    if layer == "lemma":
        words = batch.layer("word").strings()
        values = [
            word if value == _BLANK else value for value, word in zip(values, words, strict=True)
        ]
    return Layer.of(values).map(lambda value: normalize("NFC", value))


def _values_at(document: Document, offsets: Ints, layer: str) -> list[str]:
    given = document.tokens
    if given is None or layer not in given.layers:
        slot = "lemmatizer" if layer == "lemma" else f"annotators.{layer}"
        raise InputError(
            f"This recipe reads the corpus's own {layer} column, and document {document.id!r} has "
            f"none. Give files with that column, or, for raw text, train with --set {slot}=NAME "
            "(`nerfw plugins` lists the names)."
        )
    column = [*given.layers[layer], _BLANK]
    owners = np.searchsorted(given.ends, offsets, side="right")
    in_gap = offsets < np.append(given.starts, 0)[owners]
    return [column[owner] or _BLANK for owner in np.where(in_gap, -1, owners).tolist()]
