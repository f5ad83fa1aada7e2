"""Runs the tasks of a job at once. Kernels and BLAS free the GIL, so threads are enough.

No result may depend on the number of threads. So floats that are summed together are cut into
tasks by the data alone, and the tasks' results are added up in their own order.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any, TypeVar

import numpy as np

from nerfw.native.arrays import Ints

Result = TypeVar("Result")


class ThreadPool(ThreadPoolExecutor):
    """A fixed number of threads, of which the caller is the first."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.size = size

    def run(self, tasks: Iterable[Callable[[], Result]]) -> list[Result]:
        """The tasks' results, in order. Each thread takes the next task that is left."""
        listed = list(tasks)
        if self.size == 1:
            return list(map(call, listed))
        results: list[Any] = [None] * len(listed)
        waiting = iter(range(len(listed)))

        def work() -> None:
            for number in waiting:
                results[number] = listed[number]()

        others = [self.submit(work) for _ in range(1, min(self.size, len(listed)))]
        work()
        for other in others:
            other.result()
        return results

    def over(
        self, parts: Iterable[tuple[int, int]], work: Callable[..., Result], *arguments: Any
    ) -> list[Result]:
        """`work(begin, end, *arguments)` for each part."""
        return self.run(partial(work, *part, *arguments) for part in parts)


def divide(bounds: Ints, parts: int) -> list[tuple[int, int]]:
    """Cut runs with these bounds into ranges of runs, of about equal size. None is empty."""
    cuts = np.searchsorted(bounds, np.linspace(0, bounds[-1], parts + 1)[:-1])
    return list(pairwise(sorted({*cuts.tolist(), len(bounds) - 1})))
