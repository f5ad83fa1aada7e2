"""What the tables of entities share: a row per entity, with columns that the options fix."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from nerfw.plugin import FLAGS, Document, Entity, Format, Holds, InputError, Options
from nerfw_plugins.formats.attributes import text_of

OptionsT = TypeVar("OptionsT", bound=Options)

COLUMNS = ("id", "label", "start", "end", "text", "score", "fragments")
CODE_COLUMNS = ("concept", "concept_name", "concept_score")
ATTRIBUTE_COLUMNS = (*FLAGS, *CODE_COLUMNS, "attributes")
"""The last has all other attributes, as JSON."""
_OWN_COLUMNS = {*COLUMNS, *ATTRIBUTE_COLUMNS, "predicted_by"}
_NAMED = {*FLAGS, *CODE_COLUMNS}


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
        return ["meta" if n == "*" else f"meta_{n}" if n in _OWN_COLUMNS else n for n in names]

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


def fragments_cell(entity: Entity) -> str:
    return ";".join(f"{start}-{end}" for start, end in entity.fragments)


def attribute_values(attributes: Mapping[str, Any]) -> Sequence[Any]:
    """A value for each of `ATTRIBUTE_COLUMNS`. One of an unusual type goes with the others."""
    get = attributes.get
    usual = attributes.keys() & _NAMED
    if not isinstance(get("concept_score", 0), int | float):
        usual.remove("concept_score")
    usual -= {name for name in FLAGS if not isinstance(get(name, False), bool | int)}
    others = {name: value for name, value in attributes.items() if name not in usual}
    return (
        *[name in usual and bool(get(name)) for name in FLAGS],
        text_of(get("concept")) or None,
        text_of(get("concept_name")) or None,
        get("concept_score") if "concept_score" in usual else None,
        text_of(others) if others else None,
    )
