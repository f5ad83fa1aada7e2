"""Finds each mention's candidate concepts, and describes each by a row of numbers."""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import borrowing_kernel, kernel_helper
from nerfw_plugins.stages.linker import comparing as columns
from nerfw_plugins.stages.linker.comparing import (
    COLUMNS,
    SpreadMention,
    clear,
    compare_concept,
    spread,
)
from nerfw_plugins.stages.linker.index import (
    LISTED,
    NOTE,
    NOTHING,
    PREFERRED,
    ConceptIndex,
    Hidden,
    IndexedNames,
    Lexicon,
    Queries,
)
from nerfw_plugins.stages.linker.search import (
    CANDIDATES,
    Workspace,
    exact_names,
    names_to_compare,
    similar_names,
)

_FULL_FOR_EXACT = (
    *(columns.MATCH, columns.COSINE, columns.BEST_COSINE, columns.MEAN_MATCH, columns.IS_EXACT),
    *(columns.MENTION_COVERAGE, columns.NAME_COVERAGE, columns.SPELLED_COVERAGE),
    *(columns.JOINT_TRIGRAMS, columns.JOINT_COVERAGE),
)


class CandidateConcepts(NamedTuple):
    """Mention `q` has the K candidates from `indptr[q]` up to `indptr[q + 1]`."""

    indptr: Ints
    concepts: Ints
    """(K,)"""
    evidence: Floats
    """(K, COLUMNS)"""


def find_candidates(index: ConceptIndex, queries: Queries) -> CandidateConcepts:
    count, lexicon, names = len(queries.exact), index.lexicon, index.names
    most = count * CANDIDATES
    found = CandidateConcepts(
        np.zeros(count + 1, np.int64),
        np.empty(most, np.int32),
        np.zeros((most, COLUMNS), np.float32),
    )
    workspace, mention = Workspace.blank(queries, lexicon, names), SpreadMention.blank(lexicon)
    _describe(queries, lexicon, names, workspace, mention, found)
    size = found.indptr[-1]
    return CandidateConcepts(found.indptr, found.concepts[:size], found.evidence[:size])


@borrowing_kernel
def _describe(
    queries: Queries,
    lexicon: Lexicon,
    names: IndexedNames,
    workspace: Workspace,
    mention: SpreadMention,
    found: CandidateConcepts,
) -> None:
    """Fill in `found`. A mention that has the very words of some name gets no other candidates."""
    hidden, best = queries.hidden, workspace.best
    for query in range(len(queries.exact)):
        words = queries.words.indices[queries.words.indptr[query] : queries.words.indptr[query + 1]]
        first, size = found.indptr[query], exact_names(query, queries, names, workspace)
        rows = found.evidence[first:]
        for number in range(size):
            for column in _FULL_FOR_EXACT:
                rows[number, column] = 1
            rows[number, columns.IN_ORDER] = (
                names.spellings[best[number]] == queries.spellings[query]
            )
        if len(words) and not size:
            size = similar_names(query, words, queries, lexicon, names, workspace)
            extent = spread(query, words, queries, lexicon, workspace.neighbours, mention)
            answer = -1 if hidden.kinds[query] == NOTHING else hidden.concepts[query]
            for number in range(size):
                count = names_to_compare(query, best[number], queries, names, workspace)
                compared = workspace.compared[:count]
                discount = int(names.concepts[best[number]] == answer)
                best[number] = compare_concept(
                    compared, discount, lexicon, names, mention, extent, rows[number]
                )
            clear(words, queries, workspace.neighbours, mention)
        for number in range(size):
            found.concepts[first + number] = names.concepts[best[number]]
            _add_counts(query, best[number], names, hidden, rows[number])
        _add_mention(words, queries, rows[:size])
        found.indptr[query + 1] = first + size


@kernel_helper
def _add_counts(query: int, name: int, names: IndexedNames, hidden: Hidden, row: Floats) -> None:
    """What the lists and the gold say of the name, without the mention's own document."""
    concept, origin = names.concepts[name], names.origins[name]
    from_here = hidden.kinds[query] == NOTE and hidden.concepts[query] == concept
    notes = names.notes[name] - (from_here and row[columns.IS_EXACT] > 0)
    row[columns.IS_LISTED], row[columns.IS_PREFERRED] = origin >= LISTED, origin == PREFERRED
    row[columns.NAME_NOTES] = np.log(1 + max(notes, 0)) / 2
    row[columns.CONCEPT_NOTES] = np.log(1 + max(names.concept_notes[concept] - from_here, 0)) / 2


@kernel_helper
def _add_mention(words: Ints, queries: Queries, rows: Floats) -> None:
    letters, best = 1, np.float32(0)
    for word in words:
        letters += queries.trigrams.indptr[word + 1] - queries.trigrams.indptr[word]
    for number in range(len(rows)):
        best = max(best, rows[number, columns.MATCH])
    length = np.log(letters) / 3
    for number in range(len(rows)):
        rows[number, columns.BEHIND_BEST] = 4 * (best - rows[number, columns.MATCH])
        rows[number, columns.MENTION_LENGTH] = length
        rows[number, columns.MENTION_WORDS] = 1 / len(words)
