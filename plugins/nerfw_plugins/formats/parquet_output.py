"""Joins Arrow tables, rendered apart, into one Parquet file."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile, ParquetWriter

from nerfw.io.rows import text_of
from nerfw.plugin import InputError, Source

_ROW_GROUP_BYTES = 16 << 20
_ROWS_GATHERED = 250_000


def to_bytes(table: Any) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write(table)
    return bytes(sink.getvalue())


def from_bytes(data: bytes) -> Any:
    return pa.ipc.open_stream(data).read_all()


def array_of(values: Sequence[Any]) -> Any:
    """Values of one plain type keep it. Nested and mixed ones become text."""
    try:
        array = pa.array(values)
        if pa.types.is_decimal(array.type):  # Later values may have more digits.
            return array.cast(pa.decimal128(38, array.type.scale))
        if not pa.types.is_nested(array.type):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if value is None else text_of(value) for value in values], pa.string())


def parquet_chunks(tables: Iterable[Any], empty: Any) -> Iterator[bytes]:
    """The tables have the same columns. The first row group fixes their types."""
    groups = _row_groups(tables)
    first = next(groups, [empty])
    schema, sink = _schema(first), io.BytesIO()
    with ParquetWriter(sink, schema) as writer:
        for group in chain([first], groups):
            writer.write_table(pa.concat_tables(_conformed(table, schema) for table in group))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def parquet_rows(source: Source, spans: Sequence[range]) -> Iterator[bytes]:
    """Each span of a file's rows. Many are gathered at once, so their order costs little."""
    ends = np.cumsum([len(span) for span in spans])
    with source.open() as opened:
        file = ParquetFile(opened)
        sizes = [file.metadata.row_group(number).num_rows for number in range(file.num_row_groups)]
        firsts = np.cumsum([0, *sizes])
        for _, numbers in groupby(range(len(spans)), lambda number: ends[number] // _ROWS_GATHERED):
            batch = [spans[number] for number in numbers]
            rows = np.concatenate([np.arange(span.start, span.stop) for span in batch])
            groups = np.searchsorted(firsts, rows, side="right") - 1
            by_group = pa.concat_tables(
                file.read_row_group(group).take(rows[groups == group] - firsts[group])
                for group in np.unique(groups).tolist()
            )
            table = by_group.take(np.argsort(np.argsort(groups, kind="stable")))
            for start, stop in pairwise(np.cumsum([0, *map(len, batch)]).tolist()):
                yield to_bytes(table[start:stop])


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
    schemas: dict[str, list[Any]] = {}
    for field in chain.from_iterable(table.schema for table in tables):
        schemas.setdefault(field.name, []).append(pa.schema([field]))
    fields = []
    for name, alternatives in schemas.items():
        try:
            field = pa.unify_schemas(alternatives, promote_options="permissive").field(0)
        except pa.ArrowException:
            field = pa.field(name, pa.null())
        fields.append(field.with_type(pa.string()) if field.type == pa.null() else field)
    return pa.schema(fields)


def _conformed(table: Any, schema: Any) -> Any:
    columns = []
    for field, column in zip(schema, table.columns, strict=True):
        try:
            columns.append(column if column.type == field.type else column.cast(field.type))
        except pa.ArrowException:
            raise InputError(
                f"The field {field.name!r} changes from {field.type} to {column.type}. Give it "
                "one type, or leave it out of --columns."
            ) from None
    return pa.table(columns, schema=schema)
