"""How well annotators agree, and where they differ.

Agreement is the F1 of one annotator against another, since kappa needs a count of the spans that
neither marked (Hripcsak and Rothschild 2005).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from nerfw.data import Document, Entity
from nerfw.plugin.scorers import overlaps
from nerfw.report.tables import COUNT, PERCENT, TEXT, Table, abridged

Copies = Sequence[Document]
"""The annotators' copies of one text."""


class Agreement(NamedTuple):
    """All three are empty unless some text has two annotators."""

    by_type: Table
    by_pair: Table
    differences: Table


def copies_of(documents: Iterable[Document]) -> list[Copies]:
    """Group what `annotator="all"` gave. The copy that stands for the text comes first."""
    groups: list[list[Document]] = []
    by_text: dict[tuple[str, str], list[Document]] = {}
    for document in documents:
        name = document.meta.get("annotator")
        key = document.meta.get("copy_of", document.id), document.text
        group = by_text.get(key) if name else None
        if group is None or any(copy.meta.get("annotator") == name for copy in group):
            groups.append(group := [])
            by_text[key] = group
        group.append(document)

    def rank(copy: Document) -> tuple[bool, ...]:
        return not copy.entities, not copy.annotated, not copy.meta.get("ground_truth")

    return [sorted(group, key=rank) for group in groups]


def agreement(corpora: Mapping[str, Sequence[Copies]]) -> Agreement:
    by_type: dict[str, Counter[str]] = defaultdict(Counter)
    by_pair: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    differences = []
    for file, groups in corpora.items():
        for first, second in (pair for copies in groups for pair in _pairs(copies)):
            names = _name(first), _name(second)
            by_pair[names]["documents"] += 1
            for mine, theirs in (first, second), (second, first):
                for label, outcomes in _outcomes(mine.entities, theirs.entities):
                    by_type[label].update(outcomes)
                    by_pair[names].update(outcomes)
            for start, left, right in _differences(first, second):
                differences.append((file, first.id, start, names[0], left, names[1], right))

    def rates(tally: Counter[str]) -> tuple[int, float | None, float | None]:
        total = tally["entities"]
        strict, overlap = (tally[name] / total if total else None for name in ("strict", "overlap"))
        return total, strict, overlap

    types = sorted(by_type.items())
    types += [("all", sum(by_type.values(), Counter()))] * bool(types)
    figures = {"entities": COUNT, "strict": PERCENT, "overlap": PERCENT}
    places = {"file": TEXT, "document": TEXT, "at": "d"}
    return Agreement(
        Table(
            "Agreement by type (F1)",
            {"type": TEXT} | figures,
            [(label, *rates(tally)) for label, tally in types],
            "The other tables count each text once, by its first copy that has entities.",
        ),
        Table(
            "Agreement by pair of annotators (F1)",
            {"first": TEXT, "second": TEXT, "documents": COUNT} | figures,
            [(*names, tally["documents"], *rates(tally)) for names, tally in by_pair.items()],
        ),
        Table(
            "Places where annotators differ",
            places | dict.fromkeys(("first", "first marked", "second", "second marked"), TEXT),
            differences,
        ),
    )


def _name(copy: Document) -> str:
    return str(copy.meta.get("annotator", ""))


def _pairs(copies: Copies) -> Iterator[tuple[Document, Document]]:
    """A tool exports an empty copy for somebody who never opened the text. It is left out."""
    worked_on = [copy for copy in copies if copy.entities and not copy.predicted]
    return combinations(sorted(worked_on, key=_name), 2)


def _outcomes(mine: Sequence[Entity], theirs: Sequence[Entity]) -> Iterator[tuple[str, list[str]]]:
    keys = {entity.key for entity in theirs}
    touching = {
        one for one, other in overlaps(mine, theirs) if mine[one].label == theirs[other].label
    }
    for number, entity in enumerate(mine):
        outcomes = ["strict"] * (entity.key in keys) + ["overlap"] * (number in touching)
        yield entity.label, ["entities", *outcomes]


def _differences(first: Document, second: Document) -> Iterator[tuple[int, str, str]]:
    """For each run of overlapping entities that differ: its start, and what each side marked."""
    sides = [{(e.key, _shown(e)): e for e in copy.entities} for copy in (first, second)]
    odd = sorted(
        (entity.start, entity.end, side, shown)
        for side in (0, 1)
        for (key, shown), entity in sides[side].items()
        if (key, shown) not in sides[1 - side]
    )
    runs: list[tuple[int, list[list[str]]]] = []
    reach = 0
    for start, end, side, shown in odd:
        if start >= reach:
            runs.append((start, [[], []]))
        runs[-1][1][side].append(shown)
        reach = max(reach, end)
    for start, (left, right) in runs:
        yield start, "; ".join(left), "; ".join(right)


def _shown(entity: Entity) -> str:
    """Annotators' free notes may differ."""
    stated = sorted(pair for pair in entity.attributes.items() if pair[0] != "note")
    attributes = (name if value is True else f"{name}={value}" for name, value in stated)
    return f"{abridged(entity.text)} [{', '.join([entity.label, *attributes])}]"
