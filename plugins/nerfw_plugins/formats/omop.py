"""The NOTE_NLP table of the OMOP Common Data Model 5.4, as CSV or Parquet."""

import datetime
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

from nerfw.io.delimited import as_text
from nerfw.io.rows import fragments_cell
from nerfw.plugin import (
    FLAGS,
    ConfigError,
    Document,
    Entity,
    Format,
    Holds,
    InputError,
    Source,
)
from nerfw_plugins.formats import OmopOptions
from nerfw_plugins.formats.delimited import csv_cell
from nerfw_plugins.formats.entity_rows import check_annotated
from nerfw_plugins.formats.omop_cells import (
    LARGEST_INTEGER,
    LONG_TEXT,
    NO_MATCH,
    SHORT_TEXT,
    cut_to_bytes,
    integer,
    modifier,
    needed_modifiers,
    one_line,
    snippet_of,
    stated_flags,
)

COLUMNS = {
    "note_nlp_id": "int32",
    "note_id": "int32",
    "section_concept_id": "int32",
    "snippet": "string",
    "offset": "string",
    "lexical_variant": "string",
    "note_nlp_concept_id": "int32",
    "note_nlp_source_concept_id": "int32",
    "nlp_system": "string",
    "nlp_date": "date32",
    "nlp_datetime": "timestamp[us]",
    "term_exists": "string",
    "term_temporal": "string",
    "term_modifiers": "string",
}
_REQUIRED = ("note_nlp_id", "note_id", "lexical_variant", "nlp_date")
_DENYING = frozenset(FLAGS) - {"historical"}
_UNCHECKED = (
    "a mapping of integer codes, which are taken as OMOP's own concept ids and are wrong if they "
    "are SNOMED CT's or RxNorm's: pass --to-option concepts=FILE"
)


class Omop(Format[OmopOptions]):
    """A row per entity and concept. What has no column is in `term_modifiers`."""

    reads_own_output = False
    needs_text = False
    needs_ids = True
    holds = Holds.SCORES | Holds.ATTRIBUTES | Holds.PREDICTED

    def __init__(self, options: OmopOptions, skip_unwritable: bool = False) -> None:
        super().__init__(options, skip_unwritable)
        # Fixed here, as groups may be rendered after midnight and on other machines.
        self._date = options.date or datetime.date.today()
        self._concepts = None
        if options.concepts:
            from nerfw_plugins.formats.omop_concepts import ConceptTable  # It needs the kernels.

            self._concepts = ConceptTable(Source(options.concepts))

    def render(self, documents: Iterable[Document]) -> bytes:
        rows = [row for document in documents for row in self._rows(document)]
        if self._is_parquet():
            from nerfw_plugins.formats.parquet_output import to_bytes

            return to_bytes(_table(rows))
        gap = self._gap
        lines = (
            gap.join([_cell(value, gap) for value in row]) + "\r\n"  # No cell has a line break.
            for row in rows
        )
        return "".join(lines).encode()

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        """Number the rows, which only this step sees in order."""
        self._next_id = self.options.first_id
        if self._is_parquet():
            import pyarrow as pa

            from nerfw_plugins.formats.parquet_output import from_bytes, parquet_chunks

            tables = (
                table.set_column(0, table.field(0), pa.array(self._ids(len(table)), pa.int32()))
                for table in map(from_bytes, rendered)
            )
            yield from parquet_chunks(tables, _table([]))
            return
        yield f"{self._gap.join(COLUMNS)}\r\n".encode()
        for data in rendered:
            lines = [line.lstrip(b"0123456789") for line in data.splitlines(keepends=True)]
            yield b"".join(map(b"%d%b".__mod__, zip(self._ids(len(lines)), lines, strict=True)))

    def rows(self, source: Source, spans: Sequence[range]) -> Iterator[bytes]:
        if self._is_parquet():
            from nerfw_plugins.formats.parquet_output import parquet_rows

            yield from parquet_rows(source, spans)
            return
        with source.open() as file:
            starts = array("q", accumulate(map(len, file)))  # The header ends where row 0 starts.
            for span in spans:
                file.seek(starts[span.start])
                yield file.read(starts[span.stop] - starts[span.start])

    def row_count(self, document: Document) -> int:
        writable = filter(needed_modifiers, document.entities)
        return sum(len(self._concept_ids(entity)[0]) for entity in writable)

    def _ids(self, count: int) -> range:
        self._next_id += count
        if self._next_id - 1 > LARGEST_INTEGER:
            raise InputError("note_nlp_id has run out of integers. Choose a lower first_id.")
        return range(self._next_id - count, self._next_id)

    @property
    def _gap(self) -> str:
        return "\t" if self.output.suffix == ".tsv" else ","

    def _is_parquet(self) -> bool:
        wanted = self.output.suffix in (".parquet", ".pq")
        if wanted and not find_spec("pyarrow"):
            raise ConfigError(
                "Parquet needs pyarrow. "
                "In a checkout of clinical-nerfw, run: pip install '.[parquet]'"
            )
        return wanted

    def _rows(self, document: Document) -> Iterator[tuple[Any, ...]]:
        check_annotated(document)
        if (note_id := integer(re.sub(r"^0+(?=\d)|\.0$", "", document.id))) is None:
            raise InputError(
                f"OMOP's note_id is an integer of at most {LARGEST_INTEGER:,}, unlike "
                f"{document.id!r}. Name the column with NOTE's note_id: --id-column."
            )
        system = self._fitted(document.predicted_by or "annotated data", SHORT_TEXT, "nlp_system")
        for entity in document.entities:
            flags = stated_flags(entity.attributes)
            if (modifiers := self._modifiers(entity)) is None:
                self.cannot_hold(document, entity, "its label and code don't fit term_modifiers")
                continue
            exists = "Y" if self.output.flags or flags else None
            if not flags.isdisjoint(_DENYING):
                exists = "N"
            elif not exists:
                self.losses["term_exists, as nothing shows that denials were looked for"] += 1
            snippet = snippet_of(document.text, entity) if self.output.text else None
            variant = self._fitted(entity.text, SHORT_TEXT, "lexical_variant") or " "
            concept_ids, loss = self._concept_ids(entity)
            if loss:
                self.losses[loss] += 1
            for concept_id in concept_ids:
                yield (
                    0,
                    note_id,
                    None,
                    snippet,
                    str(entity.start),
                    variant,
                    concept_id,
                    None,
                    system,
                    self._date,
                    None,
                    exists,
                    "past" if "historical" in flags else "present" if exists == "Y" else None,
                    modifiers,
                )

    def _concept_ids(self, entity: Entity) -> tuple[list[int], str]:
        """One or more, and what the user should hear of them. `term_modifiers` has every code."""
        if not (codes := entity.codes):
            return [NO_MATCH], ""
        find = integer if self._concepts is None else self._concepts.get
        parts = [whole] if find(whole := "|".join(codes)) else codes
        if not (concept_ids := list(dict.fromkeys(filter(None, map(find, parts))))):
            return [NO_MATCH], "concept ids for codes, which --to-option concepts=FILE gives"
        score = entity.attributes.get("concept_score")
        if isinstance(score, int | float) and score < self.options.min_concept_score:
            return [NO_MATCH], "concept ids for codes that score under min_concept_score"
        return concept_ids, "" if self._concepts is not None else _UNCHECKED

    def _modifiers(self, entity: Entity) -> str | None:
        """`name=value;...`, with the label, the code and the flags first."""
        if (needed := needed_modifiers(entity)) is None:
            return None
        text = ";".join(needed.values())
        size = len(text.encode())
        gaps = {"fragments": fragments_cell(entity)} if len(entity.fragments) > 1 else {}
        for name, value in {**gaps, **entity.attributes}.items():
            if name not in needed and value is not None:
                more = f";{modifier(name, value)}"
                if size + len(more.encode()) <= LONG_TEXT:
                    text, size = text + more, size + len(more.encode())
                else:
                    self.losses[f"the attribute {name!r}"] += 1
        return text

    def _fitted(self, text: str, width: int, column: str) -> str:
        text = one_line(text)
        fitted = cut_to_bytes(
            text, width - (as_text(text) != text)
        )  # CSV puts `'` before a formula.
        if fitted != text:
            self.losses[f"the end of a {column} that is too long"] += 1
        return fitted


def _cell(value: Any, gap: str) -> str:
    return csv_cell(value, gap) if isinstance(value, str) else "" if value is None else str(value)


def _table(rows: list[tuple[Any, ...]]) -> Any:
    import pyarrow as pa

    schema = pa.schema(
        pa.field(name, pa.type_for_alias(kind), nullable=name not in _REQUIRED)
        for name, kind in COLUMNS.items()
    )
    return pa.table([[row[number] for row in rows] for number in range(len(schema))], schema=schema)
