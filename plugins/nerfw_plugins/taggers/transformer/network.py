"""The encoder with an output layer, as it is trained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Floats, Ints, bounds_of
from nerfw_plugins.taggers.neural.crf import ChainCRFs
from nerfw_plugins.taggers.neural.network import Dropout
from nerfw_plugins.taggers.transformer.pieces import Windows

# Adam moves all weights at one rate. This lets the new layer learn faster than the encoder.
_OUTPUT_GAIN = 4.0


class EncoderNetwork(nn.Module):
    """A piece's emissions are _OUTPUT_GAIN * output(encoder(pieces))."""

    def __init__(self, encoder: Any, chains: Sequence[Chain], dropout: float = 0) -> None:
        super().__init__()
        self.encoder = encoder
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(
            encoder.config.hidden_size, sum(len(chain.tags) for chain in chains)
        )
        self.crf = ChainCRFs(chains)
        for weights in (*self.output.parameters(), *self.crf.parameters()):
            nn.init.zeros_(weights)

    def forward(self, ids: Ints, lengths: Ints) -> Tensor:
        """(pieces, tags), from the (pieces,) ids of windows with these lengths, in a row."""
        device = self.output.weight.device
        filled = np.arange(lengths.max()) < lengths[:, None]
        padded = np.full(filled.shape, self.encoder.config.pad_token_id or 0)
        padded[filled] = ids
        mask = torch.as_tensor(filled, device=device)
        states = self.encoder(
            input_ids=torch.as_tensor(padded, device=device), attention_mask=mask.long()
        ).last_hidden_state
        with torch.autocast(device.type, enabled=False):
            scores: Tensor = self.output(self.dropout(states.float()))
        return scores[mask] * _OUTPUT_GAIN

    def set_prior(self, counts: Floats) -> None:
        """Start from each tag's frequency, or the encoder would forget much in learning those."""
        self.output.bias.data.copy_(torch.as_tensor(np.log(counts + 1) / _OUTPUT_GAIN))

    def freeze(self, share: float) -> None:
        """Keep the pieces' vectors as they are, and this share of the layers."""
        self.encoder.get_input_embeddings().requires_grad_(False)
        count = self.encoder.config.num_hidden_layers
        stacks = (part for part in self.encoder.modules() if isinstance(part, nn.ModuleList))
        layers = next((stack for stack in stacks if len(stack) == count), None)
        if layers and round(count * share):
            self.encoder.requires_grad_(False)
            layers[round(count * share) :].requires_grad_(True)


def token_scores(scores: Tensor, windows: Windows, sizes: Ints) -> Tensor:
    """(tokens, tags): the mean of each token's pieces' scores. `sizes` is (tokens,)."""
    positions, firsts = (
        torch.as_tensor(array, device=scores.device)
        for array in (windows.positions, bounds_of(sizes)[:-1])
    )
    return functional.embedding_bag(positions, scores, firsts, mode="mean")
