"""Layers for tagging, as kernels.

An LSTM is torch's. With the gates i, f, g, o = x[t] @ W_input.T + h[t-1] @ W_recurrent.T + bias:

    c[t] = sigmoid(f) c[t-1] + sigmoid(i) tanh(g)        h[t] = sigmoid(o) tanh(c[t])

Each sum runs in one fixed order, so a sentence gets exactly the same scores in any batch. BLAS
does not promise that, and it would pack the weights again at every step of an LSTM.
"""

from typing import Any

import numpy as np

from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, exp, filled, load, maximum, padded, store

_TILE = 6
"""Rows multiplied at once: their sums fit the registers of AVX2."""
_ABREAST = 16 * _TILE
"""Sequences run at once: their states fit the cache."""


class Linear:
    """`rows @ weights.T + bias`, with zero columns added to fill the last vector."""

    def __init__(self, weights: Floats, bias: Floats) -> None:
        self._panels, self._bias = _panels(weights), _widened(bias, 0)

    def __call__(self, rows: Floats) -> Floats:
        result = np.tile(self._bias, (len(rows), 1))
        _add_product(result, np.ascontiguousarray(rows), self._panels)
        return result


class LSTM:
    """One direction, from the parameters of a `torch.nn.LSTM`."""

    def __init__(self, inputs: Floats, recurrent: Floats, bias: Floats, *, backward: bool) -> None:
        self._units, self._backward = recurrent.shape[1], backward
        self._project = Linear(_gates(inputs), _gates(bias))
        self._recurrent = _panels(_gates(recurrent))

    def __call__(self, table: Floats, rows: Ints, lengths: Ints) -> Floats:
        """The state at each item of sequences of a table's rows. The longest comes first."""
        bounds = bounds_of(lengths)
        firsts, step = (bounds[1:] - 1, -1) if self._backward else (bounds[:-1], 1)
        projected, rows = self._project(table), rows.astype(np.int64)
        return _recur(projected, self._recurrent, rows, firsts, lengths, step)[:, : self._units]


def _widened(array: Floats, axis: int) -> Floats:
    extra = [(0, (padded(n) - n) * (number == axis)) for number, n in enumerate(array.shape)]
    return np.pad(array, extra)


def _gates(weights: Floats) -> Floats:
    """Each of the four gates starts at a whole vector."""
    rest = weights.shape[1:]
    return _widened(weights.reshape(4, -1, *rest), 1).reshape(-1, *rest)


def _panels(weights: Floats) -> Floats:
    """Weights in the order in which they are read: by vector of outputs, then by input."""
    return _widened(weights, 0).reshape(-1, LANES, weights.shape[1]).swapaxes(1, 2).copy()


@kernel
def _add_product(result: Floats, rows: Floats, panels: Floats) -> None:
    """result += rows @ weights.T: (n, outputs), (n, inputs), (outputs / LANES, inputs, LANES)."""
    depth, last = panels.shape[1], len(rows) - 1
    for panel in range(len(panels)):
        for top in range(0, len(rows), _TILE):
            r0, r1, r2 = top, min(top + 1, last), min(top + 2, last)
            r3, r4, r5 = min(top + 3, last), min(top + 4, last), min(top + 5, last)
            a = b = c = d = e = f = filled(result, 0.0)
            for k in range(depth):
                w = load(panels, (panel * depth + k) * LANES)
                a, b, c = a + w * rows[r0, k], b + w * rows[r1, k], c + w * rows[r2, k]
                d, e, f = d + w * rows[r3, k], e + w * rows[r4, k], f + w * rows[r5, k]
            for row, total in enumerate((a, b, c, d, e, f), top):
                if row <= last:
                    here = row * result.shape[1] + panel * LANES
                    store(result, here, load(result, here) + total)


@kernel
def _sigmoid(vector: Any) -> Any:
    bounded = maximum(maximum(vector, -30.0) * -1.0, -30.0)
    return filled(vector, 1.0) / (exp(bounded) + 1.0)


@kernel
def _tanh(vector: Any) -> Any:
    return _sigmoid(vector * 2.0) * 2.0 - 1.0


@kernel
def _recur(
    projected: Floats,  # (table rows, 4 * units): x @ W_input.T + bias
    recurrent: Floats,  # W_recurrent, as panels
    rows: Ints,  # (items,): each item's row of `projected`
    firsts: Ints,  # (sequences,): the item that each reads first
    lengths: Ints,  # (sequences,), longest first
    step: int,  # 1, or -1 to read backwards
) -> Floats:
    """(items, units): h at each item."""
    units = projected.shape[1] // 4
    states = np.empty((len(rows), units), np.float32)
    gates = np.empty((_ABREAST, 4 * units), np.float32)
    hidden, cells = np.empty((_ABREAST, units), np.float32), np.empty(_ABREAST * units, np.float32)
    for top in range(0, len(lengths), _ABREAST):
        count = min(_ABREAST, len(lengths) - top)
        cells.fill(0.0)
        for time in range(lengths[top]):
            while lengths[top + count - 1] <= time:
                count -= 1
            for sequence in range(count):
                source = rows[firsts[top + sequence] + step * time] * 4 * units
                for at in range(0, 4 * units, LANES):
                    store(gates, sequence * 4 * units + at, load(projected, source + at))
            if time:
                _add_product(gates, hidden[:count], recurrent)
            for sequence in range(count):
                item = firsts[top + sequence] + step * time
                for unit in range(0, units, LANES):
                    at, here = sequence * 4 * units + unit, sequence * units + unit
                    update = _sigmoid(load(gates, at)) * _tanh(load(gates, at + 2 * units))
                    cell = _sigmoid(load(gates, at + units)) * load(cells, here) + update
                    state = _sigmoid(load(gates, at + 3 * units)) * _tanh(cell)
                    store(cells, here, cell)
                    store(hidden, here, state)
                    store(states, item * units + unit, state)
    return states
