"""The names of all concepts, indexed by their words, and the words by their trigrams.

A phrase's TF-IDF vector is the sum of its words' vectors, and a word's vector has the weight

    idf(g) = ln((1 + N) / (1 + occurrences of g in the N names)) + 1, at least 1

for each of its trigrams g. So only words need trigrams, which keeps the index small.
Sizes: N names, V words, G trigrams, C concepts.
"""

from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Floats, Hashes, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable, pair_hashes
from nerfw.plugin import State
from nerfw_plugins.stages.linker.phrases import Lists, StemmedPhrases
from nerfw_plugins.stages.linker.synonymy import count_distinct, learn_synonymy

MENTIONED, LISTED, PREFERRED = range(3)
"""Where a name comes from: only the gold, a list, or a list that has it first."""
NOTHING, NAME, CONCEPT, NOTE = range(4)
"""What training hides from a mention, so that it is as hard as a new one."""


class Lexicon(NamedTuple):
    """What kernels know of the words."""

    trigram_idf: Floats
    """(G + 1,) The last is that of a trigram that no name has."""
    trigrams: Lists
    """(V rows)"""
    by_trigram: Lists
    """(G rows) The words that have it."""
    norms: Floats
    """(V,) The length of each word's vector."""
    idf: Floats
    """(V + 1,) By the concepts that have the word. The last is that of an unknown word."""
    frequencies: Ints
    """(V,) The concepts that have the word."""
    substitutes: Lists
    substitutions: Ints
    drops: Ints
    """These three are as in `Synonymy`."""


class IndexedNames(NamedTuple):
    """What kernels know of the names. They are in order of length, then of `bags`."""

    words: Lists
    """(N rows)"""
    by_word: Lists
    """(V rows) The names that have it, so the shortest first."""
    by_concept: Lists
    """(C rows)"""
    bags: Hashes
    """(N,) A hash of the words in any order."""
    spellings: Hashes
    norms: Floats
    """(N,) The length of each name's vector."""
    concepts: Ints
    origins: Ints
    notes: Ints
    """(N,) In how many training documents the name has this concept."""
    concept_notes: Ints
    """(C,) In how many the concept has any name."""
    concept_labels: Ints
    """(C,)"""


class Hidden(NamedTuple):
    """For Q mentions whose concept is known. When tagging, `kinds` is all `NOTHING`."""

    kinds: Ints
    concepts: Ints
    documents: Ints
    only_documents: Ints
    """(N,) The only training document that a name comes from, or -1."""


class Queries(NamedTuple):
    """Q mentions, with U distinct words, in the index's terms."""

    words: Lists
    """(Q rows) Numbers of those U words."""
    known: Ints
    """(U,) Each one's number in the lexicon, or -1."""
    trigrams: Lists
    """(U rows) Numbers of the lexicon's trigrams, or -1."""
    exact: Ints
    """(Q,) The first name with the same bag of words, or -1."""
    spellings: Hashes
    label_allows: Flags
    """(Q, labels) Whether a concept of that label may be the mention's."""
    hidden: Hidden


class ConceptIndex:
    """Made from the state that `build_index` gives. The inverted lists are quick to derive."""

    def __init__(self, state: State, concept_labels: Ints) -> None:
        def rows(name: str) -> Lists:
            return Lists(state[f"{name}.indptr"], state[f"{name}.indices"])

        self._words, self._trigrams = HashTable(state["words"]), HashTable(state["trigrams"])
        self._bags = HashTable(state["bags"])
        trigrams, words, concepts = rows("word_trigrams"), rows("name_words"), state["concepts"]
        frequencies = state["frequencies"]
        idf = np.log((1 + len(concept_labels)) / (1 + np.append(frequencies, 0))) + 1
        self.lexicon = Lexicon(
            trigram_idf=state["trigram_idf"],
            trigrams=trigrams,
            by_trigram=trigrams.transposed(len(self._trigrams)),
            norms=state["word_norms"],
            idf=idf.astype(np.float32),
            frequencies=frequencies,
            substitutes=rows("substitutes"),
            substitutions=state["substitutions"],
            drops=state["drops"],
        )
        by_concept = Lists(np.arange(len(concepts) + 1), concepts).transposed(len(concept_labels))
        self.names = IndexedNames(
            words=words,
            by_word=words.transposed(len(self._words)),
            by_concept=by_concept,
            bags=state["bags"],
            spellings=state["spellings"],
            norms=state["name_norms"],
            concepts=concepts,
            origins=state["origins"],
            notes=state["notes"],
            concept_notes=state["concept_notes"],
            concept_labels=concept_labels,
        )

    def has_words(self, phrases: StemmedPhrases) -> Flags:
        """Whether names have all the words of each phrase."""
        known = self._words.find(phrases.hashes()[0])[phrases.rows.indices] >= 0
        found = np.diff(bounds_of(known)[phrases.rows.indptr])
        return np.asarray((found == phrases.rows.lengths) & (found > 0))

    def queries(
        self, phrases: StemmedPhrases, label_allows: Flags, hidden: Hidden | None = None
    ) -> Queries:
        (word_hashes, bags), (indptr, trigrams) = phrases.hashes(), phrases.trigrams()
        exact = np.append(self._bags.firsts, -1)[self._bags.find(bags)]
        known_trigrams = Lists(indptr, self._trigrams.find(trigrams))
        known_words = self._words.find(word_hashes)
        hidden = hidden or Hidden(*np.full((4, len(exact)), NOTHING, np.int32))
        return Queries(
            phrases.rows,
            known_words,
            known_trigrams,
            exact,
            phrases.spellings,
            label_allows,
            hidden,
        )


def build_index(
    phrases: StemmedPhrases, concepts: Ints, origins: Ints, documents: Ints, concept_count: int
) -> tuple[dict[str, Any], Ints]:
    """Merge the phrases that are one name of one concept, and index them.

    `documents` has the training document of each phrase, or -1. Gives the state, and for each name
    the only document that it comes from, or -1. All is in order of hash, and so not of the notes.
    """
    word_hashes, bags = phrases.hashes()
    identities = pair_hashes(phrases.spellings, concepts.astype(np.uint64))
    order = np.lexsort([identities, bags, phrases.rows.lengths])
    order = order[phrases.rows.lengths[order] > 0]
    distinct = HashTable(identities[order])
    kept, size = order[distinct.firsts], len(distinct)
    name_origins = np.zeros(size, np.int8)
    np.maximum.at(name_origins, distinct.ids, origins[order])

    in_gold = documents[order] >= 0
    gold_names, gold_documents = distinct.ids[in_gold], documents[order][in_gold]
    notes = count_distinct(gold_names, gold_documents, size)
    only_documents = np.full(size, -1, np.int32)
    only_documents[gold_names] = gold_documents
    only_documents[(notes != 1) | (name_origins != MENTIONED)] = -1
    concept_notes = count_distinct(concepts[order][in_gold], gold_documents, concept_count)

    by_hash = np.argsort(word_hashes)
    words, word_hashes = phrases.rows.take(kept), word_hashes[by_hash]
    words = Lists(words.indptr, np.argsort(by_hash).astype(np.int32)[words.indices])
    indptr, trigram_hashes = phrases.trigrams()
    distinct_trigrams, numbers = np.unique(trigram_hashes, return_inverse=True)
    trigrams = Lists(indptr, numbers.astype(np.int32)).take(by_hash)
    uses = np.repeat(np.bincount(words.indices, minlength=len(by_hash)), trigrams.lengths)
    occurrences = np.bincount(trigrams.indices, uses, len(distinct_trigrams) + 1)
    idf = np.maximum(np.log((1 + size) / (1 + occurrences)) + 1, 1).astype(np.float32)
    alone = Lists(np.arange(len(by_hash) + 1), np.arange(len(by_hash), dtype=np.int32))
    concepts = concepts[kept].astype(np.int32)
    frequencies = count_distinct(words.indices, np.repeat(concepts, words.lengths), len(by_hash))
    synonymy = learn_synonymy(words, bags[kept], concepts, word_hashes, frequencies)
    matrices = {"word_trigrams": trigrams, "name_words": words, "substitutes": synonymy.substitutes}
    state = {
        "words": word_hashes,
        "trigrams": distinct_trigrams,
        "trigram_idf": idf,
        "word_norms": _norms(alone, trigrams, idf),
        "frequencies": frequencies,
        "substitutions": synonymy.substitutions,
        "drops": synonymy.drops,
        "bags": bags[kept],
        "spellings": phrases.spellings[kept],
        "name_norms": _norms(words, trigrams, idf),
        "concepts": concepts,
        "origins": name_origins,
        "notes": notes,
        "concept_notes": concept_notes,
    }
    for name, rows in matrices.items():
        state |= {f"{name}.indptr": rows.indptr, f"{name}.indices": rows.indices}
    return state, only_documents


@kernel
def _norms(phrases: Lists, trigrams: Lists, idf: Floats) -> Floats:
    """The length of each phrase's vector."""
    norms = np.zeros(len(phrases.indptr) - 1, np.float32)
    vector = np.zeros(len(idf), np.float32)
    for phrase in range(len(norms)):
        words = phrases.indices[phrases.indptr[phrase] : phrases.indptr[phrase + 1]]
        for word in words:
            for trigram in trigrams.indices[trigrams.indptr[word] : trigrams.indptr[word + 1]]:
                vector[trigram] += idf[trigram]
        for word in words:
            for trigram in trigrams.indices[trigrams.indptr[word] : trigrams.indptr[word + 1]]:
                norms[phrase] += vector[trigram] ** 2
                vector[trigram] = 0
    return np.sqrt(norms)
