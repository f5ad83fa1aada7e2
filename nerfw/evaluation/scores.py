"""Precision, recall and F1: overall, per type and per shape."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from nerfw.data import Document
from nerfw.evaluation.pairing import Pair, pair_up, predict
from nerfw.evaluation.shapes import SHAPES, shapes_of
from nerfw.evaluation.tables import COUNT, PERCENT, TEXT, Table, Tabular
from nerfw.plugin.scorers import Outcome, Scorer
from nerfw.registry import Registry, default_registry

if TYPE_CHECKING:
    from nerfw.model import Model

STRICT = "strict"
UNPLACED = "unplaced"
"""The shape of annotations that a reader left out because their offsets missed their text."""

_FIGURES = {
    "precision": PERCENT,
    "recall": PERCENT,
    "F1": PERCENT,
    "TP": COUNT,
    "FP": COUNT,
    "FN": COUNT,
}
_TP, _FP, _FN = range(3)
_key = attrgetter("fragments", "label")


@dataclass(frozen=True)
class Counts:
    """True positives, false positives and false negatives. A ratio over nothing is 0."""

    tp: int
    fp: int
    fn: int

    @property
    def precision(self) -> float:
        return self.tp / (self.tp + self.fp) if self.tp else 0.0

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0

    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in map(str.lower, _FIGURES)}


@dataclass(frozen=True)
class Scores(Counts, Tabular):
    """The micro average in one mode, and its parts."""

    mode: str
    types: Mapping[str, Counts] = field(repr=False)
    shapes: Mapping[str, Counts] = field(repr=False)
    """Those that occur. `nested` is the sum of `inner` and `outer`."""
    documents: Sequence[tuple[str, int, int, int]] = field(repr=False)
    """Each document's id, TP, FP and FN, which is all that the statistics need."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "mode": self.mode,
            **self.figures(),
            "documents": len(self.documents),
            "types": {name: counts.figures() for name, counts in self.types.items()},
            "shapes": {name: counts.figures() for name, counts in self.shapes.items()},
        }

    def table(self) -> Table:
        """One row per type, and the micro average."""
        return self._table("type", [*self.types.items(), ("all (micro)", self)])

    def tables(self) -> list[Table]:
        """The table per type and, unless all entities are flat, one per shape."""
        by_shape = [self._table("shape", self.shapes.items())] if {*self.shapes} - {"flat"} else []
        return [self.table(), *by_shape]

    def _table(self, by: str, rows: Iterable[tuple[str, Counts]]) -> Table:
        return Table(
            f"Scores by {by} ({self.mode})",
            {by: TEXT, **_FIGURES},
            [(name, *counts.figures().values()) for name, counts in rows],
        )


def score(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    mode: str = STRICT,
    registry: Registry | None = None,
) -> Scores:
    """Score predictions against the gold. `mode` is the name of any registered scorer."""
    return score_pairs(pair_up(gold, predicted), mode, registry)


def evaluate(
    model: "Model",
    documents: Iterable[Document],
    *,
    mode: str = STRICT,
    registry: Registry | None = None,
) -> Scores:
    """Tag annotated documents, and score the result against their own entities."""
    find_scorer(mode, registry)  # A wrong name fails before the tagging.
    return score_pairs(predict(model, documents), mode, registry)


def find_scorer(mode: str, registry: Registry | None = None) -> Scorer:
    scorer: Scorer = (registry or default_registry()).find("scorer", mode).load()
    return scorer


def match(gold: Document, predicted: Document, scorer: Scorer) -> Outcome:
    return scorer(sorted(gold.entities, key=_key), sorted(predicted.entities, key=_key))


def score_pairs(
    pairs: Iterable[Pair], mode: str = STRICT, registry: Registry | None = None
) -> Scores:
    scorer = find_scorer(mode, registry)
    outcomes: list[tuple[str, str, int]] = []
    documents = []
    for gold, predicted in pairs:
        own = _outcomes(gold, predicted, scorer)
        columns = [column for _, _, column in own]
        documents.append((gold.id, columns.count(_TP), columns.count(_FP), columns.count(_FN)))
        outcomes += own
    total = [0, 0, 0]
    types: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    shapes: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for (label, shape, column), count in Counter(outcomes).items():
        nested = [shapes["nested"]] if shape in ("inner", "outer") else []
        for counts in (total, types[label], shapes[shape], *nested):
            counts[column] += count
    order = (SHAPES[0], "nested", *SHAPES[1:], UNPLACED)
    return Scores(
        total[0],
        total[1],
        total[2],
        mode,
        {label: Counts(*types[label]) for label in sorted(types)},
        {shape: Counts(*shapes[shape]) for shape in order if shape in shapes},
        documents,
    )


def _outcomes(gold: Document, predicted: Document, scorer: Scorer) -> list[tuple[str, str, int]]:
    """The label, shape and column of each true positive, false positive and false negative."""
    outcomes = [
        (slip.label, UNPLACED, column)
        for document, column in ((gold, _FN), (predicted, _FP))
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
