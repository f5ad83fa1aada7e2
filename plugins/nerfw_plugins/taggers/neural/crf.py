"""The CRF layer of the neural taggers: one pytorch-crf module for each chain of the scheme."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchcrf import CRF

from nerfw.chain.tagset import Chain, Transitions
from nerfw.native.arrays import Ints
from nerfw_plugins.taggers.scores import Scored, loss_of


class ChainCRFs(nn.Module):
    def __init__(self, chains: Sequence[Chain]) -> None:
        super().__init__()
        self._chains = chains
        self.chains = nn.ModuleList(CRF(len(chain.tags)) for chain in chains)

    def forward(self, scores: Tensor, gold: Ints, lengths: Ints) -> Tensor:
        """The summed loss of sentences whose tokens stand in a row, over legal paths only.

        It equals pytorch-crf's own, which is slow: that takes several torch calls per token.
        """
        transitions = [
            each
            for crf in self.chains
            for each in (crf.transitions, crf.start_transitions, crf.end_transitions)
        ]
        arguments = self._chains, gold, lengths, scores, *transitions
        loss: Tensor = _Loss.apply(*arguments)  # type: ignore[no-untyped-call]
        return loss


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, chains: Sequence[Chain], gold: Ints, lengths: Ints, *tensors: Tensor
    ) -> Tensor:
        scores, *rest = (tensor.detach().cpu().numpy().astype(np.float64) for tensor in tensors)
        transitions = [Transitions(*rest[first : first + 3]) for first in range(0, len(rest), 3)]
        with np.errstate(all="ignore"):  # The training loop reports a loss that is not finite.
            loss, gradient = loss_of(chains, gold, lengths, Scored(scores, transitions))
        like = tensors[0]
        arrays = [gradient.scores, *(each for chain in gradient.transitions for each in chain)]
        context.gradients = [like.new_tensor(array) for array in arrays]
        return like.new_tensor(loss)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, *(gradient * outer[0] for gradient in context.gradients)
