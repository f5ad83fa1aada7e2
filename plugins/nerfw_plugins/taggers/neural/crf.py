"""The CRF layer of the neural members: one pytorch-crf module for each chain of the scheme."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchcrf import CRF

from nerfw.chain.tagset import Chain
from nerfw.plugin import Gold, Scores, Transitions, crf_loss


class ChainCRFs(nn.Module):
    """The transition weights, and the shared CRF loss as a torch function."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        super().__init__()
        self._chains = chains
        self.chains = nn.ModuleList(CRF(len(chain.tags)) for chain in chains)
        for chain, crf in zip(chains, self.chains, strict=True):
            if chain.graph.packed:
                crf.transitions = nn.Parameter(torch.zeros(chain.graph.shape))

    def forward(self, emissions: Tensor, gold: Gold) -> Tensor:
        """The summed loss, over legal paths only, from (tokens, tags of all chains) emissions.

        It equals pytorch-crf's own, which is slow: that takes several torch calls per token.
        """
        transitions = [
            weights
            for crf in self.chains
            for weights in (crf.transitions, crf.start_transitions, crf.end_transitions)
        ]
        arguments = self._chains, gold, emissions, *transitions
        loss: Tensor = _Loss.apply(*arguments)  # type: ignore[no-untyped-call]
        return loss


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, chains: Sequence[Chain], gold: Gold, *tensors: Tensor) -> Tensor:
        emissions, *rest = (tensor.detach().cpu().numpy().astype(np.float64) for tensor in tensors)
        transitions = [Transitions(*rest[first : first + 3]) for first in range(0, len(rest), 3)]
        with np.errstate(all="ignore"):  # The training loop reports a loss that is not finite.
            loss, gradient = crf_loss(chains, gold, Scores(emissions, transitions))
        like = tensors[0]
        arrays = [gradient.emissions, *(array for chain in gradient.transitions for array in chain)]
        context.gradients = [like.new_tensor(array) for array in arrays]
        return like.new_tensor(loss)

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(gradient * grad_outputs[0] for gradient in context.gradients)
