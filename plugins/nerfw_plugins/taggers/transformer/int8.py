"""Linear layers in 8-bit integers.

    q(row) = round(row / scale),  scale = max|row| / 127       for each input row and weight row
    output[r, c] = (q(input[r]) · q(weights[c])) · scale[r] · scale[c] + bias[c]

The sums are exact, so a row's result depends neither on its batch nor on the CPU's instructions.
"""

from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nerfw.native.arrays import Floats
from nerfw.native.compiling import kernel

_EXACT_TERMS = 1024  # 1024 * 127 * 127 < 2**24, up to which float32 holds every integer.


def quantise_layers(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, _Linear(child))
        else:
            quantise_layers(child)


class _Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weights, self._scales = _quantise(linear.weight.detach().float().numpy())
        self._weights = torch.from_numpy(weights).T
        if not torch.cpu._is_vnni_supported():
            # Without those instructions, an 8-bit product is slow or saturates.
            self._weights = self._weights.float()
        bias = torch.zeros(len(weights)) if linear.bias is None else linear.bias
        self._bias = bias.detach().float().numpy()

    def forward(self, values: Tensor) -> Tensor:
        rows, scales = _quantise(values.flatten(0, -2).contiguous().numpy())
        sums = _product(torch.from_numpy(rows), self._weights).numpy()
        scaled = _scale(sums, scales, self._scales, self._bias)
        return torch.from_numpy(scaled).view(*values.shape[:-1], -1)


def _product(rows: Tensor, weights: Tensor) -> Tensor:
    """(rows, outputs) in int32, from (rows, inputs) in int8 and (inputs, outputs) whole numbers."""
    if weights.dtype == torch.int8:
        return torch._int_mm(rows, weights)
    parts = zip(rows.float().split(_EXACT_TERMS, 1), weights.split(_EXACT_TERMS), strict=True)
    sums: list[Tensor] = [(left @ right).int() for left, right in parts]
    return reduce(torch.add, sums)


@kernel
def _quantise(values: Floats) -> tuple[Any, Floats]:
    """(rows, columns) in int8, and (rows,) scales."""
    rows, scales = np.empty(values.shape, np.int8), np.empty(len(values), np.float32)
    # Without their signs, floats are ordered as their bits are, and that maximum vectorises.
    bits, largest = values.view(np.int32), scales.view(np.int32)
    for row in range(len(values)):
        top = np.int32(0)
        for column in range(values.shape[1]):
            top = max(top, np.int32(bits[row, column] & 0x7FFFFFFF))
        largest[row] = top
        factor = np.float32(127 / max(scales[row], 1e-30))
        for column in range(values.shape[1]):
            rows[row, column] = np.int32(np.rint(values[row, column] * factor))
    return rows, scales / np.float32(127)


@kernel
def _scale(sums: Any, by_row: Floats, by_column: Floats, bias: Floats) -> Floats:
    """From (rows, columns) sums, (rows,) and (columns,) scales, and a (columns,) bias."""
    scaled = np.empty(sums.shape, np.float32)
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            scale = by_row[row] * by_column[column]
            scaled[row, column] = np.float32(sums[row, column]) * scale + bias[column]
    return scaled
