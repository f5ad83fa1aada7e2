"""Fine-tunes an encoder with the neural taggers' training loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from nerfw.native.arrays import Ints, items_of
from nerfw.plugin import Batch, Context, Gold, State
from nerfw_plugins.taggers.neural.training import Task, train
from nerfw_plugins.taggers.transformer import EncoderOptions, encoders
from nerfw_plugins.taggers.transformer.network import EncoderNetwork, token_scores
from nerfw_plugins.taggers.transformer.pieces import Splitter


def fine_tune(
    batch: Batch,
    gold: Gold,
    dev_f1: Callable[[State], float] | None,
    options: EncoderOptions,
    context: Context,
) -> State:
    """Give the state of a `TrainedEncoder`."""
    encoder, splitting = encoders.open_pretrained(options, context.language)
    network = EncoderNetwork(encoder, context.scheme.chains, options.dropout)
    network.set_prior(gold.tag_counts())
    network.freeze(options.frozen)
    start = _halved(network.state_dict())
    fixed = {"config": encoders.describe(encoder), **splitting, **start}

    splitter = Splitter(splitting)
    pieces = splitter.pieces(batch)
    annotated = np.logical_or.reduceat(gold.tags.any(axis=0), batch.sentence_bounds[:-1])
    chances = np.where(annotated, 1, options.empty_sentences)

    def loss(_: Any, offered: Ints) -> torch.Tensor:
        drawn = torch.rand(len(offered)).numpy() < chances[offered]
        sentences = offered[drawn] if drawn.any() else offered[:1]
        items, lengths = items_of(pieces.sentence_bounds, sentences)
        windows = splitter.windows(pieces.ids[items], lengths)
        tokens, their_gold = gold.select(sentences)
        scores = network(windows.ids, np.diff(windows.bounds))
        scores = token_scores(scores, windows, pieces.sizes[tokens])
        total: torch.Tensor = network.crf(scores, their_gold)
        return total

    task = Task(
        build=lambda: network,
        loss=loss,
        # In pieces, so that the loop batches sentences by the length that the encoder reads.
        sentence_bounds=pieces.sentence_bounds,
        dev_f1=(lambda weights: dev_f1(fixed | _halved(weights))) if dev_f1 else None,
        data=[*gold.arrays(), pieces.ids, pieces.sizes, pieces.sentence_bounds, *start.values()],
    )
    return fixed | _halved(train(task, options, context))


def _halved(weights: State) -> dict[str, Any]:
    """Weights are kept in float16, which halves the model."""
    return {name: torch.as_tensor(array).half().numpy() for name, array in weights.items()}
