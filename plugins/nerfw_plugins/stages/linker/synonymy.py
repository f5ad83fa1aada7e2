"""What a terminology's own synonyms tell of words.

Where two names of one concept differ in one word, those words can replace each other, as "renal"
and "kidney" do. Where one name is another less a word, that word can be dropped. Both are counted
in concepts, and found by sorting the hashes of each name less each of its words.
"""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Hashes, Ints, bounds_of, ranges
from nerfw.native.hashing import pair_hashes
from nerfw_plugins.stages.linker.phrases import Lists

_MOST_SUBSTITUTES = 12
_LARGEST_GROUP = 6  # Pairs grow with its square.


class Synonymy(NamedTuple):
    """For V words."""

    substitutes: Lists
    """(V rows) Each word's most frequent substitutes."""
    substitutions: Ints
    """For each entry of `substitutes`, the concepts in which the one replaces the other."""
    drops: Ints
    """(V,) The concepts in which the word can be dropped."""


def learn_synonymy(
    names: Lists, bags: Hashes, concepts: Ints, word_hashes: Hashes, frequencies: Ints
) -> Synonymy:
    """`names` has N rows of word numbers. `bags` and `concepts` are (N,), the other two (V,)."""
    size = len(word_hashes)
    with_synonyms = np.flatnonzero(np.bincount(concepts)[concepts] > 1)
    names, bags, concepts = names.take(with_synonyms), bags[with_synonyms], concepts[with_synonyms]
    words, owners = names.indices.astype(np.int64), np.repeat(concepts, names.lengths)
    remainders = np.repeat(bags, names.lengths) - word_hashes[words]
    remainders = pair_hashes(remainders, owners.astype(np.uint64))

    droppable = np.isin(remainders, pair_hashes(bags, concepts.astype(np.uint64)))
    drops = count_distinct(words[droppable], owners[droppable], size)

    order = np.argsort(remainders, kind="stable")
    remainders, words, owners = remainders[order], words[order], owners[order]
    pairs, pair_owners = [], []
    for distance in range(1, _LARGEST_GROUP):
        same = np.flatnonzero(remainders[distance:] == remainders[:-distance])
        same = same[words[same] != words[same + distance]]
        first, second = words[same], words[same + distance]
        pairs += [first * size + second, second * size + first]
        pair_owners += [owners[same]] * 2
    distinct, counts = _count_distinct(np.concatenate(pairs), np.concatenate(pair_owners))
    lengths = np.bincount(distinct // size, minlength=size)
    # A frequent word replaces many by chance, and one concept alone is weak evidence.
    by_count = np.lexsort(
        [-(counts - 0.5) / np.sqrt(frequencies[distinct % size]), distinct // size]
    )
    kept_lengths = np.minimum(lengths, _MOST_SUBSTITUTES)
    kept = by_count[ranges(bounds_of(lengths)[:-1], kept_lengths)]
    substitutes = Lists(bounds_of(kept_lengths), (distinct[kept] % size).astype(np.int32))
    return Synonymy(substitutes, counts[kept].astype(np.int32), drops)


def count_distinct(items: Ints, partners: Ints, size: int) -> Ints:
    """(size,) For each number below `size`, the distinct partners that it has in these pairs."""
    distinct, counts = _count_distinct(items, partners)
    totals = np.zeros(size, np.int32)
    totals[distinct] = counts
    return totals


def _count_distinct(items: Ints, partners: Ints) -> tuple[Ints, Ints]:
    """The distinct items, sorted, and the number of distinct partners that each has."""
    hashes = pair_hashes(items.astype(np.uint64), partners.astype(np.uint64))
    return np.unique(items[np.unique(hashes, return_index=True)[1]], return_counts=True)
