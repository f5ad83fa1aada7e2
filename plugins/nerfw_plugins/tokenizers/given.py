"""Keeps the tokens and sentences of a file that has them."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import CodePoints, Ints
from nerfw.plugin import Document, InputError, Options, Tokenizer


class GivenTokenizer(Tokenizer[Options]):
    """Takes each document's `GivenTokens`."""

    def split(
        self, documents: Sequence[Document], codes: CodePoints, text_bounds: Ints
    ) -> tuple[Ints, Ints, Ints]:
        starts: list[int] = []
        ends: list[int] = []
        sentences: list[int] = []
        for document, shift in zip(documents, text_bounds.tolist(), strict=False):
            if tokens := document.tokens:
                sentences += [len(starts) + first for first in tokens.sentence_starts]
                starts += [shift + start for start in tokens.starts]
                ends += [shift + end for end in tokens.ends]
            elif document.text.strip():
                raise InputError(
                    f"Document {document.id!r} is raw text, but the tokenizer 'given' needs a file "
                    "with tokens, such as CoNLL. For raw text, train with the default tokenizer."
                )
        return np.array(starts, np.int64), np.array(ends, np.int64), np.array(sentences, np.int64)
