"""The bootstrap and the permutation test. Documents, not entities, are the independent units.

A metric is a mean of ratios. Each ratio's numerator and denominator are sums over documents, so
a sample of documents is one matrix product. `counts` is `[document, run, ratio, 2]`, with a run
per training seed, and with one ratio for a micro average or one per type for a macro average.
"""

from collections.abc import Callable, Mapping, Sequence
from math import lcm
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SAMPLES = 10_000
_WEIGHTS_AT_ONCE = 100_000

Array = NDArray[Any]
Interval = tuple[float, float]


def bootstrap(counts: Mapping[str, Array], random: Generator) -> dict[str, Array]:
    """Each system's metric on the same samples of documents, `[sample]`."""
    return {name: _metric(sums) for name, sums in _sums(counts, _resampling, random).items()}


def permutation_tests(
    counts: Mapping[str, Array], against: Mapping[str, str], random: Generator
) -> dict[str, float]:
    """The p-value of each system in `against`, against the one that it names."""
    swapped = _sums(counts, _coin_flips, random)
    sides = {name: (counts[name].sum(axis=0), swapped[name]) for name in counts}
    return {name: _p_value(sides[name], sides[other]) for name, other in against.items()}


def interval(samples: Array) -> Interval:
    low, high = np.quantile(samples, [0.025, 0.975])
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order given."""
    order = np.argsort(p_values)
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected = np.minimum(np.maximum.accumulate(stepped), 1)
    return [float(value) for value in corrected[np.argsort(order)]]


def _metric(sums: Array) -> Array:
    """From `[..., run, ratio, 2]`, the mean over runs. A type that a sample lacks is left out."""
    ratios = sums[..., 0] / np.maximum(sums[..., 1], 1)
    present = np.maximum(np.count_nonzero(sums[..., 1], axis=-1), 1)
    return np.asarray((ratios.sum(axis=-1) / present).mean(axis=-1))


def _resampling(random: Generator, samples: int, documents: int) -> Array:
    """How often each document is drawn in each sample."""
    drawn = random.integers(documents, size=(samples, documents))
    drawn += documents * np.arange(samples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def _coin_flips(random: Generator, samples: int, documents: int) -> Array:
    return random.integers(2, size=(samples, documents), dtype=bool)


def _sums(
    counts: Mapping[str, Array], draw: Callable[[Generator, int, int], Array], random: Generator
) -> dict[str, Array]:
    """Per system `[sample, run, ratio, 2]`, with the same random weights on documents for all."""
    joint = np.concatenate(list(counts.values()), axis=1)
    step = max(1, _WEIGHTS_AT_ONCE // len(joint))
    sums = np.empty((SAMPLES, *joint.shape[1:]))
    for first in range(0, SAMPLES, step):
        weights = draw(random, min(step, SAMPLES - first), len(joint))
        sums[first : first + step] = np.tensordot(weights.astype(float), joint, 1)
    ends = np.cumsum([system.shape[1] for system in counts.values()])
    return dict(zip(counts, np.split(sums, ends[:-1], axis=1), strict=True))


def _p_value(*sides: tuple[Array, Array]) -> float:
    """Two-sided. If two systems are alike, swapping their output for a document changes nothing.

    Each side has its totals, and each sample's sums over the documents that are swapped.
    """
    # Repeating runs evens their number and keeps their mean.
    runs = lcm(*(len(totals) for totals, _ in sides))
    (one, given), (other, taken) = (
        [sums.repeat(runs // sums.shape[-3], axis=-3) for sums in side] for side in sides
    )
    gains = _metric(one - given + taken) - _metric(other - taken + given)
    as_large = abs(gains) >= abs(_metric(one) - _metric(other)) - 1e-12
    return (int(as_large.sum()) + 1) / (SAMPLES + 1)
