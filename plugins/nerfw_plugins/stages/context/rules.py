"""Runs a pack's cues over a batch."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Hashes, Ints
from nerfw.native.compiling import kernel
from nerfw.plugin import Batch, Context, Entity, Layer
from nerfw.plugin.cues import Cues
from nerfw.terms.matcher import Matcher
from nerfw_plugins.stages.context.layout import SentenceLayout
from nerfw_plugins.stages.context.lexicon import compile_cues
from nerfw_plugins.stages.context.scopes import find_cues
from nerfw_plugins.stages.context.syntax import NO_CUE, CueLexicon


class Findings(NamedTuple):
    """What the rules saw. Entities are numbered through the batch."""

    entities: list[Entity]
    labels: list[str]
    spans: Ints
    """(entities, 3): the start and end, in tokens, of the first fragment, and the label, from 1."""
    words: Hashes
    """(tokens,), in lower case."""
    sentences: SentenceLayout
    matches: Ints
    """(matches, 3): start, end and the lexicon's row, for cues and function words."""
    cues: Ints
    """(entities, attributes): the match that gives the attribute, `SECTION` or `NO_CUE`."""


class Rules:
    """A language's cues, compiled on first use."""

    def __init__(self, context: Context) -> None:
        self._cues, self._tokenizer = context.language.cues or Cues(), context.tokenizer
        self.attributes = list(self._cues.attributes)
        self._sections = tuple(tuple(cues.sections) for cues in self._cues.attributes.values())
        self._overrides = [
            (winner, self.attributes.index(loser))
            for winner, cues in enumerate(self._cues.attributes.values())
            for loser in cues.overrides
        ]

    @cached_property
    def compiled(self) -> tuple[Matcher, CueLexicon]:
        return compile_cues(self._cues, self._tokenizer)

    def find(self, batch: Batch, entities: Sequence[Sequence[Entity]]) -> Findings:
        matcher, lexicon = self.compiled
        flat = list(chain.from_iterable(entities))
        labels = Layer.of(map(attrgetter("label"), flat))
        spans = _spans(batch, flat, labels.ids + 1, list(map(len, entities)))
        words, sections = batch.layer("word"), batch.layer("section")
        hashes = words.lower_hashes.take(words.ids)
        matches = matcher.find_leftmost(hashes, batch.sentence_bounds)
        bounds = batch.sentence_bounds
        sentences = SentenceLayout(bounds, batch.breaks, sections.ids[bounds[:-1]])
        section_attributes = _section_attributes(tuple(sections.values), self._sections)
        cues = find_cues(
            matches, spans, batch.starts, batch.ends, sentences, lexicon, section_attributes
        )
        for winner, loser in self._overrides:
            cues[cues[:, winner] != NO_CUE, loser] = NO_CUE
        return Findings(flat, labels.values, spans, hashes, sentences, matches, cues)


@lru_cache(maxsize=16)
def _section_attributes(kinds: tuple[str, ...], wanted: tuple[tuple[str, ...], ...]) -> Flags:
    """(kinds, attributes): whether each kind of section gives each attribute."""
    rows = [[kind in listed for listed in wanted] or [False] for kind in kinds]
    return np.array(rows, np.bool_, ndmin=2)


def _spans(batch: Batch, entities: list[Entity], labels: Ints, counts: list[int]) -> Ints:
    fragments = map(itemgetter(0), map(attrgetter("fragments"), entities))
    offsets = np.fromiter(chain.from_iterable(fragments), np.int64, 2 * len(entities))
    return _token_spans(
        offsets, labels, np.array(counts, np.int64), batch.document_bounds, batch.starts, batch.ends
    )


@kernel
def _token_spans(
    offsets: Ints, labels: Ints, counts: Ints, document_bounds: Ints, starts: Ints, ends: Ints
) -> Ints:
    """Widen each start and end in `offsets` to the tokens that it touches."""
    spans = np.empty((len(labels), 3), np.int64)
    entity = 0
    for document in range(len(counts)):
        first, stop = document_bounds[document], document_bounds[document + 1]
        token = first
        for _ in range(counts[document]):
            start, end = offsets[2 * entity], offsets[2 * entity + 1]
            # Entities come in order, or nearly so: walk from the last one.
            while token > first and ends[token - 1] > start:
                token -= 1
            while token < stop and ends[token] <= start:
                token += 1
            last = token
            while last < stop and starts[last] < end:
                last += 1
            spans[entity, 0], spans[entity, 1], spans[entity, 2] = token, last, labels[entity]
            entity += 1
    return spans
