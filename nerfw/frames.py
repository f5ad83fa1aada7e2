"""A pandas or polars frame of notes in, and one of entities out. Neither is a dependency."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from nerfw.data import Document
from nerfw.errors import InputError, unknown_name
from nerfw.io.rows import Column, column_names, entity_columns, meta_column

_ID_NAME = re.compile(r"(?:(?:note|doc|document|report)[\s_.-]?)?id", re.IGNORECASE)


class _Pandas:
    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def row_ids(self) -> Any:
        return self.frame.index.to_flat_index().to_series()

    def values(self, name: str) -> list[Any]:
        """With None for what is missing."""
        series = self.frame[name]
        return list(series.astype(object).where(series.notna(), None))

    def series(self, column: Column) -> Any:
        import pandas

        if column.type is bool and None in column.values:  # A plain bool would make that False.
            return pandas.Series(column.values, dtype="boolean")
        return pandas.Series(column.values, dtype="string" if column.type is str else column.type)

    def take(self, series: Any, rows: Any) -> Any:
        return series.take(rows).reset_index(drop=True)

    def new_frame(self, columns: Mapping[str, Any]) -> Any:
        import pandas

        return pandas.DataFrame(columns)


class _Polars:
    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def row_ids(self) -> Any:
        return self.series(Column(int, range(len(self.frame))))

    def values(self, name: str) -> list[Any]:
        return list(self.frame[name].to_list())

    def series(self, column: Column) -> Any:
        import polars

        return polars.Series(values=column.values, dtype=column.type)

    def take(self, series: Any, rows: Any) -> Any:
        return series.gather(rows)

    def new_frame(self, columns: Mapping[str, Any]) -> Any:
        import polars

        return polars.DataFrame(columns)


class _Row(Mapping[str, Any]):
    """A note's metadata. Few models read any, so a column is converted only on request."""

    def __init__(self, names: list[Any], values: Callable[[str], list[Any]], number: int) -> None:
        self._names, self._values, self._number = names, values, number

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._values(name)[self._number]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def tag_frame(
    tag_many: Callable[[Iterable[Document]], Iterator[Document]],
    frame: Any,
    text: str,
    id_column: str | None,
    copied: Sequence[str],
    flags: bool,
) -> Any:
    """Ids and copied columns keep their types. `flags` is as in `attribute_values`."""
    library, names = _library_of(frame), list(frame.columns)
    copied = [copied] if isinstance(copied, str) else copied
    id_column = _usual_id(names) if id_column is None else id_column
    for name in text, id_column, *copied:
        if name is not None and names.count(name) > 1:
            raise InputError(f"The frame has several columns {name!r}. Rename all but one.")
        if name is not None and name not in names:
            raise InputError(unknown_name("column", str(name), map(str, names)))
    values = cache(library.values)
    for number, note in enumerate(values(text)):
        if not isinstance(note, str | None):
            kind = type(note).__name__
            raise InputError(f"Row {number} of the column {text!r} has {kind}, not a string.")
    notes = (
        Document(str(number), note or "", meta=_Row(names, values, number))
        for number, note in enumerate(values(text))
    )
    columns = entity_columns(list(tag_many(notes)), flags)
    owners = columns.pop("id").indices
    ids = library.row_ids() if id_column is None else frame[id_column]
    result = {"id": library.take(ids, owners)}
    result |= {meta_column(name): library.take(frame[name], owners) for name in copied}
    for name, column in columns.items():
        series = library.series(column)
        result[name] = series if column.indices is None else library.take(series, column.indices)
    order = column_names(map(meta_column, copied))
    return library.new_frame({name: result[name] for name in order})


def _library_of(frame: Any) -> _Pandas | _Polars:
    for name, library in ("pandas", _Pandas), ("polars", _Polars):
        if (module := sys.modules.get(name)) and isinstance(frame, module.DataFrame):
            return library(frame)
    kind = type(frame).__name__
    fix = "Call its collect() first." if kind == "LazyFrame" else "For a column, use tag_many."
    raise TypeError(f"tag_frame takes a pandas or polars DataFrame, not a {kind}. {fix}")


def _usual_id(names: list[Any]) -> str | None:
    usual = ["id"] if "id" in names else [name for name in names if _ID_NAME.fullmatch(str(name))]
    if len(usual) > 1:
        raise InputError(f"The id could be {' or '.join(map(repr, usual))}. Choose one with id=.")
    return usual[0] if usual else None
