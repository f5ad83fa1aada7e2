"""Orthant-wise L-BFGS (Andrew and Gao 2007), in single precision and over several threads.

It minimises objective(w) + c1 Σ|w| + c2 Σw², over the point x = w / scales. With g the gradient by
x of all but the L1 term, and l1 = c1 · scales, one iteration is

    descent   = -(g + l1 · sign(x))      the negative pseudo-gradient; at x = 0, -g shrunk by l1
    direction = H @ descent, with 0 wherever its sign differs from the descent's
    x        += step · direction, with 0 wherever x would change its sign

The step is halved until the loss falls enough. H is L-BFGS's inverse Hessian, from the latest steps
s and changes y of g. Its recursion runs on dot products here, so the long vectors are read twice
per iteration, in parts for the threads. SciPy has no L1 term, and would outlast the objective.
"""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.native.compiling import kernel
from nerfw.native.simd import padded_zeros
from nerfw.plugin import progress
from nerfw_plugins.taggers.crf import Settings
from nerfw_plugins.taggers.crf.threads import ThreadPool

PATIENCE = 5
_MEMORY, _TRIES, _SUFFICIENT = 6, 20, 1e-4
_CHUNK, _LEAST_PART, _MOST_PARTS = 2048, 30_000, 8


class Objective(Protocol):
    """A smooth function of (size + LANES,) weights. A call also sets its gradient."""

    gradient: Floats
    """(size,)"""

    def __call__(self, weights: Floats) -> float: ...


def minimise(objective: Objective, scales: Floats, settings: Settings, pool: ThreadPool) -> Floats:
    """The best weights. They and `scales` are (size,), and a scale of 0 keeps its weight at 0."""
    size, c1, c2 = len(scales), np.float32(settings.c1), np.float32(settings.c2)
    point, trial, gradient, descent, direction = np.zeros((5, size), np.float32)
    weights = padded_zeros(size)
    history = History(size)
    count = min(_MOST_PARTS, 1 + size // _LEAST_PART)
    parts = list(pairwise(np.linspace(0, size, count + 1).astype(int).tolist()))

    def in_parallel(work: Callable[..., Any], *arguments: Any) -> Any:
        return sum(pool.over(parts, work, *arguments))

    def take_gradient() -> Floats:
        vectors = point, trial, gradient, descent, scales, objective.gradient, history.vectors
        dots: Floats = in_parallel(_accept, *vectors, history.newest, c1, c2)
        return dots

    losses = deque([objective(weights)], maxlen=PATIENCE + 1)
    dots = take_gradient()
    with progress("Training the CRF", settings.iterations) as advance:
        for _ in range(settings.iterations):
            coefficients, gamma = history.recursion(dots)
            in_parallel(
                _search_direction,
                history.vectors,
                coefficients,
                np.float32(gamma),
                descent,
                direction,
                c1,
            )
            for step in np.float32(0.5) ** np.arange(_TRIES, dtype=np.float32):
                vectors = point, direction, descent, scales, trial, weights
                penalty, expected = in_parallel(_try_step, *vectors, step, c1, c2)
                loss = objective(weights) + penalty
                if expected > 0 and loss <= losses[-1] - _SUFFICIENT * expected:
                    break
            else:
                break  # No step helps: this is the minimum, as far as single precision can tell.
            dots = take_gradient()
            history.keep_newest(dots)
            losses.append(loss)
            advance(1)
            if len(losses) > PATIENCE and losses[0] - loss < settings.tolerance * loss:
                break
    return point * scales


class History:
    """The latest steps, and the changes of the gradient over them."""

    def __init__(self, size: int) -> None:
        self.vectors = np.zeros((_MEMORY, 2, size), np.float32)
        """(slots, 2, size): s and y."""
        self._products = np.zeros((_MEMORY, 2, _MEMORY))
        """(slots, 2, slots): s · y and y · y, for each y that is not older."""
        self._kept: list[int] = []
        self.newest = 0

    def keep_newest(self, dots: Floats) -> None:
        """Keep the pair that `_accept` wrote, if its curvature is positive. It gave `dots`."""
        self._kept = [slot for slot in self._kept if slot != self.newest]
        self._products[:, :, self.newest] = dots[:_MEMORY, :, 1]
        if self._products[self.newest, 0, self.newest] > 0:
            self._kept.append(self.newest)
            self.newest = (self.newest + 1) % _MEMORY

    def recursion(self, dots: Floats) -> tuple[Floats, float]:
        """H @ descent, as (slots, 2) coefficients of the vectors, and gamma times the descent."""
        coefficients, kept = np.zeros((len(self.vectors), 2), np.float32), self._kept
        if not kept:
            return coefficients, 1 / max(1e-9, np.sqrt(dots[-1, 0, 0]))
        # The compact form of Byrd, Nocedal and Schnabel 1994.
        s_y, y_y = (np.triu(self._products[kept, side][:, kept]) for side in (0, 1))
        y_y += np.triu(y_y, 1).T
        gamma = s_y[-1, -1] / y_y[-1, -1]
        solved = np.linalg.solve(s_y, dots[kept, 0, 0])
        inner = np.diag(s_y) * solved + gamma * (y_y @ solved - dots[kept, 1, 0])
        coefficients[kept, 0], coefficients[kept, 1] = (
            np.linalg.solve(s_y.T, inner),
            -gamma * solved,
        )
        return coefficients, float(gamma)


@kernel
def _accept(
    begin: int,
    end: int,
    point: Floats,
    trial: Floats,
    gradient: Floats,
    descent: Floats,
    scales: Floats,
    objective_gradient: Floats,
    history: Floats,  # (slots, 2, size)
    newest: int,
    c1: np.float32,
    c2: np.float32,
) -> Floats:
    """Move to the trial point, from `begin` up to `end` of (size,) vectors.

    It writes the gradient, the descent, and the newest s and y. It gives (slots + 1, 2, 2): each
    s and y times the descent, and times the newest y. The last row has the descent's square.
    """
    dots, zero = np.zeros((len(history) + 1, 2, 2)), np.float32(0)
    for start in range(begin, end, _CHUNK):
        low, high = np.uint64(start), np.uint64(min(start + _CHUNK, end))
        for at in range(low, high):
            new = (objective_gradient[at] + (c2 + c2) * scales[at] * trial[at]) * scales[at]
            history[newest, 1, at], gradient[at] = new - gradient[at], new
        for at in range(low, high):
            history[newest, 0, at], point[at] = trial[at] - point[at], trial[at]
        square = zero
        for at in range(low, high):
            slope, l1 = gradient[at], c1 * scales[at]
            subgradient = max(-l1, min(l1, -slope))
            subgradient = l1 if point[at] > 0 else -l1 if point[at] < 0 else subgradient
            descent[at] = -(slope + subgradient)
            square += descent[at] * descent[at]
        dots[-1, 0, 0] += square
        for slot in range(len(history)):
            for side in range(2):
                with_descent = with_change = zero
                for at in range(low, high):
                    with_descent += history[slot, side, at] * descent[at]
                    with_change += history[slot, side, at] * history[newest, 1, at]
                dots[slot, side, 0] += with_descent
                dots[slot, side, 1] += with_change
    return dots


@kernel
def _search_direction(
    begin: int,
    end: int,
    history: Floats,  # (slots, 2, size)
    coefficients: Floats,  # (slots, 2)
    gamma: np.float32,
    descent: Floats,
    direction: Floats,
    c1: np.float32,
) -> int:
    """Write the direction, from `begin` up to `end`. The other vectors are (size,)."""
    for start in range(begin, end, _CHUNK):
        low, high = np.uint64(start), np.uint64(min(start + _CHUNK, end))
        for at in range(low, high):
            direction[at] = gamma * descent[at]
        for slot in range(len(history)):
            of_step, of_change = coefficients[slot, 0], coefficients[slot, 1]
            for at in range(low, high):
                direction[at] += of_step * history[slot, 0, at] + of_change * history[slot, 1, at]
        if c1 > 0:
            for at in range(low, high):
                direction[at] = direction[at] if direction[at] * descent[at] > 0 else np.float32(0)
    return 0


@kernel
def _try_step(
    begin: int,
    end: int,
    point: Floats,
    direction: Floats,
    descent: Floats,
    scales: Floats,
    trial: Floats,
    weights: Floats,
    step: np.float32,
    c1: np.float32,
    c2: np.float32,
) -> Floats:
    """Write the trial point and its weights, from `begin` up to `end` of (size,) vectors.

    Gives (2,): its penalty, and the fall in loss that the descent promises.
    """
    penalty = expected = 0.0
    for at in range(np.uint64(begin), np.uint64(end)):
        moved = point[at] + step * direction[at]
        moved = np.float32(0) if c1 * moved * point[at] < 0 else moved
        weight = moved * scales[at]
        trial[at], weights[at] = moved, weight
        penalty += c1 * abs(weight) + c2 * weight * weight
        expected += descent[at] * (moved - point[at])
    return np.array([penalty, expected])
