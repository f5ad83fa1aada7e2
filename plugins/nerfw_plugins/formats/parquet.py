"""Parquet: notes in, and a row per entity out. pyarrow is imported only once it is needed."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from nerfw.io.sources import MAX_LINE, TOO_LARGE, Source
from nerfw.plugin import Document, Format, InputError, Match, Records
from nerfw_plugins.formats import TableOptions
from nerfw_plugins.formats.entity_rows import COLUMNS, carried, check_columns, fragments_cell
from nerfw_plugins.formats.json_records import json_text
from nerfw_plugins.formats.records import Fields

_MOST_ROWS_READ = 256
_BYTES_READ = 8 << 20
_ROW_GROUP_BYTES = 16 << 20


class Parquet(Format[TableOptions]):
    suffixes = (".parquet", ".pq")
    reads_own_output = False

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.CERTAIN if source.head.startswith("PAR1\x15") else super().recognise(source)

    def read(self, source: Source) -> Records:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile

        if source.is_pipe:
            raise source.error("Parquet cannot be read from a pipe. Name the file.")
        with source.open() as file:
            try:
                table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                fields = Fields(table.schema_arrow.names, self.options)
                batches = table.iter_batches(_rows_to_read(table.metadata), use_threads=False)
                records = chain.from_iterable(batch.to_pylist() for batch in batches)
                for number, record in enumerate(records, 1):
                    try:
                        yield fields.document(record, source.numbered(number))
                    except InputError as error:
                        yield source.error(f"Row {number}: {error.problem}")
            except InputError as error:
                raise source.error(error.problem) from None
            except (pa.ArrowException, OSError, ValueError, OverflowError):
                raise source.error(
                    "This is not a whole, valid Parquet file. Copy it again."
                ) from None

    def render(self, documents: Iterable[Document]) -> bytes:
        import numpy as np
        import pyarrow as pa

        documents = list(documents)
        entities = [entity for document in documents for entity in document.entities]
        counts = [len(document.entities) for document in documents]
        owners = pa.array(np.repeat(np.arange(len(documents)), counts))
        metas = [carried(document, self.options) for document in documents]
        arrays = [
            pa.array([document.id for document in documents], pa.string()).take(owners),
            pa.array([each.label for each in entities], pa.string()),
            pa.array([each.fragments[0][0] for each in entities], pa.int64()),
            pa.array([each.fragments[-1][1] for each in entities], pa.int64()),
            pa.array([each.text for each in entities], pa.string()),
            pa.array([each.score for each in entities], pa.float64()),
            pa.array(
                [fragments_cell(each) if len(each.fragments) > 1 else None for each in entities],
                pa.string(),
            ),
        ]
        columns = dict(zip(COLUMNS, arrays, strict=True))
        for name in dict.fromkeys(name for meta in metas for name in meta):
            columns[name] = _array([meta.get(name) for meta in metas]).take(owners)
        table, sink = pa.table(columns), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write(table)
        return bytes(sink.getvalue())

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        groups = _row_groups(pa.ipc.open_stream(data).read_all() for data in rendered)
        first = next(groups, [pa.ipc.open_stream(self.render([])).read_all()])
        schema, sink = _schema(first), io.BytesIO()
        with ParquetWriter(sink, schema) as writer:
            for group in chain([first], groups):
                writer.write_table(pa.concat_tables(_conformed(each, schema) for each in group))
                yield sink.getvalue()
                sink.seek(0)
                sink.truncate()
        yield sink.getvalue()


def _rows_to_read(metadata: Any) -> int:
    """Fewer rows at a time where they are large."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    size = max((each.total_byte_size // max(each.num_rows, 1) for each in groups), default=0)
    if size > 4 * MAX_LINE:  # No character takes over four bytes.
        raise InputError(TOO_LARGE)
    return int(min(_MOST_ROWS_READ, _BYTES_READ // max(size, 1) + 1))


def _array(values: Sequence[Any]) -> Any:
    """Values of one plain type keep it. Nested and mixed ones become text."""
    import pyarrow as pa

    try:
        array = pa.array(values)
        if pa.types.is_decimal(array.type):  # Later values may have more digits.
            return array.cast(pa.decimal128(38, array.type.scale))
        if not pa.types.is_nested(array.type):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if value is None else json_text(value) for value in values], pa.string())


def _row_groups(tables: Iterable[Any]) -> Iterator[list[Any]]:
    group, size = [], 0
    for table in tables:
        group.append(table)
        size += table.nbytes + 10_000  # Empty tables fill a group too.
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _schema(tables: Iterable[Any]) -> Any:
    """Each column's widest type. Text can hold what no other type does."""
    import pyarrow as pa

    schemas: dict[str, list[Any]] = {}
    for field in chain.from_iterable(table.schema for table in tables):
        schemas.setdefault(field.name, []).append(pa.schema([field]))
    types = {}
    for name, each in schemas.items():
        try:
            kind = pa.unify_schemas(each, promote_options="permissive").types[0]
        except pa.ArrowException:
            kind = pa.null()
        types[name] = pa.string() if kind == pa.null() else kind
    return pa.schema(types)


def _conformed(table: Any, schema: Any) -> Any:
    import pyarrow as pa

    names, columns = table.column_names, []
    check_columns(names, schema.names)
    for field in schema:
        column = table[field.name] if field.name in names else pa.nulls(len(table))
        try:
            columns.append(column if column.type == field.type else column.cast(field.type))
        except pa.ArrowException:
            raise InputError(
                f"The field {field.name!r} changes from {field.type} to {column.type}. Give it "
                "one type, or list the other fields with --to-option columns=NAME,NAME."
            ) from None
    return pa.table(columns, schema=schema)
