"""The decoder and the loss against brute force over every tag sequence."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest

import nerfw
from nerfw.chain import tagset
from nerfw.pipeline import Pipeline
from nerfw.plugin import Scores, Transitions, crf_loss
from nerfw_plugins.schemes.pairs import PairChain
from nerfw_plugins.taggers.chain.proposals import LEAST_PROBABILITY
from nerfw_plugins.taggers.chain.reranker import Reranker

LAYOUTS = {
    "bio": ("bio", {"labels": ["A", "B"]}),
    "bioes": ("bioes", {"labels": ["A", "B"]}),
    "layers": ("auto", {"labels": ["A", "B"], "levels": [[0, 1], [0]], "paired": []}),
    "pairs": ("auto", {"labels": ["A", "B"], "levels": [[1]], "paired": [0, 1]}),
}


@pytest.fixture(params=["untied", "tied"])
def tying(request, monkeypatch):
    if request.param == "tied":
        monkeypatch.setattr(tagset, "MOST_UNTIED_LABELS", 0)


def scheme_and_batch(layout, texts, **options):
    """Each of `texts` is a document, or a number of tokens."""
    documents = [
        n if isinstance(n, nerfw.Document) else nerfw.Document("", "w " * n) for n in texts
    ]
    name, state = LAYOUTS[layout]
    scheme = {"use": name, "bonus": 0, "min_probability": 0, **options}
    pipeline = Pipeline(nerfw.configure("en", settings={"scheme": scheme}))
    pipeline.scheme.restore(state)
    return pipeline.scheme, pipeline.batch(documents, [])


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


def unpacked(chain, given):
    return chain.graph.unpack(given.matrix) if chain.graph.packed else given.matrix


def brute_force(chain, scores, given):
    matrix = unpacked(chain, given)
    paths = legal_paths(chain, len(scores))
    totals = np.array(
        [
            scores[np.arange(len(path)), path].sum(dtype=float)
            + sum(matrix[pair] for pair in pairwise(path))
            + given.start[path[0]]
            + given.end[path[-1]]
            for path in paths
        ]
    )
    log_sum = np.logaddexp.reduce(totals)
    return paths, np.exp(totals - log_sum), log_sum


def random_transitions(rng, chain):
    size = len(chain.tags)
    return Transitions(rng.normal(size=chain.graph.shape), *rng.normal(size=(2, size)))


@pytest.mark.parametrize(("layout", "spread"), list(product(LAYOUTS, [1, 4, 60])))
def test_entities_and_probabilities_match_brute_force(layout, spread, tying):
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


def random_document(rng, length, labels):
    """Some entities, maybe only some labels looked for, maybe an unknown token, and a weight."""
    start = int(rng.integers(length))
    end = int(rng.integers(start, length)) + 1
    entities = [nerfw.Entity.at(str(rng.choice(labels)), 2 * start, 2 * end - 1)] * rng.integers(2)
    unknown = [(2 * token, 2 * token + 1) for token in range(length) if rng.random() < 0.2]
    looked_for = [None, None, ["A"], ["B"], []][rng.integers(5)]
    fields = {"labels": looked_for, "unknown": unknown, "weight": rng.choice([1, 0.5, 3])}
    return nerfw.Document("", "w " * length, entities, **fields)


def is_consistent(document, names, marked):
    """Whether a path has the marked entities, and others only where nobody looked for them."""
    found = spelled(names)

    def is_unseen(fragments, label):
        tokens = [(at, at + 1) for at in range(fragments[0][0], fragments[-1][1], 2)]
        was_sought = document.labels is None or label in document.labels
        return not was_sought or all(token in document.unknown for token in tokens)

    return marked <= found and all(is_unseen(*key) for key in found - marked)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_loss_of_partial_weighted_labels_matches_brute_force(layout, tying):
    rng = np.random.default_rng(0)
    documents = [random_document(rng, length, ["A", "B"]) for length in rng.integers(1, 6, 40)]
    scheme, batch = scheme_and_batch(layout, documents)
    emissions = rng.normal(0, 2, (len(batch), scheme.tag_bounds[-1]))
    transitions = [random_transitions(rng, chain) for chain in scheme.chains]
    gold = scheme.gold(batch)
    assert 5 < gold.is_partial.sum() < 35
    loss, gradient = crf_loss(scheme.chains, gold, Scores(emissions, transitions))

    expected, d_emissions = 0, np.zeros_like(emissions)
    for number, (chain, given) in enumerate(zip(scheme.chains, transitions, strict=True)):
        columns = slice(*scheme.tag_bounds[number : number + 2])
        d_matrix, d_start = np.zeros(chain.allowed.shape), np.zeros(len(chain.tags))
        for document, (begin, end) in zip(documents, pairwise(batch.document_bounds), strict=True):
            paths, chances, _ = brute_force(chain, emissions[begin:end, columns], given)
            marked = spelled([chain.tags[tag] for tag in gold.tags[number, begin:end]])
            if isinstance(chain, PairChain):  # Its labels share tags, so ask only for the mask.
                mask = gold.allowed[begin:end, columns]
                allowed = [mask[np.arange(len(path)), path].all() for path in paths]
            else:
                readings = ([chain.tags[tag] for tag in path] for path in paths)
                allowed = [is_consistent(document, names, marked) for names in readings]
            share = chances[allowed].sum()
            expected -= document.weight * np.log(share)
            amounts = document.weight * (chances - chances * allowed / share)
            for path, amount in zip(paths, amounts, strict=True):
                d_emissions[np.arange(begin, end), columns.start + np.array(path)] += amount
                d_start[path[0]] += amount
                for pair in pairwise(path):
                    d_matrix[pair] += amount
        # The derivative along a random direction checks each weight, tied or not.
        direction = random_transitions(rng, chain)
        along = (gradient.transitions[number].matrix * direction.matrix).sum()
        assert along == pytest.approx((d_matrix * unpacked(chain, direction)).sum(), abs=1e-3)
        np.testing.assert_allclose(gradient.transitions[number].start, d_start, atol=1e-4)
    assert loss == pytest.approx(expected, abs=1e-3)
    np.testing.assert_allclose(gradient.emissions, d_emissions, atol=1e-4)


def test_whole_labels_have_no_masks():
    documents = [nerfw.Document("", "w w", labels=labels) for labels in (None, ["A", "B", "C"])]
    scheme, batch = scheme_and_batch("layers", documents)
    assert scheme.gold(batch).mask_rows is None


@pytest.mark.parametrize("weight", [0, -1, np.inf, np.nan])
def test_a_weight_must_be_above_zero(weight):
    scheme, batch = scheme_and_batch("bio", [nerfw.Document("odd", "w", weight=weight)])
    with pytest.raises(nerfw.NerfwError, match="'odd' has the weight"):
        scheme.gold(batch)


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


@pytest.mark.parametrize(("layout", "spread"), list(product(["bio", "bioes", "layers"], [1, 4])))
def test_proposals_are_all_the_likely_spans(layout, spread, tying):
    rng = np.random.default_rng(spread)
    scheme, batch = scheme_and_batch(layout, rng.integers(1, 6, 21))
    scores = rng.normal(0, spread, (len(batch), scheme.tag_bounds[-1])).astype(np.float32)
    transitions = [random_transitions(rng, chain) for chain in scheme.chains]
    missed = defaultdict(lambda: 1.0)
    for rows, (chain, columns, given) in product(
        pairwise(batch.document_bounds),
        zip(scheme.chains, pairwise(scheme.tag_bounds), transitions, strict=True),
    ):
        paths, chances, _ = brute_force(chain, scores[slice(*rows), slice(*columns)], given)
        totals = defaultdict(float)
        for path, chance in zip(paths, chances, strict=True):
            for ((start, end),), label in spelled([chain.tags[tag] for tag in path]):
                totals[rows[0] + start // 2, rows[0] + end // 2 + 1, "AB".index(label)] += chance
        for key, total in totals.items():
            if total >= LEAST_PROBABILITY:
                missed[key] *= 1 - total
    found = Reranker(scheme).proposals(batch, Scores(scores, transitions))
    assert list(zip(found.starts, found.ends, found.labels, strict=True)) == sorted(missed)
    assert found.probabilities == pytest.approx([1 - missed[key] for key in sorted(missed)], 1e-4)
