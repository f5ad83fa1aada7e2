"""Runs the shares of a job at once. Kernels free the GIL, so threads are enough."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from nerfw.native.arrays import Ints

Result = TypeVar("Result")


class Team(ThreadPoolExecutor):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.size = size

    def each(self, work: Callable[[int], Result]) -> list[Result]:
        """Call `work` with each member's number. The caller is member 0."""
        others = [self.submit(work, member) for member in range(1, self.size)]
        return [work(0), *(other.result() for other in others)]

    def divide(self, bounds: Ints) -> list[int]:
        """Cut items with these bounds into a share of equal weight for each member."""
        cuts = np.searchsorted(bounds, np.linspace(0, bounds[-1], self.size + 1)[:-1])
        return [*cuts.tolist(), len(bounds) - 1]
