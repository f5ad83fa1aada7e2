"""Vectors from word2vec, GloVe and fastText files."""

import re
import struct
from collections.abc import Iterator
from itertools import chain

import numpy as np

from nerfw.io.sources import Source
from nerfw.native.arrays import Floats
from nerfw.plugin import Corpus, Vocabulary
from nerfw_plugins.embeddings import PretrainedOptions
from nerfw_plugins.embeddings.needs_gensim import require_gensim
from nerfw_plugins.embeddings.subwords import SubwordSource, from_gensim

WordVectors = Iterator[tuple[str, Floats]]

_HEADER = re.compile(r"(\d{1,12})[ \t]+([1-9]\d{0,5})\s*")
_NUMBER = re.compile(r"[-+]?(?:\d+|\d*\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_BINARY = re.compile("[\x00-\x08\ufffd]")
_LONGEST_WORD = 10_000
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)


class Pretrained(SubwordSource[PretrainedOptions]):
    """It tells the file's format from its suffix and its first bytes."""

    needs_text = False

    def fit(self, corpus: Corpus | None) -> None:
        source = Source(self.options.path)
        # Text is text under any name: as binary it could be read, wrongly, without an error.
        if source.suffix != ".bin" or not _BINARY.search(source.head):
            rows = _text_rows(source)
        elif header := _HEADER.fullmatch(source.head_lines[0]):
            rows = _binary_rows(source, int(header[1]), int(header[2]))
        else:
            rows = self._fasttext_rows(source)
        spellings, numbers = [], bytearray()
        for spelling, vector in rows:
            spellings.append(spelling)
            numbers += vector.data
        if not spellings:
            raise source.error("This file has no vectors. Make some with `nerfw embed`.")
        matrix = np.frombuffer(numbers, np.float32).reshape(len(spellings), -1)
        if not np.isfinite(matrix.sum(dtype=np.float64)):
            raise source.error("Some vectors hold NaN or infinity. Train them again.")
        words, firsts = Vocabulary.from_spellings(spellings)
        self.keep(words, matrix if len(words) == len(matrix) else matrix[firsts])

    def _fasttext_rows(self, source: Source) -> WordVectors:
        require_gensim("Reading a fastText .bin file", "name its .vec file")
        from gensim.models.fasttext import load_facebook_vectors

        try:
            _check_fasttext_vocabulary(source)
            # gensim would take some relative paths for URLs.
            vectors = load_facebook_vectors(str(source.path.resolve()))
        except (AssertionError, EOFError, MemoryError, RuntimeError, ValueError, struct.error):
            raise source.error(
                "This is neither word2vec binary nor a whole, unsupervised fastText model. "
                "Copy it again."
            ) from None
        if self.options.subwords and vectors.bucket:
            self.subwords = from_gensim(vectors, lowercase=False)
        return zip(vectors.index_to_key, vectors.vectors, strict=True)


def _check_fasttext_vocabulary(source: Source) -> None:
    """gensim would wait for ever for the end of a word that is cut off."""
    with source.open() as file:
        is_new = file.read(4) == _FASTTEXT_MAGIC
        # Training options, the number of words, and more counts. The old layout has fewer of each.
        header = struct.Struct("<60xi24x" if is_new else "<44xi16x")
        (count,) = header.unpack(file.read(header.size))
        for _ in range(count):
            while (byte := file.read(1)) != b"\0":
                if not byte:
                    raise ValueError("The vocabulary is cut off.")
            file.read(9)  # The word's frequency and type.


def _text_rows(source: Source) -> WordVectors:
    lines = ((number, line) for number, line in source.lines() if line.strip())
    if not (first := next(lines, None)):
        return
    header = _HEADER.fullmatch(first[1])
    dim = int(header[2]) if header else max(len(_fields(first[1])) - 1, 1)
    count = 0
    for number, line in lines if header else chain([first], lines):
        fields = _fields(line)
        # A word may hold spaces, but a number after one may as well belong to the vector.
        word = fields[:-dim]
        if not word or (len(word) > 1 and _NUMBER.fullmatch(word[-1])):
            problem = f"Expected a word and {dim} numbers, but found {len(fields)} fields."
            raise source.error(f"{problem} Correct or remove the line.", number)
        try:
            with np.errstate(over="raise"):
                vector = np.asarray_chkfinite(fields[-dim:], np.float32)
        except (ValueError, FloatingPointError):
            problem = f"The last {dim} fields must be finite numbers. Correct or remove the line."
            raise source.error(problem, number) from None
        count += 1
        yield " ".join(word), vector
    if header and count != int(header[1]):
        problem = f"The header promises {header[1]} vectors, but {count} follow."
        raise source.error(f"{problem} Copy the file again, or correct the header.", first[0])


def _fields(line: str) -> list[str]:
    # Only these two separate fields: a word may be, or hold, any other white space.
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _binary_rows(source: Source, count: int, dim: int) -> WordVectors:
    with source.open() as file:
        file.readline()
        for number in range(1, count + 1):
            word = bytearray()
            while (byte := file.read(1)) not in b" " and len(word) < _LONGEST_WORD:
                word += byte
            numbers = file.read(4 * dim)
            if byte != b" " or len(numbers) < 4 * dim:
                raise source.error(f"Vector {number} of {count} is cut off. Copy the file again.")
            # The C tool cuts long words in the middle of a character.
            yield (
                word.lstrip(b"\n").decode(errors="backslashreplace"),
                np.frombuffer(numbers, "<f4"),
            )
        if file.read(_LONGEST_WORD).strip():
            raise source.error(f"More than the header's {count} vectors follow. Correct it.")
