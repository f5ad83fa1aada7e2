"""Scores of attributes and codes. Either is right only on an entity that matches strictly."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nerfw.data import Document, Entity
from nerfw.entities import FLAGS, EntityKey
from nerfw.evaluation.counts import FN, FP, TP, Counts
from nerfw.evaluation.pairing import Pair
from nerfw.report.tables import COUNT, PERCENT, TEXT, Table, abridged

CODE = "concept"
_REMARKS = {"concept_name", "concept_score", "note"}
_MISTAKES_LISTED = 5

Claim = tuple[EntityKey, str, str]
"""An entity, an attribute's name, and its value, which is empty for true."""


@dataclass(frozen=True)
class Codes(Counts):
    """TP and FN count the gold's coded mentions, and FP the predicted codes that are wrong."""

    @property
    def accuracy(self) -> float:
        """The share of the gold's coded mentions that got a right code."""
        return self.recall

    def figures(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy, **super().figures()}

    def table(self, view: str) -> Table:
        columns = dict.fromkeys(("accuracy", "precision", "F1"), PERCENT)
        columns |= dict.fromkeys(("mentions", "right", "wrong"), COUNT)
        row = self.accuracy, self.precision, self.f1, self.tp + self.fn, self.tp, self.fp
        return Table(f"Codes ({view})", columns, [row])


def scored_names(pairs: Sequence[Pair]) -> tuple[set[str], set[str]]:
    """The gold's attributes that the predictions attempt, and those that they don't.

    An attribute that the gold never has was not annotated, so it cannot be judged.
    """
    if not (wanted := {name for gold, _ in pairs for _, name, _ in _claims(gold)}):
        return set(), set()
    given = {name for _, predicted in pairs for _, name, _ in _claims(predicted)}
    # These come from one stage, and only when true: one that never shows has a recall of 0.
    attempted = given if given.isdisjoint(FLAGS) else {*given, *FLAGS}
    return wanted & attempted, wanted - attempted


def score_attributes(pairs: Sequence[Pair], names: set[str]) -> dict[str, Counts]:
    """By `name`, over all its values, and by `name=value`."""
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for gold, predicted in pairs if names else ():
        wanted, given = _claims(gold), _claims(predicted)
        for column, claims in (TP, wanted & given), (FP, given - wanted), (FN, wanted - given):
            for _, name, value in claims:
                if name in names:
                    counts[name][column] += 1
                    if value:
                        counts[f"{name}={value}"][column] += 1
    return {name: Counts(*counts[name]) for name in sorted(counts)}


def score_codes(pairs: Sequence[Pair]) -> Codes:
    """One id in common is right. Gold mentions with no code, or with -1, are left out."""
    tp = fp = fn = 0
    for gold, predicted in pairs:
        wanted, given = _ids_by_entity(gold), _ids_by_entity(predicted)
        for entity in gold.entities:
            if ids := {*entity.codes}:
                right = not ids.isdisjoint(given.get(entity.key, ()))
                tp, fn = tp + right, fn + (not right)
        for key, ids in given.items():
            left_out = key in wanted and not wanted[key]
            fp += bool(ids) and not left_out and ids.isdisjoint(wanted.get(key, ()))
    return Codes(tp, fp, fn)


def mistake_table(pairs: Sequence[Pair]) -> Table:
    """The commonest wrong attributes and codes of entities that were found."""
    names, _ = scored_names(pairs)
    counts: dict[str, Counter[tuple[str, str, str]]] = defaultdict(Counter)
    for gold, predicted in pairs if names else ():
        found = {entity.key: entity for entity in predicted.entities}
        for entity in gold.entities:
            for name, wanted, given in _mistakes(entity, found.get(entity.key, entity), names):
                counts[name][abridged(entity.text), wanted, given] += 1
    return Table(
        "Most frequent errors of attributes and codes",
        {"attribute": TEXT, "times": COUNT, "entity": TEXT, "gold": TEXT, "predicted": TEXT},
        [
            (name, times, *mistake)
            for name in sorted(counts)
            for mistake, times in counts[name].most_common(_MISTAKES_LISTED)
        ],
    )


def _mistakes(gold: Entity, predicted: Entity, names: set[str]) -> Iterator[tuple[str, str, str]]:
    for name in names:
        wanted, given = (dict(_values(side)).get(name, "no") or "yes" for side in (gold, predicted))
        code_is_wrong = gold.codes and {*gold.codes}.isdisjoint(predicted.codes)
        if code_is_wrong if name == CODE else wanted != given:
            yield name, abridged(wanted), abridged(given)


def _values(entity: Entity) -> Iterator[tuple[str, str]]:
    for name, value in entity.attributes.items():
        if value is not False and value is not None and name not in _REMARKS:
            yield name, "" if value is True else str(value)


def _claims(document: Document) -> set[Claim]:
    return {
        (entity.key, name, value)
        for entity in document.entities
        if entity.attributes
        for name, value in _values(entity)
    }


def _ids_by_entity(document: Document) -> dict[EntityKey, set[str]]:
    """A span may be annotated twice, with a code each time."""
    ids: dict[EntityKey, set[str]] = {}
    for entity in document.entities:
        ids.setdefault(entity.key, set()).update(entity.codes)
    return ids
