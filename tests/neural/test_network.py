"""The fast paths, each against the plain torch or pytorch-crf way."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence, unpack_sequence

import nerfw
from nerfw.chain.tagset import BIO, BIOES, Chain
from nerfw.pipeline import Pipeline
from nerfw.plugin import Gold
from nerfw.representations.fitting import fit_representations
from nerfw_plugins.taggers.neural.crf import ChainCRFs
from nerfw_plugins.taggers.neural.inference import TrainedBiLSTM
from nerfw_plugins.taggers.neural.inputs import InputReader
from nerfw_plugins.taggers.neural.network import BiLSTM, BiLSTMNetwork, Dropout
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.neural.sequences import by_length


def legal_path(chain, length, random):
    path = []
    for position in range(length):
        allowed = chain.allowed[path[-1]] if path else chain.may_start
        allowed = allowed & chain.may_end if position == length - 1 else allowed
        path.append(random.choice(np.flatnonzero(allowed)))
    return path


def pytorch_crf_loss(crf, chain, scores, gold, lengths):
    forbidden = {
        "transitions": chain.allowed,
        "start_transitions": chain.may_start,
        "end_transitions": chain.may_end,
    }
    weights = {
        name: getattr(crf, name).masked_fill(~torch.from_numpy(allowed), -1e4)
        for name, allowed in forbidden.items()
    }
    columns = scores, torch.from_numpy(gold), torch.ones(len(gold), dtype=torch.bool)
    padded = tuple(pad_sequence(column.split(lengths)) for column in columns)
    return -torch.func.functional_call(crf, weights, padded)


@pytest.mark.parametrize("seed", range(5))
def test_the_loss_and_its_gradients_equal_those_of_pytorch_crf(seed):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    chains = [Chain("abcde", [0, 1], BIO), Chain("abcde", range(5), BIOES)]
    lengths = random.permutation([1, 1, 2, *random.integers(1, 30, 4)]).tolist()
    gold = np.array([np.concatenate([legal_path(c, n, random) for n in lengths]) for c in chains])
    layer = ChainCRFs(chains)
    for weights in layer.parameters():
        nn.init.normal_(weights)
    scores = (3 * torch.randn(sum(lengths), 5 + 21)).requires_grad_()

    fast = layer(scores, Gold(gold, np.array([0, 5, 26]), np.cumsum([0, *lengths]), np.ones(7)))
    parts = zip(layer.chains, chains, scores.split([5, 21], dim=1), gold, strict=True)
    plain = sum(pytorch_crf_loss(*part, lengths) for part in parts)

    torch.testing.assert_close(fast, plain)
    gradients = (torch.autograd.grad(x / 3, [scores, *layer.parameters()]) for x in (fast, plain))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_padding_gives_the_states_of_a_packed_bidirectional_lstm():
    torch.manual_seed(0)
    ours, plain = BiLSTM(5, 7), nn.LSTM(5, 7, bidirectional=True)
    forward, backward = (deepcopy(lstm.state_dict()) for lstm in ours.directions)
    plain.load_state_dict(forward | {f"{name}_reverse": w for name, w in backward.items()})
    table, lengths = torch.randn(9, 5), np.array([3, 1, 8, 2])
    rows = np.random.default_rng(0).integers(9, size=lengths.sum())

    packed = pack_sequence(table[rows].split(lengths.tolist()), enforce_sorted=False)
    states, (finals, _) = plain(packed)

    torch.testing.assert_close(ours(table, rows, lengths), torch.cat(unpack_sequence(states)))
    torch.testing.assert_close(ours(table, rows, lengths, finals=True), torch.cat([*finals], 1))


@pytest.mark.parametrize("features", [[], ["affixes", "word-ngrams"]])
def test_tagging_gives_the_scores_of_torch(corpus, vectors, features):
    torch.manual_seed(0)
    config = nerfw.configure("en", tagger="bilstm-crf", features=features, embeddings=vectors)
    pipeline = Pipeline(config)
    batch = pipeline.batch(corpus[0])
    fit_representations(pipeline, [])
    encoder = InputReader(pipeline, BiLSTMOptions())
    encoder.fit(batch)
    inputs = encoder.encode(batch)
    options = BiLSTMOptions(units=19, character_units=6, character_dim=5, feature_dim=4)
    network = BiLSTMNetwork(options, [Chain("ab", [0, 1])], encoder.letters, inputs).eval()

    wanted = network.emissions(inputs, np.arange(len(batch)), np.diff(batch.sentence_bounds))
    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}

    np.testing.assert_allclose(
        TrainedBiLSTM(weights).emissions(inputs, 1), wanted.detach(), atol=1e-5
    )


@pytest.mark.parametrize("rate", [0, 0.2, 0.5])
def test_dropout_hides_its_share_everywhere_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = Dropout(rate)(torch.ones(20_000, 4))
    np.testing.assert_allclose((values == 0).float().mean(dim=0), rate, atol=0.015)
    np.testing.assert_allclose(values.mean(), 1, atol=0.015)


def test_groups_hold_every_sequence_once_and_stay_within_their_limits():
    lengths = np.append(np.random.default_rng(0).integers(1, 60, 500), 5000)
    groups = list(by_length(lengths, most=30, area=600))
    assert sorted(np.concatenate(groups)) == list(range(len(lengths)))
    assert all(len(g) == 1 or len(g) <= min(30, 600 // lengths[g].max()) for g in groups)


def test_a_feature_of_tokens_sets_apart_only_the_tokens_that_have_it():
    settings = {"features": ["word", "abbreviations"], "privacy.min_notes": 1}
    config = nerfw.configure("en", tagger="bilstm-crf", settings=settings)
    pipeline = Pipeline(config, jobs=1)
    texts = ["heart failure (HF) and HF", "heart failure and HF"]
    batch = pipeline.batch([nerfw.Document(str(n), text) for n, text in enumerate(texts * 3)])
    reader = InputReader(pipeline, BiLSTMOptions())
    reader.fit(batch)
    inputs = reader.encode(batch)
    kinds, words = inputs.kinds, np.array(batch.layer("word").strings())
    assert len({*kinds[words == "heart"]}) == 1
    defined, undefined = kinds[words == "HF"][1:3]
    assert inputs.features[[defined]].nnz > inputs.features[[undefined]].nnz
