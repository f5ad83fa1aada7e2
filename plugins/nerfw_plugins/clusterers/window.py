"""The clusters that may merge, and what each merge would cost in mutual information.

With f(x) = x ln x, bigram counts n, cluster sizes u, and d[a] the bigrams that cluster a is
part of, the information is, up to constants,

    sum of f(n[a, b])  -  sum of d[a] ln u[a].

Merging a and b pools each pair of counts that they have with a third cluster, which gains
f(x + y) - f(x) - f(y). So a change in one count changes the costs of two clusters only, and a
rare word changes few counts. Other clusters keep their lowest cost as a bound, and are only
looked at again when that bound is the lowest of all.
"""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel

Neighbours = tuple[Ints, Ints, Ints]
"""The (words, words) bigram counts as a CSR matrix: `indptr`, `indices` and `data`."""


class ClusterWindow(NamedTuple):
    """A cluster has a slot. A slot of size 0 is free. `new_window` has the arrays' shapes."""

    names: Ints
    """The word that names each cluster."""
    sizes: Floats
    """u."""
    degrees: Floats
    """d."""
    size_terms: Floats
    """d ln u."""
    bigrams: Ints
    """n, and its transpose."""
    gains: Floats
    """The gain from pooling the counts of a and b is `gains[a, b] + gains[b, a]`."""
    inner_gains: Floats
    """Corrects that for the four counts among a and b, which pool into one."""
    log_sizes: Floats
    """ln (u[a] + u[b])."""
    lower_bounds: Floats
    """No merge costs less than the lower bound of its two clusters."""
    parents: Ints
    """Leads from a word to the word that names its cluster."""
    slots: Ints
    """The slot of each word that names a cluster."""
    f_cache: Floats
    """f of small counts."""


def new_window(slots: int, words: int) -> ClusterWindow:
    small = np.arange(1 << 18, dtype=np.float64)
    return ClusterWindow(
        names=np.zeros(slots, np.int64),
        sizes=np.zeros(slots),
        degrees=np.zeros(slots),
        size_terms=np.zeros(slots),
        bigrams=np.zeros((2, slots, slots), np.int64),
        gains=np.zeros((slots, slots)),
        inner_gains=np.zeros((slots, slots)),
        log_sizes=np.zeros((slots, slots)),
        lower_bounds=np.full(slots, np.inf),
        parents=np.arange(words),
        slots=np.zeros(words, np.int64),
        f_cache=small * np.log(np.maximum(small, 1)),
    )


@kernel
def add_word(
    window: ClusterWindow, word: int, count: int, after: Neighbours, before: Neighbours
) -> None:
    """Give a word a free slot, and count its bigrams with the words that came before it."""
    slot = int(np.argmin(window.sizes))
    window.names[slot], window.slots[word], window.sizes[slot] = word, slot, count
    totals = np.zeros((2, len(window.sizes)), np.int64)
    for side, (indptr, others, counts) in enumerate((after, before)):
        for entry in range(indptr[word], indptr[word + 1]):
            name = np.int64(others[entry])
            if name <= word - side:  # A word next to itself counts on one side only.
                while window.parents[name] != name:
                    name = window.parents[name]
                totals[side, window.slots[name]] += counts[entry]
    for other in range(len(window.sizes)):
        if totals[0, other]:
            _count(window, slot, other, totals[0, other])
        if totals[1, other]:
            _count(window, other, slot, totals[1, other])
    _refresh(window, slot)


@kernel
def merge_cheapest(window: ClusterWindow) -> tuple[int, int]:
    """Merge the pair that loses least. Give the names of the larger and the smaller cluster."""
    one, another = _cheapest_pair(window)
    kept, joined = (one, another) if window.sizes[one] >= window.sizes[another] else (another, one)
    for other in range(len(window.sizes)):
        target = kept if other == joined else other
        count = window.bigrams[0, joined, other]
        if count:
            _count(window, joined, other, -count)
            _count(window, kept, target, count)
        count = window.bigrams[1, joined, other]
        if count:
            _count(window, other, joined, -count)
            _count(window, target, kept, count)
    window.sizes[kept] += window.sizes[joined]
    window.sizes[joined], window.lower_bounds[joined] = 0, np.inf
    window.parents[window.names[joined]] = window.names[kept]
    _refresh(window, kept)
    return window.names[kept], window.names[joined]


@kernel
def _cheapest_pair(window: ClusterWindow) -> tuple[int, int]:
    partners = np.full(len(window.sizes), -1)
    for changed in np.flatnonzero(window.lower_bounds == -np.inf):
        partners[changed] = _best_partner(window, int(changed))
    while True:
        slot = int(np.argmin(window.lower_bounds))
        if partners[slot] >= 0:
            return slot, partners[slot]
        partners[slot] = _best_partner(window, slot)


@kernel
def _f(f_cache: Floats, count: int) -> float:
    return float(f_cache[np.uint64(count)] if count < len(f_cache) else count * np.log(count))


@kernel
def _count(window: ClusterWindow, first: int, second: int, amount: int) -> None:
    """Add to the count of one bigram."""
    f_cache = window.f_cache
    old = window.bigrams[0, first, second]
    new = old + amount
    alone = _f(f_cache, new) - _f(f_cache, old)
    for side, (slot, neighbour) in enumerate(((first, second), (second, first))):
        gains, rivals = window.gains[slot], window.bigrams[1 - side, neighbour]
        for other in range(len(gains)):
            gains[other] += (
                _f(f_cache, new + rivals[other]) - _f(f_cache, old + rivals[other]) - alone
            )
        window.degrees[slot] += amount
        window.size_terms[slot] = window.degrees[slot] * np.log(window.sizes[slot])
        window.lower_bounds[slot] = -np.inf
    window.bigrams[0, first, second] = window.bigrams[1, second, first] = new


@kernel
def _refresh(window: ClusterWindow, slot: int) -> None:
    """Work out what depends on a cluster's size and on its bigrams with itself."""
    f_cache, n = window.f_cache, window.bigrams
    for other in range(len(window.sizes)):
        aa, ab = n[0, slot, slot], n[0, slot, other]
        ba, bb = n[1, slot, other], n[0, other, other]
        gain = _f(f_cache, aa + ab + ba + bb)
        for count, beside in ((aa, ab), (ab, bb), (bb, ba), (ba, aa)):
            gain += _f(f_cache, count) - _f(f_cache, count + beside)
        window.inner_gains[slot, other] = window.inner_gains[other, slot] = gain
        log_size = np.log(window.sizes[slot] + window.sizes[other])
        window.log_sizes[slot, other] = window.log_sizes[other, slot] = log_size
    window.size_terms[slot] = window.degrees[slot] * np.log(window.sizes[slot])
    window.lower_bounds[slot] = -np.inf


@kernel
def _best_partner(window: ClusterWindow, slot: int) -> int:
    """Find a cluster's cheapest merge, and make its bound exact."""
    lowest, partner = np.inf, -1
    for other in range(len(window.sizes)):
        cost = (window.degrees[slot] + window.degrees[other]) * window.log_sizes[slot, other]
        cost -= window.size_terms[other] + window.inner_gains[slot, other]
        cost -= window.gains[slot, other] + window.gains[other, slot]
        if cost < lowest and other != slot and window.sizes[other]:
            lowest, partner = cost, other
    window.lower_bounds[slot] = lowest - window.size_terms[slot]
    return partner
