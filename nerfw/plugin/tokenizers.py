"""Tokenizers turn documents into a batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from nerfw.data import Document
from nerfw.plugin.arrays import CodePoints, Ints
from nerfw.plugin.batch import Batch, Layer
from nerfw.plugin.keys import KeyIndex, pack, slice_keys
from nerfw.plugin.part import OptionsT, Part

LONGEST_SENTENCE = 10_000
"""In tokens. A longer one is split, which bounds a tagger's memory on text with no breaks."""
# Soft hyphens and joiners inside a word are layout, not spelling.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u2060"))


class Tokenizer(Part[OptionsT], ABC):
    @abstractmethod
    def split(
        self, documents: Sequence[Document], codes: CodePoints, text_bounds: Ints
    ) -> tuple[Ints, Ints, Ints]:
        """Give each token's start and end in `codes`, and each sentence's first token.

        `codes` has the documents' texts in a row, and `text_bounds` their bounds. A document's
        first token starts a sentence.
        """

    def tokenize(self, documents: Sequence[Document]) -> Batch:
        texts = [document.text for document in documents]
        codes, text_bounds = pack(texts)
        starts, ends, sentence_starts = self.split(documents, codes, text_bounds)
        distinct = KeyIndex(slice_keys(codes, starts, ends))
        slices = map(slice, starts[distinct.firsts].tolist(), ends[distinct.firsts].tolist())
        words = [
            word if word.isascii() else _spelling(word)
            for word in map("".join(texts).__getitem__, slices)
        ]
        document_bounds = np.searchsorted(starts, text_bounds)
        shifts = np.repeat(text_bounds[:-1], np.diff(document_bounds))
        return Batch(
            documents,
            starts - shifts,
            ends - shifts,
            _bounded(np.append(sentence_starts, len(starts))),
            document_bounds,
            {"word": Layer(distinct.ids, words)},
        )


def _bounded(sentence_bounds: Ints) -> Ints:
    long = np.flatnonzero(np.diff(sentence_bounds) > LONGEST_SENTENCE)
    spans = zip(sentence_bounds[long], sentence_bounds[long + 1], strict=True)
    forced = [np.arange(start, end, LONGEST_SENTENCE)[1:] for start, end in spans]
    return np.sort(np.concatenate([sentence_bounds, *forced]))


def _spelling(word: str) -> str:
    return normalize("NFC", word if word.isprintable() else word.translate(_INVISIBLE) or word)
