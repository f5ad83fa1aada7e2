"""A chain is one set of tags, with its legal sequences and how it spells fragments."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Protocol

import numpy as np

from nerfw.chain.graph import Arcs, Graph
from nerfw.chain.lanes import Blocks
from nerfw.chain.lattice import Lattice
from nerfw.chain.marginals import (
    FIRST,
    LAST,
    MIDDLE,
    SINGLE,
    Mentions,
    position_in,
    probabilities,
    sentences_of,
)
from nerfw.chain.scores import Transitions
from nerfw.chain.spans import Spans
from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.compiling import kernel

BIO, BIOES = "BBII", "SBIE"
"""The letter of a fragment's only token, and of its first, middle and last tokens."""

MOST_UNTIED_LABELS = 32
"""A chain with more labels has a packed `Graph`."""


class Sentences(Protocol):
    """Where tokens' sentences lie. A `Batch` is one."""

    @property
    def sentence_bounds(self) -> Ints: ...
    @property
    def sentence_ids(self) -> Ints: ...


class Chain:
    """Tags for fragments that don't overlap. Tag 0 is `O`.

    A fragment in role 0 is a whole entity. To make entities of several fragments, a subclass names
    further roles, each with tags of its own, and overrides `join`.
    """

    def __init__(
        self,
        labels: Sequence[str],
        held: Sequence[int],
        letters: str = BIO,
        roles: Mapping[int, str] = MappingProxyType({0: ""}),
        fillers: Sequence[str] = (),
    ) -> None:
        """`held` numbers its labels. `roles` have prefixes. `fillers` are tags in no fragment."""
        prefixes = [role + letter for role in roles.values() for letter in dict.fromkeys(letters)]
        names = (self.tag_name(prefix, labels[n]) for n in held for prefix in prefixes)
        self.tags = ["O", *dict.fromkeys(names), *fillers]
        self.numbers = {tag: number for number, tag in enumerate(self.tags)}
        self.spellings = np.full((len(labels), max(roles) + 1, 4), -1, np.int64)
        """(all labels, roles, 4): the tag for each position in a fragment, or -1."""
        size = len(self.tags)
        self._meanings = np.full((size, 2), -1, np.int64)
        """(tags, 2): each tag's label and role, or -1."""
        self._held, unfinished = set(held), np.zeros(size, bool)
        self.continues = np.zeros(size, bool)
        """(tags,): whether the tag goes on with a fragment that an earlier token began."""
        self.allowed = np.zeros((size, size), bool)
        """(tags, tags): whether the second tag may follow the first."""
        for label in held:
            for role, prefix in roles.items():
                tags = [
                    self.numbers[self.tag_name(prefix + letter, labels[label])]
                    for letter in letters
                ]
                self.spellings[label, role], self._meanings[tags] = tags, (label, role)
                opening, going_on = [tags[FIRST], tags[MIDDLE]], [tags[MIDDLE], tags[LAST]]
                self.allowed[np.ix_(opening, going_on)] = self.continues[going_on] = True
                unfinished[opening] = tags[FIRST] != tags[SINGLE]
        self.may_start, self.may_end = ~self.continues, ~unfinished
        self.allowed |= np.outer(self.may_end, self.may_start)
        self.in_gaps = np.ones(size, bool)
        """(tags,): which may lie between an entity's fragments."""
        self._latest: tuple[object, tuple[Arcs, Arcs]] | None = None

    def tag_name(self, prefix: str, label: str) -> str:
        """Labels whose tags have the same name share that tag."""
        return f"{prefix}-{label}"

    def write(self, fragments: Spans, length: int) -> Ints:
        """The tags of `length` tokens, from fragments that don't overlap."""
        return _write(fragments.fragments, self._spellings_of(fragments), length)

    def read(self, tags: Ints, batch: Sentences) -> Spans:
        """The entities that a legal sequence spells."""
        labels, rows = _runs(tags, self._meanings, self.continues)
        return self.join(Spans(labels, np.arange(len(labels) + 1), rows), batch)

    def join(self, fragments: Spans, batch: Sentences) -> Spans:
        """Make entities of the fragments, which are in order."""
        return fragments

    def can_spell(self, spans: Spans) -> Flags:
        return _can_spell(spans.labels, spans.indptr, spans.fragments, self.spellings)

    def tags_of(self, labels: Flags) -> Flags:
        """(tags,): those that entities of some labels can use. `labels` is (all labels,)."""
        spellings, used = self.spellings[labels], np.zeros(len(self.tags), bool)
        used[spellings[spellings >= 0]] = True
        fillers = self._meanings[1:, 0] < 0
        used[1:] |= fillers & used.any()
        return used

    @cached_property
    def graph(self) -> Graph:
        """The legal transitions. A model's own transition weights should have its `shape`."""
        if len(self._held) <= MOST_UNTIED_LABELS:
            return self._full_graph
        closes, opens = self.may_end.copy(), self.may_start.copy()
        closes[0] = opens[0] = False
        closes &= self.allowed[:, opens].all(axis=1)
        return Graph(self.allowed, (closes, opens & closes.any()))

    @cached_property
    def _full_graph(self) -> Graph:
        return Graph(self.allowed)

    def graph_of(self, transitions: Transitions) -> Graph:
        """Any model may give a whole matrix, even where `graph` is packed."""
        return self.graph if transitions.matrix.ndim == 1 else self._full_graph

    def arcs(self, transitions: Transitions) -> Arcs:
        """The scores in float64, with -inf for what is illegal."""
        start, end = (
            np.where(legal, 0.0 if scores is None else scores, -np.inf).astype(np.float64)
            for scores, legal in zip(transitions[1:], (self.may_start, self.may_end), strict=True)
        )
        return self.graph_of(transitions).arcs(transitions.matrix, start, end)

    def decoding(self, transitions: Transitions, bonus: float) -> tuple[Arcs, Arcs]:
        """The scores for `best_paths`, where each fragment earns `bonus`; and the plain factors.

        A model gives the same transitions for every batch, so the latest result is kept.
        """
        key = (
            bonus,
            [None if part is None else (part.dtype, part.tobytes()) for part in transitions],
        )
        if (latest := self._latest) is None or latest[0] != key:
            arcs = self.arcs(transitions)
            earned = bonus * ((self._meanings[:, 0] >= 0) & ~self.continues)
            indptr, _, scores = arcs.incoming
            scores = (scores + np.repeat(earned, np.diff(indptr))).astype(np.float32)
            with_bonus = arcs._replace(
                incoming=arcs.incoming._replace(data=scores),
                opening=arcs.opening + earned,
                start=arcs.start + earned,
            )
            latest = self._latest = key, (with_bonus, arcs.exp(np.float64))
        return latest[1]

    def probabilities(
        self, spans: Spans, batch: Sentences, emissions: Floats, column: int, factors: Arcs
    ) -> Floats:
        """(spans,): each one's marginal. They are in order, and this chain can spell them.

        `emissions` is (tokens + LANES, tags of all chains), and this chain's begin at `column`.
        """
        blocks = Blocks.of(*sentences_of(spans.starts, batch.sentence_bounds))
        mentions = Mentions(spans.starts, spans.indptr, spans.fragments, self._spellings_of(spans))
        lattice = Lattice.of(blocks.longest, len(self.tags), np.float64)
        return probabilities(emissions, column, blocks, factors, lattice, mentions, self.in_gaps)

    def _spellings_of(self, spans: Spans) -> Ints:
        return self.spellings[spans.labels.repeat(spans.sizes), spans.fragments[:, 2]]


@kernel
def _write(fragments: Ints, spellings: Ints, length: int) -> Ints:
    """(length,) tags, from (fragments, 3) fragments and their (fragments, 4) spellings."""
    tags = np.zeros(length, np.int32)
    for fragment in range(len(fragments)):
        start, end = fragments[fragment, 0], fragments[fragment, 1]
        for token in range(start, end):
            tags[token] = spellings[fragment, position_in(token, start, end)]
    return tags


@kernel
def _runs(tags: Ints, meanings: Ints, continues: Flags) -> tuple[Ints, Ints]:
    """The `labels` and `fragments` of the `Spans` that (tokens,) tags spell, before any join."""
    labels, fragments = np.empty(len(tags), np.int64), np.empty((len(tags), 3), np.int64)
    count = 0
    for token, tag in enumerate(tags):
        if meanings[tag, 0] >= 0:
            if not continues[tag]:
                labels[count] = meanings[tag, 0]
                fragments[count, 0], fragments[count, 2] = token, meanings[tag, 1]
                count += 1
            fragments[count - 1, 1] = token + 1
    return labels[:count].copy(), fragments[:count].copy()


@kernel
def _can_spell(labels: Ints, indptr: Ints, fragments: Ints, spellings: Ints) -> Flags:
    """(spans,), from the fields of `Spans` and a chain's `spellings`."""
    spelled = np.empty(len(labels), np.bool_)
    for span, label in enumerate(labels):
        role = fragments[indptr[span], 2]
        spelled[span] = role < spellings.shape[1] and spellings[label, role, SINGLE] >= 0
    return spelled
