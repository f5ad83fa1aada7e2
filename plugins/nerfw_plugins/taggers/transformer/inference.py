"""The trained network, as it tags."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from nerfw.chain.tagset import Chain
from nerfw.native.arrays import Ints, items_of
from nerfw.plugin import Batch, Scores, State
from nerfw_plugins.taggers.neural.inference import transitions_of
from nerfw_plugins.taggers.neural.sequences import by_length
from nerfw_plugins.taggers.neural.training import scoped_settings
from nerfw_plugins.taggers.transformer.encoders import rebuild
from nerfw_plugins.taggers.transformer.int8 import quantise_layers
from nerfw_plugins.taggers.transformer.network import EncoderNetwork, token_scores
from nerfw_plugins.taggers.transformer.pieces import Splitter

_CPU = torch.device("cpu")
_GROUP_PIECES = 512


class TrainedEncoder:
    """Runs the saved weights of an `EncoderNetwork` on the CPU."""

    def __init__(self, state: State, chains: Sequence[Chain], int8: bool) -> None:
        self._splitter = Splitter(state)
        with scoped_settings(_CPU, 1):
            self._network = _restored(state, chains, int8)
        self._transitions = transitions_of(state, len(chains))

    def score(self, batch: Batch, jobs: int) -> Scores:
        """Each token's score for each tag. Only windows of one length are read together."""
        tags = self._network.output.out_features
        pieces = self._splitter.pieces(batch)
        windows = self._splitter.windows(pieces.ids, np.diff(pieces.sentence_bounds))
        scores, lengths = torch.empty(len(windows.ids), tags), np.diff(windows.bounds)
        groups = [
            alike[group]
            for alike in (np.flatnonzero(lengths == length) for length in np.unique(lengths))
            for group in by_length(lengths[alike], most=_GROUP_PIECES, area=_GROUP_PIECES)
        ]

        def read(group: Ints) -> None:
            items, group_lengths = items_of(windows.bounds, group)
            scores[items] = self._network(windows.ids[items], group_lengths)

        # A group to each thread scales better than torch's threads, and adds up in a fixed order.
        pool = ThreadPoolExecutor(jobs, initializer=torch.set_num_threads, initargs=(1,))
        with scoped_settings(_CPU, 1), pool:
            list(pool.map(read, groups) if jobs > 1 else map(read, groups))
            return Scores(token_scores(scores, windows, pieces.sizes).numpy(), self._transitions)


def _restored(state: State, chains: Sequence[Chain], int8: bool) -> EncoderNetwork:
    network = EncoderNetwork(rebuild(state["config"]), chains).eval().requires_grad_(False)
    tensors = {name: torch.from_numpy(state[name]) for name in network.state_dict()}
    network.load_state_dict(tensors, assign=True)
    if int8:
        quantise_layers(network.encoder)
    # The pieces' vectors, often most of the weights, stay in float16.
    table = network.encoder.get_input_embeddings()
    table.register_forward_hook(lambda _table, _ids, vectors: vectors.float())
    for weights in network.parameters():
        if weights is not table.weight:
            weights.data = weights.data.float()
    return network
