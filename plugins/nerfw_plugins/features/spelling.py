"""Features of a word's characters. They run on every new word, so they build no strings."""

from collections.abc import Sequence

import numpy as np

from nerfw.native.arrays import CodePoints, Hashes, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import code_points, mix, slice_hash
from nerfw.plugin import Features, ValueFeatures, WindowOptions
from nerfw_plugins.features import AffixOptions, CharacterOptions
from nerfw_plugins.features.values import pack_in_lower_case

_LONGEST_SHAPE_RUN = 4
_LONGEST_WORD = 100
"""N-grams come from this many characters, or one long token would outweigh its neighbours."""


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        kinds = {"X": character.isupper(), "x": character.isalpha(), "0": character.isdecimal()}
        return self.setdefault(code, next((kind for kind in kinds if kinds[kind]), character))


class Shape(ValueFeatures[WindowOptions]):
    """`HbA1c` has the shape `XxX0x`: once with runs cut to one, and once with runs cut to four."""

    _shapes = _Shapes()

    def of_values(self, values: Sequence[str]) -> Features:
        codes = code_points("".join(values).translate(self._shapes))
        return Features.from_hashes(_shape_hashes(codes, bounds_of(list(map(len, values)))))


class Affixes(ValueFeatures[AffixOptions]):
    """Prefixes and suffixes of the word in lower case."""

    def of_values(self, values: Sequence[str]) -> Features:
        codes, bounds = pack_in_lower_case(values, accents=self.options.accents)
        hashes = _affix_hashes(codes, bounds, np.array(self.options.lengths))
        return Features.from_hashes(hashes, self.options.scale)


class CharacterNgrams(ValueFeatures[CharacterOptions]):
    """Runs of characters anywhere in the word."""

    def of_values(self, values: Sequence[str]) -> Features:
        codes, bounds = pack_in_lower_case(values, accents=self.options.accents)
        rows, hashes = _ngram_hashes(codes, bounds, np.array(self.options.lengths))
        return Features(rows, hashes, np.ones(len(hashes), np.float32))


@kernel
def _shape_hashes(codes: CodePoints, bounds: Ints) -> Hashes:
    hashes = np.empty((len(bounds) - 1, 2), np.uint64)
    for word in range(len(hashes)):
        short, long, run = np.uint64(1), np.uint64(2), 0
        for position in range(bounds[word], bounds[word + 1]):
            run = run + 1 if run and codes[position] == codes[position - 1] else 1
            if run == 1:
                short = mix(short, np.uint64(codes[position]))
            if run <= _LONGEST_SHAPE_RUN:
                long = mix(long, np.uint64(codes[position]))
        hashes[word, 0], hashes[word, 1] = short, long
    return hashes


@kernel
def _affix_hashes(codes: CodePoints, bounds: Ints, lengths: Ints) -> Hashes:
    hashes = np.zeros((len(bounds) - 1, 2 * len(lengths)), np.uint64)
    for word in range(len(hashes)):
        start, end = bounds[word], bounds[word + 1]
        for number, length in enumerate(lengths):
            if length <= end - start:
                hashes[word, 2 * number] = slice_hash(codes, start, start + length, np.int64(1))
                hashes[word, 2 * number + 1] = slice_hash(codes, end - length, end, np.int64(2))
    return hashes


@kernel
def _ngram_hashes(codes: CodePoints, bounds: Ints, lengths: Ints) -> tuple[Ints, Hashes]:
    hashes = np.empty(len(codes) * len(lengths), np.uint64)
    rows = np.zeros(len(bounds), np.int64)
    count = 0
    for word in range(len(bounds) - 1):
        end = min(bounds[word + 1], bounds[word] + _LONGEST_WORD)
        for length in lengths:
            for start in range(bounds[word], end - length + 1):
                hashes[count] = slice_hash(codes, start, start + length, np.int64(0))
                count += 1
        rows[word + 1] = count
    return rows, hashes[:count]
