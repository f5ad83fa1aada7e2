"""Tokenizers turn documents into a batch."""

from abc import ABC, abstractmethod
from codecs import utf_32_le_decode
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from nerfw.data import Document
from nerfw.errors import PluginError
from nerfw.native.arrays import CodePoints, Flags, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable, pack, slice_hashes
from nerfw.plugin.batch import Batch, Break, Layer
from nerfw.plugin.part import OptionsT, Part

LONGEST_SENTENCE = 10_000
"""In tokens. A longer one is split, which bounds a tagger's memory on text with no breaks."""
# Soft hyphens and joiners inside a word are layout, not spelling. So are Unicode's noncharacters.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u2060\ufffe\uffff"))
_SOFT_HYPHEN, _FIRST_ACCENT = 0xAD, 0x300

Split = tuple[Ints, Ints, Ints] | tuple[Ints, Ints, Ints, Ints]


class Tokenizer(Part[OptionsT], ABC):
    """Finds the tokens and sentences of documents."""

    def readable(self, text: str) -> str:
        """The text that is split, with as many characters. Words leave out U+2060 and U+FFFF."""
        return text

    @abstractmethod
    def split(self, documents: Sequence[Document], codes: CodePoints, text_bounds: Ints) -> Split:
        """Give each token's start and end in `codes`, and each sentence's first token.

        `codes` has the documents' texts in a row, and `text_bounds` their bounds. A document's
        first token starts a sentence. A fourth array may give each sentence's `Break`; without
        it, the line feeds before the sentence decide.
        """

    def for_tagger(self, batch: Batch, *, training: bool = False) -> Batch:
        """The batch as the tagger reads it: the same tokens, whose words may be respelled."""
        return batch

    def tokenize(self, documents: Sequence[Document]) -> Batch:
        """A batch with the layer `word`, from what `split` gives."""
        texts = [self.readable(document.text) for document in documents]
        codes, text_bounds = pack(texts)
        starts, ends, sentence_starts, *given_breaks = self.split(documents, codes, text_bounds)
        starts, ends = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
        # Kernels trust these arrays, which may come from anyone's tokenizer or `GivenTokens`.
        document_bounds, offsets = _within_documents(starts, ends, text_bounds)
        if document_bounds[-1] != len(starts):
            raise PluginError("The tokenizer gave a token that lies outside the text.")
        sentence_bounds, longest = _closed(np.asarray(sentence_starts, np.int64), len(starts))
        if longest < 0:
            raise PluginError("The tokenizer gave an empty sentence, or a token that is in none.")
        distinct = HashTable(slice_hashes(codes, starts, ends))
        words = _words(codes, starts[distinct.firsts], ends[distinct.firsts])
        if given_breaks:
            [breaks] = given_breaks
        else:
            breaks = _breaks_by_line_feeds(codes, starts, sentence_starts, document_bounds)
        if longest > LONGEST_SENTENCE:
            sentence_bounds, breaks = _bounded(sentence_bounds, breaks)
        layers = {"word": Layer(distinct.ids, words)}
        starts, ends = offsets[0], offsets[1]
        return Batch(documents, starts, ends, sentence_bounds, document_bounds, layers, breaks)


@kernel
def _within_documents(starts: Ints, ends: Ints, text_bounds: Ints) -> tuple[Ints, Ints]:
    """The documents' bounds in tokens, and each token's start and end in its text: (2, tokens).

    The last bound is -1 if a token lies outside the texts.
    """
    bounds, offsets = np.zeros(len(text_bounds), np.int64), np.empty((2, len(starts)), np.int64)
    token, inside = 0, len(starts) == len(ends)
    for document in range(len(text_bounds) - 1):
        origin = text_bounds[document]
        while inside and token < len(starts) and starts[token] < text_bounds[document + 1]:
            inside = starts[token] >= 0 and ends[token] <= text_bounds[-1]
            offsets[0, token], offsets[1, token] = starts[token] - origin, ends[token] - origin
            token += 1
        bounds[document + 1] = token if inside else -1
    return bounds, offsets


@kernel
def _closed(sentence_starts: Ints, tokens: int) -> tuple[Ints, int]:
    """The sentences' bounds, and the longest's length: -1 if one is empty or a token in none."""
    bounds, longest = np.empty(len(sentence_starts) + 1, np.int64), 0
    bounds[-1] = tokens
    for sentence in range(len(sentence_starts) - 1, -1, -1):
        bounds[sentence] = sentence_starts[sentence]
        if bounds[sentence] >= bounds[sentence + 1]:
            return bounds, -1
        longest = max(longest, bounds[sentence + 1] - bounds[sentence])
    return bounds, -1 if bounds[0] else longest


def _breaks_by_line_feeds(
    codes: CodePoints, starts: Ints, firsts: Ints, document_bounds: Ints
) -> Ints:
    feeds = np.flatnonzero(codes == ord("\n"))
    counts = np.searchsorted(feeds, starts[firsts]) - np.searchsorted(feeds, starts[firsts - 1])
    breaks: Ints = np.array([Break.STOP, Break.LINE, Break.PARAGRAPH], np.int8)[counts.clip(0, 2)]
    breaks[np.isin(firsts, document_bounds)] = Break.NOTE
    return breaks


def _bounded(sentence_bounds: Ints, breaks: Ints) -> tuple[Ints, Ints]:
    long = np.flatnonzero(np.diff(sentence_bounds) > LONGEST_SENTENCE)
    spans = zip(sentence_bounds[long], sentence_bounds[long + 1], strict=True)
    forced = np.concatenate([np.arange(start, end, LONGEST_SENTENCE)[1:] for start, end in spans])
    places = np.searchsorted(sentence_bounds, forced)
    return np.insert(sentence_bounds, places, forced), np.insert(breaks, places, Break.STOP)


def _words(codes: CodePoints, starts: Ints, ends: Ints) -> list[str]:
    """Decoded in one piece, which is several times as fast as a slice for each."""
    joined, unusual = _joined(codes, starts, ends)
    words = utf_32_le_decode(joined.data, "surrogatepass", True)[0].split("\0")[:-1]
    for number in unusual.nonzero()[0].tolist():
        word = codes[starts[number] : ends[number]].tobytes().decode("utf-32-le", "surrogatepass")
        words[number] = _spelling(word)
    return words


@kernel
def _joined(codes: CodePoints, starts: Ints, ends: Ints) -> tuple[CodePoints, Flags]:
    """The words, each with a zero after it, and which of them may not be spelled as they stand."""
    size = len(starts)
    for word in range(len(starts)):
        size += max(ends[word] - starts[word], 0)
    joined, unusual = np.zeros(size, np.uint32), np.zeros(len(starts), np.bool_)
    size = 0
    for word in range(len(starts)):
        for code in codes[starts[word] : ends[word]]:
            unusual[word] |= code == 0 or code == _SOFT_HYPHEN or code >= _FIRST_ACCENT
            joined[size] = max(code, 1)
            size += 1
        size += 1
    return joined, unusual


def _spelling(word: str) -> str:
    return normalize("NFC", word if word.isprintable() else word.translate(_INVISIBLE) or word)
