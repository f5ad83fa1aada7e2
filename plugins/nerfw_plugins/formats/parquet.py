"""Parquet: notes in, and a row per entity out. pyarrow is imported only once it is needed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec

from nerfw.io.rows import column_names, entity_columns
from nerfw.io.sources import MAX_LINE, TOO_LARGE
from nerfw.plugin import Document, InputError, Match, Records, Source
from nerfw_plugins.formats import RecordOptions
from nerfw_plugins.formats.entity_rows import EntityTable
from nerfw_plugins.formats.records import Record, RecordReader

_MOST_ROWS_READ = 256
_BYTES_READ = 8 << 20
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Parquet(EntityTable[RecordOptions]):
    """A folder is a data set as Spark and Hive write it, with `column=value` subfolders."""

    suffixes = (".parquet", ".pq")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        return Match.CERTAIN if source.head.startswith("PAR1\x15") else super().recognise(source)

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        """Names such as `_temporary` and `_SUCCESS` are the writing job's own."""
        data = (source for source in sources if not any(p[0] == "_" for p in _parts(source)))
        yield from super().select(data)

    def read(self, source: Source) -> Records:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile

        if source.is_pipe:
            raise source.error("Parquet cannot be read from a pipe. Name the file.")
        partition = _partition(source)
        with source.open() as file:
            try:
                # In nanoseconds, Spark's 9999-12-31 would overflow.
                table = ParquetFile(
                    file, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
                )
                names = table.schema_arrow.names
                if len(set(names)) < len(names):
                    raise InputError("Two columns have the same name. Rename one.")
                reader = RecordReader(source, self.options, _tag_names(table.schema_arrow))
                reader.fields(partition | dict.fromkeys(names))
                batches = table.iter_batches(_rows_to_read(table.metadata), use_threads=False)
                records = (record for batch in batches for record in _records(batch, source))
                for number, record in enumerate(records, 1):
                    try:
                        yield reader.document(
                            partition | record if partition else record, number, None
                        )
                    except InputError as error:
                        yield source.error(f"Row {number}: {error.problem}")
            except InputError as error:
                raise source.error(error.problem) from None
            except (pa.ArrowException, OSError, ValueError, OverflowError):
                raise source.error(
                    "This is not a whole, valid Parquet file. Copy it again."
                ) from None

    def render(self, documents: Iterable[Document]) -> bytes:
        from nerfw_plugins.formats.parquet_output import to_bytes

        return to_bytes(self._table(list(documents)))

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        from nerfw_plugins.formats.parquet_output import from_bytes, parquet_chunks

        return parquet_chunks(map(from_bytes, rendered), self._table([]))

    def rows(self, source: Source, spans: Sequence[range]) -> Iterator[bytes]:
        from nerfw_plugins.formats.parquet_output import parquet_rows

        return parquet_rows(source, spans)

    def _table(self, documents: list[Document]) -> Any:
        import pyarrow as pa

        from nerfw_plugins.formats.parquet_output import array_of

        types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
        columns, arrays = entity_columns(documents, self.output.flags), {}
        for name, column in columns.items():
            array = pa.array(column.values, types[column.type])
            arrays[name] = array if column.indices is None else array.take(column.indices)
        metas = list(map(self.meta_values, documents))
        for number, name in enumerate(self.meta_columns()):
            arrays[name] = array_of([values[number] for values in metas]).take(
                columns["id"].indices
            )
        names = column_names(self.meta_columns())
        return pa.table([arrays[name] for name in names], names=names)


def _parts(source: Source) -> tuple[str, ...]:
    return source.path.relative_to(source.folder).parts if source.folder else ()


def _partition(source: Source) -> Record:
    """The columns that the subfolders' names hold. As in pyarrow, small numbers are integers."""
    pairs = [unquote(part).partition("=") for part in _parts(source)[:-1] if "=" in part]
    return {
        name: int(value) if value.isascii() and value.isdecimal() and len(value) < 10 else value
        for name, _, value in pairs
    } | {name: None for name, _, value in pairs if value == _NULL_PARTITION}


def _records(batch: Any, source: Source) -> Iterable[Record]:
    import pyarrow as pa

    if not any("[ns" in str(kind) for kind in batch.schema.types):
        with suppress(OverflowError):
            return list(batch.to_pylist())
    columns = []
    for column in batch.columns:
        if getattr(kind := column.type, "unit", None) == "ns":  # Python has microseconds.
            coarse = pa.time64("us") if pa.types.is_time(kind) else pa.duration("us")
            is_moment = pa.types.is_timestamp(kind)
            column = column.cast(pa.timestamp("us", kind.tz) if is_moment else coarse, safe=False)
        try:
            columns.append(column.to_pylist())
        except UnicodeError:
            raise
        except (ValueError, OverflowError):
            source.skip("times that Python cannot hold", len(column))
            columns.append([None] * len(column))
    names = batch.schema.names
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def _tag_names(schema: Any) -> str | None:
    """Hugging Face keeps the names of numbered tags in the schema."""
    with suppress(msgspec.DecodeError, LookupError, TypeError, AttributeError):
        features = msgspec.json.decode(schema.metadata[b"huggingface"])["info"]["features"]
        for name in "ner_tags", "tags", "ner", "labels":
            if name in features:
                return ",".join(features[name]["feature"]["names"])
    return None


def _rows_to_read(metadata: Any) -> int:
    """Fewer rows at a time where they are large."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    size = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    if size > 4 * MAX_LINE:  # No character takes over four bytes.
        raise InputError(TOO_LARGE)
    return int(min(_MOST_ROWS_READ, _BYTES_READ // max(size, 1) + 1))
