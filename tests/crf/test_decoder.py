"""The decoder against brute force over every tag sequence."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest

import nerfw
from nerfw.pipeline import Pipeline
from nerfw.plugin.schemes import Transitions

LAYOUTS = {
    "bio": ("bio", {"labels": ["A", "B"]}),
    "bioes": ("bioes", {"labels": ["A", "B"]}),
    "layers": ("auto", {"labels": ["A", "B"], "levels": [[0, 1], [0]], "paired": []}),
    "pairs": ("auto", {"labels": ["A", "B"], "levels": [[1]], "paired": [0, 1]}),
}


def scheme_and_batch(layout, lengths, **options):
    name, state = LAYOUTS[layout]
    scheme = {"use": name, "bonus": 0, "min_probability": 0, **options}
    pipeline = Pipeline(nerfw.configure("en", settings={"scheme": scheme}))
    pipeline.scheme.restore(state)
    return pipeline.scheme, pipeline.batch([nerfw.Document("", "w " * n) for n in lengths], [])


def legal_paths(chain, length):
    paths = [(tag,) for tag in np.flatnonzero(chain.may_start)]
    for _ in range(length - 1):
        paths = [(*path, tag) for path in paths for tag in np.flatnonzero(chain.allowed[path[-1]])]
    return [path for path in paths if chain.may_end[path[-1]]]


def spelled(names):
    """The entities of a sequence of tag names, read without the product's code."""
    found, lefts, start = set(), [], 0
    for token, (name, following) in enumerate(pairwise([*names, "O"])):
        if name.partition("-")[0] in ("B", "S", "LB", "RB"):
            start, opening = token, name
        if name == "O":
            lefts = []
        elif name[1:] != "G" and following.partition("-")[0] not in ("I", "E", "LI", "RI"):
            piece, label = (2 * start, 2 * token + 1), opening.partition("-")[2]
            if opening == "LB":
                lefts.append(piece)
            elif opening.startswith("RB"):
                found |= {((left, piece), label) for left in lefts}
            else:
                found.add(((piece,), label))
    return found


def brute_force(chain, scores, given):
    paths = legal_paths(chain, len(scores))
    totals = np.array(
        [
            scores[np.arange(len(path)), path].sum(dtype=float)
            + sum(given.between[pair] for pair in pairwise(path))
            + given.start[path[0]]
            + given.end[path[-1]]
            for path in paths
        ]
    )
    log_sum = np.logaddexp.reduce(totals)
    return paths, np.exp(totals - log_sum), log_sum


def random_transitions(rng, chain):
    size = len(chain.tags)
    return Transitions(rng.normal(size=(size, size)), *rng.normal(size=(2, size)))


@pytest.mark.parametrize(("layout", "spread"), list(product(LAYOUTS, [1, 4, 60])))
def test_entities_and_probabilities_match_brute_force(layout, spread):
    rng = np.random.default_rng(spread)
    scheme, batch = scheme_and_batch(layout, rng.integers(1, 8 if layout == "pairs" else 6, 37))
    scores = rng.normal(0, spread, (len(batch), scheme.tag_bounds[-1])).astype(np.float32)
    transitions = [random_transitions(rng, chain) for chain in scheme.chains]
    decoded = scheme.decode(batch, scores, transitions)
    assert layout != "pairs" or any(len(e.fragments) > 1 for each in decoded for e in each)
    for entities, rows in zip(decoded, pairwise(batch.document_bounds), strict=True):
        best, missed = set(), defaultdict(lambda: 1.0)
        for chain, columns, given in zip(
            scheme.chains, pairwise(scheme.tag_bounds), transitions, strict=True
        ):
            paths, chances, _ = brute_force(chain, scores[slice(*rows), slice(*columns)], given)
            readings = [spelled([chain.tags[tag] for tag in path]) for path in paths]
            best |= readings[chances.argmax()]
            for key in set().union(*readings):
                missed[key] *= 1 - chances[[key in reading for reading in readings]].sum()
        expected = {key: 1 - missed[key] for key in best}
        assert {each.key: each.score for each in entities} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("layout", ["bioes", "pairs"])
def test_expectations_match_brute_force(layout):
    rng = np.random.default_rng(0)
    scheme, batch = scheme_and_batch(layout, rng.integers(1, 6, 20))
    chain = scheme.chains[-1]
    scores, given = rng.normal(0, 2, (len(batch), len(chain.tags))), random_transitions(rng, chain)
    total, marginals, crossings = 0, np.zeros_like(scores), np.zeros_like(given.between)
    for begin, end in pairwise(batch.sentence_bounds):
        paths, chances, log_sum = brute_force(chain, scores[begin:end], given)
        total += log_sum
        for path, chance in zip(paths, chances, strict=True):
            marginals[np.arange(begin, end), path] += chance
            for pair in pairwise(path):
                crossings[pair] += chance
    found = chain.expect(scores, batch.sentence_bounds, given)
    for own, expected in zip(found, (total, marginals, crossings), strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-4)


def decode_one(scores, **options):
    scheme, batch = scheme_and_batch("bio", [len(scores)], **options)
    assert scheme.chains[0].tags[:3] == ["O", "B-A", "I-A"]
    padded = np.pad(np.array(scores, float), ((0, 0), (0, 2)), constant_values=-50)
    return scheme.decode(batch, padded, [Transitions(np.zeros((5, 5)))])[0]


def test_scores_that_favour_an_illegal_sequence_give_a_legal_one():
    (entity,) = decode_one([[100, 0, 0], [0, 1, 90]])
    assert entity.fragments == ((2, 3),)


def test_the_bonus_adds_entities_but_leaves_their_probability_alone():
    scores = [[0, np.log(0.4 / 0.6), 0]]
    assert decode_one(scores) == []
    assert [each.score for each in decode_one(scores, bonus=1)] == [0.4]
    assert decode_one(scores, bonus=1, min_probability=0.45) == []


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(nerfw.NerfwError, match="not finite"):
        decode_one([[0, np.nan, 0]])
