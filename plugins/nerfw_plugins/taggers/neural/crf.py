"""The CRF layer of the neural taggers: one pytorch-crf module for each chain of the scheme."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchcrf import CRF

from nerfw.plugin.arrays import Floats, Ints, bounds_of
from nerfw.plugin.chains import Chain, Transitions


class ChainCRFs(nn.Module):
    def __init__(self, chains: Sequence[Chain]) -> None:
        super().__init__()
        self._chains = chains
        self.chains = nn.ModuleList(CRF(len(chain.tags)) for chain in chains)

    def forward(self, scores: Tensor, gold: Ints, lengths: Ints) -> Tensor:
        """The summed loss of sentences whose tokens stand in a row, over legal paths only.

        It equals pytorch-crf's own, which is slow: that takes several torch calls per token.
        """
        columns = scores.split([len(chain.tags) for chain in self._chains], dim=1)
        losses = [
            _Loss.apply(  # type: ignore[no-untyped-call]
                chain,
                tags,
                lengths,
                own,
                crf.transitions,
                crf.start_transitions,
                crf.end_transitions,
            )
            for chain, tags, own, crf in zip(self._chains, gold, columns, self.chains, strict=True)
        ]
        return torch.stack(losses).sum()


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, chain: Chain, gold: Ints, lengths: Ints, *tensors: Tensor) -> Tensor:
        arrays = (tensor.detach().cpu().numpy().astype(np.float64) for tensor in tensors)
        with np.errstate(all="ignore"):  # The training loop reports a loss that is not finite.
            loss, gradients = chain_loss(chain, gold, lengths, *arrays)
        like = tensors[0]
        context.gradients = [like.new_tensor(gradient) for gradient in gradients]
        return like.new_tensor(loss)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *(gradient * outer[0] for gradient in context.gradients)


def chain_loss(
    chain: Chain,
    gold: Ints,
    lengths: Ints,
    scores: Floats,
    between: Floats,
    start: Floats,
    end: Floats,
) -> tuple[float, list[Floats]]:
    """The loss, and its gradient for each of the four arrays of scores."""
    tags, bounds = len(chain.tags), bounds_of(lengths)
    firsts, lasts = bounds[:-1], bounds[1:] - 1
    log_sum, by_token, expected = chain.expect(scores, bounds, Transitions(between, start, end))
    steps = np.delete(gold[:-1] * tags + gold[1:], lasts[:-1])
    counts = np.bincount(steps, minlength=tags * tags).reshape(tags, tags)
    path = np.arange(len(gold)), gold
    edges = start[gold[firsts]].sum() + end[gold[lasts]].sum()
    loss = log_sum - scores[path].sum() - (counts * between).sum() - edges
    by_token[path] -= 1
    by_edge = [by_token[tokens].sum(axis=0) for tokens in (firsts, lasts)]
    return loss, [by_token, expected - counts, *by_edge]
