"""Runs the shards of a job at once. Kernels free the GIL, so threads are enough."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from nerfw.native.arrays import Ints

Result = TypeVar("Result")


class ThreadPool(ThreadPoolExecutor):
    """A fixed number of threads, of which the caller is the first."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.size = size

    def run(self, work: Callable[[int], Result]) -> list[Result]:
        """Call `work` with each thread's number, at once."""
        others = [self.submit(work, thread) for thread in range(1, self.size)]
        return [work(0), *(other.result() for other in others)]

    def divide(self, bounds: Ints) -> list[int]:
        """(size + 1,): cuts that give each thread an equal part of runs with these bounds."""
        cuts = np.searchsorted(bounds, np.linspace(0, bounds[-1], self.size + 1)[:-1])
        return [*cuts.tolist(), len(bounds) - 1]
