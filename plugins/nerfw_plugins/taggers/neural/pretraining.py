"""Pretrains the BiLSTM as a language model on unlabelled text (Sachan et al. 2018).

Each direction predicts the word that it reads next, among the distinct words of the batch:

    logit(word at t) = (W h[t-1] + b) · vector(word) + bias(word)

The targets are the word vectors, so there is no output table to learn, and a word costs the same
however large the vocabulary is. Only the two LSTMs and the letters are kept.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nerfw.native.arrays import Ints, bounds_of, items_of
from nerfw.plugin import Context, State, log
from nerfw.plugin.corpus import END, RARE, Text
from nerfw_plugins.taggers.neural import training
from nerfw_plugins.taggers.neural.inputs import Inputs
from nerfw_plugins.taggers.neural.network import ContextNetwork
from nerfw_plugins.taggers.neural.options import BiLSTMOptions

_LONGEST = 64
"""A longer sentence is read in pieces."""
_BATCH_TOKENS = 2048
_MOST_REPEATS = 4
"""Of a sentence, where the text is smaller than the sample."""
_BIASED_WORDS = 4096
"""The commonest words have a bias each, and the others share one."""
_BIAS_RATE = 10.0
"""Multiplies the biases, so that Adam moves them this much faster than the other weights."""
_TARGET_SCALE = 1 / 3
"""Multiplies the word vectors where they are targets, which keeps the first logits small."""


def pretrain(inputs: Inputs, letters: int, options: BiLSTMOptions, context: Context) -> State:
    """The weights of a `ContextNetwork`. Kind 0 is any word outside the vocabulary."""
    log.info("Pretraining the BiLSTM on %s tokens.", f"{len(inputs.kinds):,}")
    schedule = {"max_epochs": 1, "patience": 0, "min_updates": 1, "averaging": 0.0}
    rates = {"batch_size": _BATCH_TOKENS // 2, "learning_rate": 0.004, "warmup": 50}
    task = training.Task(
        build=partial(LanguageModel, options, letters, inputs),
        loss=lambda network, sentences: network(inputs, sentences),
        sentence_bounds=inputs.sentence_bounds,
        dev_f1=None,
        data=inputs.arrays(),
        batch_tokens=_BATCH_TOKENS,
    )
    weights = training.train(task, options.model_copy(update=schedule | rates), context)
    return {name: array for name, array in weights.items() if not name.startswith("prediction")}


def sample(text: Text, tokens: int, seed: int) -> tuple[list[str], Ints, Ints]:
    """Random sentences with about so many tokens: their words, the tokens' numbers, their bounds.

    The words keep their order, after a placeholder for all that are `RARE`. The numbers are
    (tokens,), and the bounds (sentences + 1,).
    """
    random = np.random.default_rng(seed)
    share = tokens / sum(np.count_nonzero(chunk != END) for chunk in text.chunks())
    repeats, chance = divmod(min(share, _MOST_REPEATS), 1)
    kept, lengths = [], []
    for chunk in text.chunks():
        bounds = np.append(0, np.flatnonzero(chunk == END) + 1)
        times = int(repeats) + (random.random(len(bounds) - 1) < chance)
        items, sizes = items_of(bounds, np.arange(len(times)).repeat(times))
        kept.append(chunk[items][chunk[items] != END])
        lengths.append(sizes - 1)
    numbers, sizes = np.concatenate(kept), np.concatenate(lengths)
    starts = bounds_of(sizes)[:-1].repeat(sizes)
    firsts = np.flatnonzero((np.arange(len(numbers)) - starts) % _LONGEST == 0)
    numbers = np.where(numbers == RARE, 0, numbers + 1)
    is_used = np.bincount(numbers, minlength=1) > 0
    is_used[0] = True
    words = ["\0", *(text.words[number] for number in np.flatnonzero(is_used[1:]).tolist())]
    return words, (np.cumsum(is_used, dtype=np.int32) - 1)[numbers], np.append(firsts, len(numbers))


class LanguageModel(ContextNetwork):
    """Its inputs have a kind for each word, the commonest first, and no features."""

    vector_dropout = 0.15  # Or the spelling would have little to learn.

    def __init__(self, options: BiLSTMOptions, letters: int, inputs: Inputs) -> None:
        super().__init__(options.model_copy(update={"dropout": 0.0}), letters, inputs)
        size = inputs.vectors.shape[1]
        self.predictions = nn.ModuleList(nn.Linear(options.units, size) for _ in range(2))
        self.prediction_bias = nn.Parameter(torch.zeros(_BIASED_WORDS))

    def forward(self, inputs: Inputs, sentences: Ints) -> Tensor:
        """The summed cross-entropy of both directions."""
        tokens, lengths = items_of(inputs.sentence_bounds, sentences)
        kinds, bounds = inputs.kinds[tokens], bounds_of(lengths)
        states = self.states(inputs, tokens, lengths).chunk(2, dim=1)  # 2 x (tokens, units)
        candidates, targets = np.unique(kinds, return_inverse=True)
        vectors = self.tensor(inputs.vectors[inputs.vector_rows[candidates]] * _TARGET_SCALE)
        bias = self.prediction_bias[self.tensor(candidates).clamp(max=_BIASED_WORDS - 1)]
        total = vectors.new_zeros(())
        for side, (step, edges) in enumerate([(1, bounds[1:] - 1), (-1, bounds[:-1])]):
            readers = np.delete(np.arange(len(tokens)), edges)
            readers = readers[kinds[readers + step] > 0]
            queries = self.predictions[side](states[side].index_select(0, self.tensor(readers)))
            logits = functional.linear(queries, vectors, bias * _BIAS_RATE)  # (readers, candidates)
            wanted = self.tensor(targets[readers + step])
            total = total + functional.cross_entropy(logits, wanted, reduction="sum")
        return total
