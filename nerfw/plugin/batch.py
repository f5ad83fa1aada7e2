"""The tokens of several documents, as columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import count

import numpy as np

from nerfw.data import Document
from nerfw.errors import PluginError
from nerfw.native.arrays import CodePoints, Flags, Hashes, Ints, bounds_of, lengths_of
from nerfw.native.hashing import HashTable, hashes_of, pack, pair_hashes, slice_hashes
from nerfw.plugin.spelling import LOWER, UPPER, caseless_sentences, cases_of, pack_folded
from nerfw.plugin.spelling import fold as fold

JOINER = "\x1f"
"""Stands between the parts of a value in a joint layer such as `word+lemma`."""
DERIVED_LAYERS: Mapping[str, Callable[[str], str]] = {"lower": str.lower, "folded": fold}
"""Those that a batch makes from its words."""


class Break(IntEnum):
    """What opens a sentence, from the weakest to the strongest. A hard wrap is no break."""

    STOP = 1
    """A full stop or another ender."""
    CELL = 2
    """A tab, a bar or the like."""
    LINE = 3
    """A line's end."""
    ITEM = 4
    """A bullet or a number. The marker is a sentence of its own, and the text after it the next."""
    PARAGRAPH = 5
    """An empty line."""
    NOTE = 6
    """A document's start."""


@dataclass(frozen=True, eq=False)
class Layer:
    """One string per token, kept as ids into a list of values."""

    ids: Ints
    """(tokens,): each one's number in `values`."""
    values: list[str]

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Layer":
        """From one string per token."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        ids = np.fromiter(map(numbers.__getitem__, strings), np.int32)
        return cls(ids, list(numbers))

    @cached_property
    def hashes(self) -> Hashes:
        """A hash per value."""
        codes, bounds = self._packed
        return slice_hashes(codes, bounds[:-1], bounds[1:])

    @cached_property
    def lower_hashes(self) -> Hashes:
        """A hash per value, whatever its case."""
        if all(map(str.isascii, self.values)):
            return self.folded_hashes
        others = [number for number, value in enumerate(self.values) if not value.isascii()]
        hashes = self.folded_hashes.copy()
        hashes[others] = hashes_of([self.values[number].lower() for number in others])
        return hashes

    @cached_property
    def folded_hashes(self) -> Hashes:
        """A hash per value, whatever its case and accents."""
        codes, bounds = self.folded_codes
        return slice_hashes(codes, bounds[:-1], bounds[1:])

    @cached_property
    def folded_codes(self) -> tuple[CodePoints, Ints]:
        """The folded values in a row, and their bounds."""
        return pack_folded(self.values, self._packed)

    @cached_property
    def cases(self) -> Ints:
        """For each value, `spelling.UPPER`, `LOWER`, `MIXED`, or 0 if it has neither case."""
        return cases_of(*self._packed)

    @property
    def upper(self) -> Flags:
        """Whether each value has capitals and no lower case."""
        return np.asarray(self.cases == UPPER)

    @property
    def lower(self) -> Flags:
        """Whether each value has lower case and no capitals."""
        return np.asarray(self.cases == LOWER)

    @cached_property
    def _packed(self) -> tuple[CodePoints, Ints]:
        return pack(self.values)

    def map(self, change: Callable[[str], str]) -> "Layer":
        """The layer of changed values. `change` runs once per value."""
        changed = Layer.of(map(change, self.values))
        return Layer(changed.ids[self.ids], changed.values)

    def joined(self, other: "Layer") -> "Layer":
        """The layer of each token's two values, with `JOINER` between them."""
        pairs = HashTable(pair_hashes(self.hashes[self.ids], other.hashes[other.ids]))
        firsts, others = self.ids[pairs.firsts].tolist(), other.ids[pairs.firsts].tolist()
        values = [
            f"{self.values[a]}{JOINER}{other.values[b]}"
            for a, b in zip(firsts, others, strict=True)
        ]
        return Layer(pairs.ids, values)

    def strings(self) -> list[str]:
        """One string per token. Slow: work on `values` where you can."""
        return list(map(self.values.__getitem__, self.ids.tolist()))


@dataclass(frozen=True, eq=False)
class Batch:
    """The tokens of several documents, as columns.

    Tokens are numbered through the whole batch. No sentence is empty; a document can be.
    """

    documents: Sequence[Document]
    starts: Ints
    """Each token's offset in its own document's text."""
    ends: Ints
    sentence_bounds: Ints
    """Sentence `n` has the tokens from `sentence_bounds[n]` up to `sentence_bounds[n + 1]`."""
    document_bounds: Ints
    """The same for documents."""
    layers: dict[str, Layer] = field(default_factory=dict)
    """`word` (each token's text, in NFC and without markup) and what annotators have added."""
    breaks: Ints = field(default_factory=lambda: np.zeros(0, np.int8))
    """Each sentence's `Break`. `Tokenizer.tokenize` fills it in."""

    def __len__(self) -> int:
        return len(self.starts)

    def layer(self, name: str) -> Layer:
        """A layer by name. `lower`, `folded` and joint layers (`lower+pos`) are made on demand."""
        if name not in self.layers:
            first, plus, rest = name.partition("+")
            if plus:
                self.layers[name] = self.layer(first).joined(self.layer(rest))
            elif name in DERIVED_LAYERS:
                self.layers[name] = self.layer("word").map(DERIVED_LAYERS[name])
            else:
                raise PluginError(f"A component read the layer {name!r} but its `needs` lack it.")
        return self.layers[name]

    @cached_property
    def sentence_ids(self) -> Ints:
        """Each token's sentence."""
        return _owners(self.sentence_bounds)

    @cached_property
    def document_ids(self) -> Ints:
        """Each token's document."""
        return _owners(self.document_bounds)

    @cached_property
    def caseless(self) -> Flags:
        """For each sentence, whether its case tells nothing: it is in lower case, or in capitals.

        One word in capitals is an abbreviation, unless the whole note is like that.
        """
        words = self.layer("word")
        return caseless_sentences(
            words.cases, words.ids, self.sentence_bounds, self.document_bounds
        )

    @cached_property
    def text_bounds(self) -> Ints:
        """Where each document would start if the texts stood in a row."""
        return bounds_of([len(document.text) for document in self.documents])

    @property
    def labels(self) -> list[str]:
        """The distinct labels of the documents' entities, sorted."""
        return sorted({entity.label for document in self.documents for entity in document.entities})

    @property
    def entity_count(self) -> int:
        """How many entities the documents have."""
        return sum(len(document.entities) for document in self.documents)

    def neighbours(self, offset: int) -> Ints:
        """For each token, the one `offset` away in its sentence, or -1."""
        others = np.arange(offset, len(self) + offset)
        starts, ends = self.sentence_bounds[:-1], self.sentence_bounds[1:]
        for step in range(abs(offset)):
            edge = np.minimum(starts + step, ends - 1) if offset < 0 else ends - 1 - step
            others[np.maximum(edge, starts)] = -1
        return others


def _owners(bounds: Ints) -> Ints:
    return np.arange(len(bounds) - 1, dtype=np.int32).repeat(lengths_of(bounds))
