"""Chooses the notes that are most worth annotating next."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from msgspec.structs import replace

from nerfw.annotation.copies import BINS, Signatures, signatures_of, word_hashes
from nerfw.annotation.doubts import Assessor
from nerfw.annotation.shortlist import Shortlist
from nerfw.bulk.execution import are_few, open_executor
from nerfw.data import Document, Entity, in_groups
from nerfw.errors import ConfigError, InputError
from nerfw.model import Model, as_documents, without_gold
from nerfw.outlines import known_flags
from nerfw.progress import log, progress

_LEAST_SHORTLIST, _SHORTLIST_PER_NOTE = 2000, 10


def select(
    model: Model,
    pool: Iterable[str | Document],
    n: int,
    *,
    exclude: Iterable[str | Document] = (),
    jobs: int | None = None,
) -> list[Document]:
    """The `n` notes of a pool that teach the model most for their length, with its predictions.

    The best comes first. The pool is read once, and only a shortlist is held. No note is one that
    the model was trained on, or a near-copy of another or of one in `exclude`.
    """
    if n < 1:
        raise ConfigError(f"Ask for 1 note or more, not {n}.")
    excluded = _signatures(model, as_documents(exclude))
    trained_on = model.training.outlines if model.training else []
    size = max(_LEAST_SHORTLIST, _SHORTLIST_PER_NOTE * n)
    shortlist = Shortlist(size, excluded)
    total = _assess(model, as_documents(pool), shortlist, jobs)
    chosen = list(islice(_unseen(model, shortlist.best_first(), trained_on, n), n))
    if not chosen:
        raise InputError(
            f"None of the pool's {total:,} notes is left: each is empty, was trained on or is "
            "excluded. Give other notes."
        )
    if len(chosen) < n:
        log.warning("The other notes are empty, near-copies, excluded or trained on.")
    log.info("Chose %s of %s notes.", f"{len(chosen):,}", f"{total:,}")
    return [note.with_entities(list(map(_as_pre_label, note.entities))) for note in chosen]


def _as_pre_label(entity: Entity) -> Entity:
    """A code's score has no control in an annotation tool, and would outlast a correction."""
    kept = {name: value for name, value in entity.attributes.items() if name != "concept_score"}
    return replace(entity, attributes=kept)


def _signatures(model: Model, notes: Iterable[Document]) -> Signatures:
    batches = (model.pipeline.batch(group, []) for group in in_groups(notes))
    parts = [signatures_of(batch, word_hashes(batch)) for batch in batches]
    return np.concatenate([np.zeros((0, BINS), np.uint32), *parts])


def _assess(model: Model, pool: Iterable[Document], shortlist: Shortlist, jobs: int | None) -> int:
    """Fill the shortlist, and count the pool."""
    few, groups = are_few(in_groups(map(without_gold, pool)))
    jobs = 1 if few else jobs or model.pipeline.jobs
    total = 0
    with (
        open_executor(Assessor(model), jobs=jobs, registry=model.pipeline.registry) as workers,
        progress("Notes read") as advance,
    ):
        for notes, doubts, error in workers.map(groups):
            if error:
                raise error
            shortlist.add(notes, doubts)
            total += len(notes)
            advance(len(notes))
    return total


def _unseen(
    model: Model, notes: Iterator[Document], outlines: list[str], step: int
) -> Iterator[Document]:
    """Tagged first, as a short note's outline has its entities."""
    while tagged := list(model.tag_many(islice(notes, step))):
        known = known_flags(tagged, outlines)
        yield from (note for note, is_known in zip(tagged, known, strict=True) if not is_known)
