"""The user's term lists, which a pipeline's parts share as `context.terms`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nerfw.data import Document
from nerfw.native.arrays import Flags, Ints
from nerfw.plugin.batch import Batch
from nerfw.plugin.embeddings import Vectors
from nerfw.plugin.part import OptionsT, Part, State

LABELLED_BY_TERMS = "labelled_by_terms"
"""A key in the metadata of a training document whose entities are a list's mentions."""
_CHUNK = 50_000


class Strings:
    """Many strings in one array of UTF-8, each followed by a line feed."""

    def __init__(self, content: NDArray[np.uint8]) -> None:
        self.content = content

    @cached_property
    def _bounds(self) -> Ints:
        return np.append(0, np.flatnonzero(self.content == ord("\n")) + 1)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, number: int) -> str:
        return self.content[self._bounds[number] : self._bounds[number + 1] - 1].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        for chunk in self.chunks():
            yield from chunk

    def chunks(self) -> Iterator[list[str]]:
        """All the strings in order, some at a time."""
        for first in range(0, len(self), _CHUNK):
            start, end = self._bounds[first], self._bounds[min(first + _CHUNK, len(self))]
            yield self.content[start : end - 1].tobytes().decode().split("\n")


@dataclass(frozen=True, eq=False)
class TermList:
    """The names of all lists, in the order of their files. A concept is a code with a label."""

    names: Strings
    name_labels: Ints
    """Each name's number in `labels`."""
    name_concepts: Ints
    """Each name's concept, or -1 if it has no code."""
    list_bounds: Ints
    """List `n` has the names from `list_bounds[n]` up to `list_bounds[n + 1]`."""
    labels: Sequence[str]
    codes: Strings
    """Each concept's code, as its list writes it."""
    preferred: Ints
    """The number of each concept's preferred name."""

    def state(self) -> State:
        """Its arrays, for a part to save."""
        strings = {"names": self.names.content, "codes": self.codes.content}
        return {**vars(self), **strings}

    @classmethod
    def from_state(cls, state: State) -> "TermList":
        """The inverse of `state`."""
        strings = {key: Strings(state[key]) for key in ("names", "codes")}
        return cls(**{**state, **strings})


class Likeness(IntEnum):
    """How a mention resembles a listed name."""

    SAME = 0
    """It has the name's words, apart from case, accents and hyphens."""
    VARIED = 1
    """It is inflected or spelled otherwise, or lacks a qualifier."""
    REORDERED = 2
    """It has the name's words in another order."""
    DEFINED = 3
    """It is an abbreviation that the note defines by the name."""
    DOUBTFUL = 4
    """It may as well be an everyday word or another abbreviation, so it is not tagged."""


class Mentions(NamedTuple):
    """Where listed names stand in a batch. Each array is (mentions,)."""

    starts: Ints
    """Each one's first token."""
    ends: Ints
    """The token after its last."""
    names: Ints
    """Its number in `TermList.names`."""
    likenesses: Ints
    """Its `Likeness`."""

    def only(self, chosen: Ints | Flags) -> "Mentions":
        """Those with these numbers, or with a true flag."""
        return Mentions(*(column[chosen] for column in self))


class Finder(Part[OptionsT], ABC):
    """Holds the user's term lists, and finds their names in text."""

    labels: Sequence[str]
    """What each of `list.labels` is tagged as: the gold may have another name for it."""
    list: TermList
    """The names, once `fit` has read them."""

    @abstractmethod
    def fit(self, gold: Batch) -> None:
        """Read the lists. This comes before any other part is fitted, and `gold` may be empty."""

    @abstractmethod
    def find(self, batch: Batch) -> Mentions:
        """The mentions of listed names, in order and without overlaps. A batch is searched once."""

    def wants_notes(self, gold: Batch) -> bool:
        """Whether a tagger that has this gold would gain from `partly_labelled`."""
        return False

    def partly_labelled(
        self, notes: Batch, gold: Batch, vectors: Vectors | None
    ) -> Sequence[Document]:
        """Documents for the tagger to train on, made of plain notes. Mark them `predicted`."""
        return []
