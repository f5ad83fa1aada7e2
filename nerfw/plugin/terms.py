"""The user's term lists, as columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nerfw.native.arrays import Ints
from nerfw.plugin.part import State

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

    def chunks(self, size: int = _CHUNK) -> Iterator[list[str]]:
        """All the strings in order, some at a time."""
        for first in range(0, len(self), size):
            start, end = self._bounds[first], self._bounds[min(first + size, len(self))]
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
        strings = {"names": self.names.content, "codes": self.codes.content}
        return {**vars(self), **strings}

    @classmethod
    def from_state(cls, state: State) -> "TermList":
        strings = {key: Strings(state[key]) for key in ("names", "codes")}
        return cls(**{**state, **strings})
