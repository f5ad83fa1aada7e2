"""Candidates in two steps: each mention word's neighbours in the lexicon, then their names.

A neighbour is spelled alike, by the cosine of the trigram vectors, or is a substitute. A name's
rough score is

    sum over its words v that are neighbours of a mention word u:  likeness(u, v) |u| |v| / |name|

which is the cosine with the mention, but for a constant and the words that are not neighbours.
"""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.compiling import kernel_helper
from nerfw_plugins.stages.linker.index import CONCEPT, NOTE, NOTHING, IndexedNames, Lexicon, Queries

CANDIDATES = 16
_SPELLINGS, _LEAST_COSINE, _LEAST_LIKENESS = 12, 0.25, 0.2
_COMMONEST_TRIGRAM = 1500  # In words. Commoner ones tell little and cost most.
_NAMES_PER_WORD = 400  # The shortest, for the mention's own word. A neighbour gets its share.
_NAMES_COMPARED = 8  # Of each concept: the one that was found, and its shortest.
NEIGHBOURS, _LENDERS, _BORROWED = 32, 5, 3


class Neighbours(NamedTuple):
    """For each of U mention words, up to `NEIGHBOURS` words of the lexicon."""

    counts: Ints
    """(U,)"""
    words: Ints
    """(U, NEIGHBOURS), as is the next."""
    cosines: Floats
    replaces: Floats
    """(U, NEIGHBOURS, 2) How well it replaces the word: by all concepts, and by all but one."""
    norms: Floats
    """(U,) The length of the mention word's own vector."""

    @classmethod
    def blank(cls, count: int) -> "Neighbours":
        """A count of -1 says that a word's neighbours have not been looked for."""
        words = np.zeros((count, NEIGHBOURS), np.int32)
        replaces = np.zeros((count, NEIGHBOURS, 2), np.float32)
        cosines, norms = np.zeros((count, NEIGHBOURS), np.float32), np.zeros(count, np.float32)
        return cls(np.full(count, -1, np.int32), words, cosines, replaces, norms)


class Workspace(NamedTuple):
    """What the search of one batch of mentions writes to."""

    neighbours: Neighbours
    sums: Floats
    """(the larger of V and N,) Zeros between searches."""
    touched: Ints
    """Where `sums` is not zero."""
    best: Ints
    """(CANDIDATES,) The best names so far, one a concept, and in the next their scores."""
    scores: Floats
    compared: Ints
    """(_NAMES_COMPARED,) The names of one candidate's concept."""

    @classmethod
    def blank(cls, queries: Queries, lexicon: Lexicon, names: IndexedNames) -> "Workspace":
        size = max(len(lexicon.norms), len(names.norms))
        return cls(
            neighbours=Neighbours.blank(len(queries.known)),
            sums=np.zeros(size, np.float32),
            touched=np.empty(size + 1, np.int32),
            best=np.zeros(CANDIDATES, np.int32),
            scores=np.zeros(CANDIDATES, np.float32),
            compared=np.empty(_NAMES_COMPARED, np.int32),
        )


@kernel_helper
def _is_hidden(name: int, query: int, names: IndexedNames, queries: Queries) -> bool:
    hidden = queries.hidden
    kind = hidden.kinds[query]
    if kind == NOTHING:
        return False
    if kind == NOTE:
        return bool(hidden.only_documents[name] == hidden.documents[query])
    is_same_name = names.bags[name] == names.bags[queries.exact[query]]
    return bool(
        names.concepts[name] == hidden.concepts[query] and (is_same_name or kind == CONCEPT)
    )


@kernel_helper
def _substitutability(count: int, one: int, other: int, lexicon: Lexicon) -> float:
    """From 0 to 1: the concepts in which two words replace each other, against those with them."""
    if count <= 0:
        return 0.0
    mean = np.sqrt(lexicon.frequencies[one] * lexicon.frequencies[other])
    return float(np.sqrt(count / (mean + 1)))


@kernel_helper
def _keep_best(items: Ints, scores: Floats, size: int, item: int, score: float) -> int:
    """Insert into the `size` best so far, which are in falling order, and give their new number."""
    if size == len(items) and score <= scores[-1]:
        return size
    position = min(size, len(items) - 1)
    while position and scores[position - 1] < score:
        items[position], scores[position] = items[position - 1], scores[position - 1]
        position -= 1
    items[position], scores[position] = item, score
    return min(size + 1, len(items))


@kernel_helper
def _find_neighbours(word: int, queries: Queries, lexicon: Lexicon, workspace: Workspace) -> None:
    """Fill in one mention word's row."""
    neighbours, dots, touched = workspace.neighbours, workspace.sums, workspace.touched
    by_trigram, known = lexicon.by_trigram, queries.known[word]
    count, square = 0, np.float32(0)
    for entry in range(queries.trigrams.indptr[word], queries.trigrams.indptr[word + 1]):
        trigram = queries.trigrams.indices[entry]
        weight = lexicon.trigram_idf[trigram] ** 2
        square += weight
        if trigram < 0:
            continue
        start, end = by_trigram.indptr[trigram], by_trigram.indptr[trigram + 1]
        if end - start <= _COMMONEST_TRIGRAM:
            for other in by_trigram.indices[start:end]:
                touched[count] = other  # Written always and kept once: faster than a branch.
                count += dots[np.uint32(other)] == 0
                dots[np.uint32(other)] += weight
    norm = neighbours.norms[word] = np.sqrt(square)
    words, cosines, size = neighbours.words[word], neighbours.cosines[word], 0
    if known >= 0:
        words[0], cosines[0], size = known, 1, 1
    for other in touched[:count]:
        dot, product = dots[np.uint32(other)], norm * lexicon.norms[np.uint32(other)]
        dots[np.uint32(other)] = 0
        if dot >= np.float32(_LEAST_COSINE) * product and other != known:
            cosine = min(dot / product, 0.99)
            size = _keep_best(words[:_SPELLINGS], cosines[:_SPELLINGS], size, other, cosine)
    # A word also borrows the substitutes of those spelled like it, as a compound does its parts'.
    substitutes, replaces = lexicon.substitutes, neighbours.replaces[word]
    for lender in range(min(size, _LENDERS)):
        start, end = substitutes.indptr[words[lender]], substitutes.indptr[words[lender] + 1]
        for entry in range(start, end if words[lender] == known else min(end, start + _BORROWED)):
            other, position = substitutes.indices[entry], 0
            while position < size and words[position] != other:
                position += 1
            if position < NEIGHBOURS:
                words[position], size = other, max(size, position + 1)
                for discount in range(2):
                    times = lexicon.substitutions[entry] - discount
                    likeness = _substitutability(times, words[lender], other, lexicon)
                    likeness *= cosines[lender]
                    replaces[position, discount] = max(replaces[position, discount], likeness)
    neighbours.counts[word] = size


@kernel_helper
def _is_allowed(name: int, query: int, names: IndexedNames, queries: Queries) -> bool:
    allows: Flags = queries.label_allows[query]
    fits = allows[names.concept_labels[names.concepts[name]]]
    return bool(fits) and not _is_hidden(name, query, names, queries)


@kernel_helper
def _offer(best: Ints, scores: Floats, size: int, name: int, score: float, concepts: Ints) -> int:
    """As `_keep_best`, with one name for each concept."""
    for position in range(size):
        if concepts[best[position]] == concepts[name]:
            if scores[position] >= score:
                return size
            size -= 1
            for later in range(position, size):
                best[later], scores[later] = best[later + 1], scores[later + 1]
            break
    return _keep_best(best, scores, size, name, score)


@kernel_helper
def exact_names(query: int, queries: Queries, names: IndexedNames, workspace: Workspace) -> int:
    """Put in `workspace.best` the names with the mention's very words. Gives their number."""
    first, size, best, scores = queries.exact[query], 0, workspace.best, workspace.scores
    name = first
    while 0 <= name < len(names.bags) and names.bags[name] == names.bags[first]:
        if _is_allowed(name, query, names, queries):
            as_spelled = names.spellings[name] == queries.spellings[query]
            score = names.notes[name] + (names.origins[name] + 3 * as_spelled) / 6
            size = _offer(best, scores, size, name, score, names.concepts)
        name += 1
    return size


@kernel_helper
def names_to_compare(
    query: int, found: int, queries: Queries, names: IndexedNames, workspace: Workspace
) -> int:
    """Put a found name and its concept's shortest in `workspace.compared`, and count them."""
    concept, by_concept, compared = names.concepts[found], names.by_concept, workspace.compared
    compared[0], count = found, 1
    for name in by_concept.indices[by_concept.indptr[concept] : by_concept.indptr[concept + 1]]:
        if count == len(compared):
            break
        if name != found and not _is_hidden(name, query, names, queries):
            compared[count] = name
            count += 1
    return count


@kernel_helper
def similar_names(
    query: int,
    words: Ints,
    queries: Queries,
    lexicon: Lexicon,
    names: IndexedNames,
    workspace: Workspace,
) -> int:
    """As `exact_names`, by rough score."""
    neighbours, sums, touched, best, scores, _ = workspace
    for word in words:
        if neighbours.counts[word] < 0:
            _find_neighbours(word, queries, lexicon, workspace)
    by_word, count = names.by_word, 0
    for word in words:
        for position in range(neighbours.counts[word]):
            other = neighbours.words[word, position]
            replaces = neighbours.replaces[word, position, 1]
            likeness = max(neighbours.cosines[word, position], replaces)
            if likeness < _LEAST_LIKENESS:
                continue
            gain = np.float32(likeness * neighbours.norms[word] * lexicon.norms[other])
            start = by_word.indptr[other]
            end = min(by_word.indptr[other + 1], start + int(_NAMES_PER_WORD * likeness**2))
            for name in by_word.indices[start:end]:
                touched[count] = name
                count += sums[np.uint32(name)] == 0
                sums[np.uint32(name)] += gain
    size, least = 0, np.float32(0)
    for name in touched[:count]:
        total, norm = sums[np.uint32(name)], names.norms[np.uint32(name)]
        sums[np.uint32(name)] = 0
        if total > least * norm and _is_allowed(name, query, names, queries):
            size = _offer(best, scores, size, name, total / norm, names.concepts)
            least = scores[-1] if size == CANDIDATES else least
    return size
