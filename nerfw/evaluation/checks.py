"""What is in a corpus, and what would be lost or misleading in training on it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

import numpy as np

from nerfw.config import Choice
from nerfw.data import Document, PathName
from nerfw.errors import InputError
from nerfw.evaluation.agreement import Agreement, agreement, copies_of
from nerfw.evaluation.scoring import score_pairs
from nerfw.evaluation.shapes import SHAPES, shapes_of
from nerfw.pipeline import Pipeline
from nerfw.plugin.alignment import align
from nerfw.plugin.batch import Batch
from nerfw.recipes import configure
from nerfw.registry import Registry
from nerfw.report.tables import COUNT, PERCENT, TEXT, Table, Tabular, abridged

RARE_BELOW = 10
LISTED = 10

Corpora = Mapping[str, Sequence[Document]]


@dataclass(frozen=True, repr=False)
class Checks(Tabular):
    """What `check` found."""

    files: Table
    """The size of each input."""
    types: Table
    """The entities, by label and shape."""
    schemes: Table
    """The best score that each tag scheme allows."""
    problems: Mapping[str, Table]
    """Every case of each kind of problem."""
    agreement: Agreement
    """Between annotators, by type and by pair, and where they differ."""

    def tables(self) -> list[Table]:
        """The counts, then the first cases of each problem."""
        counts = [(table.title, len(table.rows)) for table in self.problems.values()]
        summary = Table("Problems", {"problem": TEXT, "cases": COUNT}, counts)
        cases = [
            replace(table, title=f"{table.title} (first {LISTED})", rows=table.rows[:LISTED])
            if len(table.rows) > LISTED
            else table
            for table in self.problems.values()
        ]
        counted = self.files, self.types, self.schemes, *self.agreement[:2], summary
        return [table for table in (*counted, *cases) if table.rows]

    def to_dict(self) -> dict[str, Any]:
        tables = {
            "files": self.files,
            "types": self.types,
            "schemes": self.schemes,
            "agreement": self.agreement.by_type,
            "agreement_by_pair": self.agreement.by_pair,
            **self.problems,
        }
        return {name: table.records() for name, table in tables.items()}


def check(
    documents: Iterable[Document] | Mapping[str, Iterable[Document]],
    language: PathName | None = None,
    *,
    recipe: PathName | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    registry: Registry | None = None,
) -> Checks:
    """Check one corpus, or several by name, with the tokenizer that training would use.

    Documents that were read with `annotator="all"` also give the annotators' agreement.
    """
    config = configure(language, recipe=recipe, settings=settings, registry=registry)
    pipeline = Pipeline(config, only=[], registry=registry, jobs=jobs)
    named = documents if isinstance(documents, Mapping) else {"data": documents}
    copies = {name: copies_of(corpus) for name, corpus in named.items()}
    corpora = {name: [group[0] for group in groups] for name, groups in copies.items()}
    everything = [document for corpus in corpora.values() for document in corpus]
    if not everything:
        raise InputError("There are no documents to check.")
    batch = pipeline.batch(everything, [])
    types = _types(everything)
    rare = [row[:2] for row in types.rows[:-1] if row[1] < RARE_BELOW]
    problems = {
        "slips": _slips([copy for groups in copies.values() for group in groups for copy in group]),
        **_misplaced(corpora, batch),
        "rare_types": Table(
            f"Types with under {RARE_BELOW} entities", {"type": TEXT, "entities": COUNT}, rare
        ),
        **_repeats(corpora),
    }
    agreed = agreement(copies)
    if agreed.by_pair.rows:
        problems["differences"] = agreed.differences
    return Checks(_files(corpora, batch), types, _schemes(pipeline, batch), problems, agreed)


def _files(corpora: Corpora, batch: Batch) -> Table:
    tokens = batch.document_bounds[np.cumsum([0, *map(len, corpora.values())])]
    sentences = np.searchsorted(batch.sentence_bounds, tokens)
    sizes = np.diff([sentences, tokens]).T.tolist()
    rows = [
        (
            name,
            len(documents),
            sum(not document.annotated for document in documents),
            *size,
            sum(len(document.entities) for document in documents),
        )
        for (name, documents), size in zip(corpora.items(), sizes, strict=True)
    ]
    counted = ("documents", "unannotated", "sentences", "tokens", "entities")
    return Table("Files", {"file": TEXT} | dict.fromkeys(counted, COUNT), rows)


def _types(documents: Sequence[Document]) -> Table:
    tally = Counter(
        (label, shape)
        for document in documents
        for (_, label), shape in shapes_of(document.entities).items()
    )
    labels = sorted({label for label, _ in tally})
    counts = [[tally[label, shape] for shape in SHAPES] for label in labels]
    counts += [list(map(sum, zip(*counts, strict=True)))]
    return Table(
        "Distinct entities by type and shape",
        {"type": TEXT} | dict.fromkeys(("entities", *SHAPES), COUNT),
        [(name, sum(row), *row) for name, row in zip([*labels, "all"], counts, strict=True) if row],
    )


def _schemes(pipeline: Pipeline, batch: Batch) -> Table:
    config, registry = pipeline.config, pipeline.registry
    entries = registry.entries("scheme") if batch.entity_count else []
    rows = []
    for name in (entry.component.name for entry in entries if not entry.missing_modules()):
        choice = config.scheme if name == config.scheme.use else Choice(use=name)
        changed = config.model_copy(update={"scheme": choice})
        scheme = Pipeline(changed, only=["scheme"], registry=registry, jobs=pipeline.jobs).scheme
        scheme.fit(batch)
        held = map(Document.with_entities, batch.documents, scheme.round_trip(batch))
        best = score_pairs(zip(batch.documents, held, strict=True), registry=registry)
        sizes = len(scheme.chains), int(scheme.tag_bounds[-1])
        rows.append((name, *sizes, best.precision, best.recall, best.f1))
    return Table(
        "The best that each tag scheme allows (strict)",
        {"scheme": TEXT, "chains": COUNT, "tags": COUNT}
        | dict.fromkeys(("precision", "recall", "F1"), PERCENT),
        rows,
        f"Training would use {config.scheme.use}.",
    )


def _slips(documents: Sequence[Document]) -> Table:
    return Table(
        "Offsets that missed their text",
        dict.fromkeys(("file", "line", "type", "result", "problem"), TEXT),
        [
            (
                slip.path,
                slip.line,
                slip.label,
                "repaired" if slip.repaired else "left out",
                slip.problem,
            )
            for document in documents
            for slip in document.slips
        ],
    )


def _misplaced(corpora: Corpora, batch: Batch) -> dict[str, Table]:
    alignment = align(batch, [])
    spans = alignment.spans
    entities = [
        (name, document, entity)
        for name, documents in corpora.items()
        for document in documents
        for entity in document.entities
    ]

    def cases(numbers: Any) -> Iterator[tuple[Any, ...]]:
        for number, (_, pieces) in zip(numbers, spans[numbers].tolist(), strict=True):
            name, document, entity = entities[number]
            tokens = [
                document.text[batch.starts[token] : batch.ends[token]]
                for start, end, _ in pieces
                for token in range(start, end)
            ]
            place = ",".join(f"{start}-{end}" for start, end in entity.fragments)
            yield (
                name,
                document.id,
                place,
                entity.label,
                *map(abridged, (entity.text, " ".join(tokens))),
            )

    columns = ("file", "document", "offsets", "type", "text", "tokens")
    off_bounds = list(cases(np.flatnonzero(~alignment.exact)))
    # An entity with a fragment that has no token is not whole either, but it crosses nothing.
    filled = np.logical_and.reduceat(
        spans.fragments[:, 0] < spans.fragments[:, 1], spans.indptr[:-1]
    )
    crossing = [case[:-1] for case in cases(np.flatnonzero(filled & ~alignment.whole))]
    return {
        "off_token_bounds": Table(
            "Entities off token bounds", dict.fromkeys(columns, TEXT), off_bounds
        ),
        "across_sentences": Table(
            "Entities across sentences", dict.fromkeys(columns[:-1], TEXT), crossing
        ),
    }


def _repeats(corpora: Corpora) -> dict[str, Table]:
    """Texts are equal if they differ only in case, white space and composition of accents."""
    firsts: dict[str, tuple[str, str]] = {}
    between: list[tuple[str, ...]] = []
    within: list[tuple[str, ...]] = []
    for name, documents in corpora.items():
        for document in documents:
            text = "".join(normalize("NFC", document.text).casefold().split())
            if first := firsts.get(text):
                (within if first[0] == name else between).append((name, document.id, *first))
            elif text:
                firsts[text] = name, document.id
    columns = dict.fromkeys(("file", "document", "first in file", "as document"), TEXT)
    return {
        "repeated_between_files": Table("Documents repeated between files", columns, between),
        "repeated_within_files": Table("Documents repeated within a file", columns, within),
    }
