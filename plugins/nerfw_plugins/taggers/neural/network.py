"""The BiLSTM in torch, as it is trained. `inference` runs the same weights without it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Ints, bounds_of, items_of
from nerfw.plugin import Gold, State
from nerfw_plugins.taggers.neural.crf import ChainCRFs
from nerfw_plugins.taggers.neural.inputs import Inputs
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.neural.sequences import by_length

_CPU_CHARACTERS = 1024


class BiLSTM(nn.Module):
    """Two LSTMs over sequences padded at their ends: on a CPU, packed ones are far slower."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(nn.LSTM(inputs, units) for _ in range(2))

    def forward(self, table: Tensor, rows: Ints, lengths: Ints, *, finals: bool = False) -> Tensor:
        """Both states at each item of sequences of a table's rows, or each one's final states."""
        bounds, count = bounds_of(lengths), len(lengths)
        times = np.minimum(np.arange(lengths.max())[:, None], lengths - 1)
        owners = np.repeat(np.arange(count), lengths)
        forwards = np.arange(len(rows)) - bounds[owners]
        sides = [
            (bounds[:-1] + times, forwards),
            (bounds[1:] - 1 - times, lengths[owners] - 1 - forwards),
        ]
        states = []
        for lstm, (items, steps) in zip(self.directions, sides, strict=True):
            padded, _ = lstm(_take(table, rows[items]))
            wanted = (lengths - 1) * count + np.arange(count) if finals else steps * count + owners
            states.append(_take(padded.flatten(0, 1), wanted))
        return torch.cat(states, dim=1)


class Dropout(nn.Dropout):
    """Gets four choices from each random number: on a CPU, drawing them is most of the cost."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p):
            return values
        draws = values.new_empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        choices = draws.view(torch.int16)[: values.numel()].view(values.shape)
        kept = choices >= int(self.p * 2**16) - 2**15
        return values * kept.to(values.dtype).div_(1 - self.p)


class ContextNetwork(nn.Module):
    """states = sentence LSTM([spelling LSTM(letters), vector, Σ features' vectors])"""

    vector_dropout = 0.0
    """The share of tokens that lose their whole word vector in training."""

    def __init__(self, options: BiLSTMOptions, letters: int, inputs: Inputs) -> None:
        super().__init__()
        features = inputs.features.shape[1]
        feature_dim = options.feature_dim if features else 0
        self.letters = nn.Parameter(torch.randn(letters, options.character_dim))
        self.features = nn.Parameter(torch.randn(features, feature_dim) * 0.1)
        self.spelling = BiLSTM(options.character_dim, options.character_units)
        width = 2 * options.character_units + inputs.vectors.shape[1] + feature_dim
        self.sentence = BiLSTM(width, options.units)
        self.dropout = Dropout(options.dropout)

    def states(self, inputs: Inputs, tokens: Ints, lengths: Ints) -> Tensor:
        """(tokens, 2 * units), for the tokens of sentences with these lengths."""
        kinds = inputs.kinds[tokens]
        vectors = self.tensor(inputs.vectors[inputs.vector_rows[kinds]])
        if self.training and self.vector_dropout:
            vectors *= vectors.new_empty(len(tokens), 1).bernoulli_(1 - self.vector_dropout)
        parts = [self._spellings(inputs, inputs.words[kinds]), vectors]
        if len(self.features):
            parts.append(self._feature_sums(inputs.features, kinds))
        table = self.dropout(torch.cat(parts, dim=1))
        states: Tensor = self.dropout(self.sentence(table, np.arange(len(tokens)), lengths))
        return states

    def _spellings(self, inputs: Inputs, words: Ints) -> Tensor:
        """Each distinct word is read once."""
        distinct, rows = np.unique(words, return_inverse=True)
        lengths = inputs.character_bounds[distinct + 1] - inputs.character_bounds[distinct]
        # A CPU pays for padding, and a GPU for each call.
        area = len(distinct) * int(lengths.max()) if self.letters.is_cuda else _CPU_CHARACTERS
        groups = list(by_length(lengths, most=len(distinct), area=area))
        finals = []
        for group in groups:
            items, sizes = items_of(inputs.character_bounds, distinct[group])
            finals.append(self.spelling(self.letters, inputs.characters[items], sizes, finals=True))
        return _take(torch.cat(finals).float(), np.argsort(np.concatenate(groups))[rows])

    def _feature_sums(self, matrix: Any, kinds: Ints) -> Tensor:
        entries, counts = items_of(matrix.indptr, kinds)
        return functional.embedding_bag(
            self.tensor(matrix.indices[entries]).long(),
            self.features,
            self.tensor(bounds_of(counts)[:-1]),
            mode="sum",
            per_sample_weights=self.dropout(self.tensor(matrix.data[entries])),
        )

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.letters.device)


class BiLSTMNetwork(ContextNetwork):
    """emissions = output(states)"""

    def __init__(
        self, options: BiLSTMOptions, chains: Sequence[Chain], letters: int, inputs: Inputs
    ) -> None:
        super().__init__(options, letters, inputs)
        self.output = nn.Linear(2 * options.units, sum(len(chain.tags) for chain in chains))
        self.crf = ChainCRFs(chains)

    def start_from(self, pretrained: State) -> None:
        """Copy in the pretrained weights. The sentence LSTM's lack the features' input columns.

        Those columns stay random, so the features start small and disturb the rest little.
        """
        with torch.no_grad():
            self.features.mul_(0.1)
            for name, array in pretrained.items():
                self.get_parameter(name)[tuple(map(slice, array.shape))] = torch.tensor(array)

    def forward(self, inputs: Inputs, tokens: Ints, gold: Gold) -> Tensor:
        """The summed loss of some sentences."""
        loss: Tensor = self.crf(self.emissions(inputs, tokens, np.diff(gold.sentence_bounds)), gold)
        return loss

    def emissions(self, inputs: Inputs, tokens: Ints, lengths: Ints) -> Tensor:
        """(tokens, tags of all chains), for the tokens of sentences with these lengths."""
        states = self.states(inputs, tokens, lengths)
        with torch.autocast(states.device.type, enabled=False):
            scores: Tensor = self.output(states.float())
        return scores


def _take(table: Tensor, rows: Ints) -> Tensor:
    """`table[rows]`, with a gradient that is quicker and adds up in a fixed order."""
    return functional.embedding(torch.as_tensor(rows, device=table.device), table)
