"""The reference engine: python-crfsuite, on the same features and objective, a chain at a time."""

from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pycrfsuite
from scipy import sparse

from nerfw.native.arrays import Floats, bounds_of
from nerfw.plugin import ConfigError, progress
from nerfw_plugins.taggers.crf import Settings
from nerfw_plugins.taggers.crf.optimiser import PATIENCE
from nerfw_plugins.taggers.crf.problem import Problem


def train(problem: Problem, settings: Settings, jobs: int) -> Floats:
    """CRFsuite uses one core. It knows attributes and tags by number, which avoids its escaping."""
    if problem.gold.mask_rows is not None or (problem.gold.weights != 1).any():
        raise ConfigError(
            "CRFsuite cannot learn from partial labels or weighted documents. "
            "Use --set tagger.engine=factored."
        )
    slices = max(len(block.selectors) for block in problem.blocks)
    attributes = _attributes(problem, slices)
    pairs = len(problem.indices)
    weights = np.zeros(pairs + sum(problem.sizes))
    # Ordered like the weights, with the bias as a last attribute.
    features = np.repeat(np.arange(len(problem.hashes)), np.diff(problem.indptr))
    codes = features * slices * problem.tags + problem.indices
    codes = np.append(codes, len(problem.hashes) * slices * problem.tags + np.arange(problem.tags))
    for chain, matrix in enumerate(problem.split(weights[pairs:])[1]):
        learned = _fit(attributes, problem, chain, settings)
        found = [int(name) * problem.tags + int(tag) for name, tag in learned.state_features]
        weights[np.searchsorted(codes, found)] = list(learned.state_features.values())
        first = problem.gold.tag_bounds[chain]
        for (earlier, later), weight in learned.transitions.items():
            matrix[int(earlier) - first, int(later) - first] = weight
    return weights.astype(np.float32)


def _attributes(problem: Problem, slices: int) -> Any:
    """Sparse, (tokens, attributes). An attribute is a feature in one slice, or the bias."""
    tokens, width = len(problem.gold.columns), len(problem.hashes) * slices + 1
    bias = np.ones(tokens), np.full(tokens, width - 1), np.arange(tokens + 1)
    summed = sparse.csr_array(bias, (tokens, width))
    firsts = bounds_of([len(block.hashes) for block in problem.blocks])
    for block, first in zip(problem.blocks, firsts, strict=False):
        for number, selector in enumerate(block.selectors):
            amounts = selector @ (
                block.matrix @ sparse.diags_array(block.applies[:, number].astype(float))
            )
            columns = (amounts.indices + first) * slices + number
            summed += sparse.csr_array((amounts.data, columns, amounts.indptr), (tokens, width))
    return summed


def _fit(attributes: Any, problem: Problem, chain: int, settings: Settings) -> Any:
    trainer = pycrfsuite.Trainer("lbfgs", verbose=False)
    trainer.set_params(
        {
            "c1": settings.c1,
            "c2": settings.c2,
            "max_iterations": settings.iterations,
            "period": PATIENCE,
            "delta": settings.tolerance,
            "epsilon": 1e-9,
            "feature.possible_transitions": True,
            # At its default, CRFsuite drops features whose amounts sum below zero.
            "feature.minfreq": -1e30,
        }
    )
    for begin, end in pairwise(problem.gold.sentence_bounds.tolist()):
        sentence = attributes[begin:end]
        entries = list(
            zip(map(str, sentence.indices.tolist()), sentence.data.tolist(), strict=True)
        )
        items = [dict(entries[a:b]) for a, b in pairwise(sentence.indptr.tolist())]
        trainer.append(items, list(map(str, problem.gold.columns[begin:end, chain].tolist())))
    with (
        progress("Training with CRFsuite", settings.iterations) as advance,
        TemporaryDirectory() as scratch,  # The file has only numbers.
    ):
        trainer.message = lambda line: advance(int(line.startswith("***** Iteration")))
        trainer.train(path := str(Path(scratch, "model")))
        tagger = pycrfsuite.Tagger()
        with tagger.open(path):
            return tagger.info()
