from itertools import compress, product

import numpy as np
import pytest
from scipy.stats import bootstrap, permutation_test

import nerfw
from nerfw.errors import ConfigError
from nerfw.evaluation import EntityScores, resampling
from nerfw.evaluation.resampling import holm
from nerfw.evaluation.statistics import compare_types


def scores(counts, mode="strict"):
    documents = [(str(number), *row) for number, row in enumerate(np.asarray(counts).tolist())]
    return EntityScores(*np.sum(counts, axis=0).tolist(), mode, {}, {}, documents)


def f1(counts):
    tp, fp, fn = np.sum(counts, axis=0)
    return 2 * tp / (2 * tp + fp + fn)


def corpus(rng, documents):
    """Documents differ in size and difficulty, so their entities are not independent."""
    return rng.poisson(8, documents), rng.beta(6, 2, documents)


def system(rng, sizes, ease, skill=1.0):
    found = rng.binomial(sizes, np.minimum(1, ease * skill * rng.uniform(0.7, 1.1, len(sizes))))
    return np.column_stack([found, rng.poisson(sizes * (1 - ease)), sizes - found])


def test_a_true_null_is_rejected_5_percent_of_the_time(monkeypatch):
    monkeypatch.setattr(resampling, "SAMPLES", 199)
    rng = np.random.default_rng(0)
    results = []
    for seed in range(1000):
        shared = corpus(rng, 40)
        systems = {name: scores(system(rng, *shared)) for name in "ab"}
        results.append(nerfw.compare(systems, seed=seed).systems["b"].p)
    # 1,000 trials have a standard error of 0.7 points.
    assert 0.03 < np.mean(np.array(results) <= 0.05) < 0.07


def test_a_real_gain_is_found():
    rng = np.random.default_rng(1)
    shared = corpus(rng, 200)
    systems = {"old": scores(system(rng, *shared, 0.85)), "new": scores(system(rng, *shared))}
    new = nerfw.compare(systems).systems["new"]
    assert new.p < 0.001
    assert 0 < new.difference_interval[0] < new.difference < new.difference_interval[1]


def test_p_matches_trying_every_swap():
    rng = np.random.default_rng(2)
    shared = corpus(rng, 5)
    a, b = (system(rng, *shared, skill).repeat(2, axis=0) for skill in (1, 0.9))
    gains = [
        abs(f1(np.where(swap, a, b)) - f1(np.where(swap, b, a)))
        for swap in np.array(list(product([False, True], repeat=10)))[..., None]
    ]
    p = nerfw.compare({"a": scores(a), "b": scores(b)}).systems["b"].p
    assert p == pytest.approx(np.mean(gains >= gains[0] - 1e-12), abs=0.015)


def test_intervals_match_scipy():
    rng = np.random.default_rng(3)
    shared = corpus(rng, 80)
    a, b = system(rng, *shared), system(rng, *shared)
    ours = nerfw.compare({"a": scores(a), "b": scores(b)}).systems["b"]
    for interval, statistic in [
        (ours.interval, lambda rows: f1(b[rows])),
        (ours.difference_interval, lambda rows: f1(b[rows]) - f1(a[rows])),
    ]:
        theirs = bootstrap([np.arange(80)], statistic, method="percentile", random_state=rng)
        assert interval == pytest.approx(tuple(theirs.confidence_interval), abs=0.002)


def test_holm_on_a_worked_case():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.005]) == pytest.approx([0.09, 0.04, 0.09, 0.6, 0.025])


def test_seeds_give_a_mean_and_a_spread():
    half, whole = scores([[1, 1, 1]] * 6), scores([[2, 0, 0]] * 6)
    comparison = nerfw.compare({"a": [half, whole], "same": [whole, half], "b": whole})
    a, same, b = comparison.systems.values()
    assert (a.f1, a.runs, a.spread, a.p) == (0.75, 2, pytest.approx(0.5 / 2**0.5), None)
    assert (same.difference, same.p) == (0, 1)
    assert (b.difference, b.p_holm) == (0.25, 2 * b.p)
    assert {"SD", "p (Holm)"} <= set(comparison.table().columns)


def test_another_metric_can_be_compared():
    systems = {"a": scores([[1, 0, 3]] * 4), "b": scores([[3, 9, 1]] * 4)}
    assert nerfw.compare(systems, metric="recall").systems["b"].difference == 0.5
    assert nerfw.compare(systems, metric="precision").systems["b"].difference == -0.75


def test_one_document_gives_no_false_certainty():
    comparison = nerfw.compare({"a": scores([[5, 1, 1]]), "b": scores([[6, 0, 0]])})
    assert (comparison.systems["b"].interval, comparison.systems["b"].p) == (None, None)
    assert "One document" in str(comparison)


def test_modes_are_never_mixed():
    with pytest.raises(ConfigError, match="cannot be compared"):
        nerfw.compare({"a": scores([[1, 0, 0]]), "b": scores([[1, 0, 0]], "span-relaxed")})


def test_macro_f1_and_each_type_are_tested_as_scipy_would():
    rng = np.random.default_rng(0)
    found = rng.random((2, 40, 2)) < np.array([[0.8, 0.3], [0.8, 0.65]])[:, None]
    entities = [nerfw.Entity.at("A", 0, 1), nerfw.Entity.at("B", 2, 3)]

    def notes(kept):
        return [
            nerfw.Document(str(n), "a b", list(compress(entities, row)))
            for n, row in enumerate(kept)
        ]

    gold = notes(np.ones((40, 2)))
    systems = {name: nerfw.score(gold, notes(kept)) for name, kept in zip("xy", found, strict=True)}
    rows, by_row = np.arange(80).reshape(2, 40), found.reshape(80, 2)

    def p_value(types):
        def gain(one, other, axis):
            recalls = [by_row[side][..., types].mean(axis=-2) for side in (one, other)]
            first, second = ((2 * recall / (1 + recall)).mean(axis=-1) for recall in recalls)
            return second - first

        return permutation_test(rows, gain, permutation_type="samples", random_state=0).pvalue

    macro = nerfw.compare(systems, metric="macro-f1").systems["y"]
    assert macro.p == pytest.approx(p_value([0, 1]), abs=0.02)
    by_type = [row["p"] for row in compare_types(systems).records() if row["system"] == "y"]
    assert by_type == pytest.approx([p_value([0]), p_value([1])], abs=0.03)
