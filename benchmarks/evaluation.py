"""Time scoring beside seqeval, and a paired comparison beside SciPy's resampling."""

import argparse
import random
from pathlib import Path

import numpy as np
from measuring import best_seconds
from scipy import stats
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

import nerfw
from nerfw.evaluation.resampling import SAMPLES


def tags(document):
    """IOB2 tags over the words of a document that was read from CoNLL."""
    result, start = [], 0
    for word in document.text.split(" "):
        over = next((e for e in document.entities if e.start <= start < e.end), None)
        result.append(f"{'B' if over.start == start else 'I'}-{over.label}" if over else "O")
        start += len(word) + 1
    return result


def thinned(documents, rng, share):
    return [d.with_entities([e for e in d.entities if rng.random() > share]) for d in documents]


def scipy_comparison(first, second):
    """Each system's interval, that of the difference, and the permutation test, vectorised."""
    counts = np.array([row[1:] for scores in (first, second) for row in scores.documents])
    doubled, errors = 2 * counts[:, 0], counts[:, 1] + counts[:, 2]
    rows = np.split(np.arange(len(counts)), 2)

    def f1(chosen, axis):
        right = doubled[chosen].sum(axis)
        return right / (right + errors[chosen].sum(axis))

    def all_three(one, other, axis):
        one, other = f1(one, axis), f1(other, axis)
        return np.stack([one, other, other - one])

    common = {"n_resamples": SAMPLES, "vectorized": True, "batch": 100}
    stats.bootstrap(rows, all_three, paired=True, method="percentile", **common)
    return stats.permutation_test(
        rows, lambda a, b, axis: f1(a, axis) - f1(b, axis), permutation_type="samples", **common
    ).pvalue


def race(task, peer, ours, theirs):
    own, other = best_seconds(ours), best_seconds(theirs)
    print(f"{task}: nerfw {own:.3f} s, {peer} {other:.3f} s, {other / own:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conll", type=Path, help="An annotated CoNLL file.")
    gold, rng = nerfw.read(parser.parse_args().conll), random.Random(0)
    systems = [thinned(gold, rng, share) for share in (0.2, 0.19)]
    wanted, given = list(map(tags, gold)), list(map(tags, systems[0]))
    print(f"{len(gold):,} documents, {sum(len(each.entities) for each in gold):,} entities")
    race(
        "Strict scores per type",
        "seqeval",
        lambda: nerfw.score(gold, systems[0]),
        lambda: classification_report(wanted, given, mode="strict", scheme=IOB2),
    )
    first, second = (nerfw.score(gold, system) for system in systems)
    race(
        "Intervals and paired test",
        "SciPy",
        lambda: nerfw.compare({"first": first, "second": second}),
        lambda: scipy_comparison(first, second),
    )


if __name__ == "__main__":
    main()
