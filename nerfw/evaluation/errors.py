"""Each strict error with its cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from nerfw.data import Document, Entity
from nerfw.plugin.scorers import Outcome, overlaps
from nerfw.report.tables import COUNT, TEXT, Table, abridged

CAUSES = ("type", "boundary", "boundary and type", "missed", "spurious")
_EXAMPLES_PER_CAUSE = 3


@dataclass(frozen=True)
class Error:
    """A false negative, a false positive, or one of each that overlap."""

    gold: Entity | None
    predicted: Entity | None
    document: Document = field(repr=False)
    tagged: Document = field(repr=False)

    @property
    def entities(self) -> list[Entity]:
        """The gold first, so an error counts under the gold's type if it has one."""
        return [entity for entity in (self.gold, self.predicted) if entity]

    @property
    def cause(self) -> str:
        if not (self.gold and self.predicted):
            return "missed" if self.gold else "spurious"
        if self.gold.fragments == self.predicted.fragments:
            return "type"
        return "boundary" if self.gold.label == self.predicted.label else "boundary and type"


def find_errors(document: Document, tagged: Document, outcome: Outcome) -> list[Error]:
    """Each false negative is paired with at most one false positive, by the nearest cause."""
    _, wrong, missed = outcome
    candidates = [
        Error(missed[one], wrong[other], document, tagged) for one, other in overlaps(missed, wrong)
    ]
    candidates += [Error(entity, None, document, tagged) for entity in missed]
    candidates += [Error(None, entity, document, tagged) for entity in wrong]
    errors: list[Error] = []
    explained: set[Entity] = set()
    for error in sorted(candidates, key=lambda error: CAUSES.index(error.cause)):
        if explained.isdisjoint(error.entities):
            explained.update(error.entities)
            errors.append(error)
    return sorted(errors, key=lambda error: error.entities[0].key)


def in_context(errors: Sequence[Error]) -> Iterator[tuple[Error, list[str]]]:
    """Each error with two excerpts in HTML: all that the gold has there, and all that was found."""
    from nerfw.report.pages import excerpt

    for _, group in groupby(errors, lambda error: id(error.document)):
        in_document = list(group)
        places = [
            Entity("", tuple(sorted(span for side in error.entities for span in side.fragments)))
            for error in in_document
        ]
        excerpts: list[list[str]] = [[] for _ in places]
        for document in (in_document[0].document, in_document[0].tagged):
            near: list[list[Entity]] = [[] for _ in places]
            for place_number, entity_number in overlaps(places, document.entities):
                near[place_number].append(document.entities[entity_number])
            for place, entities, shown in zip(places, near, excerpts, strict=True):
                end = max(end for _, end in place.fragments)
                shown.append(excerpt(document.text, place.start, end, entities))
        yield from zip(in_document, excerpts, strict=True)


def cause_table(errors: Sequence[Error]) -> Table:
    tally = Counter((error.entities[0].label, error.cause) for error in errors)
    labels = sorted({label for label, _ in tally})
    rows = [(label, *(tally[label, cause] for cause in CAUSES)) for label in labels]
    total = Counter(error.cause for error in errors)
    return Table(
        "Errors by cause",
        {"entity type": TEXT} | dict.fromkeys(CAUSES, COUNT),
        [*rows, ("all", *(total[cause] for cause in CAUSES))],
        "A boundary or type error is one FN and one FP that overlap.",
    )


def example_table(errors: Sequence[Error]) -> Table:
    def shown(entity: Entity | None) -> str | None:
        return f"{abridged(entity.text)} [{entity.label}]" if entity else None

    counts: dict[str, Counter[tuple[str | None, str | None]]] = defaultdict(Counter)
    for error in errors:
        counts[error.cause][shown(error.gold), shown(error.predicted)] += 1
    return Table(
        "Most frequent errors",
        {"cause": TEXT, "times": COUNT, "gold": TEXT, "predicted": TEXT},
        [
            (cause, times, *example)
            for cause in CAUSES
            for example, times in counts[cause].most_common(_EXAMPLES_PER_CAUSE)
        ],
    )
