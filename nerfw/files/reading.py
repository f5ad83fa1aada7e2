"""Reads documents from a file, a folder or standard input."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from nerfw.data import Document, PathName, Slip
from nerfw.errors import ConfigError, InputError
from nerfw.files.finding import format_classes, format_of_file, format_of_folder, input_files
from nerfw.files.metadata import Metadata
from nerfw.files.parts import Parts
from nerfw.io.sources import MAX_DOCUMENT, TOO_LONG, Source, split_name
from nerfw.plugin.formats import Format, Records
from nerfw.progress import log
from nerfw.registry import Registry, default_registry

_ENTITIES_PER_SLIP = 100
_SLIPS_LISTED = 20


def read(path: PathName, **options: Any) -> list[Document]:
    """Read all the documents. The options are those of `stream`."""
    return list(stream(path, **options))


def stream(
    path: PathName,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    registry: Registry | None = None,
    annotations: bool = True,
    pieces: bool = False,
    tolerate_slips: bool = False,
    on_error: Callable[[InputError], None] | None = None,
    meta_table: PathName | None = None,
    meta_pattern: str | None = None,
    root: Path | None = None,
    **format_options: Any,
) -> Iterator[Document]:
    """Read documents one by one from a file, a folder, or `-` for standard input.

    `annotations=False` ignores the file's entities. `pieces` lets plain text of any size come in
    pieces. `tolerate_slips` accepts any share of annotations that miss their text. `on_error` gets
    each bad record, and the rest go on. `meta_table` and `meta_pattern` fill `Document.meta`.
    Documents with no id of their own are named by their path from `root`.
    """
    path, registry = Path(path), registry or default_registry()
    table = Path(meta_table) if meta_table else None
    _check_encoding(encoding)
    whole = Source(path, encoding, None, annotations, root)
    for needed in filter(None, [None if whole.is_pipe else path, table]):
        if not needed.exists():
            raise InputError("There is no such file or folder.", needed)

    def files() -> Iterator[Source]:
        for file in input_files(path):
            if not (table and file.name == table.name and file.samefile(table)):
                yield Source(file, encoding, path, annotations, root)

    in_folder = not whole.is_pipe and path.is_dir()
    if format is None:
        classes = format_classes(registry)
        format = (
            format_of_folder(path, filter(_is_data, files()), classes)
            if in_folder
            else format_of_file(whole, classes)
        )
    entry = registry.find("format", format)
    reader: Format[Any] = entry.load()(entry.options(format_options))
    if type(reader).read is Format.read:
        raise ConfigError(f"The {entry.title} can be written but not read.")
    metadata = Metadata(table, meta_pattern, encoding) if table or meta_pattern else None

    def documents() -> Iterator[Document]:
        parts = Parts(path)
        for source in _selected(reader, files(), path) if in_folder else [whole]:
            held_out = in_folder and annotations and parts.is_held_out(source.path)
            for record in _records(reader.read_pieces if pieces else reader.read, source):
                if isinstance(record, Document):
                    record = replace(record, held_out=True) if held_out else record
                    yield metadata.add(record, source) if metadata else record
                elif on_error:
                    on_error(record)
                else:
                    raise record
        if metadata and metadata.unmatched:
            log.warning("%s: Found no metadata for %d documents.", whole, metadata.unmatched)

    return _watch_slips(documents(), whole, tolerate_slips) if annotations else documents()


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ConfigError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None


def _is_data(source: Source) -> bool:
    return split_name(source.path.name)[0].lower() not in ("readme", "license")


def _selected(reader: Format[Any], sources: Iterable[Source], folder: Path) -> Iterator[Source]:
    others: Counter[str] = Counter()

    def counted() -> Iterator[Source]:
        for source in sources:
            if not _is_data(source):
                others[source.path.name] += 1
                continue
            if source.suffix not in reader.suffixes:
                others[source.suffix or "no suffix"] += 1
            yield source

    source = None
    for source in reader.select(counted()):
        yield source
    if source is None:
        raise InputError(f"This folder has no {' or '.join(reader.suffixes)} file.", folder)
    if others:
        kinds = ", ".join(f"{suffix} ({count})" for suffix, count in others.most_common(10))
        log.warning("%s: Skipped the files of other kinds: %s.", folder, kinds)


def _records(read: Callable[[Source], Records], source: Source) -> Records:
    """In a folder, a file that cannot be read is one bad record among the others."""
    try:
        for record in read(source):
            if isinstance(record, Document) and len(record.text) > MAX_DOCUMENT:
                record = source.error(f"Id {record.id!r}: {TOO_LONG}")
            yield record
    except (InputError, OSError) as error:
        if not source.folder:
            raise
        yield error if isinstance(error, InputError) else source.error(f"{error.strerror}.")


def _watch_slips(
    documents: Iterable[Document], source: Source, tolerate: bool
) -> Iterator[Document]:
    """A few slips are part of any corpus. Many mean that the offsets are wrong as a whole."""
    listed: list[Slip] = []
    entities = slips = repaired = 0
    for document in documents:
        entities += len(document.entities)
        if document.slips:
            slips += len(document.slips)
            repaired += sum(slip.repaired for slip in document.slips)
            listed += document.slips[: _SLIPS_LISTED - len(listed)]
        yield document
    if not slips:
        return
    if slips * _ENTITIES_PER_SLIP > entities and not tolerate:
        more = f" `nerfw check` lists all {slips:,} slips." * (slips > 1)
        problem = f"{listed[0].problem} Correct the file.{more}"
        raise InputError(problem, listed[0].path, listed[0].line)
    log.warning("%s: Slips: %d repaired, %d left out.", source, repaired, slips - repaired)
    if not tolerate:
        for slip in listed:
            log.warning("  %s %s", slip, "Repaired." if slip.repaired else "Left out.")
        if slips > len(listed):
            log.warning("  `nerfw check` lists the other %d.", slips - len(listed))
