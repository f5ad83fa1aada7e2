"""Tokenizers turn documents into a batch."""

from abc import ABC, abstractmethod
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
        texts = [self.readable(document.text) for document in documents]
        codes, text_bounds = pack(texts)
        starts, ends, sentence_starts, *given_breaks = self.split(documents, codes, text_bounds)
        sentence_bounds = np.append(sentence_starts, len(starts))
        _check(starts, ends, sentence_bounds, len(codes))
        distinct = HashTable(slice_hashes(codes, starts, ends))
        words = _words(codes, starts[distinct.firsts], ends[distinct.firsts])
        document_bounds = np.searchsorted(starts, text_bounds)
        shifts = np.repeat(text_bounds[:-1], np.diff(document_bounds))
        if given_breaks:
            [breaks] = given_breaks
        else:
            breaks = _breaks_by_line_feeds(codes, starts, sentence_starts, document_bounds)
        sentence_bounds, breaks = _bounded(sentence_bounds, breaks)
        layers = {"word": Layer(distinct.ids, words)}
        starts, ends = starts - shifts, ends - shifts
        return Batch(documents, starts, ends, sentence_bounds, document_bounds, layers, breaks)


def _check(starts: Ints, ends: Ints, sentence_bounds: Ints, characters: int) -> None:
    """Kernels trust these arrays, which may come from anyone's tokenizer or `GivenTokens`."""
    if len(starts) != len(ends) or starts.min(initial=0) < 0 or ends.max(initial=0) > characters:
        raise PluginError("The tokenizer gave a token that lies outside the text.")
    if sentence_bounds[0] or (np.diff(sentence_bounds) <= 0).any():
        raise PluginError("The tokenizer gave an empty sentence, or a token that is in none.")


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
    if not len(long):
        return sentence_bounds, breaks
    spans = zip(sentence_bounds[long], sentence_bounds[long + 1], strict=True)
    forced = np.concatenate([np.arange(start, end, LONGEST_SENTENCE)[1:] for start, end in spans])
    places = np.searchsorted(sentence_bounds, forced)
    return np.insert(sentence_bounds, places, forced), np.insert(breaks, places, Break.STOP)


def _words(codes: CodePoints, starts: Ints, ends: Ints) -> list[str]:
    """Decoded in one piece, which is several times as fast as a slice for each."""
    joined, unusual = _joined(codes, starts, ends)
    words = joined.tobytes().decode("utf-32-le", "surrogatepass").split("\0")[:-1]
    for number in np.flatnonzero(unusual).tolist():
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
