"""A chain is one set of tags, with its legal sequences and how it spells fragments."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Protocol

import numpy as np

from nerfw.chain.lanes import Blocks
from nerfw.chain.lattice import Factors, Lattice, expectations
from nerfw.chain.marginals import FIRST, LAST, MIDDLE, SINGLE, Mentions, place_in, probabilities
from nerfw.chain.spans import Spans
from nerfw.chain.viterbi import best_paths
from nerfw.native.arrays import Flags, Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES

BIO, BIOES = "BBII", "SBIE"
"""The letter of a fragment's only token, and of its first, middle and last tokens."""


class Sentences(Protocol):
    """Where tokens' sentences lie. A `Batch` is one."""

    @property
    def sentence_bounds(self) -> Ints: ...
    @property
    def sentence_ids(self) -> Ints: ...


class Transitions(NamedTuple):
    """A tagger's scores for one chain. The decoder itself forbids what is illegal."""

    between: Floats
    """By the earlier tag, then the later."""
    start: Floats | None = None
    end: Floats | None = None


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
        """The tag by label, role, and place in the fragment."""
        size = len(self.tags)
        self._meanings = np.full((size, 2), -1, np.int64)
        self._continues, unfinished = np.zeros(size, bool), np.zeros(size, bool)
        self.allowed = np.zeros((size, size), bool)
        """Whether the second tag may follow the first."""
        for label in held:
            for role, prefix in roles.items():
                tags = [
                    self.numbers[self.tag_name(prefix + each, labels[label])] for each in letters
                ]
                self.spellings[label, role], self._meanings[tags] = tags, (label, role)
                opening, going_on = [tags[FIRST], tags[MIDDLE]], [tags[MIDDLE], tags[LAST]]
                self.allowed[np.ix_(opening, going_on)] = self._continues[going_on] = True
                unfinished[opening] = tags[FIRST] != tags[SINGLE]
        self.may_start, self.may_end = ~self._continues, ~unfinished
        self.allowed |= np.outer(self.may_end, self.may_start)
        self.in_gaps = np.ones(size, bool)
        """Which tags may lie between an entity's fragments."""

    def tag_name(self, prefix: str, label: str) -> str:
        """Labels whose tags have the same name share that tag."""
        return f"{prefix}-{label}"

    def write(self, fragments: Spans, length: int) -> Ints:
        """The tags of `length` tokens, from fragments that don't overlap."""
        return _write(fragments.pieces, self._spellings_of(fragments), length)

    def read(self, tags: Ints, batch: Sentences) -> Spans:
        """The entities that a legal sequence spells."""
        starts, ends = _runs(tags, self._meanings, self._continues)
        labels, roles = self._meanings[tags[starts]].T
        pieces = np.column_stack([starts, ends, roles])
        return self.join(Spans(labels, np.arange(len(labels) + 1), pieces), batch)

    def join(self, fragments: Spans, batch: Sentences) -> Spans:
        """Make entities of the fragments, which are in order."""
        return fragments

    def can_spell(self, spans: Spans) -> Flags:
        roles = spans.pieces[spans.bounds[:-1], 2]
        known = roles < self.spellings.shape[1]
        spelled: Flags = known & (self.spellings[spans.labels, roles * known, SINGLE] >= 0)
        return spelled

    def _legal(self, transitions: Transitions) -> tuple[Floats, Floats, Floats]:
        """The scores between tags, at the start and at the end, with -inf where illegal."""
        between, start, end = (
            np.where(allowed, 0.0 if scores is None else scores, -np.inf).astype(np.float64)
            for scores, allowed in zip(
                transitions, (self.allowed, self.may_start, self.may_end), strict=True
            )
        )
        return between, start, end

    def best_tags(
        self, blocks: Blocks, scores: Floats, column: int, given: Transitions, bonus: float
    ) -> Ints:
        """The best legal path, when each fragment on it earns `bonus`."""
        between, start, end = self._legal(given)
        earned = bonus * ((self._meanings[:, 0] >= 0) & ~self._continues)
        return best_paths(scores, column, blocks, between + earned, start + earned, end)

    def probabilities(
        self, spans: Spans, batch: Sentences, scores: Floats, column: int, given: Transitions
    ) -> Floats:
        """Each span's marginal. Spans are in order, and this chain can spell them."""
        sentences = batch.sentence_ids[spans.starts]
        sentences = sentences[np.diff(sentences, prepend=-1) > 0]
        firsts = batch.sentence_bounds[sentences]
        blocks = Blocks.of(firsts, batch.sentence_bounds[sentences + 1] - firsts)
        mentions = Mentions(spans.starts, spans.bounds, spans.pieces, self._spellings_of(spans))
        factors = Factors.of(*self._legal(given), np.float64)
        lattice = Lattice.of(blocks.longest, len(self.tags), np.float64)
        return probabilities(scores, column, blocks, factors, lattice, mentions, self.in_gaps)

    def expect(
        self, scores: Floats, sentence_bounds: Ints, given: Transitions
    ) -> tuple[float, Floats, Floats]:
        """For a CRF loss over the legal paths, from this chain's own columns of the scores.

        Gives the sum of the sentences' log Z, each token's marginals, and each transition's
        expected count.
        """
        blocks, factors = (
            Blocks.within(sentence_bounds),
            Factors.of(*self._legal(given), np.float64),
        )
        lattice, tallies = Lattice.of(blocks.longest, len(self.tags), np.float64), factors.tallies()
        marginals = np.concatenate([scores, np.zeros((LANES, len(self.tags)))], dtype=np.float32)
        log_sum = expectations(marginals, 0, blocks, factors, lattice, tallies)
        return log_sum, marginals[: len(scores)], factors.expected(tallies)

    def _spellings_of(self, spans: Spans) -> Ints:
        return self.spellings[np.repeat(spans.labels, spans.sizes), spans.pieces[:, 2]]


@kernel
def _write(pieces: Ints, spellings: Ints, length: int) -> Ints:
    tags = np.zeros(length, np.int32)
    for piece in range(len(pieces)):
        start, end = pieces[piece, 0], pieces[piece, 1]
        for token in range(start, end):
            tags[token] = spellings[piece, place_in(token, start, end)]
    return tags


@kernel
def _runs(tags: Ints, meanings: Ints, continues: Flags) -> tuple[Ints, Ints]:
    starts, ends = np.empty(len(tags), np.int64), np.empty(len(tags), np.int64)
    count = 0
    for token, tag in enumerate(tags):
        if meanings[tag, 0] >= 0:
            if not continues[tag]:
                starts[count] = token
                count += 1
            ends[count - 1] = token + 1
    return starts[:count], ends[:count]
