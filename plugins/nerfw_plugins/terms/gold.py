"""Compares a finder's mentions with entities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Ints, ranges
from nerfw.plugin import Batch, Entity, Mentions
from nerfw_plugins.terms.words import sums


class Spans(NamedTuple):
    """The tokens of each fragment of some entities, from `starts[n]` up to `ends[n]`."""

    starts: Ints
    ends: Ints
    labels: list[str]

    @classmethod
    def of(cls, batch: Batch, entities: Sequence[Sequence[Entity]]) -> "Spans":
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


def overlap(spans: Spans | Mentions, others: Spans | Mentions, batch: Batch) -> Flags:
    """Whether each span shares a token with one of the others."""
    covered = np.zeros(len(batch), bool)
    covered[ranges(others.starts, np.maximum(others.ends - others.starts, 0))] = True
    shared: Flags = sums(covered, spans.starts, spans.ends) > 0
    return shared


def judged(mentions: Mentions, label: str | None, batch: Batch) -> Mentions:
    """The mentions that stand where somebody has looked for this label."""
    unknown = [[Entity("", (part,)) for part in note.unknown] for note in batch.documents]
    looked = np.array(
        [note.labels is None or label is None or label in note.labels for note in batch.documents],
        bool,
    )
    in_unknown = overlap(mentions, Spans.of(batch, unknown), batch)
    return mentions.only(looked[batch.document_ids[mentions.starts]] & ~in_unknown)
