"""A tag scheme writes entities as tags in one or more chains, and decodes a tagger's scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from nerfw.chain.lanes import Blocks
from nerfw.chain.spans import Spans
from nerfw.chain.tagset import Chain, Transitions
from nerfw.component import SchemeOptions
from nerfw.data import Entity
from nerfw.errors import InputError, ModelError, PluginError
from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.simd import LANES
from nerfw.plugin.alignment import align, entities_of
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import Part, TrainingData
from nerfw.progress import log

__all__ = ["Scheme", "Transitions"]

_SCORE_DIGITS = 4

SchemeOptionsT = TypeVar("SchemeOptionsT", bound=SchemeOptions)


class Scheme(Part[SchemeOptionsT], ABC):
    labels: list[str]
    chains: list[Chain]
    """Independent sets of tags. `plan` and `restore` set them."""

    @abstractmethod
    def plan(self, spans: Spans, batch: Batch) -> None:
        """Choose the chains that can hold these spans."""

    @abstractmethod
    def write(self, spans: Spans, batch: Batch) -> Sequence[Ints]:
        """Each chain's legal tags for as many of the spans as fit."""

    @property
    def tag_bounds(self) -> Ints:
        """Chain `n` has the columns of the scores from `tag_bounds[n]` up to the next."""
        return bounds_of([len(chain.tags) for chain in self.chains])

    def fit_to(self, data: TrainingData) -> None:
        self.fit(data.train)
        self.report_losses(data.train)

    def fit(self, batch: Batch) -> None:
        self.labels = batch.labels
        self.plan(self._gold(batch), batch)

    def encode(self, batch: Batch) -> Ints:
        """The tags of the documents' entities, by chain and token."""
        return np.stack(self.write(self._gold(batch), batch))

    def round_trip(self, batch: Batch) -> list[list[Entity]]:
        """What a tagger that made no mistake would find in each document."""
        spans = Spans.concatenate(self._read(self.encode(batch), batch)).distinct()
        return entities_of(batch, spans, self.labels, np.ones(len(spans)))

    def report_losses(self, batch: Batch) -> None:
        alignment = align(batch, self.labels)
        tags = self.write(alignment.spans[alignment.whole].distinct(), batch)
        gold, held = alignment.spans[alignment.whole], Spans.concatenate(self._read(tags, batch))
        losses = {
            "widened to token bounds": np.sum(alignment.whole & ~alignment.exact),
            "left out for crossing a sentence break": np.sum(~alignment.whole),
            "left out because the tag scheme cannot hold them": (
                len(Spans.concatenate([gold, held]).distinct()) - len(held.distinct())
            ),
        }
        if told := [f"{count:,} {cause}" for cause, count in losses.items() if count]:
            log.warning("Of the entities: %s. `nerfw check` has details.", ", ".join(told))
        if not len(held):
            raise InputError("No entity is left to learn from. `nerfw check` shows why.")

    def decode(
        self, batch: Batch, scores: Floats, transitions: Sequence[Transitions]
    ) -> list[list[Entity]]:
        """The entities on each chain's best legal path, scored by their marginal probability.

        `scores` has a row per token. Further columns are ignored, and further rows spare a copy.
        """
        if not len(batch):
            return [[] for _ in batch.documents]
        scores = _with_room(scores, len(batch), self.tag_bounds[-1])
        scored = [
            (chain, (scores, column, given))
            for chain, column, given in zip(
                self.chains, self.tag_bounds[:-1].tolist(), transitions, strict=True
            )
        ]
        blocks, bonus = Blocks.within(batch.sentence_bounds), self.options.bonus
        found = self._read(
            [chain.best_tags(blocks, *inputs, bonus) for chain, inputs in scored], batch
        )
        spans = Spans.concatenate(found).distinct()
        # Chains are independent, and an entity is found if any of them spells it.
        missed = np.ones(len(spans))
        for chain, inputs in scored:
            own = chain.can_spell(spans)
            missed[own] *= 1 - chain.probabilities(spans[own], batch, *inputs)
        likely = 1 - missed >= self.options.min_probability**spans.sizes
        marginals = np.round(1 - missed[likely], _SCORE_DIGITS)
        return entities_of(batch, spans[likely], self.labels, marginals)

    def _gold(self, batch: Batch) -> Spans:
        alignment = align(batch, self.labels)
        return alignment.spans[alignment.whole & (alignment.spans.labels >= 0)].distinct()

    def _read(self, tags: Sequence[Ints] | Ints, batch: Batch) -> list[Spans]:
        return [chain.read(own, batch) for chain, own in zip(self.chains, tags, strict=True)]


def _with_room(scores: Floats, tokens: int, tags: int) -> Floats:
    """Kernels read whole vectors, and so a little past the last token's scores."""
    if len(scores) < tokens or scores.shape[1] < tags:
        raise PluginError(f"The tagger's scores have shape {scores.shape}, not ({tokens}, {tags}).")
    if not np.isfinite(scores[:tokens].sum()):
        raise ModelError("The tagger gave scores that are not finite. Train it again.")
    if scores[tokens:].size < LANES:
        scores = np.concatenate([scores, np.zeros((LANES, scores.shape[1]), scores.dtype)])
    return np.ascontiguousarray(scores, np.float32)
