"""What the tables of entities share: a row per entity, with columns that the options fix."""

from typing import Any

from nerfw.io.rows import meta_column, text_of
from nerfw.plugin import Document, Format, Holds, InputError, OptionsT


class EntityTable(Format[OptionsT]):
    """Notes in, and a row per entity out. Metadata is written only if it is asked for."""

    reads_own_output = False
    needs_text = False

    @property
    def holds(self) -> Holds:  # type: ignore[override]
        asked = Holds.NOTHING if self.output.columns is None else Holds.METADATA
        return asked | Holds.SCORES | Holds.ATTRIBUTES | Holds.PREDICTED

    def meta_columns(self) -> list[str]:
        """All the metadata, `*`, is one column of JSON, as later documents may have more."""
        names = self.output.columns or ()
        return ["meta" if n == "*" else meta_column(n) for n in names]

    def meta_values(self, document: Document) -> list[Any]:
        check_annotated(document)
        meta = document.meta
        return [text_of(meta) if n == "*" else meta.get(n) for n in self.output.columns or ()]


def check_annotated(document: Document) -> None:
    if not document.annotated:
        raise InputError(
            f"Document {document.id!r} is not annotated, and this format holds only entities. "
            "Tag it first, or write jsonl."
        )
