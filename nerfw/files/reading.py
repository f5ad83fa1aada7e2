"""Reads documents from a file, a folder or standard input."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nerfw.data import Document, PathName, Slip
from nerfw.errors import ConfigError, InputError
from nerfw.files.annotators import EVERY_COPY, Annotators
from nerfw.files.finding import format_classes, format_of_file, format_of_folder, input_files
from nerfw.files.metadata import Metadata
from nerfw.files.parts import Parts
from nerfw.files.predictions import PREDICTED, PredictionLists
from nerfw.files.renaming import Attributes, Labels, Names, listed_names
from nerfw.files.repeats import count_repeats, joined_rows
from nerfw.io.sources import MAX_DOCUMENT, TOO_LONG, Source, split_name
from nerfw.plugin.formats import FolderFormat, Format, Records
from nerfw.progress import log
from nerfw.registry import Registry, default_registry

_ENTITIES_PER_SLIP = 100
_SLIPS_LISTED = 20
_REMARKS_LISTED = 8


def read(path: PathName, **options: Any) -> list[Document]:
    """Read the documents of a file or a folder into a list. The options are those of `stream`."""
    return list(stream(path, **options))


def stream(
    path: PathName,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    registry: Registry | None = None,
    annotations: bool = True,
    labels: Names | None = None,
    attributes: Names | None = None,
    annotator: str | int | Sequence[str] = (),
    reviewed: bool = False,
    join_rows: bool = False,
    numbered_ids: bool = True,
    pieces: bool = False,
    tolerate_slips: bool = False,
    on_error: Callable[[InputError], None] | None = None,
    meta_table: PathName | None = None,
    meta_pattern: str | None = None,
    root: Path | None = None,
    skip: Callable[[Source], bool] | None = None,
    **format_options: Any,
) -> Iterator[Document]:
    """Read documents one by one from a file, a folder, a zip file, or `-` for standard input.

    `labels` keeps and renames labels, as in `"Disease=Problem,Drug"`, where `*` keeps the rest.
    `attributes` renames attributes, as in `"Assertion:Negated=negated"`. `annotator` says whose
    copy of a text wins, in order, and `"all"` gives every copy. `reviewed` makes predictions gold.
    `join_rows` makes one note of the records that share an id. Unless `numbered_ids`, a record
    with no id is an error.

    `annotations=False` ignores the file's entities. `pieces` lets plain text of any size come in
    pieces. `tolerate_slips` accepts any share of annotations that miss their text. `on_error` gets
    each bad record, and the rest go on. `meta_table` and `meta_pattern` fill `Document.meta`.
    Documents with no id of their own are named by their path from `root`. `skip` is asked before
    each file whose documents depend on no other file, and come out before the next file is read.
    """
    path, registry = Path(path), registry or default_registry()
    table = Path(meta_table) if meta_table else None
    _check_encoding(encoding)
    whole = Source(path, encoding, None, annotations, root, numbered_ids=numbered_ids)
    for needed in filter(None, [None if whole.is_pipe else path, table]):
        if not needed.exists():
            raise InputError("There is no such file or folder.", needed)

    in_folder = not whole.is_pipe and path.is_dir()
    archive = None
    if path.suffix.lower() == ".zip" and path.is_file():
        from nerfw.io.archives import Archive  # zipfile is slow to import.

        archive, in_folder = Archive(path), True

    def files() -> Iterator[Source]:
        for file in archive.members if archive else input_files(path):
            is_table = table and not archive and file.name == table.name and file.samefile(table)
            if not is_table and file.name != PREDICTED:
                yield replace(whole, path=file, folder=path, archive=archive)

    is_named = format is not None
    if format is None:
        classes = format_classes(registry)
        format = (
            format_of_folder(path, filter(is_data, files()), classes)
            if in_folder
            else format_of_file(whole, classes)
        )
    entry = registry.find("format", format)
    reader: Format[Any] = entry.load()(entry.options(format_options))
    if type(reader).read is Format.read:
        raise ConfigError(f"The {entry.title} can be written but not read.")
    metadata = Metadata(table, meta_pattern, encoding) if table or meta_pattern else None

    parts = Parts(path, archive.members if archive else ())
    lists = PredictionLists() if isinstance(reader, FolderFormat) else None

    if annotations or reader.has_copies or join_rows or archive or lists:
        skip = None

    def records() -> Iterator[tuple[Document, Source]]:
        for source in _selected(reader, files(), path) if in_folder else [whole]:
            if skip and skip(source):
                continue
            held_out = in_folder and annotations and parts.is_held_out(source.path)
            for record in _records(reader.read_pieces if pieces else reader.read, source):
                if isinstance(record, Document):
                    record = record.with_fields(held_out=True) if held_out else record
                    record = lists.mark(record, source) if lists else record
                    if reviewed and record.predicted:
                        record = record.with_fields(predicted=False, predicted_by="")
                    yield metadata.add(record, source) if metadata else record, source
                elif on_error:
                    on_error(record)
                else:
                    raise record
        if metadata and metadata.unmatched:
            log.warning("%s: Found no metadata for %d documents.", whole, metadata.unmatched)

    wanted = listed_names(str(annotator) if isinstance(annotator, int) else annotator)
    if annotations or reader.has_copies:
        documents = Annotators(whole, reader, wanted).merged(records())
    else:
        documents = (document for document, _ in records())
    if join_rows:
        documents = joined_rows(documents, whole)
    elif not pieces and wanted != [EVERY_COPY]:
        documents = count_repeats(documents, whole)
    if annotations:
        documents = _watch_slips(documents, whole, tolerate_slips)
        documents = Labels(labels).applied(documents, whole, tolerate_slips)
        if attributes:
            documents = Attributes(attributes).applied(documents, whole)
    return _with_remarks(documents, whole, format, is_named)


def _with_remarks(
    documents: Iterable[Document], source: Source, format: str, is_named: bool
) -> Iterator[Document]:
    """After the last document, say what was decided and what was skipped."""
    yield from documents
    remarks = source.remarks
    for warning in list(remarks.warnings)[:_REMARKS_LISTED]:
        log.warning("%s: %s", source, warning)
    if remarks.skipped:
        counts = ", ".join(f"{what} ({count:,})" for what, count in remarks.skipped.most_common())
        log.warning("%s: Not read: %s.", source, counts)
    if remarks.decisions or not is_named:
        decisions = [format, *remarks.decisions][: 1 + _REMARKS_LISTED]
        log.info("%s: Read as %s.", source, "; ".join(decisions))


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise ConfigError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None


def is_data(source: Source) -> bool:
    return split_name(source.path.name)[0].lower() not in ("readme", "license")


def _selected(reader: Format[Any], sources: Iterable[Source], folder: Path) -> Iterator[Source]:
    others: Counter[str] = Counter()

    def counted() -> Iterator[Source]:
        for source in sources:
            if not is_data(source):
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
    entities = slips = repaired = illegal = 0
    for document in documents:
        entities += len(document.entities)
        for slip in document.slips:
            if slip.illegal_tags:
                illegal += 1
                continue
            slips += 1
            repaired += slip.repaired
            listed += [slip] * (len(listed) < _SLIPS_LISTED)
        yield document
    if illegal:
        source.warn(f"Entities repaired from illegal tags, such as I- after O: {illegal:,}.")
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
