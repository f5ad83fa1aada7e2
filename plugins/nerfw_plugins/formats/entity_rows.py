"""What the tables of entities share: a row per entity, with its document's metadata."""

from collections.abc import Collection, Iterable
from typing import Any

from nerfw.plugin import Document, Entity, InputError
from nerfw_plugins.formats import TableOptions

COLUMNS = ("id", "label", "start", "end", "text", "score", "fragments")


def carried(document: Document, options: TableOptions) -> dict[str, Any]:
    """The columns that go from a document into the rows of its entities."""
    if not document.annotated:
        raise InputError(
            f"Document {document.id!r} is not annotated, and this format holds only entities. "
            "Tag it first, or write jsonl."
        )
    meta = document.meta
    if options.columns is not None:
        meta = {name: meta.get(name) for name in map(str.strip, options.columns.split(",")) if name}
    return {f"meta_{name}" if name in COLUMNS else name: value for name, value in meta.items()}


def fragments_cell(entity: Entity) -> str:
    return ";".join(f"{start}-{end}" for start, end in entity.fragments)


def check_columns(names: Iterable[str], header: Collection[str]) -> None:
    for name in names:
        if name not in header:
            raise InputError(
                f"The field {name!r} first appears after the table's header was written. "
                f"List the fields to carry: --to-option columns={name},..."
            )
