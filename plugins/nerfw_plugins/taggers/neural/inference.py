"""The trained BiLSTM in NumPy. Tagging starts at once, since it never imports torch.

What depends only on a character or on a token's kind is computed once for each. All of it is
float32: in bfloat16, a sentence's tags could depend on the others in its batch.
"""

from collections.abc import Iterator

import numpy as np

from nerfw.plugin.arrays import Floats, Ints, bounds_of
from nerfw.plugin.part import State
from nerfw_plugins.taggers.neural.inputs import Inputs
from nerfw_plugins.taggers.neural.sequences import by_length, items_of

_GROUP = {"most": 4096, "area": 32_768}


class Direction:
    """One direction of a BiLSTM, from the weights of a `torch.nn.LSTM`."""

    def __init__(self, weights: State, name: str, side: int) -> None:
        inputs, recurrent, *biases = (
            weights[f"{name}.directions.{side}.{part}_l0"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        self.units, self._backward = recurrent.shape[1], bool(side)
        # sigmoid(x) = (tanh(x / 2) + 1) / 2, so one call of tanh serves all four gates.
        halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), self.units)
        self._inputs = np.ascontiguousarray(inputs.T * halves)
        self._recurrent = np.ascontiguousarray(recurrent.T * halves)
        self._bias = sum(biases) * halves

    def run(self, table: Floats, rows: Ints, lengths: Ints) -> Floats:
        """The state at each item of sequences of a table's rows. The longest comes first."""
        projected = table @ self._inputs
        projected += self._bias
        bounds = bounds_of(lengths)
        firsts, step = (bounds[1:] - 1, -1) if self._backward else (bounds[:-1], 1)
        widths = np.searchsorted(-lengths, -np.arange(lengths[0]))
        states = np.empty((len(rows), self.units), np.float32)
        hidden, cell = np.zeros((2, len(lengths), self.units), np.float32)
        for time, width in enumerate(widths.tolist()):
            items = firsts[:width] + step * time
            gates = projected[rows[items]]
            if time:
                gates += hidden[:width] @ self._recurrent
            np.tanh(gates, out=gates)
            enter, keep, news, show = gates.reshape(width, 4, -1).swapaxes(0, 1)
            cell = ((keep + 1) * cell[:width] + (enter + 1) * news) * 0.5
            states[items] = hidden = (show + 1) * np.tanh(cell) * 0.5
        return states


class TrainedNetwork:
    def __init__(self, weights: State) -> None:
        self.weights = weights
        self._spelling = [Direction(weights, "spelling", side) for side in (0, 1)]
        self._sentence = [Direction(weights, "sentence", side) for side in (0, 1)]

    def scores(self, inputs: Inputs) -> Floats:
        """Each token's score for each tag."""
        spellings = self._spellings(inputs)
        outputs = np.split(self.weights["output.weight"].T, 2)
        scores = np.tile(self.weights["output.bias"], (len(inputs.kinds), 1))
        for _, tokens, lengths in _groups(inputs.sentence_bounds):
            kinds, rows = np.unique(inputs.kinds[tokens], return_inverse=True)
            parts = [
                spellings[inputs.words[kinds]],
                inputs.vectors[inputs.vector_rows[kinds]],
                inputs.features[kinds] @ self.weights["features"],
            ]
            table = np.hstack(parts)
            for direction, output in zip(self._sentence, outputs, strict=True):
                scores[tokens] += direction.run(table, rows, lengths) @ output
        return scores

    def _spellings(self, inputs: Inputs) -> Floats:
        shape = len(inputs.character_bounds) - 1, 2, self._spelling[0].units
        finals = np.empty(shape, np.float32)
        for words, items, lengths in _groups(inputs.character_bounds):
            ends = np.cumsum(lengths)
            for side, last in enumerate([ends - 1, ends - lengths]):
                direction, letters = self._spelling[side], inputs.characters[items]
                finals[words, side] = direction.run(self.weights["letters"], letters, lengths)[last]
        return finals.reshape(len(finals), 2 * shape[2])


def _groups(bounds: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    for group in by_length(np.diff(bounds), **_GROUP):
        yield group, *items_of(bounds, group)
