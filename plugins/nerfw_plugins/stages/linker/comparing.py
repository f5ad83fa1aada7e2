"""Compares a mention with the names of one concept, and fills in that candidate's row of evidence.

A name is compared in two ways: by the cosine of the trigram vectors, and by aligning each word with
its likest on the other side. A side's coverage is the idf-weighted mean of those likenesses. The
name with the best

    match = (cosine + 2 mention_coverage name_coverage / (mention_coverage + name_coverage)) / 2

speaks for the concept, beside what all its names cover together.
"""

from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Hashes, Ints
from nerfw.native.compiling import kernel_helper
from nerfw_plugins.stages.linker.index import IndexedNames, Lexicon, Queries
from nerfw_plugins.stages.linker.search import NEIGHBOURS, Neighbours

# The columns of a candidate's row. First those of its best name,
MATCH, COSINE, MENTION_COVERAGE, NAME_COVERAGE, SPELLED_COVERAGE = range(5)
MENTION_LEFT, NAME_LEFT, MENTION_SHORT_LEFT, NAME_SHORT_LEFT, IN_ORDER = range(5, 10)
IS_EXACT, IS_LISTED, IS_PREFERRED, NAME_NOTES = range(10, 14)
# then those of all its names, and those of the mention.
BEST_COSINE, MEAN_MATCH, JOINT_TRIGRAMS, JOINT_COVERAGE, NAME_COUNT, CONCEPT_NOTES = range(14, 20)
BEHIND_BEST, MENTION_LENGTH, MENTION_WORDS, IS_SYNONYM = range(20, 24)
COLUMNS = 24

_ALIGNED = 24  # Further words of a mention count in the cosine alone.
_SHORT = 2  # Such words, as in "type 2" or "hepatitis B", weigh little and decide much.
_ONE = np.uint64(1)


class Extent(NamedTuple):
    """The numbers that go with a `SpreadMention`."""

    stamp: int
    """One more than the mention's number."""
    aligned: int
    """How many of its words are aligned."""
    norm: float
    """The length of its vector."""


class SpreadMention(NamedTuple):
    """The mention in hand, spread over the lexicon so that a name's words are quick to look up."""

    vector: Floats
    """(G + 1,) Its weight for each trigram, over its vector's length."""
    bits: Hashes
    """(G + 1,) A bit for each of its trigrams. Past 64, they share."""
    bit_weights: Floats
    """(64,) Each bit's share of the squared length."""
    known: Ints
    """(_ALIGNED,) Its words' numbers in the lexicon, and in the next two what they weigh."""
    shares: Floats
    is_short: Floats
    rows: Ints
    """(V,) A neighbour's row in the next two. 0 is for all other words."""
    cosines: Floats
    """(rows, _ALIGNED) With each of the mention's words."""
    likenesses: Floats
    """(rows, _ALIGNED, 2) By spelling or as a substitute, with each `discount`."""
    stamps: Ints
    """(V,) That of the last mention for which the next two were computed."""
    word_dots: Floats
    word_bits: Hashes
    coverage: Floats
    """(3, _ALIGNED) Of its words: by the name in hand, by that name's spelling, by any name."""

    @classmethod
    def blank(cls, lexicon: Lexicon) -> "SpreadMention":
        trigrams, words = len(lexicon.trigram_idf), len(lexicon.norms)
        table = 1 + _ALIGNED * NEIGHBOURS, _ALIGNED
        return cls(
            vector=np.zeros(trigrams, np.float32),
            bits=np.zeros(trigrams, np.uint64),
            bit_weights=np.zeros(64, np.float32),
            known=np.zeros(_ALIGNED, np.int32),
            shares=np.zeros(_ALIGNED, np.float32),
            is_short=np.zeros(_ALIGNED, np.float32),
            rows=np.zeros(words, np.int16),
            cosines=np.empty(table, np.float32),
            likenesses=np.empty((*table, 2), np.float32),
            stamps=np.zeros(words, np.int32),
            word_dots=np.empty(words, np.float32),
            word_bits=np.empty(words, np.uint64),
            coverage=np.zeros((3, _ALIGNED), np.float32),
        )


@kernel_helper
def spread(
    query: int,
    words: Ints,
    queries: Queries,
    lexicon: Lexicon,
    neighbours: Neighbours,
    mention: SpreadMention,
) -> Extent:
    """Fill in the mention."""
    trigrams, bit, square, bits_total = queries.trigrams, 0, 0.0, 0.0
    for position in range(64):
        mention.bit_weights[position] = 0
    for word in words:
        for trigram in trigrams.indices[trigrams.indptr[word] : trigrams.indptr[word + 1]]:
            idf = lexicon.trigram_idf[trigram]
            square += idf * (idf + (2 * mention.vector[trigram] if trigram >= 0 else 0))
            mention.vector[trigram] += idf
            mention.bits[trigram] |= _ONE << np.uint64(bit % 64)
            mention.bit_weights[bit % 64] += idf * idf
            bit, bits_total = bit + 1, bits_total + idf * idf
    for position in range(64):
        mention.bit_weights[position] /= bits_total
    aligned, last_row, total = min(len(words), _ALIGNED), 0, 0.0
    for column in range(aligned):
        total += lexicon.idf[queries.known[words[column]]]
    for column in range(aligned):
        word = words[column]
        mention.known[column] = queries.known[word]
        mention.shares[column] = lexicon.idf[queries.known[word]] / total
        mention.is_short[column] = trigrams.indptr[word + 1] - trigrams.indptr[word] <= _SHORT
        for position in range(neighbours.counts[word]):
            other = neighbours.words[word, position]
            if not mention.rows[other]:
                last_row += 1
                mention.rows[other] = last_row
                for cleared in range(aligned):
                    mention.cosines[last_row, cleared] = 0
                    mention.likenesses[last_row, cleared, 0] = 0
                    mention.likenesses[last_row, cleared, 1] = 0
            row, cosine = mention.rows[other], neighbours.cosines[word, position]
            mention.cosines[row, column] = cosine
            for discount in range(2):
                replaces = neighbours.replaces[word, position, discount]
                mention.likenesses[row, column, discount] = max(cosine, replaces)
    return Extent(query + 1, aligned, np.sqrt(square))


@kernel_helper
def clear(words: Ints, queries: Queries, neighbours: Neighbours, mention: SpreadMention) -> None:
    """The reverse of `spread`."""
    trigrams = queries.trigrams
    for word in words:
        for trigram in trigrams.indices[trigrams.indptr[word] : trigrams.indptr[word + 1]]:
            mention.vector[trigram], mention.bits[trigram] = 0, 0
        for other in neighbours.words[word, : neighbours.counts[word]]:
            mention.rows[other] = 0


@kernel_helper
def compare_concept(
    compared: Ints,
    discount: int,
    lexicon: Lexicon,
    names: IndexedNames,
    mention: SpreadMention,
    extent: Extent,
    row: Floats,
) -> int:
    """Fill in `row` (COLUMNS,) from some names of one concept, and give the best of them.

    `discount` is taken off the counts of synonymy: a training mention is among the synonyms, and
    must not vouch for its own words.
    """
    stamp, aligned, norm = extent
    covered, spelled, jointly = mention.coverage[0], mention.coverage[1], mention.coverage[2]
    best, joint_bits, row[MATCH] = compared[0], np.uint64(0), -1
    for column in range(aligned):
        jointly[column] = 0
    for name in compared:
        words = names.words.indices[names.words.indptr[name] : names.words.indptr[name + 1]]
        dot, bits = _overlap(words, stamp, lexicon, mention)
        name_coverage, name_left, short_left, in_order = _align(
            words, aligned, discount, lexicon, mention
        )
        joint_bits |= bits
        coverage = 0.0
        for column in range(aligned):
            coverage += mention.shares[column] * covered[column]
            jointly[column] = max(jointly[column], covered[column])
        cosine = dot / (norm * names.norms[name])
        match = cosine / 2 + coverage * name_coverage / (coverage + name_coverage + 1e-9)
        row[MEAN_MATCH] += match / len(compared)
        row[BEST_COSINE] = max(row[BEST_COSINE], cosine)
        if match > row[MATCH]:
            best, row[MATCH], row[COSINE], row[IN_ORDER] = name, match, cosine, in_order
            row[MENTION_COVERAGE], row[NAME_COVERAGE] = coverage, name_coverage
            row[NAME_LEFT], row[NAME_SHORT_LEFT] = name_left, min(short_left, 2)
            row[SPELLED_COVERAGE] = row[MENTION_LEFT] = row[MENTION_SHORT_LEFT] = 0
            for column in range(aligned):
                row[SPELLED_COVERAGE] += mention.shares[column] * spelled[column]
                weight = _weight(mention.known[column], discount, lexicon)
                row[MENTION_LEFT] += weight * (1 - covered[column])
                row[MENTION_SHORT_LEFT] += mention.is_short[column] * (1 - covered[column])
    for column in range(aligned):
        row[JOINT_COVERAGE] += mention.shares[column] * jointly[column]
    trigrams = np.float32(0)
    for bit in range(64):
        trigrams += mention.bit_weights[bit] * np.float32((joint_bits >> np.uint64(bit)) & _ONE)
    row[JOINT_TRIGRAMS], row[NAME_COUNT] = trigrams, np.log(len(compared)) / 2
    row[MENTION_SHORT_LEFT] = min(row[MENTION_SHORT_LEFT], 2)
    for column in (MENTION_LEFT, NAME_LEFT):
        row[column] = np.log(1 + row[column]) / 3
    return int(best)


@kernel_helper
def _overlap(
    words: Ints, stamp: int, lexicon: Lexicon, mention: SpreadMention
) -> tuple[float, np.uint64]:
    """A name's dot product with the mention, and the bits of the trigrams that they share."""
    dot, bits, trigrams = 0.0, np.uint64(0), lexicon.trigrams
    for word in words:
        if mention.stamps[word] != stamp:
            word_dot, word_bits = np.float32(0), np.uint64(0)
            for entry in range(trigrams.indptr[word], trigrams.indptr[word + 1]):
                trigram = np.uint32(trigrams.indices[np.uint64(entry)])
                word_dot += mention.vector[trigram] * lexicon.trigram_idf[trigram]
                word_bits |= mention.bits[trigram]
            mention.stamps[word] = stamp
            mention.word_dots[word], mention.word_bits[word] = word_dot, word_bits
        dot += mention.word_dots[word]
        bits |= mention.word_bits[word]
    return dot, bits


@kernel_helper
def _align(
    words: Ints, aligned: int, discount: int, lexicon: Lexicon, mention: SpreadMention
) -> tuple[float, float, float, bool]:
    """Set the mention's coverage by a name, and give the name's own.

    Also gives the weight of the name's words that find no partner, how many of those are short,
    and whether the partners stand in the same order.
    """
    covered, spelled = mention.coverage[0], mention.coverage[1]
    for column in range(aligned):
        covered[column] = spelled[column] = 0
    total = matched = left = short_left = 0.0
    previous, in_order = -1, True
    for word in words:
        likest, partner, row = 0.0, previous, mention.rows[word]
        for column in range(aligned if row else 0):
            likeness = mention.likenesses[row, column, discount]
            covered[column] = max(covered[column], likeness)
            spelled[column] = max(spelled[column], mention.cosines[row, column])
            if likeness > likest:
                likest, partner = likeness, column
        in_order, previous = in_order and partner >= previous, partner
        total += lexicon.idf[word]
        matched += lexicon.idf[word] * likest
        left += _weight(word, discount, lexicon) * (1 - likest)
        if lexicon.trigrams.indptr[word + 1] - lexicon.trigrams.indptr[word] <= _SHORT:
            short_left += 1 - likest
    return matched / total, left, short_left, in_order


@kernel_helper
def _weight(word: int, discount: int, lexicon: Lexicon) -> float:
    """What it costs to leave a word without a partner: little, if synonyms often drop it."""
    drops = lexicon.drops[word] - discount if word >= 0 else 0
    droppable = np.sqrt(drops / (lexicon.frequencies[word] + 2)) if drops > 0 else 0.0
    return float(lexicon.idf[word] * (1 - droppable))
