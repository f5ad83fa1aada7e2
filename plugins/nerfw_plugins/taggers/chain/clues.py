"""What a chain cannot see of a span: the rest of its document, and its two ends at once.

For a proposal with the probability p, of which a longer one that contains it takes `inside`:

    repeated     (1 - inside) · (the highest p of its words and label in the document - p)
    abbreviated  (1 - inside) · P(its long form ends an entity of its label) - p, if it has one
    unbalanced   1 if it opens a bracket that it does not close, or the reverse
    inside       as above
    length       the logarithm of its number of tokens
    bias         1

These stand in for the links between mentions of Finkel, Grenager and Manning 2005, as a second
pass does in Krishnan and Manning 2006. No word is kept, so they are no matter of privacy.
"""

import numpy as np

from nerfw.native.arrays import Flags, Floats, Hashes, Ints
from nerfw.native.compiling import kernel
from nerfw.native.hashing import HashTable, hashes_of, mix, pair_hashes
from nerfw.plugin import Batch
from nerfw.terms.abbreviations import definitions_by_capitals
from nerfw_plugins.taggers.chain.proposals import Proposals

CLUES = "repeated", "abbreviated", "unbalanced", "inside", "length", "bias"
_REPEATED, _ABBREVIATED, _UNBALANCED, _INSIDE, _LENGTH, _BIAS = range(len(CLUES))
_DEPTH_CHANGES = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_MOST_TRAILING = 3  # An abbreviation's tokens after its letters, as in "(IL-2)".


def clues_of(batch: Batch, proposals: Proposals) -> Floats:
    """(proposals, clues)"""
    starts, ends, labels, _, probabilities = proposals
    clues = np.ones((len(starts), len(CLUES)))
    inside = clues[:, _INSIDE] = _inside(proposals)
    mentions = HashTable(mention_hashes(batch, starts, ends, labels))
    highest = np.zeros(len(mentions))
    np.maximum.at(highest, mentions.ids, probabilities)
    clues[:, _REPEATED] = (1 - inside) * (highest[mentions.ids] - probabilities)
    is_short, long_form = long_form_sums(
        batch, abbreviations(batch), starts, ends, labels, probabilities
    )
    clues[:, _ABBREVIATED] = is_short * ((1 - inside) * long_form - probabilities)
    clues[:, _UNBALANCED] = unbalanced(batch, starts, ends)
    clues[:, _LENGTH] = np.log(ends - starts)
    return clues


def mention_hashes(batch: Batch, starts: Ints, ends: Ints, labels: Ints | None = None) -> Hashes:
    """(spans,): equal for those of one document that have the same label and words, in any case."""
    words, labels = batch.layer("word"), np.zeros_like(starts) if labels is None else labels
    documents = batch.document_bounds.searchsorted(starts, "right")
    return _mention_hashes(words.folded_hashes, words.ids, starts, ends, labels, documents)


def abbreviations(batch: Batch) -> tuple[Ints, Ints]:
    """The first token and the end of each abbreviation in brackets. Its long form ends before."""
    words, bounds = batch.layer("word"), []
    for short, _, bracket in definitions_by_capitals(batch):
        sentence_end = batch.sentence_bounds[batch.sentence_ids[short] + 1]
        following = words.ids[short + 1 : sentence_end][: _MOST_TRAILING + 1].tolist()
        closings = (n for n, word in enumerate(following) if words.values[word] == ")")
        bounds.append((bracket + 1, short + 1 + next(closings, 0)))
    starts, ends = np.array(bounds, np.int64).reshape(-1, 2).T.copy()
    return starts, ends


def long_form_sums(
    batch: Batch, shorts: tuple[Ints, Ints], starts: Ints, ends: Ints, labels: Ints, amounts: Floats
) -> tuple[Flags, Floats]:
    """For each span: whether its document defines it among the `shorts`, and the total amount, up
    to 1, of the spans of its label that end its first long form."""
    short_starts, short_ends = shorts
    if not len(short_starts) or not len(starts):
        return np.zeros(len(starts), bool), np.zeros(len(starts))
    defined = HashTable(mention_hashes(batch, short_starts, short_ends))
    numbers = defined.find(mention_hashes(batch, starts, ends))
    long_ends = short_starts[defined.firsts[numbers]] - 1
    endings = HashTable(pair_hashes(ends.astype(np.uint64), labels.astype(np.uint64)))
    wanted = endings.find(pair_hashes(long_ends.astype(np.uint64), labels.astype(np.uint64)))
    totals = np.bincount(endings.ids, amounts, len(endings) + 1)  # The last is for none.
    return numbers >= 0, np.minimum(totals[wanted], 1)


def unbalanced(batch: Batch, starts: Ints, ends: Ints) -> Flags:
    """(spans,)"""
    words = batch.layer("word")
    brackets, changes = hashes_of(list(_DEPTH_CHANGES)), np.array([*_DEPTH_CHANGES.values(), 0])
    return _unbalanced(changes[HashTable(brackets).find(words.hashes)], words.ids, starts, ends)


@kernel
def _mention_hashes(
    word_hashes: Hashes, word_ids: Ints, starts: Ints, ends: Ints, labels: Ints, documents: Ints
) -> Hashes:
    hashes = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        hashes[span] = mix(np.uint64(documents[span]), np.uint64(labels[span]))
        for token in range(starts[span], ends[span]):
            hashes[span] = mix(hashes[span], word_hashes[word_ids[token]])
    return hashes


@kernel
def _unbalanced(depth_changes: Ints, word_ids: Ints, starts: Ints, ends: Ints) -> Flags:
    """`depth_changes` is (distinct words,)."""
    flags = np.zeros(len(starts), np.bool_)
    for span in range(len(starts)):
        depth = 0
        for token in range(starts[span], ends[span]):
            depth += depth_changes[word_ids[token]]
            flags[span] |= depth < 0
        flags[span] |= depth > 0
    return flags


@kernel
def _inside(proposals: Proposals) -> Floats:
    """(proposals,): the probability of the others in its chain that cover all its tokens."""
    starts, ends, _, chains, probabilities = proposals
    inside, first = np.zeros(len(starts)), 0
    for outer in range(len(starts)):
        first = first if starts[first] == starts[outer] else outer
        for inner in range(first, len(starts)):
            if starts[inner] >= ends[outer]:
                break
            if inner != outer and chains[inner] == chains[outer] and ends[inner] <= ends[outer]:
                inside[inner] = min(inside[inner] + probabilities[outer], 1.0)
    return inside
