"""Checks formats and scorers, which are no part of a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nerfw.data import Document, Entity
from nerfw.files import Writer, read
from nerfw.plugin.formats import Format, Holds
from nerfw.plugin.scorers import Scorer
from nerfw.registry import Registry
from nerfw.testing.samples import check_entities, expect, few

_PREDICTION = Document(
    "1",
    "No gout",
    [Entity.at("Problem", 3, 7, score=0.5, negated=True, concept="C1")],
    {"ward": "A"},
    predicted=True,
    labels=("Problem",),
    predicted_by="nerfw 0 model 0",
)


def check_format(
    name: str, options: Mapping[str, Any], documents: Sequence[Document], registry: Registry
) -> None:
    """Write a sample in one group and in several, and read it back if the format can."""
    format_class = registry.find("format", name).load()
    writes, reads = format_class.render is not Format.render, format_class.read is not Format.read
    expect(writes or reads, "It implements neither `read` nor `render`.")
    if not writes:
        return
    reads &= format_class.reads_own_output

    left_out: Counter[str] = Counter()

    def round_trip(groups: Sequence[Sequence[Document]]) -> Any:
        with TemporaryDirectory() as folder:
            path = Path(folder, "sample")
            writer = Writer(path, format=name, skip_unwritable=True, registry=registry, **options)
            rendered = list(map(writer.format.render_group, groups))
            left_out.clear()
            for group in rendered:
                left_out.update(group.losses)
            writer.save(rendered)
            if reads:
                return read(path, format=name, registry=registry, **options)
            files = sorted(path.rglob("*")) if path.is_dir() else [path]
            return [file.read_bytes() for file in files if file.is_file()]

    # Some formats take only numbers as ids.
    documents = [note.with_fields(id=str(number)) for number, note in enumerate(few(documents))]
    bare = round_trip([[document.with_entities([]) for document in documents]])
    together = round_trip([documents])
    alone = round_trip([[document] for document in documents])
    expect(together == alone, "The output differs when documents are rendered one at a time.")
    has_entities = any(document.entities for document in documents)
    expect(
        together != bare or not has_entities, "The output is the same with and without entities."
    )
    if reads:
        expect(together, "Nothing was read back.")
        for document in together:
            expect(not document.slips, f"Offsets slipped in document {document.id!r}.")
            check_entities(document, document.entities)
        expect(_mentions(together) <= _mentions(documents), "An entity came back with other text.")
        lost = _mentions(documents).total() - _mentions(together).total() - left_out["entities"]
        expect(lost <= 0, f"{lost} entities were lost without a call to `cannot_hold`.")
        _check_holds(round_trip([[_PREDICTION]])[0], format_class.holds)


def _check_holds(back: Document, holds: Holds) -> None:
    """What a format declares must come back."""
    (written,) = _PREDICTION.entities
    expect(len(back.entities) == 1, "A plain entity was not read back.")
    entity = back.entities[0]
    kept = {
        Holds.SCORES: entity.score == written.score,
        Holds.CODES: entity.attributes.get("concept") == written.attributes["concept"],
        Holds.ATTRIBUTES: entity.attributes == written.attributes,
        Holds.METADATA: _PREDICTION.meta.items() <= back.meta.items(),
        Holds.PREDICTED: back.predicted and back.predicted_by == _PREDICTION.predicted_by,
        Holds.SCOPE: back.labels == _PREDICTION.labels,
    }
    for part in holds:
        expect(kept[part], f"It declares Holds.{part.name}, but that was not read back.")


def _mentions(documents: Sequence[Document]) -> Counter[str]:
    entities = (entity for document in documents for entity in document.entities)
    return Counter("".join(entity.text.split()) for entity in entities)


def check_scorer(scorer: Scorer, documents: Sequence[Document]) -> None:
    for document in few(documents):
        gold = sorted(document.entities, key=lambda entity: entity.key)
        for case, outcome, counted in (
            ("Perfect predictions", scorer(gold, gold), "true_positives"),
            ("No predictions", scorer(gold, []), "false_negatives"),
            ("Predictions with no gold", scorer([], gold), "false_positives"),
        ):
            filled = [field for field, entities in outcome._asdict().items() if entities]
            expect(filled == ([counted] if gold else []), f"{case} must give only {counted}.")
