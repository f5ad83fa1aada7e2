"""Makes an output from parts of earlier ones, without parsing or rendering them again.

A document's extent is how much of an output it takes up: rows, for a format that implements
`Format.rows`, and otherwise bytes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from nerfw.data import Document
from nerfw.io.sources import Source
from nerfw.plugin.formats import FolderFormat, Format, Rendered

_MOST_BYTES, _MOST_ROWS = 1 << 20, 1 << 15


class Excerpt(NamedTuple):
    """A part of an uncompressed output, counted from its first document."""

    file: Path
    start: int
    stop: int


def can_splice(format: Format[Any]) -> bool:
    """Whether the format has rows, or writes its groups unchanged between a header and a footer."""
    if _has_rows(format):
        return True
    with suppress(Exception):  # It looked into its groups.
        header, *footer = [*format.assemble([])] or [b""]
        expected = b"".join([header, b"ab", *footer])
        unchanged = b"".join(format.assemble([b"a", b"b"])) == expected
        return unchanged and not isinstance(format, FolderFormat)
    return False


def render_with_extents(
    format: Format[Any], documents: Sequence[Document]
) -> tuple[Rendered, list[int]]:
    if _has_rows(format):
        return format.render_group(documents), list(map(format.row_count, documents))
    singles = [format.render_group([document]) for document in documents]
    losses: Counter[str] = Counter()
    for single in singles:
        losses.update(single.losses)
    data = [single.data for single in singles]
    return Rendered(b"".join(data), dict(losses)), list(map(len, data))


def splice(format: Format[Any], excerpts: Iterable[Excerpt]) -> Iterator[bytes]:
    """The bytes of an output that consists of these excerpts."""
    joined = list(_joined(excerpts, _MOST_ROWS if _has_rows(format) else _MOST_BYTES))
    read = format.rows if _has_rows(format) else partial(_bytes, format)
    readers = {
        file: read(Source(file), [range(*bounds) for path, *bounds in joined if path == file])
        for file in {excerpt.file for excerpt in joined}
    }
    yield from format.assemble(next(readers[excerpt.file]) for excerpt in joined)
    for reader in readers.values():
        next(reader, None)  # It closes its file, which Windows could not replace otherwise.


def _has_rows(format: Format[Any]) -> bool:
    return type(format).rows is not Format.rows


def _joined(excerpts: Iterable[Excerpt], most: int) -> Iterator[Excerpt]:
    """Neighbours as one, up to a size. A document is never cut."""
    file, start, stop = Path(), 0, 0
    for next_file, next_start, next_stop in excerpts:
        if next_start == stop and next_file is file and next_stop - start <= most:
            stop = next_stop
        elif next_stop > next_start:
            if stop > start:
                yield Excerpt(file, start, stop)
            file, start, stop = next_file, next_start, next_stop
    if stop > start:
        yield Excerpt(file, start, stop)


def _bytes(format: Format[Any], source: Source, spans: Sequence[range]) -> Iterator[bytes]:
    header = next(iter(format.assemble([])), b"")
    with source.open() as file:
        if file.read(len(header)) != header:
            raise source.error("This version of nerfw writes another header. Name a new output.")
        for span in spans:
            file.seek(len(header) + span.start)
            yield file.read(len(span))
