"""Array types, and runs of consecutive numbers.

On one sentence, NumPy's wrappers (`np.diff`, `np.cumsum`, `np.append`) cost more than their work.
What every call of a model runs uses these functions, an array's methods, or compiled code.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Hashes = NDArray[np.uint64]
Flags = NDArray[np.bool_]
CodePoints = NDArray[np.uint32]

Index = Any
"""A position inside a kernel: an integer of whatever width numba gives it."""


def bounds_of(lengths: Any) -> Ints:
    """Where each of some consecutive runs starts, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=bounds[1:])
    return bounds


def lengths_of(bounds: Ints) -> Ints:
    """The inverse of `bounds_of`."""
    return bounds[1:] - bounds[:-1]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The numbers of several ranges, one range after another."""
    bounds = bounds_of(lengths)
    shifts: Ints = (starts - bounds[:-1]).repeat(lengths)
    return shifts + np.arange(bounds[-1])


def items_of(bounds: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The items of some runs with these bounds, one run after another, and each one's length."""
    lengths = bounds[runs + 1] - bounds[runs]
    return ranges(bounds[runs], lengths), lengths
