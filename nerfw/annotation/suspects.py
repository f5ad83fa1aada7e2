"""Finds the annotations that are likeliest to be wrong or missing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from math import exp
from pathlib import Path
from typing import Any

import numpy as np

from nerfw.annotation.candidates import Candidates, Phrases
from nerfw.annotation.folds import out_of_fold
from nerfw.annotation.ranking import MISTAKES, Finding, Ranker
from nerfw.combining import Inputs, by_name, combine
from nerfw.data import Document, Entity, PathName, one_or_many
from nerfw.errors import ConfigError
from nerfw.pipeline import Pipeline
from nerfw.plugin.batch import Batch
from nerfw.progress import log
from nerfw.registry import Registry
from nerfw.report.pages import excerpt, write_page
from nerfw.report.tables import COUNT, PERCENT, TEXT, Table, Tabular, abridged
from nerfw.representations.fitting import Unlabelled, fit_representations
from nerfw.training import annotated_documents, configure_for

_LISTED, _MOST_IN_REPORT = 20, 5000
_FOR_FOLDS = {"scheme.bonus": 3.0, "scheme.min_probability": 0.02}
"""The folds' taggers also give what they nearly found."""


@dataclass(frozen=True)
class Suspect:
    """An annotation to add, to remove or to change."""

    kind: str
    """`missed`, `spurious`, `label` or `bounds`."""
    score: float
    """From 0 to 1. It ranks the suspects, and is no exact probability."""
    file: str
    """The input's name, if there are several."""
    document: Document
    annotated: Entity | None
    """None if it was missed."""
    suggested: Entity | None
    """None if it is spurious."""
    probability: float
    """Of the suggested entity, or else of the annotated one, by a tagger blind to the note."""
    marked: int
    unmarked: int
    """How many other occurrences of that entity's words have its label, and how many lack it."""

    @property
    def entity(self) -> Entity:
        """The annotation, or the missed entity."""
        entity = self.annotated or self.suggested
        assert entity
        return entity

    @property
    def place(self) -> str:
        return f"{self.file}: {self.document.id}" if self.file else self.document.id

    @property
    def reason(self) -> str:
        others = self.marked + self.unmarked
        return f"model {self.probability:.0%}" + (
            f"; the same words are marked in {self.marked:,} of {others:,} other places"
            if others
            else ""
        )

    def to_dict(self) -> dict[str, Any]:
        is_change = self.annotated and self.suggested
        return {
            **({"file": self.file} if self.file else {}),
            "id": self.document.id,
            **_record(self.entity),
            "kind": self.kind,
            "score": self.score,
            "suggested": _record(self.suggested) if is_change and self.suggested else None,
            "probability": self.probability,
            "marked": self.marked,
            "unmarked": self.unmarked,
        }

    def excerpts(self) -> list[str]:
        """HTML of the passage as it is, and as suggested."""
        changed = [entity for entity in (self.annotated, self.suggested) if entity]
        first, last = min(e.start for e in changed), max(e.end for e in changed)
        now = [e for e in self.document.entities if e.start < last and first < e.end]
        then = [e for e in now if e != self.annotated] + [self.suggested] * bool(self.suggested)
        return [
            excerpt(self.document.text, first, last, list(filter(None, entities)))
            for entities in (now, then)
        ]


@dataclass(frozen=True, repr=False)
class Suspects(Tabular):
    """What `find_suspects` found."""

    ranked: Sequence[Suspect]
    """The likeliest mistake first."""

    def tables(self) -> list[Table]:
        rows = [
            (
                suspect.score,
                suspect.kind,
                suspect.place,
                suspect.entity.start,
                *(
                    entity and f"{abridged(entity.text)} [{entity.label}]"
                    for entity in (suspect.annotated, suspect.suggested)
                ),
            )
            for suspect in self.ranked[:_LISTED]
        ]
        columns = {"score": PERCENT, "kind": TEXT, "document": TEXT, "at": "d"}
        columns |= {"annotated": TEXT, "suggested": TEXT}
        title = f"Suspects (first {len(rows)} of {len(self.ranked):,})"
        return [self._counts(), *([Table(title, columns, rows)] if rows else [])]

    def to_dict(self) -> dict[str, Any]:
        return {"suspects": [suspect.to_dict() for suspect in self.ranked]}

    def save(self, path: PathName, title: str = "Suspect annotations") -> None:
        """Write an HTML report, which quotes the notes."""
        shown = self.ranked[:_MOST_IN_REPORT]
        labels = sorted({e.label for one in shown for e in (one.annotated, one.suggested) if e})
        values = {"suspects": shown, "total": len(self.ranked), "labels": labels, "kinds": MISTAKES}
        write_page(Path(path), "suspects.html", title=title, counts=self._counts(), **values)

    def _counts(self) -> Table:
        every = Counter(suspect.kind for suspect in self.ranked)
        strong = Counter(suspect.kind for suspect in self.ranked if suspect.score >= 0.9)
        columns = {"kind": TEXT, "suspects": COUNT, "with a score of 90 or more": COUNT}
        return Table("Suspects by kind", columns, [(k, every[k], strong[k]) for k in MISTAKES])


def find_suspects(
    documents: Inputs,
    language: PathName | None = None,
    *,
    unlabelled: PathName | Unlabelled = (),
    reading: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cache: PathName | None = None,
    registry: Registry | None = None,
    **choices: Any,
) -> Suspects:
    """Rank the likely missed, spurious, wrongly labelled and wrongly bounded annotations.

    The arguments are those of `train`. It takes about as long as training twice.
    """
    unlabelled = one_or_many(unlabelled)
    gold, files = _gold(documents)
    settings = {**_FOR_FOLDS, **(settings or {})}
    config = configure_for(
        gold, language, bool(unlabelled), settings=settings, registry=registry, **choices
    )
    if not config.tagger:
        raise ConfigError("Suspects are found with a tagger, and this recipe has none. Name one.")
    pipeline = Pipeline(config, only=["tagger"], registry=registry, jobs=jobs, cache=cache)
    pipeline.check()
    batch = pipeline.batch(gold)
    if finder := pipeline.used_terms:
        finder.fit(batch)
    # Each fold has a new tagger, which would not inherit what this one learned.
    fit_representations(pipeline, unlabelled, pretrain=False, **(reading or {}))
    log.info("Looking for suspects among %s entities.", f"{batch.entity_count:,}")

    annotated, numbers = Candidates.of_entities(batch, batch.labels)
    phrases = Phrases(batch)
    judged, probabilities = out_of_fold(pipeline, batch, phrases.occurrences(annotated))
    spans = phrases.occurrences(judged)  # Those that no tagger found still vote.
    ranker = Ranker(batch, annotated, spans, np.append(probabilities, 0)[judged.find(spans)])
    entity_numbers = np.append(numbers, -1)[annotated.find(spans)].tolist()
    return Suspects(list(_described(ranker.findings(), ranker, batch, entity_numbers, files)))


def _gold(inputs: Inputs) -> tuple[list[Document], list[str]]:
    """The annotated documents, test parts too, and the input of each."""
    corpora = by_name(inputs)
    names = [name * (len(corpora) > 1) for name, notes in corpora.items() for _ in notes]
    notes = [note.with_fields(held_out=False) for note in combine(corpora, [1] * len(corpora))]
    is_gold = [note.is_gold for note in notes]
    return annotated_documents(notes, "checked"), list(compress(names, is_gold))


def _described(
    findings: Sequence[Finding],
    ranker: Ranker,
    batch: Batch,
    entity_numbers: Sequence[int],
    files: Sequence[str],
) -> Iterator[Suspect]:
    entities = [entity for document in batch.documents for entity in document.entities]
    spans, labels = ranker.spans, batch.labels
    for kind, log_odds, annotated, suggested in findings:
        number = suggested if suggested >= 0 else annotated
        note = batch.document_ids[spans.starts[number]]
        document = batch.documents[note]
        start, end = (
            int(batch.starts[spans.starts[number]]),
            int(batch.ends[spans.ends[number] - 1]),
        )
        entity = Entity(
            labels[spans.labels[number]], ((start, end),), text=document.text[start:end]
        )
        yield Suspect(
            kind,
            round(1 / (1 + exp(-log_odds)), 4),
            files[note],
            document,
            entities[entity_numbers[annotated]] if annotated >= 0 else None,
            entity if suggested >= 0 else None,
            round(float(ranker.probabilities[number]), 4),
            int(ranker.votes.marked[number]),
            int(ranker.votes.unmarked[number]),
        )


def _record(entity: Entity) -> dict[str, Any]:
    return {"start": entity.start, "end": entity.end, "label": entity.label, "text": entity.text}
