"""Tokens and sentences by a language pack's rules.

Tokens are fine on purpose: an entity can span several, but cannot end inside one.
"""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import CodePoints, Ints
from nerfw.native.compiling import kernel
from nerfw.plugin import Batch, Context, Document, Tokenizer, fold
from nerfw.plugin.tokenizers import Split
from nerfw_plugins.tokenizers import RuleOptions
from nerfw_plugins.tokenizers.case import recased
from nerfw_plugins.tokenizers.characters import (
    ATTACHED,
    BETWEEN_DIGITS,
    BETWEEN_LETTERS,
    CASELESS,
    CLASS,
    DIGIT,
    HIDDEN,
    LINE_BREAK,
    LOWER,
    MARK,
    UPPER,
    CharacterTable,
)
from nerfw_plugins.tokenizers.hyphens import without_hyphenation
from nerfw_plugins.tokenizers.lines import LINE
from nerfw_plugins.tokenizers.markup import without_markup
from nerfw_plugins.tokenizers.sentences import Spellings, find_sentences
from nerfw_plugins.tokenizers.text import CodedText


class RuleTokenizer(Tokenizer[RuleOptions]):
    """Reads through markup, and tells hard wraps from lists, cells and headers."""

    def __init__(self, options: RuleOptions, context: Context) -> None:
        super().__init__(options, context)
        self._characters = CharacterTable(context.language)
        self._spellings = Spellings.of(context.language, self._characters)
        self._compound_parts = set(map(fold, context.language.tokens.compound_parts))

    def readable(self, text: str) -> str:
        return without_hyphenation(without_markup(text), self._compound_parts)

    def for_tagger(self, batch: Batch, *, training: bool = False) -> Batch:
        share = self.options.lower_case_share
        return recased(batch, share if training else 0) if share else batch

    def split(self, documents: Sequence[Document], codes: CodePoints, text_bounds: Ints) -> Split:
        table = self._characters.covering(codes)
        starts, ends, traits, document_bounds, most_tokens = _find_tokens(codes, text_bounds, table)
        text = CodedText(codes, table, self._characters.folded, starts, ends, traits)
        lines = np.empty(most_tokens, LINE)
        gaps = find_sentences(text, text_bounds, document_bounds, self._spellings, lines)
        [firsts] = gaps.nonzero()
        return starts, ends, firsts, gaps.take(firsts)


@kernel
def _find_tokens(
    codes: CodePoints, text_bounds: Ints, table: Ints
) -> tuple[Ints, Ints, Ints, Ints, int]:
    """Each token's start, its end, and the table's entry for its first character.

    Then the documents' bounds in tokens, and the most tokens that one of them has.
    """
    starts, ends = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    first_traits = np.empty(len(codes), np.int16)
    bounds = np.zeros(len(text_bounds), np.int64)
    count = most_tokens = 0
    for document in range(len(text_bounds) - 1):
        position, stop = text_bounds[document], text_bounds[document + 1]
        while position < stop:
            first = table[codes[position]] & CLASS
            position += 1
            if first <= LINE_BREAK or first >= ATTACHED:
                continue
            starts[count], ends[count] = position - 1, position
            first_traits[count] = table[codes[position - 1]]
            lowers = int(first == LOWER)
            joiner = BETWEEN_DIGITS if first == DIGIT else BETWEEN_LETTERS
            while position < stop:
                traits = table[codes[position]]
                kind = traits & CLASS
                if kind == LOWER and first < DIGIT:
                    lowers += 1
                elif kind == UPPER and lowers > 2:
                    break  # Words that run together ("painNo"), unlike "mmHg" or "IgG".
                elif kind < ATTACHED:
                    if traits & joiner and position + 1 < stop:
                        kind = table[codes[position + 1]] & CLASS
                    goes_on = kind == DIGIT if first == DIGIT else LOWER <= kind <= CASELESS
                    if first == MARK or not goes_on:
                        break
                    lowers = 0
                position += 1
                if kind != HIDDEN:
                    ends[count] = position
            count += 1
        bounds[document + 1], most_tokens = count, max(most_tokens, count - bounds[document])
    return starts[:count], ends[:count], first_traits[:count], bounds, most_tokens
