"""A tag scheme writes entities as tags in one or more chains, and decodes a tagger's scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import isfinite
from typing import TypeVar

import numpy as np

from nerfw.chain.gold import KNOWN, Gold
from nerfw.chain.lanes import Blocks
from nerfw.chain.scores import Transitions
from nerfw.chain.spans import Spans
from nerfw.chain.tagset import Chain
from nerfw.chain.viterbi import best_paths
from nerfw.component import SchemeOptions
from nerfw.data import Entity
from nerfw.errors import InputError, ModelError, PluginError
from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.simd import LANES
from nerfw.plugin.alignment import align, entities_of, unknown_tokens
from nerfw.plugin.batch import Batch
from nerfw.plugin.part import Part, TrainingData
from nerfw.progress import log

__all__ = ["Scheme", "Transitions"]

_SCORE_DIGITS = 4

SchemeOptionsT = TypeVar("SchemeOptionsT", bound=SchemeOptions)


class Scheme(Part[SchemeOptionsT], ABC):
    """Decides which chains of tags hold a corpus's entities."""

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
        return np.array(self._columns(), np.int64)

    def fit_to(self, data: TrainingData) -> None:
        self.fit(data.train)
        self.report_losses(data.train)

    def fit(self, batch: Batch) -> None:
        """Take the batch's labels, and `plan` the chains for its entities."""
        self.labels = batch.labels
        self.plan(self._spans(batch), batch)

    def encode(self, batch: Batch) -> Ints:
        """The tags of the documents' entities: (chains, tokens)."""
        return np.stack(self.write(self._spans(batch), batch))

    def gold(self, batch: Batch) -> Gold:
        """Those tags, with the documents' weights and the tags that partial labels leave open."""
        tags = self.encode(batch)
        weights = np.array([document.weight for document in batch.documents], float)
        if not (usable := np.isfinite(weights) & (weights > 0)).all():
            document = batch.documents[usable.argmin()]
            raise InputError(
                f"Document {document.id!r} has the weight {document.weight}. Give one above 0."
            )
        weights = weights[batch.document_ids[batch.sentence_bounds[:-1]]]
        rows, masks = self._masks(batch, tags)
        return Gold(tags, self.tag_bounds, batch.sentence_bounds, weights, rows, masks)

    def coverage(self, batch: Batch) -> Floats:
        """(labels,): the share of the tokens in which each label was looked for."""
        missed = np.zeros(len(self.labels))
        for document, tokens in zip(batch.documents, np.diff(batch.document_bounds), strict=True):
            if document.labels is not None:
                missed += [tokens * (label not in document.labels) for label in self.labels]
        return 1 - missed / max(len(batch), 1)

    def round_trip(self, batch: Batch) -> list[list[Entity]]:
        """What a tagger that made no mistake would find in each document."""
        spans = Spans.concatenate(self._read(self.encode(batch), batch)).distinct()
        return entities_of(batch, spans, self.labels, np.ones(len(spans)))

    def report_losses(self, batch: Batch) -> None:
        """Warn of the entities that tags cannot hold, and raise if none is left."""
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

        `scores` are the emissions, (tokens, tags of all chains). Further columns are ignored, and
        further rows spare a copy.
        """
        if not len(batch):
            return [[] for _ in batch.documents]
        best = self.best_spans(batch, scores, transitions, range(len(self.chains)))
        return self.entities(batch, *best)

    def checked(self, batch: Batch, scores: Floats, transitions: Sequence[Transitions]) -> Floats:
        """The emissions as kernels read them. Scores that don't fit the chains are an error."""
        for chain, its_transitions in zip(self.chains, transitions, strict=True):
            _check(its_transitions, chain)
        return _padded(scores, len(batch), self._columns()[-1])

    def best_spans(
        self,
        batch: Batch,
        scores: Floats,
        transitions: Sequence[Transitions],
        chains: Iterable[int],
    ) -> tuple[Spans, Floats]:
        """The spans on the best paths of these chains, and their marginals."""
        scores = self.checked(batch, scores, transitions)
        columns, blocks, found = self._columns(), Blocks.within(batch.sentence_bounds), []
        for number in chains:
            arcs, _ = self.chains[number].decoding(transitions[number], self.options.bonus)
            path = best_paths(scores, columns[number], blocks, arcs)
            found.append(self.chains[number].read(path, batch))
        spans = Spans.concatenate(found).distinct()
        if not len(spans):
            return spans, np.zeros(0)
        return spans, self._marginals(spans, batch, scores, transitions)

    def entities(self, batch: Batch, spans: Spans, probabilities: Floats) -> list[list[Entity]]:
        """Each document's entities: those of the spans, in order, that are likely enough."""
        if not len(spans):
            return [[] for _ in batch.documents]
        likely = probabilities >= self.options.min_probability**spans.sizes
        rounded = probabilities[likely].round(_SCORE_DIGITS)
        return entities_of(batch, spans[likely], self.labels, rounded)

    def probabilities(
        self, spans: Spans, batch: Batch, scores: Floats, transitions: Sequence[Transitions]
    ) -> Floats:
        """(spans,): the marginals of any spans, in order of position and each in one sentence."""
        return self._marginals(spans, batch, self.checked(batch, scores, transitions), transitions)

    def _marginals(
        self, spans: Spans, batch: Batch, scores: Floats, transitions: Sequence[Transitions]
    ) -> Floats:
        """Chains are independent, and an entity is found if any of them spells it."""
        missed, columns = np.ones(len(spans)), self._columns()[:-1]
        for chain, column, its_transitions in zip(self.chains, columns, transitions, strict=True):
            _, factors = chain.decoding(its_transitions, self.options.bonus)
            spelled = chain.can_spell(spans)
            found = chain.probabilities(spans[spelled], batch, scores, column, factors)
            missed[spelled] *= 1 - found
        return 1 - missed

    def _columns(self) -> list[int]:
        return list(accumulate([len(chain.tags) for chain in self.chains], initial=0))

    def _spans(self, batch: Batch) -> Spans:
        alignment = align(batch, self.labels)
        return alignment.spans[alignment.whole & (alignment.spans.labels >= 0)].distinct()

    def _masks(self, batch: Batch, tags: Ints) -> tuple[Ints, Flags] | tuple[None, None]:
        """The `mask_rows` and `masks` of a `Gold`. A marked entity's tags are never open."""
        if not any(doc.unknown or doc.labels is not None for doc in batch.documents):
            return None, None
        # Each distinct set of labels that were looked for gets a mask. Set 0 is the empty one.
        numbers: dict[frozenset[str], int] = {frozenset(): 0}
        sets = [
            numbers.setdefault(frozenset(self.labels if labels is None else labels), len(numbers))
            for labels in (document.labels for document in batch.documents)
        ]
        token_sets = np.where(unknown_tokens(batch), 0, np.array(sets)[batch.document_ids])
        others = [np.array([label not in seen for label in self.labels]) for seen in numbers]
        masks = [np.array([chain.tags_of(labels) for labels in others]) for chain in self.chains]
        is_open = np.array([mask.any(axis=1) for mask in masks])[:, token_sets] & (tags == 0)
        if not is_open.any():
            return None, None
        # A marked entity ends where it was marked, so a second copy of the masks cannot extend one.
        after_entity = (np.roll(tags, 1, axis=1) > 0) & (batch.neighbours(-1) >= 0)
        continues = np.concatenate([chain.continues for chain in self.chains])
        rows = np.where(is_open, token_sets + len(numbers) * after_entity, KNOWN)
        return rows, np.vstack([np.hstack(masks), np.hstack(masks) & ~continues])

    def _read(self, tags: Sequence[Ints] | Ints, batch: Batch) -> list[Spans]:
        return [chain.read(path, batch) for chain, path in zip(self.chains, tags, strict=True)]


def _check(transitions: Transitions, chain: Chain) -> None:
    if (shape := transitions.matrix.shape) != chain.allowed.shape and shape != chain.graph.shape:
        raise PluginError(
            f"The tagger's transitions have shape {shape}, not {chain.allowed.shape}."
        )


def _padded(scores: Floats, tokens: int, tags: int) -> Floats:
    """Kernels read whole vectors, and so a little past the last token's scores."""
    if len(scores) < tokens or scores.shape[1] < tags:
        raise PluginError(f"The tagger's scores have shape {scores.shape}, not ({tokens}, {tags}).")
    if not isfinite(np.add.reduce(scores[:tokens], None)):
        raise ModelError("The tagger gave scores that are not finite. Train it again.")
    if scores[tokens:].size < LANES:
        scores = np.concatenate([scores, np.zeros((LANES, scores.shape[1]), scores.dtype)])
    return np.ascontiguousarray(scores, np.float32)
