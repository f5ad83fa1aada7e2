"""Orthant-wise L-BFGS (Andrew and Gao 2007), in single precision and over several threads.

SciPy has no L1 penalty, and its L-BFGS would take longer than the objective. The recursion runs
on dot products here, so the long vectors are read twice per iteration, each thread its own part.
"""

from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from nerfw.native.arrays import Floats
from nerfw.native.compiling import kernel
from nerfw.plugin import progress
from nerfw_plugins.taggers.crf import Settings
from nerfw_plugins.taggers.crf.kernels import with_room
from nerfw_plugins.taggers.crf.threads import Team

PATIENCE = 5
_MEMORY, _TRIES, _SUFFICIENT = 6, 20, 1e-4
_CHUNK = 2048


class Smooth(Protocol):
    gradients: Floats

    def __call__(self, weights: Floats) -> float: ...


def minimise(smooth: Smooth, scales: Floats, settings: Settings, team: Team) -> Floats:
    """Minimise `smooth + c1 |w| + c2 w²`, searching over `w / scales`."""
    size, c1, c2 = len(scales), np.float32(settings.c1), np.float32(settings.c2)
    point, trial, gradient, steepest, direction = np.zeros((5, size), np.float32)
    weights = with_room(size)
    history = History(size)
    cuts = np.linspace(0, size, team.size + 1).astype(int).tolist()

    def shared(work: Callable[..., Any], *arguments: Any) -> Any:
        return sum(team.each(lambda member: work(cuts[member], cuts[member + 1], *arguments)))

    def take_gradient() -> Floats:
        vectors = point, trial, gradient, steepest, scales, smooth.gradients, history.vectors
        dots: Floats = shared(_accept, *vectors, history.newest, c1, c2)
        return dots

    losses = deque([smooth(weights)], maxlen=PATIENCE + 1)
    dots = take_gradient()
    with progress("Training the CRF", settings.iterations) as advance:
        for _ in range(settings.iterations):
            mixture, gain = history.recursion(dots)
            shared(_aim, history.vectors, mixture, np.float32(gain), steepest, direction, c1)
            for step in np.float32(0.5) ** np.arange(_TRIES, dtype=np.float32):
                vectors = point, direction, steepest, scales, trial, weights
                penalty, expected = shared(_try_step, *vectors, step, c1, c2)
                loss = smooth(weights) + penalty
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
        self._products = np.zeros((_MEMORY, 2, _MEMORY))
        """Each vector times each change that is not older."""
        self._kept: list[int] = []
        self.newest = 0

    def keep_newest(self, dots: Floats) -> None:
        self._kept = [slot for slot in self._kept if slot != self.newest]
        self._products[:, :, self.newest] = dots[:_MEMORY, :, 1]
        if self._products[self.newest, 0, self.newest] > 0:
            self._kept.append(self.newest)
            self.newest = (self.newest + 1) % _MEMORY

    def recursion(self, dots: Floats) -> tuple[Floats, float]:
        """The next direction, as amounts of the history's vectors and of the steepest descent."""
        mixture, kept = np.zeros((len(self.vectors), 2), np.float32), self._kept
        if not kept:
            return mixture, 1 / max(1e-9, np.sqrt(dots[-1, 0, 0]))
        # The compact form of Byrd, Nocedal and Schnabel 1994.
        crossed, changes = (np.triu(self._products[kept, side][:, kept]) for side in (0, 1))
        changes += np.triu(changes, 1).T
        gain = crossed[-1, -1] / changes[-1, -1]
        solved = np.linalg.solve(crossed, dots[kept, 0, 0])
        inner = np.diag(crossed) * solved + gain * (changes @ solved - dots[kept, 1, 0])
        mixture[kept, 0], mixture[kept, 1] = np.linalg.solve(crossed.T, inner), -gain * solved
        return mixture, float(gain)


@kernel
def _accept(
    begin: int,
    end: int,
    point: Floats,
    trial: Floats,
    gradient: Floats,
    steepest: Floats,
    scales: Floats,
    shares: Floats,
    history: Floats,
    newest: int,
    c1: np.float32,
    c2: np.float32,
) -> Floats:
    """Move to the trial point, and give the history's dot products.

    Those are with the steepest descent and with the newest change. A last row has the square of
    the steepest descent.
    """
    dots, zero = np.zeros((len(history) + 1, 2, 2)), np.float32(0)
    for start in range(begin, end, _CHUNK):
        low, high = np.uint64(start), np.uint64(min(start + _CHUNK, end))
        for share in range(1, len(shares)):
            for at in range(low, high):
                shares[0, at] += shares[share, at]
        for at in range(low, high):
            new = (shares[0, at] + (c2 + c2) * scales[at] * trial[at]) * scales[at]
            history[newest, 1, at], gradient[at] = new - gradient[at], new
        for at in range(low, high):
            history[newest, 0, at], point[at] = trial[at] - point[at], trial[at]
        square = zero
        for at in range(low, high):
            slope, kink = gradient[at], c1 * scales[at]
            pull = max(-kink, min(kink, -slope))
            pull = kink if point[at] > 0 else -kink if point[at] < 0 else pull
            steepest[at] = -(slope + pull)
            square += steepest[at] * steepest[at]
        dots[-1, 0, 0] += square
        for slot in range(len(history)):
            for side in range(2):
                with_steepest = with_change = zero
                for at in range(low, high):
                    with_steepest += history[slot, side, at] * steepest[at]
                    with_change += history[slot, side, at] * history[newest, 1, at]
                dots[slot, side, 0] += with_steepest
                dots[slot, side, 1] += with_change
    return dots


@kernel
def _aim(
    begin: int,
    end: int,
    history: Floats,
    mixture: Floats,
    gain: np.float32,
    steepest: Floats,
    direction: Floats,
    c1: np.float32,
) -> int:
    for start in range(begin, end, _CHUNK):
        low, high = np.uint64(start), np.uint64(min(start + _CHUNK, end))
        for at in range(low, high):
            direction[at] = gain * steepest[at]
        for slot in range(len(history)):
            of_step, of_change = mixture[slot, 0], mixture[slot, 1]
            for at in range(low, high):
                direction[at] += of_step * history[slot, 0, at] + of_change * history[slot, 1, at]
        if c1 > 0:
            for at in range(low, high):
                direction[at] = direction[at] if direction[at] * steepest[at] > 0 else np.float32(0)
    return 0


@kernel
def _try_step(
    begin: int,
    end: int,
    point: Floats,
    direction: Floats,
    steepest: Floats,
    scales: Floats,
    trial: Floats,
    weights: Floats,
    step: np.float32,
    c1: np.float32,
    c2: np.float32,
) -> Floats:
    """Set the trial point. Gives its penalty, and the fall in loss that the slope promises."""
    penalty = expected = 0.0
    for at in range(np.uint64(begin), np.uint64(end)):
        moved = point[at] + step * direction[at]
        moved = np.float32(0) if c1 * moved * point[at] < 0 else moved
        weight = moved * scales[at]
        trial[at], weights[at] = moved, weight
        penalty += c1 * abs(weight) + c2 * weight * weight
        expected += steepest[at] * (moved - point[at])
    return np.array([penalty, expected])
