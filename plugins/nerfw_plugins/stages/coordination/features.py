"""Hashed features of candidates. Saved weights depend on every template here, and on their order.

A phrase's hash is the sum of its words' hashes, so that two phrases are joined by adding them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nerfw.chain.spans import Spans
from nerfw.native.arrays import Flags, Hashes, Ints, bounds_of, ranges
from nerfw.native.hashing import namespaced, pair_hashes, slice_hashes
from nerfw.plugin import Batch
from nerfw_plugins.stages.coordination.candidates import Pairings, in_sentence

WHOLE, PREFIX, SUFFIX, BIGRAM, WORD = range(5)
"""What a phrase of the lexicon is of a gold entity."""
WORD_TEMPLATES = 8
"""The first so many templates are single words. Any other word that a feature has is a joiner."""

Frequency = Callable[[Hashes, Ints], Ints]
"""How many other notes have each key of the lexicon. The note that asks is given by a token."""

_ENDING, _LONGEST_AFFIX = 3, 4


def lexicon_keys(phrases: Hashes, kinds: Ints | int) -> Hashes:
    return pair_hashes(phrases, np.full(len(phrases), kinds, np.uint64))


def template_features(template: int, values: Hashes, steps: Ints) -> Hashes:
    """Each side of the anchor has weights of its own."""
    return pair_hashes(values, (2 * template + (steps > 0)).astype(np.uint64))


def lexicon_entries(gold: Spans, words: Hashes) -> tuple[Hashes, Ints]:
    """The keys of the entities' phrases, each with a token of its entity. `words` is (tokens,)."""
    starts, ends = gold.fragments[:, 0], gold.fragments[:, 1]
    tokens, bounds = ranges(starts, ends - starts), bounds_of(ends - starts)[gold.indptr]
    sums, positions = _running_sums(words[tokens]), np.arange(len(tokens))
    firsts, stops = (edges.repeat(np.diff(bounds)) for edges in (bounds[:-1], bounds[1:]))
    inner = positions > firsts
    phrases = [
        (WHOLE, firsts, stops, ~inner),
        (PREFIX, firsts, positions, inner & (positions - firsts <= _LONGEST_AFFIX)),
        (SUFFIX, positions, stops, inner & (stops - positions <= _LONGEST_AFFIX)),
        (BIGRAM, positions - 1, positions + 1, inner),
        (WORD, positions, positions + 1, np.ones_like(inner)),
    ]
    keys = [
        lexicon_keys((sums[stop] - sums[first])[kept], kind) for kind, first, stop, kept in phrases
    ]
    return np.concatenate(keys), np.concatenate([tokens[kept] for *_, kept in phrases])


class Wording:
    """What the features read of a batch's tokens. Each array is (tokens,)."""

    def __init__(self, batch: Batch, joiners: Hashes, permitted: Flags | None = None) -> None:
        layer = batch.layer("word")
        codes, bounds = layer.folded_codes
        endings = slice_hashes(codes, np.maximum(bounds[1:] - _ENDING, bounds[:-1]), bounds[1:])
        self.batch, self.cases = batch, layer.cases[layer.ids]
        self.words, self.endings = layer.folded_hashes[layer.ids], endings[layer.ids]
        self.is_joiner = (layer.folded_hashes[:, None] == joiners).any(axis=1)[layer.ids]
        if permitted is not None:
            # Each gets a hash of its own, as a word never seen before has when tagging.
            hidden = np.flatnonzero(~permitted)
            self.words[hidden] = self.endings[hidden] = namespaced(hidden.astype(np.uint64), 0)
        self._sums, self._joiners_before = _running_sums(self.words), bounds_of(self.is_joiner)

    def features(self, candidates: Pairings, labels: Hashes, frequency: Frequency) -> Hashes:
        """(templates, candidates). `labels` has a hash for each candidate's label."""
        _, step, shared_first, item_first, item_last, piece_first, piece_last = candidates
        words, endings, cases = self.words, self.endings, self.cases
        shared_last, beyond = item_first - step, piece_last + step
        word_beyond, joiner_beyond, case_beyond = (
            self._around(values, beyond, piece_last) for values in (words, self.is_joiner, cases)
        )
        word_behind = self._around(words, shared_first - step, shared_first)
        joiner_words = _joint(words[item_last + step], words[piece_first - step])
        parts = (shared_first, shared_last), (item_first, item_last), (piece_first, piece_last)
        shared, item, piece = (_total(self._sums, *part) for part in parts)
        shared_size, item_size, piece_size = (
            np.minimum(abs(last - first), 3) for first, last in parts
        )
        gap = abs(piece_first - item_last) - 1
        items_passed = np.minimum(_total(self._joiners_before, item_last, piece_first), 5)
        outer, inner = np.where(step < 0, PREFIX, SUFFIX), np.where(step < 0, SUFFIX, PREFIX)

        def seen(kinds: Ints | int, phrases: Hashes) -> Ints:
            return np.minimum(_bit_lengths(frequency(lexicon_keys(phrases, kinds), item_last)), 4)

        templates = [
            *(words[token] for part in parts for token in part),
            word_beyond,
            word_behind,
            np.zeros_like(step),
            labels,
            # The list.
            _bit_lengths(gap),
            _joint(joiner_words, gap == 1),
            _joint(words[item_last + step], items_passed),
            _joint(joiner_words, word_beyond * joiner_beyond, word_beyond == 0, piece_size > 0),
            _joint(*(_total(self._joiners_before, *part) > 0 for part in parts[:2])),
            # Whether the piece is like the item.
            _joint(piece_size, item_size),
            _joint(shared_size, item_size),
            _joint(piece_size == item_size, joiner_beyond | (word_beyond == 0)),
            _joint(words[piece_first] == words[item_first], words[piece_last] == words[item_last]),
            _joint(
                words[piece_first] == words[shared_last], words[piece_last] == words[shared_first]
            ),
            _joint(endings[piece_first] == endings[item_first], piece_size > 0),
            *(endings[token] for token in (shared_last, item_first, piece_first, piece_last)),
            _joint(cases[piece_first], cases[item_first]),
            _joint(cases[piece_last], cases[item_last], case_beyond),
            # What the gold of other notes has.
            seen(WHOLE, shared + piece),
            seen(WHOLE, shared + item),
            _joint(seen(WHOLE, piece), seen(outer, piece)),
            _joint(seen(WHOLE, item) > 0, seen(outer, item)),
            _joint(seen(WHOLE, shared), seen(inner, shared)),
            seen(BIGRAM, words[shared_last] + words[piece_first]),
            seen(BIGRAM, words[shared_last] + words[item_first]),
            seen(BIGRAM, words[piece_last] + word_beyond),
        ]
        return np.stack(
            [
                template_features(template, values.astype(np.uint64, copy=False), step)
                for template, values in enumerate(templates)
            ]
        )

    def _around(self, values: NDArray[Any], tokens: Ints, origins: Ints) -> Any:
        """The tokens' values, and 0 outside the sentence of each origin."""
        return values.take(tokens, mode="clip") * in_sentence(self.batch, tokens, origins)


def _running_sums(words: Hashes) -> Hashes:
    """(words + 1,), modulo 2⁶⁴."""
    return bounds_of(words.view(np.int64)).view(np.uint64)


def _total(sums: NDArray[Any], one_end: Ints, other_end: Ints) -> Any:
    """From running sums, the sum over two tokens and all between them."""
    return sums[np.maximum(one_end, other_end) + 1] - sums[np.minimum(one_end, other_end)]


def _bit_lengths(counts: Ints) -> Ints:
    """A number for each of 0, 1, 2-3, 4-7 and so on."""
    exponents: Ints = np.frexp(counts.astype(np.float32))[1]
    return exponents


def _joint(first: NDArray[Any], *others: NDArray[Any]) -> Hashes:
    hashes = first.astype(np.uint64, copy=False)
    for values in others:
        hashes = pair_hashes(hashes, values.astype(np.uint64, copy=False))
    return hashes
