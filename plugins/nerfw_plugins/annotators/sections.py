"""Each token's section: the kind of the last header, or "" if there is none or the pack lacks it.

A sentence is a candidate if it starts with a few words and a colon, or is a few words alone on
a line. One that the pack does not list ends the section if it stands out as much as the section's
own header. Otherwise it is a sub-heading or an item.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import CodePoints, Flags, Hashes, Ints, lengths_of
from nerfw.native.compiling import kernel, kernel_helper
from nerfw.native.hashing import HashTable, code_points, hashes_of, mix
from nerfw.plugin import Annotator, Batch, Break, Context, Layer, Options, fold

# A sentence's style. The last two are for markers: "-" or "•", and "##" or "**".
_CANDIDATE, _COLON, _ALONE, _CAPITALS, _LOWER_CASE, _SHORT, _ENDED, _BULLET, _MARKDOWN = (
    1 << bit for bit in range(9)
)
_LOOKS = _CANDIDATE | _COLON | _ALONE | _CAPITALS
_STOP, _CELL, _LINE, _ITEM, _PARAGRAPH, _NOTE = map(int, Break)
_MOST_TOKENS, _FEWEST_LETTERS = 12, 4
_COLONS = (ord(":"), ord("："))


class _FoldedWords(NamedTuple):
    """T tokens, with V distinct words."""

    ids: Ints  # (T,)
    upper: Flags  # (V,)
    lower: Flags  # (V,)
    codes: CodePoints  # The folded words in a row.
    bounds: Ints  # (V + 1,)


class Sections(Annotator[Options]):
    """Finds headers by the tokenizer's layout, in any case and with or without their accents."""

    def __init__(self, options: Options, context: Context) -> None:
        super().__init__(options, context)
        sections = context.language.sections
        kinds = {
            "".join(filter(str.isalnum, fold(header))): number
            for number, headers in enumerate(sections.values(), 1)
            for header in headers
        }
        self._names, self._headers = ["", *sections], HashTable(hashes_of(list(kinds)))
        self._kinds = np.array([*kinds.values(), 0], np.int32)
        self._enders = code_points(context.language.sentences.enders)

    def annotate(self, batch: Batch, layers: Sequence[str]) -> Mapping[str, Layer]:
        layer = batch.layer("word")
        words = _FoldedWords(layer.ids, layer.upper, layer.lower, *layer.folded_codes)
        styles, hashes = _candidates(words, batch.sentence_bounds, batch.breaks, self._enders)
        kinds = _sections(styles, self._kinds.take(self._headers.find(hashes)), batch.breaks)
        ids = kinds.repeat(lengths_of(batch.sentence_bounds))
        return dict.fromkeys(layers, Layer(ids, self._names))


@kernel_helper
def _is_letter_or_digit(code: int) -> bool:
    is_mark = 0x2000 <= code < 0x3040 or code >= 0xE000
    return (
        ord("a") <= code <= ord("z")
        or ord("0") <= code <= ord("9")
        or (code > 0xBF and not is_mark)
    )


@kernel
def _candidates(
    words: _FoldedWords, sentence_bounds: Ints, breaks: Ints, enders: CodePoints
) -> tuple[Ints, Hashes]:
    """Each sentence's style, and the hash of the letters and digits that may be its header."""
    codes, bounds = words.codes, words.bounds
    styles, hashes = np.zeros(len(breaks), np.int32), np.zeros(len(breaks), np.uint64)
    for sentence in range(len(breaks)):
        first, stop = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        following = breaks[sentence + 1] if sentence + 1 < len(breaks) else _NOTE
        last_code = codes[bounds[words.ids[stop - 1] + 1] - 1]
        style = 0
        for ender in enders:
            style |= _ENDED if last_code == ender else 0
        hashed, letters, words_after_colon = np.uint64(0), 0, 0
        has_lower = has_upper = has_digit = False
        is_prose = stop - first > _MOST_TOKENS  # And with no colon. Only its case matters.
        for token in range(first, min(stop, first + _MOST_TOKENS)):
            is_prose &= codes[bounds[words.ids[token] + 1] - 1] not in _COLONS
        for token in range(first, min(stop, first + _MOST_TOKENS)):
            if is_prose and has_lower and has_upper:
                break
            word, before = words.ids[token], letters
            for position in range(bounds[word], bounds[word + 1]):
                if _is_letter_or_digit(codes[position]):
                    hashed, letters = mix(hashed, np.uint64(codes[position])), letters + 1
                    has_digit |= codes[position] <= ord("9")
            if letters > before:
                words_after_colon += style & _COLON > 0
                if not style & _COLON:
                    has_lower |= not words.upper[word]
                    has_upper |= not words.lower[word]
            if codes[bounds[word + 1] - 1] in _COLONS and not style & _COLON:
                style, hashes[sentence] = style | _COLON | _CANDIDATE * (not has_digit), hashed
                style |= _SHORT * (letters < _FEWEST_LETTERS)
        whole = stop - first <= _MOST_TOKENS and not words_after_colon
        if whole and following == _ITEM and not letters:
            style = _MARKDOWN if last_code == ord("#") or stop - first > 1 else _BULLET
        elif whole and following >= _LINE and not style & _ENDED:
            if not style & _COLON:
                style |= _SHORT if letters < _FEWEST_LETTERS else _CANDIDATE * (not has_digit)
                hashes[sentence] = hashed
            style |= _ALONE
        styles[sentence] = style | _CAPITALS * (not has_lower) | _LOWER_CASE * (not has_upper)
    return styles, hashes


@kernel
def _sections(styles: Ints, known: Ints, breaks: Ints) -> Ints:
    """Each sentence's kind of section, from the kind that its header has in the pack, or 0."""
    kinds = np.zeros(len(breaks), np.int32)
    kind = outer = header = 0
    in_item = False
    for sentence, opening in enumerate(breaks):
        style = styles[sentence]
        if opening == _NOTE:
            kind, in_item = 0, False
        elif in_item and opening >= _LINE:
            kind, in_item = outer, False
        is_item = opening == _ITEM and not style & _ALONE
        if known[sentence] and _may_open(styles, breaks, sentence):
            if is_item and styles[sentence - 1] & _BULLET:
                outer, in_item = outer if in_item else kind, True
            else:
                header = sentence
            kind = known[sentence]
        elif (
            kind
            and not in_item
            and style & _CANDIDATE
            and _closes(styles, breaks, header, sentence)
        ):
            kind = 0
        kinds[sentence] = kind
    return kinds


@kernel_helper
def _may_open(styles: Ints, breaks: Ints, sentence: int) -> bool:
    """Without a colon, a header could be an item, a cell, or the end of a wrapped sentence."""
    style, opening = styles[sentence], breaks[sentence]
    if style & _COLON:
        return True
    if opening == _ITEM:
        return bool(style & _CAPITALS or styles[sentence - 1] & _MARKDOWN)
    if style & _LOWER_CASE and opening < _PARAGRAPH:
        return bool(styles[sentence - 1] & _LOWER_CASE)
    return bool(opening != _CELL)


@kernel_helper
def _closes(styles: Ints, breaks: Ints, header: int, sentence: int) -> bool:
    """Whether a candidate that the pack lacks stands out as much as the section's `header`."""
    style, opening, header_style = styles[sentence], breaks[sentence], styles[header]
    if opening == _CELL or (header_style & ~style & _CAPITALS and not header_style & _SHORT):
        return False
    like_header = style & _LOOKS == header_style & _LOOKS
    if opening == _ITEM:  # Only where the headers are numbered, or in Markdown.
        same_marker = not (styles[sentence - 1] ^ styles[header - 1]) & (_BULLET | _MARKDOWN)
        return bool(breaks[header] == _ITEM and same_marker and like_header)
    # What comes first under a header shows what its sub-headings or items look like.
    if header_style & _ALONE and styles[header + 1] & _LOOKS == style & _LOOKS:
        stands_out = like_header and opening == _PARAGRAPH and style & (_COLON | _CAPITALS)
        return bool(stands_out and (sentence == header + 1 or breaks[header + 1] < _PARAGRAPH))
    if not style & _COLON:
        set_off = opening == _PARAGRAPH or styles[sentence - 1] & _ENDED
        as_header = not header_style & _COLON or style & _CAPITALS
        return bool(set_off and as_header and (opening > _STOP or style & _CAPITALS))
    if header_style & _ALONE and style & _SHORT and not header_style & _COLON:
        return False
    if style & _ALONE or not header_style & _ALONE:
        return bool(opening > _STOP or not header_style & _ALONE or style & _CAPITALS)
    shouts = style & _CAPITALS and not style & _SHORT and not styles[header + 1] & _COLON
    return bool(opening == _PARAGRAPH or shouts)
