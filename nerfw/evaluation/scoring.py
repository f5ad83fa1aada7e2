"""Scores predictions, or a model, against the gold."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec

from nerfw.data import Document, Entity
from nerfw.errors import InputError
from nerfw.evaluation.attributes import CODE, score_attributes, score_codes, scored_names
from nerfw.evaluation.counts import FN, FP, TP, Counts
from nerfw.evaluation.pairing import Pair, annotated_only, judged, pair_up, predict
from nerfw.evaluation.scores import STRICT, EntityScores
from nerfw.evaluation.shapes import SHAPES, shapes_of
from nerfw.outlines import count_known
from nerfw.plugin.scorers import Outcome, Scorer
from nerfw.registry import Registry, default_registry

if TYPE_CHECKING:
    from nerfw.model import Model

UNPLACED = "unplaced"
"""The shape of annotations that a reader left out because their offsets missed their text."""

_DISJOINT = (*SHAPES, UNPLACED)
_SHAPE_ORDER = (_DISJOINT[0], "nested", *_DISJOINT[1:])
_key = attrgetter("fragments", "label")


def score(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    mode: str = STRICT,
    registry: Registry | None = None,
) -> EntityScores:
    """Score predictions against the gold. `mode` is the name of any registered scorer."""
    return score_pairs(pair_up(gold, predicted), mode, registry)


def evaluate(
    model: "Model",
    documents: Iterable[Document],
    *,
    mode: str = STRICT,
    keep_entities: bool = False,
    registry: Registry | None = None,
) -> EntityScores:
    """Tag annotated documents, and score the result against their own entities.

    With `keep_entities`, the model gets the gold's spans, and only its stages are scored.
    """
    return evaluate_modes(model, documents, [mode], keep_entities, registry)[mode]


def evaluate_modes(
    model: "Model",
    documents: Iterable[Document],
    modes: Collection[str],
    keep_entities: bool = False,
    registry: Registry | None = None,
) -> dict[str, EntityScores]:
    """Tag once, and score in each mode."""
    scorers = [find_scorer(mode, registry) for mode in modes]
    gold = annotated_only(documents)
    if not keep_entities:
        check_labels(model.labels, gold, scorers)
    pairs, seen = predict(model, gold, keep_entities), trained_on(model, gold)
    return {
        mode: replace(score_pairs(pairs, mode, registry, keep_entities), trained_on=seen)
        for mode in modes
    }


def trained_on(model: "Model", gold: Iterable[Document]) -> int:
    return count_known(gold, model.training.outlines) if model.training else 0


def check_labels(
    learned: Collection[str], gold: Iterable[Document], scorers: Iterable[Scorer]
) -> None:
    """With no label in common every score is 0, unless a scorer ignores labels."""
    labels = {entity.label for document in gold for entity in document.entities}
    if not (labels and learned and labels.isdisjoint(learned)):
        return
    one, other = Entity.at("one", 0, 1), Entity.at("other", 0, 1)
    if not any(scorer([one], [other]).true_positives for scorer in scorers):
        raise InputError(
            f"The model's labels ({', '.join(sorted(learned))}) and the gold's "
            f"({', '.join(sorted(labels))}) have none in common. Rename the gold's with "
            "--labels OLD=NEW, or score in the mode type-relaxed."
        )


def find_scorer(mode: str, registry: Registry | None = None) -> Scorer:
    scorer: Scorer = (registry or default_registry()).find("scorer", mode).load()
    return scorer


def match(gold: Document, predicted: Document, scorer: Scorer) -> Outcome:
    return scorer(sorted(gold.entities, key=_key), sorted(predicted.entities, key=_key))


def score_pairs(
    pairs: Iterable[Pair],
    mode: str = STRICT,
    registry: Registry | None = None,
    on_gold_spans: bool = False,
) -> EntityScores:
    scorer = find_scorer(mode, registry)
    kept, unjudged, repairs = [], 0, [0, 0]
    for gold, predicted in pairs:
        for side, document in enumerate((gold, predicted)):
            repairs[side] += sum(slip.repaired for slip in document.slips) if document.slips else 0
        if on_gold_spans and gold.slips:  # An annotation with no place could not be given.
            gold = msgspec.structs.replace(gold, slips=())
        kept.append((gold, known := judged(gold, predicted)))
        unjudged += len(predicted.entities) - len(known.entities)
    names, unscored = scored_names(kept)
    return replace(
        _score_entities(kept, mode, scorer),
        attributes=score_attributes(kept, names - {CODE}),
        codes=score_codes(kept) if CODE in names else None,
        unscored=tuple(sorted(unscored)),
        on_gold_spans=on_gold_spans,
        repairs=(repairs[0], repairs[1]),
        unjudged=unjudged,
    )


def _score_entities(pairs: Sequence[Pair], mode: str, scorer: Scorer) -> EntityScores:
    documents = []
    by_type: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0, 0]))
    by_shape: Counter[tuple[str, int]] = Counter()
    for place, (gold, predicted) in enumerate(pairs):
        counts = [0, 0, 0]
        for label, shape, column in _outcomes(gold, predicted, scorer):
            counts[column] += 1
            by_type[label][place][column] += 1
            by_shape[shape, column] += 1
        documents.append((gold.id, counts[TP], counts[FP], counts[FN]))
    for column in (TP, FP, FN):
        by_shape["nested", column] = by_shape["inner", column] + by_shape["outer", column]
    shapes = {shape: [by_shape[shape, column] for column in (TP, FP, FN)] for shape in _SHAPE_ORDER}
    labels = sorted(by_type)
    tp, fp, fn = (sum(by_shape[shape, column] for shape in _DISJOINT) for column in (TP, FP, FN))
    return EntityScores(
        tp,
        fp,
        fn,
        mode,
        {label: Counts(*map(sum, zip(*by_type[label].values(), strict=True))) for label in labels},
        {shape: Counts(*counts) for shape, counts in shapes.items() if any(counts)},
        documents,
        {
            label: [(place, row[TP], row[FP], row[FN]) for place, row in by_type[label].items()]
            for label in labels
        },
    )


def _outcomes(gold: Document, predicted: Document, scorer: Scorer) -> list[tuple[str, str, int]]:
    """The label, shape and column of each true positive, false positive and false negative."""
    outcomes = [
        (slip.label, UNPLACED, column)
        for document, column in ((gold, FN), (predicted, FP))
        for slip in document.slips
        if slip.label and not slip.repaired
    ]
    if gold.entities or predicted.entities:
        shapes = shapes_of(gold.entities)
        for column, entities in enumerate(match(gold, predicted, scorer)):
            for key in map(_key, entities):
                if key not in shapes:
                    shapes = shapes_of(predicted.entities) | shapes
                outcomes.append((key[1], shapes[key], column))
    return outcomes
