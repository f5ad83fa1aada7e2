"""Puts each gold document beside its predictions, in an order that the input cannot change."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nerfw.data import Document, Entity
from nerfw.entities import join_fragments
from nerfw.errors import InputError
from nerfw.plugin.scorers import overlaps
from nerfw.progress import log, progress

if TYPE_CHECKING:
    from nerfw.model import Model

Pair = tuple[Document, Document]


def pair_up(gold: Iterable[Document], predicted: Iterable[Document]) -> list[Pair]:
    """Pair by id, or by text if the sides share no id. A missing side has no entities."""
    wanted, given = _by_id(gold, "gold"), _by_id(predicted, "predictions")
    annotated = annotated_only(wanted.values())
    if given and not any(document.annotated for document in given.values()):
        raise InputError("The predictions are plain text. Give the output of `nerfw tag`.")
    partners = given if wanted.keys() & given.keys() else _renamed(given, wanted)
    pairs = [(note, partners.get(note.id) or note.with_entities(())) for note in annotated]
    for one, other in pairs:
        _check_same_text(one, other)
    missing = [
        note for note in annotated if not (note.id in partners and partners[note.id].annotated)
    ]
    extra = [document for name, document in partners.items() if name not in wanted]
    _warn(missing, "Gold documents with no predictions, whose entities count as missed")
    _warn(extra, "Predicted documents with no gold, whose entities count as wrong")
    return pairs + [(document.with_entities(()), document) for document in extra]


def predict(model: "Model", gold: Sequence[Document], keep_entities: bool = False) -> list[Pair]:
    """Each document with the model's predictions."""
    pairs = []
    with progress("Tagging", len(gold)) as advance:
        for pair in zip(gold, tag_unseen(model, gold, keep_entities), strict=True):
            pairs.append(pair)
            advance(1)
    return pairs


def tag_unseen(
    model: "Model", gold: Iterable[Document], keep_entities: bool = False
) -> Iterable[Document]:
    """The model sees none of the gold or, with `keep_entities`, only its spans and labels."""
    if not keep_entities:
        return model.tag_many(gold)
    bare = (
        document.with_entities(
            [replace(entity, score=None, attributes={}) for entity in document.entities]
        )
        for document in gold
    )
    return model.tag_many(bare, keep_entities=True)


def judged(gold: Document, predicted: Document) -> Document:
    """Without the predictions of which the gold knows nothing.

    Those have a label that was not looked for, or lie wholly in an unknown part of the text and
    touch no gold entity.
    """
    if gold.labels is None and not gold.unknown:
        return predicted
    looked_for = {*(gold.labels or ()), *(entity.label for entity in gold.entities)}
    unknown = join_fragments(gold.text, gold.unknown)
    starts = [start for start, _ in unknown]
    touching = {number for _, number in overlaps(gold.entities, predicted.entities)}

    def is_unknown(entity: Entity) -> bool:
        return all(
            (after := bisect_right(starts, start)) and end <= unknown[after - 1][1]
            for start, end in entity.fragments
        )

    entities = [
        entity
        for number, entity in enumerate(predicted.entities)
        if (gold.labels is None or entity.label in looked_for)
        and (number in touching or not is_unknown(entity))
    ]
    return replace(predicted, entities=entities)


def annotated_only(documents: Iterable[Document], name: str = "gold") -> list[Document]:
    documents = sorted(documents, key=lambda document: (document.id, document.text))
    annotated = [document for document in documents if document.annotated]
    if not annotated:
        raise InputError(f"The {name} has no annotated documents. Give files that hold entities.")
    refuse_predicted(annotated, name)
    plain = [document for document in documents if not document.annotated]
    _warn(plain, f"Documents of the {name} that are not annotated, and so are left out")
    return annotated


def refuse_predicted(documents: Sequence[Document], name: str, *, leave_out: bool = False) -> None:
    """Raise if any holds predictions, or only warn if the caller will `leave_out` those."""
    if unreviewed := [document.id for document in documents if document.predicted]:
        problem = (
            f"{len(unreviewed):,} of the {len(documents):,} documents of the {name}, such as "
            f"{unreviewed[0]!r}, hold a model's predictions that nobody has reviewed"
        )
        fix = "If somebody has, pass --reviewed."
        if not leave_out:
            raise InputError(f"{problem}, so they are not gold. {fix}")
        log.warning("%s, so they are left out. %s", problem, fix)


def _by_id(documents: Iterable[Document], side: str) -> dict[str, Document]:
    found: dict[str, Document] = {}
    for document in documents:
        if document.id in found:
            raise InputError(
                f"Two documents of the {side} have the id {document.id!r}. Give each its own id."
            )
        found[document.id] = document
    return dict(sorted(found.items()))


def _renamed(given: dict[str, Document], wanted: dict[str, Document]) -> dict[str, Document]:
    """Formats without ids name documents after their file, so equal texts stand in for ids."""

    def natural(name: str) -> tuple[int, str]:
        return len(name), name

    names = defaultdict(list)
    for name in sorted(wanted, key=natural, reverse=True):
        names[wanted[name].text].append(name)
    renamed = {}
    for name in sorted(given, key=natural):
        document = given[name]
        gold_name = names[document.text].pop() if names[document.text] else name
        renamed[gold_name] = replace(document, id=gold_name)
    return renamed


def _check_same_text(gold: Document, predicted: Document) -> None:
    if gold.text != predicted.text:
        offset = len(commonprefix([gold.text, predicted.text]))  # noqa: RUF071
        raise InputError(
            f"The text of document {gold.id!r} differs between the gold and the predictions, from "
            f"character {offset}, so their offsets cannot be compared. Tag the gold's own files."
        )


def _warn(documents: Sequence[Document], what: str) -> None:
    if documents:
        log.warning("%s: %s, such as %r.", what, f"{len(documents):,}", documents[0].id)
