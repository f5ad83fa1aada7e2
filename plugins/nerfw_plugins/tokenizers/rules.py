"""Tokens and sentences by a language pack's rules.

Tokens are fine on purpose: an entity can span several, but cannot end inside one.
"""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import CodePoints, Ints
from nerfw.native.compiling import kernel
from nerfw.plugin import Context, Document, Options, Tokenizer
from nerfw_plugins.tokenizers.characters import (
    ATTACHED,
    BETWEEN_DIGITS,
    BETWEEN_LETTERS,
    CASELESS,
    CLASS,
    DIGIT,
    LINE_BREAK,
    LOWER,
    MARK,
    UPPER,
    CharacterTable,
)
from nerfw_plugins.tokenizers.sentences import SentenceSplitter


class RuleTokenizer(Tokenizer[Options]):
    def __init__(self, options: Options, context: Context) -> None:
        super().__init__(options, context)
        self._characters = CharacterTable(context.language)
        self._sentences = SentenceSplitter(context.language.sentences)

    def split(
        self, documents: Sequence[Document], codes: CodePoints, text_bounds: Ints
    ) -> tuple[Ints, Ints, Ints]:
        table = self._characters.covering(codes)
        starts, ends = _find_tokens(codes, text_bounds, table)
        document_bounds = np.searchsorted(starts, text_bounds)
        return starts, ends, self._sentences.split(codes, table, starts, ends, document_bounds)


@kernel
def _find_tokens(codes: CodePoints, text_bounds: Ints, table: Ints) -> tuple[Ints, Ints]:
    starts, ends = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    count = 0
    for document in range(len(text_bounds) - 1):
        position, stop = text_bounds[document], text_bounds[document + 1]
        while position < stop:
            first = table[codes[position]] & CLASS
            position += 1
            if first <= LINE_BREAK or first == ATTACHED:
                continue
            starts[count] = position - 1
            lowers = int(first == LOWER)
            joiner = BETWEEN_DIGITS if first == DIGIT else BETWEEN_LETTERS
            while position < stop:
                traits = table[codes[position]]
                kind = traits & CLASS
                if kind == LOWER and first < DIGIT:
                    lowers += 1
                elif kind == UPPER and lowers > 2:
                    break  # Words that run together ("painNo"), unlike "mmHg" or "IgG".
                elif kind != ATTACHED:
                    if traits & joiner and position + 1 < stop:
                        kind = table[codes[position + 1]] & CLASS
                    goes_on = kind == DIGIT if first == DIGIT else LOWER <= kind <= CASELESS
                    if first == MARK or not goes_on:
                        break
                    lowers = 0
                position += 1
            ends[count] = position
            count += 1
    return starts[:count], ends[:count]
