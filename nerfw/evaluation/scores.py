"""The result of scoring: overall, per type, per shape and per attribute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.evaluation.attributes import Codes
from nerfw.evaluation.counts import Counts, counts_table
from nerfw.report.tables import Table, Tabular

STRICT = "strict"


@dataclass(frozen=True)
class EntityScores(Counts, Tabular):
    """Precision, recall and F1 in one mode: the micro average, and its parts."""

    # Studies save these, so a new field needs a default.
    mode: str
    """The scorer's name, such as `strict`."""
    types: Mapping[str, Counts] = field(repr=False)
    """By label."""
    shapes: Mapping[str, Counts] = field(repr=False)
    """Those that occur. `nested` is the sum of `inner` and `outer`."""
    documents: Sequence[tuple[str, int, int, int]] = field(repr=False)
    """Each document's id, TP, FP and FN, for the statistics."""
    documents_by_type: Mapping[str, Sequence[tuple[int, int, int, int]]] = field(
        default_factory=dict, repr=False
    )
    """The same for each type, with a position in `documents` for the id, where not all are 0."""
    attributes: Mapping[str, Counts] = field(default_factory=dict, repr=False)
    """By `name` and by `name=value`. These and `codes` need a strict match, in any mode."""
    codes: Codes | None = field(default=None, repr=False)
    """None unless both the gold and the predictions have codes."""
    unscored: Sequence[str] = field(default=(), repr=False)
    """Attributes that only the gold has."""
    on_gold_spans: bool = field(default=False, repr=False)
    """Whether the model was given the entities, as with `keep_entities`."""
    trained_on: int = field(default=0, repr=False)
    """How many of the documents the model is known to have been trained on."""
    repairs: tuple[int, int] = field(default=(0, 0), repr=False)
    """Entities with illegal tags or wrong offsets, repaired in the gold and in the predictions."""
    unjudged: int = field(default=0, repr=False)
    """Predictions left out because the gold did not look for their label, or in their place."""

    @property
    def gold_types(self) -> list[str]:
        """The labels that the gold has."""
        return [label for label, counts in self.types.items() if counts.tp + counts.fn]

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the types that the gold has."""
        return fmean([self.types[label].f1 for label in self.gold_types] or [0])

    def of_type(self, label: str) -> "EntityScores":
        """The scores of one type alone, which `compare` takes."""
        if label not in self.types:
            raise ConfigError(unknown_name("type", label, self.types))
        if not self.documents_by_type:
            raise InputError("These scores were saved without types by document. Run again.")
        found = {place: counts for place, *counts in self.documents_by_type[label]}
        documents = []
        for place, (name, *_) in enumerate(self.documents):
            tp, fp, fn = found.get(place, (0, 0, 0))
            documents.append((name, tp, fp, fn))
        total = self.types[label]
        return EntityScores(total.tp, total.fp, total.fn, self.mode, {label: total}, {}, documents)

    def caveats(self) -> list[str]:
        """What a reader of the figures must know."""
        caveats = []
        if self.trained_on:
            caveats.append(
                f"The model was trained on {self.trained_on:,} of these {len(self.documents):,} "
                "documents, or on near copies, so the scores are too high."
            )
        if any(self.repairs):
            caveats.append(
                f"Entities with illegal tags or wrong offsets, repaired before scoring: "
                f"{self.repairs[0]:,} in the gold, {self.repairs[1]:,} in the predictions."
            )
        if self.unjudged:
            caveats.append(f"Predictions that the gold cannot judge, left out: {self.unjudged:,}.")
        if self.unscored:
            caveats.append(f"Only in the gold, so not scored: {', '.join(self.unscored)}.")
        return caveats

    def to_dict(self) -> dict[str, Any]:
        counted = {
            "trained_on": self.trained_on,
            "repairs": any(self.repairs)
            and {"gold": self.repairs[0], "predicted": self.repairs[1]},
            "unjudged": self.unjudged,
            "unscored": list(self.unscored),
            "on_gold_spans": self.on_gold_spans,
        }
        return {
            "mode": self.mode,
            **self.figures(),
            "macro_f1": self.macro_f1,
            "documents": len(self.documents),
            "types": {name: counts.figures() for name, counts in self.types.items()},
            "shapes": {name: counts.figures() for name, counts in self.shapes.items()},
            "attributes": {name: counts.figures() for name, counts in self.attributes.items()},
            "codes": self.codes and self.codes.figures(),
            **{name: value for name, value in counted.items() if value},
        }

    def table(self) -> Table:
        """One row per type, and the micro average."""
        macro = [f"Macro F1: {100 * self.macro_f1:.1f}."] * (len(self.gold_types) > 1)
        given = ["The entities were given to the model."] * self.on_gold_spans
        rows = [*self.types.items(), ("all (micro)", self)]
        note = "\n".join([*(given or macro), *self.caveats()])
        return counts_table(f"Scores by type ({self.mode})", "type", rows, note)

    def tables(self) -> list[Table]:
        """Per type, per shape unless all entities are flat, per attribute, and of the codes."""
        tables, view = [self.table()], "on gold spans" if self.on_gold_spans else "end to end"
        if {*self.shapes} - {"flat"} and not self.on_gold_spans:
            title = f"Scores by shape ({self.mode})"
            tables.append(counts_table(title, "shape", self.shapes.items()))
        if self.attributes:
            title = f"Scores by attribute ({view})"
            tables.append(counts_table(title, "attribute", self.attributes.items()))
        return [*tables, self.codes.table(view)] if self.codes else tables
