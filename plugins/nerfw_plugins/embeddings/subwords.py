"""Vectors for unknown words, from their character n-grams as fastText hashes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import Flags, Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.plugin import EmbeddingSource, OptionsT, State
from nerfw.plugin.part import prefixed, under


@dataclass(frozen=True, eq=False)
class Subwords:
    """Vectors of character n-grams, from which a word's is composed."""

    min_n: int
    max_n: int
    lowercase: bool
    rows: Ints
    """Each bucket's row in `table`, or -1 if it has learned nothing."""
    table: Floats

    @classmethod
    def of(cls, min_n: int, max_n: int, lowercase: bool, used: Flags, table: Floats) -> "Subwords":
        """`table` has a row for each bucket that is `used`."""
        rows = np.where(used, np.cumsum(used, dtype=np.int32) - 1, -1)
        return cls(min_n, max_n, lowercase, rows, table)

    def vectors(self, words: Sequence[str]) -> Floats:
        """The mean of each word's n-grams."""
        words = [word.lower() for word in words] if self.lowercase else words
        bounds, buckets = ngram_buckets(words, self.min_n, self.max_n, len(self.rows))
        return _means(bounds, self.rows[buckets], self.table)


class SubwordSource(EmbeddingSource[OptionsT]):
    """A source that may compose the vectors of unknown words."""

    subwords: Subwords | None = None

    def of_unknown(self, values: Sequence[str]) -> Floats:
        return self.subwords.vectors(values) if self.subwords else super().of_unknown(values)

    def state(self) -> State:
        fields = vars(self.subwords) if self.subwords else {}
        return {**super().state(), **prefixed("subwords.", fields)}

    def restore(self, state: State) -> None:
        super().restore(state)
        fields = under("subwords.", state)
        self.subwords = Subwords(**fields) if fields else None


def from_gensim(vectors: Any, *, lowercase: bool) -> Subwords:
    """Keep the buckets that were trained. The others hold only their random start."""
    lengths = vectors.min_n, vectors.max_n
    used = np.zeros(vectors.bucket, np.bool_)
    used[ngram_buckets(vectors.index_to_key, *lengths, vectors.bucket)[1]] = True
    return Subwords.of(*lengths, lowercase, used, vectors.vectors_ngrams[used])


def ngram_buckets(words: Sequence[str], min_n: int, max_n: int, count: int) -> tuple[Ints, Ints]:
    """Each word's bounds among the buckets, and the bucket of every n-gram."""
    encoded = [f"<{word}>".encode(errors="surrogatepass") for word in words]
    text = np.frombuffer(b"".join(encoded), np.int8)
    return _hash_ngrams(text, bounds_of(list(map(len, encoded))), min_n, max_n, count)


@kernel
def _hash_ngrams(
    text: NDArray[np.int8], word_bounds: Ints, min_n: int, max_n: int, count: int
) -> tuple[Ints, Ints]:
    """32-bit FNV-1a over signed UTF-8 bytes. Bytes below -64 continue a character."""
    bounds = np.zeros(len(word_bounds), np.int64)
    buckets = np.empty(len(text) * max(max_n - min_n + 1, 0), np.int32)
    found = 0
    for word in range(len(word_bounds) - 1):
        first, end = word_bounds[word], word_bounds[word + 1]
        for start in range(first, end):
            if text[start] < -64:
                continue
            code, length = np.uint32(2166136261), 0
            for place in range(start, end):
                code = np.uint32((code ^ np.uint32(np.int32(text[place]))) * 16777619)
                if place + 1 < end and text[place + 1] < -64:
                    continue
                length += 1
                if length > max_n:
                    break
                if length >= min_n and (length > 1 or first < start < end - 1):
                    buckets[found] = code % np.uint32(count)
                    found += 1
        bounds[word + 1] = found
    return bounds, buckets[:found]


@kernel
def _means(bounds: Ints, rows: Ints, table: Floats) -> Floats:
    means = np.zeros((len(bounds) - 1, table.shape[1]), np.float32)
    for word, mean in enumerate(means):
        word_rows = rows[bounds[word] : bounds[word + 1]]
        for row in word_rows:
            if row >= 0:
                for column in range(len(mean)):
                    mean[column] += table[row, column]
        mean /= np.float32(max(len(word_rows), 1))
    return means
