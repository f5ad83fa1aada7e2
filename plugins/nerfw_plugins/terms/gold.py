"""Compares a finder's mentions with entities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Ints, ranges
from nerfw.plugin import Batch, Entity, Likeness, Mentions
from nerfw.plugin.alignment import unknown_tokens
from nerfw_plugins.terms.words import sums

PRIOR_MENTIONS = 10
"""How many mentions a guess about a list weighs."""
_PRIOR_RECALL = 0.7


class FragmentTokens(NamedTuple):
    """The tokens of each fragment of some entities, from `starts[n]` up to `ends[n]`."""

    starts: Ints
    ends: Ints
    labels: list[str]

    @classmethod
    def of(cls, batch: Batch, entities: Sequence[Sequence[Entity]]) -> "FragmentTokens":
        fragments = [
            (offset + start, offset + end, entity.label)
            for offset, found in zip(batch.text_bounds.tolist(), entities, strict=False)
            for entity in found
            for start, end in entity.fragments
        ]
        shifts = batch.text_bounds[batch.document_ids]
        return cls(
            np.searchsorted(batch.ends + shifts, [start for start, _, _ in fragments], "right"),
            np.searchsorted(batch.starts + shifts, [end for _, end, _ in fragments]),
            [label for _, _, label in fragments],
        )

    @classmethod
    def of_gold(cls, batch: Batch) -> "FragmentTokens":
        return cls.of(batch, [document.entities for document in batch.documents])


def sure(found: Mentions) -> Mentions:
    return found.only(found.likenesses != Likeness.DOUBTFUL)


def covered(spans: FragmentTokens | Mentions, batch: Batch) -> Flags:
    """Whether each token is in one of the spans."""
    inside = np.zeros(len(batch), bool)
    inside[ranges(spans.starts, np.maximum(spans.ends - spans.starts, 0))] = True
    return inside


def overlap(
    spans: FragmentTokens | Mentions, others: FragmentTokens | Mentions, batch: Batch
) -> Flags:
    """Whether each span shares a token with one of the others."""
    shared: Flags = sums(covered(others, batch), spans.starts, spans.ends) > 0
    return shared


def recall(found: Mentions, gold: Batch) -> float:
    """The share of the gold entities that a mention overlaps. With little gold, it is a guess."""
    reached = overlap(FragmentTokens.of_gold(gold), found, gold)
    return float(reached.sum() + _PRIOR_RECALL * PRIOR_MENTIONS) / (len(reached) + PRIOR_MENTIONS)


def judged(mentions: Mentions, label: str | None, batch: Batch) -> Mentions:
    """The mentions that stand where somebody has looked for this label."""
    looked = np.array(
        [note.labels is None or label is None or label in note.labels for note in batch.documents],
        bool,
    )
    in_unknown = sums(unknown_tokens(batch), mentions.starts, mentions.ends) > 0
    return mentions.only(looked[batch.document_ids[mentions.starts]] & ~in_unknown)
