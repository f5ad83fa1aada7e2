"""Finds listed names in notes, however they are written there."""

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.native.hashing import HashTable, namespaced, pair_hashes
from nerfw.plugin import Batch, Language, Likeness, Mentions, State, TermList
from nerfw.plugin.part import under
from nerfw.terms.matcher import Matcher, Matches, without_overlaps
from nerfw_plugins.terms.index import ACRONYM, AMBIGUOUS, LARGE_LIST, LOOK_ALIKE, SHORTENED
from nerfw_plugins.terms.short_forms import short_forms
from nerfw_plugins.terms.words import (
    CAPITAL,
    FUNCTION,
    LINK,
    LONGEST_AMBIGUOUS,
    MARK,
    MOST_REORDERED,
    SMALL,
    TermWords,
    WordReader,
    sums,
)


class NameSearch:
    """Searches with the state that `build_index` gave."""

    def __init__(self, terms: TermList, index: State, language: Language) -> None:
        self._terms, self._index = terms, index
        self._reader = WordReader(language.terms, index["lemmas"])
        self._matcher = Matcher(**under("matcher.", index))
        self._bags, self._look_alikes = HashTable(index["bags"]), HashTable(index["look_alikes"])

    def find(self, batch: Batch) -> Mentions:
        words = self._reader.read(batch, batch.sentence_bounds)
        in_order, reordered = self._matcher.find(words.stems, words.bounds), self._reordered(words)
        starts, ends, entries = map(np.concatenate, zip(in_order, reordered, strict=True))
        likenesses, ambiguous = self._judged(batch, words, in_order)
        likenesses = np.append(likenesses, np.full(len(reordered.starts), Likeness.REORDERED))
        ambiguous = np.append(ambiguous, self._index["flags"][reordered.phrases] & AMBIGUOUS > 0)
        names = self._index["names"][entries]
        found = Mentions(words.tokens[starts], words.tokens[ends - 1] + 1, names, likenesses)
        likenesses[ambiguous & ~self._supported(batch, found, ambiguous)] = Likeness.DOUBTFUL
        found = found.only((likenesses >= 0) & ~_splits_a_code(batch, words, starts, ends))
        return self._with_abbreviations(batch, _best(found))

    def _reordered(self, words: TermWords) -> Matches:
        """Runs of words, without punctuation, that have the words of a name in any order."""
        marks = words.traits & MARK > 0
        opens = marks.copy()
        opens[words.bounds[:-1][words.bounds[:-1] < len(opens)]] = True
        content = np.flatnonzero(~marks & (words.traits & LINK == 0))
        runs, stems = np.cumsum(opens)[content], words.stems[content]
        bags, found = stems, []
        for size in range(2, MOST_REORDERED + 1):
            bags = bags[:-1] + stems[size - 1 :]
            numbers = self._bags.find(bags)
            firsts = np.flatnonzero(numbers >= 0)
            firsts = firsts[runs[firsts] == runs[firsts + size - 1]]
            entries = self._index["bag_entries"][numbers[firsts]]
            found.append((content[firsts], content[firsts + size - 1] + 1, entries))
        return Matches(*map(np.concatenate, zip(*found, strict=True)))

    def _judged(self, batch: Batch, words: TermWords, matches: Matches) -> tuple[Ints, Flags]:
        """Each match's likeness, or -1 for another word, and whether it needs support."""
        starts, ends, entries = matches
        flags, layer = self._index["flags"][entries], batch.layer("word")
        acronym, large = flags & ACRONYM > 0, flags & LARGE_LIST > 0
        same = sums(words.folded, starts, ends) == self._index["folded"][entries]
        as_written = sums(words.written, starts, ends) == self._index["written"][entries]
        single, letters = ends - starts == 1, sums(words.letters, starts, ends)
        function = sums((words.traits & FUNCTION == 0) & (words.letters > 0), starts, ends) == 0
        lower = namespaced(layer.lower_hashes[layer.ids[words.tokens[starts]]], LOOK_ALIKE)
        everyday = function | (single & (self._look_alikes.find(lower) >= 0))
        # Capitals tell nothing in a sentence that is all in capitals, or as its first letter.
        sentences = batch.sentence_ids[words.tokens[starts]]
        shouted = sums(words.traits & SMALL > 0, words.bounds[:-1], words.bounds[1:]) == 0
        opening = (starts == words.bounds[sentences]) & (words.traits[starts] & SMALL > 0)
        marked = acronym & as_written & ~(function & opening)
        other_word = np.where(acronym, ~marked & (everyday | ~same), everyday)
        likenesses = np.where(same & (flags & SHORTENED == 0), Likeness.SAME, Likeness.VARIED)
        ambiguous = (flags & AMBIGUOUS > 0) | (
            acronym & large & ~marked & (letters <= LONGEST_AMBIGUOUS)
        )
        ambiguous |= acronym & shouted[sentences] & (function | (everyday & large))
        return np.where(other_word, -1, likenesses), ambiguous & ~other_word

    def _supported(self, batch: Batch, found: Mentions, ambiguous: Flags) -> Flags:
        """Whether an unambiguous name of the same concept stands in the same note."""
        concepts = self._terms.name_concepts[found.names]
        notes = batch.document_ids[found.starts]
        pairs = pair_hashes(concepts.astype(np.uint64), notes.astype(np.uint64))
        named = HashTable(pairs[~ambiguous & (found.likenesses >= 0) & (concepts >= 0)])
        return named.find(pairs) >= 0

    def _with_abbreviations(self, batch: Batch, found: Mentions) -> Mentions:
        """What a note defines an abbreviation as overrules what the list says of it."""
        if (uses := short_forms(batch)) is None:
            return found
        # A long form is the mention that ends at the bracket.
        sure = found.only(found.likenesses != Likeness.DOUBTFUL)
        name_ending_at = np.full(len(batch) + 1, -1)
        name_ending_at[sure.ends] = sure.names
        names = name_ending_at[uses.phrases]
        use_ending_at = np.full(len(batch) + 1, -1)
        use_ending_at[uses.ends] = uses.starts
        characters = batch.ends[found.ends - 1] - batch.starts[found.starts]
        overruled = (use_ending_at[found.ends] == found.starts) & (characters <= LONGEST_AMBIGUOUS)
        likenesses = np.where(overruled, Likeness.DOUBTFUL, found.likenesses)
        abbreviations = Mentions(*uses[:2], names, np.full(len(names), Likeness.DEFINED))
        both = zip(
            found._replace(likenesses=likenesses), abbreviations.only(names >= 0), strict=True
        )
        return _best(Mentions(*map(np.concatenate, both)))


def _splits_a_code(batch: Batch, words: TermWords, starts: Ints, ends: Ints) -> Flags:
    """Whether a match begins or ends inside the likes of "A1c". It may in "metformin500mg"."""
    lefts, rights = words.tokens[:-1], words.tokens[1:]
    glued = np.zeros(len(words.tokens) + 1, bool)
    glued[1:-1] = batch.ends[lefts] == batch.starts[rights]
    glued[1:-1] &= (words.traits[:-1] | words.traits[1:]) & MARK == 0
    # In a script without spaces, every letter is a token that touches the next.
    glued[1:-1] &= (words.letters[:-1] == 0) | (words.letters[1:] == 0)
    short = (words.letters <= LONGEST_AMBIGUOUS) & (words.traits & (SMALL | CAPITAL) > 0) | (
        words.letters == 0
    )
    split: Flags = (glued[starts] & short[starts]) | (glued[ends] & short[ends - 1])
    return split


def _best(found: Mentions) -> Mentions:
    """Of overlapping mentions: a sure one, the longest, the note's own, the likest, the first."""
    doubtful, defined = (found.likenesses == kind for kind in (Likeness.DOUBTFUL, Likeness.DEFINED))
    order = np.lexsort(
        (found.names, found.starts, found.likenesses, ~defined, found.starts - found.ends, doubtful)
    )
    kept = np.flatnonzero(without_overlaps(found.starts, found.ends, order))
    return found.only(kept[np.argsort(found.starts[kept])])
