"""The window network's forward and backward passes in training, over some whole sentences.

`window` has the forward equations. Training also drops inputs and hidden units. Backward, from
d_emissions, the gradient of the CRF loss:

    d_hidden                        = d_emissions @ output_weights.T, where a unit is above 0
    d_rows[t + OFFSETS[k], slice k] = d_hidden[t]
    d_inputs                        = d_rows @ hidden_weights.T, where an input is not 0

and each matrix's gradient is its input, transposed, times its output's gradient.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Floats, Ints
from nerfw.native.compiling import kernel
from nerfw.native.simd import LANES, padded_zeros
from nerfw.plugin import Gold
from nerfw_plugins.taggers.crf.kernels import Rows, rows_forward
from nerfw_plugins.taggers.crf.window_inputs import OFFSETS, EmbeddingBag


class Sample(NamedTuple):
    """The sentences of one update, and what dropout leaves of them."""

    gold: Gold
    values: Ints
    """(tokens,): each token's value."""
    features: list[Rows]
    """Each deriver's features that were kept, with a row per token."""
    input_draws: Any
    """(tokens, inputs) random bytes. An input is dropped if its byte is below `threshold`."""
    hidden_draws: Any
    """(tokens, units), likewise."""
    threshold: int


class Shard:
    """Runs the forward pass on some of a sample's sentences, and keeps what `backward` needs."""

    def __init__(
        self,
        first_sentence: int,
        end_sentence: int,
        sample: Sample,
        vectors: Floats,  # (values, dim)
        embeddings: EmbeddingBag,
        weights: Mapping[str, Floats],
    ) -> None:
        bounds = sample.gold.sentence_bounds[first_sentence : end_sentence + 1]
        begin, end = int(bounds[0]), int(bounds[-1])
        self._bounds, self._tokens, self._weights = bounds - begin, slice(begin, end), weights
        self._dim, self._scale = embeddings.dim, np.float32(256 / (256 - sample.threshold))
        dropout = sample.threshold, self._scale

        flat_sums, origin = padded_zeros((end - begin) * self._dim), begin * self._dim
        for rows in sample.features:
            rows_forward(rows, begin, end, embeddings.pattern, embeddings.flat, flat_sums, origin)
        sums, values = flat_sums[:-LANES].reshape(-1, self._dim), sample.values[begin:end]
        self._inputs = _inputs_forward(
            sums, vectors, values, sample.input_draws[begin:end], *dropout
        )
        self._rows = self._inputs @ weights["hidden_weights"]
        draws = sample.hidden_draws[begin:end]
        self._hidden = _hidden_forward(
            self._rows, weights["hidden_bias"], self._bounds, draws, *dropout
        )
        self.emissions = self._hidden @ weights["output_weights"] + weights["output_bias"]
        """(its tokens, tags)"""

    def backward(self, all_d_emissions: Floats, all_d_sums: Floats) -> dict[str, Floats]:
        """Its part of the weights' gradients, from the sample's (tokens, tags) `all_d_emissions`.

        It writes its rows of `all_d_sums`, (tokens, dim): the gradient of the features' sums.
        """
        d_emissions, d_rows = all_d_emissions[self._tokens], self._rows  # Its memory is free.
        d_hidden = d_emissions @ self._weights["output_weights"].T
        _hidden_backward(d_hidden, self._hidden, self._bounds, self._scale, d_rows)
        d_sums = d_rows @ self._weights["hidden_weights"][: self._dim].T
        all_d_sums[self._tokens] = d_sums * ((self._inputs[:, : self._dim] != 0) * self._scale)
        return {
            "hidden_weights": self._inputs.T @ d_rows,
            "hidden_bias": d_hidden.sum(axis=0),
            "output_weights": self._hidden.T @ d_emissions,
            "output_bias": d_emissions.sum(axis=0),
        }


@kernel
def _inputs_forward(
    sums: Floats,  # (tokens, features' dim)
    vectors: Floats,  # (values, vectors' dim)
    values: Ints,  # (tokens,)
    draws: Any,  # (tokens, both dims)
    threshold: int,
    scale: np.float32,
) -> Floats:
    """(tokens, both dims): each token's sum and vector side by side, after dropout."""
    inputs = np.empty(draws.shape, np.float32)
    for token in range(len(values)):
        first = 0
        for part in (sums[token], vectors[values[token]]):
            written, drawn = inputs[token, first:], draws[token, first:]
            for at in range(len(part)):
                written[at] = part[at] * (scale * np.float32(drawn[at] >= np.uint8(threshold)))
            first += len(part)
    return inputs


@kernel
def _hidden_forward(
    rows: Floats,  # (tokens, 3 * units)
    bias: Floats,  # (units,)
    sentence_bounds: Ints,  # (sentences + 1,)
    draws: Any,  # (tokens, units)
    threshold: int,
    scale: np.float32,
) -> Floats:
    """(tokens, units): from one slice of each token's row and one of each neighbour's."""
    hidden, units = np.empty(draws.shape, np.float32), len(bias)
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        for token in range(begin, end):
            total, drawn = hidden[token], draws[token]
            for unit in range(units):
                total[unit] = bias[unit]
            for number, offset in enumerate(OFFSETS):
                if begin <= token + offset < end:
                    row_slice = rows[token + offset, number * units :]
                    for unit in range(units):
                        total[unit] += row_slice[unit]
            for unit in range(units):
                kept = scale * np.float32(drawn[unit] >= np.uint8(threshold))
                total[unit] = max(total[unit], np.float32(0)) * kept
    return hidden


@kernel
def _hidden_backward(
    d_hidden: Floats,  # (tokens, units); overwritten with the gradient before the ReLU
    hidden: Floats,  # (tokens, units)
    sentence_bounds: Ints,  # (sentences + 1,)
    scale: np.float32,
    d_rows: Floats,  # (tokens, 3 * units), written
) -> None:
    units = hidden.shape[1]
    for sentence in range(len(sentence_bounds) - 1):
        begin, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        d_rows[begin], d_rows[end - 1] = 0, 0  # Each has a slice that no token reads.
        for token in range(begin, end):
            d_total, active = d_hidden[token], hidden[token]
            for unit in range(units):
                d_total[unit] *= scale * np.float32(active[unit] > 0)
            for number, offset in enumerate(OFFSETS):
                if begin <= token + offset < end:
                    d_slice = d_rows[token + offset, number * units :]
                    for unit in range(units):
                        d_slice[unit] = d_total[unit]
