"""Times and scores the BiLSTM-CRF beside a plain torch + pytorch-crf loop of the same size.

Both get the same tokens, tags, vectors and settings. Prints one line of JSON for each run.
"""

import json
import logging
from copy import deepcopy
from itertools import pairwise
from time import perf_counter, process_time

import click
import numpy as np
import torch
from measuring import timed
from torch import nn
from torch.nn.utils.rnn import (
    pack_padded_sequence,
    pack_sequence,
    pad_packed_sequence,
    pad_sequence,
)
from torchcrf import CRF

import nerfw
from nerfw.chain.scores import Transitions
from nerfw.plugin import Component
from nerfw.plugin.taggers import Tagger
from nerfw.recipes import parse_settings
from nerfw.registry import default_registry
from nerfw_plugins.taggers.chain import BiLSTMCrfOptions
from nerfw_plugins.taggers.chain.dev import strict_f1

# The paper's Swedish settings, with the sizes that are the defaults of the code that it used.
PAPER = {
    "units": 300,
    "character_units": 100,
    "character_dim": 100,
    "batch_size": 30,
    "learning_rate": 0.005,
    "dropout": 0.5,
    "decay": 0.9,
    "patience": 3,
    "averaging": 0,
    "min_updates": 1,
}
VITERBI = {"use": "bio", "bonus": 0, "min_probability": 0}
VECTORS = {"use": "svd", "dim": 200, "seed": 0}
SYSTEMS = {
    "plain": {"tagger": {"use": "plain", **PAPER}, "features": [], "scheme": VITERBI},
    "paper": {"tagger": {"use": "bilstm-crf", **PAPER}, "features": [], "scheme": VITERBI},
    "default": "bilstm-crf",
}


class PlainNetwork(nn.Module):
    def __init__(self, options, letters, dim, tags):
        super().__init__()
        self.letters = nn.Embedding(letters, options.character_dim)
        self.spelling = nn.LSTM(options.character_dim, options.character_units, bidirectional=True)
        self.sentence = nn.LSTM(
            2 * options.character_units + dim, options.units, bidirectional=True
        )
        self.dropout = nn.Dropout(options.dropout)
        self.output = nn.Linear(2 * options.units, tags)
        self.crf = CRF(tags)

    def forward(self, sentences):
        device = self.output.weight.device
        words = [word for spellings, _ in sentences for word in spellings]
        letters = self.letters(pad_sequence(words).to(device))
        packed = pack_padded_sequence(letters, list(map(len, words)), enforce_sorted=False)
        _, (finals, _) = self.spelling(packed)
        vectors = torch.cat([vectors for _, vectors in sentences]).to(device)
        tokens = self.dropout(torch.cat([*finals, vectors], dim=1))
        tokens = tokens.split([len(vectors) for _, vectors in sentences])
        states, _ = self.sentence(pack_sequence(tokens, enforce_sorted=False))
        states, lengths = pad_packed_sequence(states)
        mask = torch.arange(len(states))[:, None] < lengths
        return self.output(self.dropout(states)), mask.to(device)


class PlainTagger(Tagger):
    def __init__(self, options, context):
        super().__init__(options, context)
        self.scheme, self.vectors = context.scheme, context.vectors

    def sentences(self, batch):
        words, layer = batch.layer("word"), batch.layer(self.vectors.layer)
        spelt = [torch.tensor([self.alphabet.get(c, 0) for c in word]) for word in words.values]
        vectors = torch.from_numpy(self.vectors.lookup(layer.values)[layer.ids])
        return [
            ([spelt[word] for word in words.ids[start:end]], vectors[start:end])
            for start, end in pairwise(batch.sentence_bounds)
        ]

    def fit(self, train, dev):
        options = self.options
        torch.manual_seed(self.context.seed)
        device = "cuda" if options.device != "cpu" and torch.cuda.is_available() else "cpu"
        letters = sorted(set("".join(train.layer("word").values)))
        self.alphabet = {letter: number for number, letter in enumerate(letters, 1)}
        sizes = len(letters) + 1, self.vectors.dim, len(self.scheme.chains[0].tags)
        self.network = network = PlainNetwork(options, *sizes).to(device)
        optimizer = torch.optim.Adam(network.parameters())
        sentences = self.sentences(train)
        tags = torch.from_numpy(self.scheme.encode(train)[0]).long()
        gold = tags.split(np.diff(train.sentence_bounds).tolist())
        best, best_f1, waited = None, -1, 0
        for epoch in range(options.max_epochs):
            network.train()
            optimizer.param_groups[0]["lr"] = options.learning_rate * options.decay**epoch
            for chosen in torch.randperm(len(sentences)).split(options.batch_size):
                scores, mask = network([sentences[number] for number in chosen])
                wanted = pad_sequence([gold[number] for number in chosen]).to(device)
                optimizer.zero_grad()
                (-network.crf(scores, wanted, mask, reduction="mean")).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 5)
                optimizer.step()
            f1 = strict_f1(dev, self.tag(dev))
            logging.info("Epoch %d: dev F1 %.2f.", epoch + 1, 100 * f1)
            if f1 > best_f1 or not best_f1:
                best, best_f1, waited = deepcopy(network.state_dict()), f1, 0
            elif (waited := waited + 1) >= options.patience:
                break
        network.load_state_dict(best)

    @torch.inference_mode()
    def tag(self, batch):
        self.network.eval()
        sentences, size, tags = self.sentences(batch), self.options.batch_size, []
        for start in range(0, len(sentences), size):
            for path in self.network.crf.decode(*self.network(sentences[start : start + size])):
                tags += path
        # The scheme reads these tags. As in conlleval, a stray I opens an entity: its B is nearest.
        count = len(self.scheme.chains[0].tags)
        scores = 10 * np.eye(count, dtype=np.float32)
        scores[range(2, count, 2), range(1, count, 2)] = 9
        return self.scheme.decode(batch, scores[tags], [Transitions(np.zeros((count, count)))])


@click.command(help=__doc__)
@click.option("--train", required=True)
@click.option("--dev", required=True)
@click.option("--test", required=True)
@click.option("--lang", required=True)
@click.option("--unlabelled", multiple=True, required=True, help="Text for the vectors.")
@click.option("--cache", help="Keep the vectors here.")
@click.option("--system", "systems", multiple=True, default=SYSTEMS, type=click.Choice(SYSTEMS))
@click.option("--seed", "seeds", multiple=True, default=[0])
@click.option("--jobs", default=1)
@click.option("--speed", type=int, metavar="N", help="Time one epoch on the first N documents.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE")
def main(train, dev, test, lang, unlabelled, cache, systems, seeds, jobs, speed, settings):
    logging.basicConfig(level=logging.WARNING if speed else logging.INFO, format="%(message)s")
    torch.set_num_threads(jobs)
    clock = process_time if jobs == 1 else perf_counter  # CPU time is that of an idle core.
    default_registry().register("tagger", Component("plain", "", PlainTagger, BiLSTMCrfOptions))
    train, dev, test = map(nerfw.read, (train, dev, test))
    settings = parse_settings(settings)
    if speed:
        train = train[:speed]
        dev = [next(document for document in train if document.entities)]
        settings |= {"tagger.max_epochs": 1, "tagger.min_updates": 1}
    for system in systems:
        for seed in seeds:
            choices = {"embeddings": VECTORS, "seed": seed, "settings": settings}
            config = nerfw.configure(lang, recipe=SYSTEMS[system], **choices)
            given = {"config": config, "unlabelled": unlabelled, "cache": cache, "jobs": jobs}
            result = {"system": system, "seed": seed}
            if speed:
                # A first, tiny run pays for imports and compilation. The next is timed.
                model = nerfw.train(dev, dev=dev, **given)
                batch, dev_batch, test_batch = map(model.pipeline.batch, (train, dev, test))
                model.pipeline.cache = None  # The plain loop writes no checkpoint either.
                model.pipeline.scheme.fit(batch)
                for deriver in model.pipeline.features:
                    deriver.fit(batch)
                _, training = timed(model.pipeline.tagger.fit, batch, dev_batch, clock=clock)
                _, tagging = timed(list, model.tag_many(test), clock=clock)
                result["training tokens/s"] = round(len(batch) / training)
                result["tagging tokens/s"] = round(len(test_batch) / tagging)
            else:
                model, seconds = timed(nerfw.train, train, clock=clock, dev=dev, **given)
                result["training s"] = round(seconds)
                for name, gold in ("dev", dev), ("test", test):
                    result[f"{name} F1"] = round(100 * nerfw.evaluate(model, gold).f1, 2)
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
