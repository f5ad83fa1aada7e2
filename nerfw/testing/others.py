"""Checks formats and scorers, which are no part of a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nerfw.data import Document
from nerfw.files import Writer, read
from nerfw.plugin.formats import Format
from nerfw.plugin.scorers import Scorer
from nerfw.registry import Registry
from nerfw.testing.samples import check_entities, expect, few


def check_format(
    name: str, options: Mapping[str, Any], documents: Sequence[Document], registry: Registry
) -> None:
    """Write a sample in one piece and in several, and read it back if the format can."""
    format_class = registry.find("format", name).load()
    writes, reads = format_class.render is not Format.render, format_class.read is not Format.read
    expect(writes or reads, "It implements neither `read` nor `render`.")
    if not writes:
        return
    reads &= format_class.reads_own_output

    def round_trip(groups: Sequence[Sequence[Document]]) -> Any:
        with TemporaryDirectory() as folder:
            path = Path(folder, "sample")
            writer = Writer(path, format=name, skip_unwritable=True, registry=registry, **options)
            writer.save(map(writer.format.piece, groups))
            if reads:
                return read(path, format=name, registry=registry, **options)
            return path.read_bytes() if path.is_file() else None

    documents = few(documents)
    together = round_trip([documents])
    alone = round_trip([[each] for each in documents])
    expect(together == alone, "The output differs when documents are rendered one at a time.")
    if reads:
        expect(together, "Nothing was read back.")
        for document in together:
            expect(not document.slips, f"Offsets slipped in document {document.id!r}.")
            check_entities(document, document.entities)
        expect(_mentions(together) <= _mentions(documents), "An entity came back with other text.")


def _mentions(documents: Sequence[Document]) -> set[str]:
    return {"".join(each.text.split()) for document in documents for each in document.entities}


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
