"""The trained BiLSTM without torch, so that tagging starts at once.

What depends only on a character, or on a token's kind, is computed once for each.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nerfw.native.arrays import Floats, Ints, items_of
from nerfw.plugin import State, Transitions
from nerfw_plugins.taggers.neural.inputs import Inputs
from nerfw_plugins.taggers.neural.lstm import LSTM, Linear
from nerfw_plugins.taggers.neural.sequences import by_length

_GROUP_ITEMS = 32_768


class TrainedBiLSTM:
    """Runs the weights of a `BiLSTMNetwork`, by their names in torch."""

    def __init__(self, weights: State) -> None:
        self.weights = weights
        self._spelling, self._sentence = _bilstm(weights, "spelling"), _bilstm(weights, "sentence")
        self._output = Linear(weights["output.weight"], weights["output.bias"])

    def emissions(self, inputs: Inputs, jobs: int) -> Floats:
        """(tokens, tags of all chains)"""
        weights, tags = self.weights, len(self.weights["output.bias"])
        units = weights["spelling.directions.0.weight_hh_l0"].shape[1]
        spellings = np.empty((len(inputs.character_bounds) - 1, 2 * units), np.float32)
        scores = np.empty((len(inputs.kinds), tags), np.float32)

        def spell(words: Ints, items: Ints, lengths: Ints) -> None:
            forward, backward = (
                lstm(weights["letters"], inputs.characters[items], lengths)
                for lstm in self._spelling
            )
            ends = np.cumsum(lengths)
            spellings[words] = np.hstack([forward[ends - 1], backward[ends - lengths]])

        def read(sentences: Ints, tokens: Ints, lengths: Ints) -> None:
            kinds, rows = np.unique(inputs.kinds[tokens], return_inverse=True)
            parts = [
                spellings[inputs.words[kinds]],
                inputs.vectors[inputs.vector_rows[kinds]],
                inputs.features[kinds] @ weights["features"],
            ]
            table = np.hstack(parts)
            states = np.hstack([lstm(table, rows, lengths) for lstm in self._sentence])
            scores[tokens] = self._output(states)[:, :tags]

        _in_groups(spell, inputs.character_bounds, jobs)
        _in_groups(read, inputs.sentence_bounds, jobs)
        return scores


def transitions_of(weights: State, chains: int) -> list[Transitions]:
    """From the saved weights of a network's `ChainCRFs`."""
    names = "transitions", "start_transitions", "end_transitions"
    return [
        Transitions(*(weights[f"crf.chains.{number}.{name}"].astype(np.float32) for name in names))
        for number in range(chains)
    ]


def _bilstm(weights: State, name: str) -> list[LSTM]:
    directions = []
    for side in range(2):
        inputs, recurrent, bias, other_bias = (
            weights[f"{name}.directions.{side}.{part}_l0"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        directions.append(LSTM(inputs, recurrent, bias + other_bias, backward=bool(side)))
    return directions


def _in_groups(work: Callable[[Ints, Ints, Ints], None], bounds: Ints, jobs: int) -> None:
    """Call `work` with some sequences at a time, their items and their lengths."""
    groups = list(by_length(np.diff(bounds), most=_GROUP_ITEMS, area=_GROUP_ITEMS))
    with ThreadPoolExecutor(jobs) as pool:
        run = pool.map if min(jobs, len(groups)) > 1 else map
        list(run(lambda group: work(group, *items_of(bounds, group)), groups))
