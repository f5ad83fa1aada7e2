"""The clues' weights before any dev data, from how the training data was annotated.

A clue counts as far as the gold keeps its rule. Counting the cases in the gold,

    weight = scale · log(kept / broken), from 0 to _MOST_WEIGHT

So a corpus that marks only a first mention, or labels a word by its context, gets no such clue.
"""

from math import log
from typing import Any

import numpy as np

from nerfw.chain.spans import Spans
from nerfw.native.arrays import Flags, Ints, ranges
from nerfw.native.hashing import HashTable
from nerfw.plugin import Batch, Scheme, align
from nerfw.plugin.alignment import unknown_tokens
from nerfw_plugins.taggers.chain.clues import (
    abbreviations,
    long_form_sums,
    mention_hashes,
    unbalanced,
)
from nerfw_plugins.taggers.chain.scarcity import scarcity

_ASSUMED_KEPT, _ASSUMED_BROKEN = 9, 1  # Cases that are counted besides, as real ones may be few.
_LONGEST_REPEAT = 4  # In tokens. Longer ones are too few to matter.
_MOST_WEIGHT = 5.0


def prior_weights(train: Batch, scheme: Scheme[Any]) -> dict[str, float]:
    """A weight for each of `CLUES`."""
    alignment = align(train, scheme.labels)
    is_gold = np.array([not document.predicted for document in train.documents])
    judged = is_gold[train.document_ids] & ~unknown_tokens(train)
    spans = alignment.spans[alignment.whole & (alignment.spans.sizes == 1)]
    spans = spans[is_gold[train.document_ids[spans.starts]]]
    # The less a model has seen, the more of what it doubts is an entity. But a label that was
    # looked for in only some of the text has had its `tag_boosts` for that.
    shyness = scarcity(train.entity_count) * float(scheme.coverage(train).min())
    return {
        "repeated": _weight(_repeats_agree(train, spans, judged), 1.0),
        "abbreviated": _weight(_abbreviations_agree(train, spans, judged), 2.0),
        "unbalanced": -_weight(~unbalanced(train, spans.starts, spans.ends), 0.5),
        "inside": -0.8,
        "length": 0.2,
        "bias": round(0.6 * shyness - 0.1, 2),
    }


def _weight(agreements: Flags, scale: float) -> float:
    kept = np.count_nonzero(agreements)
    odds = (kept + _ASSUMED_KEPT) / (len(agreements) - kept + _ASSUMED_BROKEN)
    return round(min(max(scale * log(odds), 0.0), _MOST_WEIGHT), 2)


def _repeats_agree(batch: Batch, spans: Spans, judged: Flags) -> Flags:
    """For each repeat of a marked string in its document, whether it has the first one's label.

    One that is part of a longer entity is left out.
    """
    agreements = [np.zeros(0, bool)]
    for length in range(1, _LONGEST_REPEAT + 1):
        marked = spans[spans.ends - spans.starts == length]
        longer = spans[spans.ends - spans.starts > length]
        strings = HashTable(mention_hashes(batch, marked.starts, marked.ends))
        free = judged.copy()
        free[ranges(longer.starts, longer.ends - longer.starts)] = False
        free[marked.starts] = True
        free[marked.starts[strings.firsts]] = False
        [starts] = free[: max(len(batch) - length + 1, 0)].nonzero()
        numbers = strings.find(mention_hashes(batch, starts, starts + length))
        starts, labels = starts[numbers >= 0], marked.labels[strings.firsts[numbers[numbers >= 0]]]
        agreements.append(np.isin(_keys(starts, labels), _keys(marked.starts, marked.labels)))
    return np.concatenate(agreements)


def _abbreviations_agree(batch: Batch, spans: Spans, judged: Flags) -> Flags:
    """For each definition with a marked side, whether the document's other side has that label.

    One with a side of which nothing is known is left out.
    """
    starts, ends, labels = spans.starts, spans.ends, spans.labels
    known = judged.copy()
    known[ranges(starts, ends - starts)] = True
    short_starts, short_ends = abbreviations(batch)
    both_known = known[short_starts] & known[short_starts - 2]  # The bracket stands between.
    short_starts, short_ends = defined = short_starts[both_known], short_ends[both_known]
    marked = mention_hashes(batch, starts, ends, labels)
    # Each entity that ends a long form, and the abbreviation under that entity's label.
    [long_forms] = np.isin(ends + 1, short_starts).nonzero()
    numbers = short_starts.searchsorted(ends[long_forms] + 1)
    shorts = mention_hashes(batch, short_starts[numbers], short_ends[numbers], labels[long_forms])
    is_short, long_form = long_form_sums(batch, defined, starts, ends, labels, np.ones(len(spans)))
    alone = np.unique(marked[is_short & (long_form == 0)])
    return np.append(np.isin(shorts, marked), np.zeros(len(alone), bool))


def _keys(tokens: Ints, labels: Ints) -> Ints:
    return tokens << 24 | labels
