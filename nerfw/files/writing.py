"""Writes documents to a file, a folder or standard output."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from nerfw.data import Document, GivenTokens, PathName, in_groups
from nerfw.errors import ConfigError, InputError
from nerfw.files.finding import format_classes, format_of_output
from nerfw.io.atomic import atomic_folder, is_vacant, write_file
from nerfw.io.sources import STANDARD_STREAM
from nerfw.plugin.formats import FolderFormat, Format, Piece
from nerfw.progress import log, progress
from nerfw.registry import Registry, default_registry


def write(
    documents: Iterable[Document],
    path: PathName | None,
    *,
    language: str | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> None:
    """Write documents. The options are those of `Writer`.

    With a `language`, its tokenizer gives the tokens for formats that need them.
    """
    writer = Writer(path, registry=registry, **options)
    groups = in_groups(documents)
    if language:
        groups = _tokenized(groups, language, registry)
    with progress("Documents written") as advance:

        def piece(group: list[Document]) -> Piece:
            advance(len(group))
            return writer.format.piece(group)

        writer.save(map(piece, groups))


class Writer:
    """An output. `format.piece` renders groups of documents, anywhere; `save` joins them.

    No path, or `-`, is standard output. The format follows the path's suffix unless it is named.
    The output may replace none of the `inputs`. `skip_unwritable` leaves out, and counts, the
    entities that the format cannot hold.
    """

    def __init__(
        self,
        path: PathName | None,
        *,
        format: str | None = None,
        inputs: Iterable[PathName] = (),
        skip_unwritable: bool = False,
        registry: Registry | None = None,
        **format_options: Any,
    ) -> None:
        registry = registry or default_registry()
        self.path = Path(path or STANDARD_STREAM)
        name = format or format_of_output(self.path, format_classes(registry))
        entry = registry.find("format", name)
        self.format: Format[Any] = entry.load()(entry.options(format_options), skip_unwritable)
        if type(self.format).render is Format.render:
            raise ConfigError(f"The {entry.title} can be read but not written. Choose with --to.")
        self._is_folder = isinstance(self.format, FolderFormat)
        if self.path != STANDARD_STREAM:
            self._check_target([Path(each) for each in inputs])
        elif self._is_folder:
            raise ConfigError(f"The {entry.title} is a folder of files. Name one with -o.")

    @property
    def appendable(self) -> bool:
        """Whether the output is nothing but the data of its pieces in a row."""
        plain = type(self.format).assemble is Format.assemble
        return plain and not self._is_folder and self.path.suffix.lower() != ".gz"

    def save(self, pieces: Iterable[Piece]) -> None:
        """Write the output. It looks finished only once it is."""
        left_out = 0

        def rendered() -> Iterator[bytes]:
            nonlocal left_out
            for piece in pieces:
                left_out += piece.left_out
                yield piece.data

        if self._is_folder:
            self._save_folder(rendered())
        else:
            self._save_file(self.format.assemble(rendered()))
        if left_out:
            log.warning("Entities left out, as this format cannot hold them: %d.", left_out)

    def _check_target(self, inputs: list[Path]) -> None:
        path = self.path
        protect(inputs, path, is_folder=self._is_folder)
        if not self._is_folder:
            if path.is_dir():
                raise InputError("This is a folder. Name a file, or a format with --to.", path)
        elif path.exists() and not is_vacant(path):
            raise InputError("This exists already. Name a new or empty folder.", path)

    def _save_file(self, chunks: Iterable[bytes]) -> None:
        if self.path == STANDARD_STREAM:
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.buffer.flush()
        else:
            write_file(self.path, chunks)

    def _save_folder(self, rendered: Iterable[bytes]) -> None:
        with atomic_folder(self.path, check=lambda: self._check_target([])) as draft:
            _write_files(draft, rendered)


def protect(inputs: Iterable[Path], output: Path, *, is_folder: bool = False) -> None:
    """Refuse an output that would replace any of the inputs."""
    target = output.resolve()
    for each in filter(Path.exists, inputs):
        inside = target.is_relative_to(each.resolve()) and (is_folder or output.exists())
        holds = each.resolve().is_relative_to(target)
        if inside or holds or (output.is_file() and output.samefile(each)):
            raise InputError("The output would change the input. Choose another path.", output)


def _write_files(folder: Path, rendered: Iterable[bytes]) -> None:
    repeats: Counter[str] = Counter()
    for name, files in chain.from_iterable(map(FolderFormat.unpack, rendered)):
        stem = name
        while any((folder / f"{stem}{suffix}").exists() for suffix in files):
            repeats[name] += 1
            stem = f"{name}~{repeats[name] + 1}"
        (folder / stem).parent.mkdir(parents=True, exist_ok=True)
        for suffix, content in files.items():
            (folder / f"{stem}{suffix}").write_bytes(content.encode())
    if repeats:
        log.warning(
            "Ids that stand more than once: %d, such as %r. Later files end in ~2, ~3 and so on.",
            len(repeats),
            next(iter(repeats)),
        )


def _tokenized(
    groups: Iterable[list[Document]], language: str, registry: Registry | None
) -> Iterator[list[Document]]:
    from nerfw.pipeline import Pipeline
    from nerfw.recipes import configure

    pipeline = Pipeline(configure(language, registry=registry), only=[], registry=registry, jobs=1)
    for group in groups:
        batch = pipeline.batch(group, layers=())
        sentences = batch.sentence_bounds
        for number, document in enumerate(group):
            first, last = batch.document_bounds[number : number + 2]
            own = sentences[slice(*sentences.searchsorted([first, last]))] - first
            starts, ends = batch.starts[first:last].tolist(), batch.ends[first:last].tolist()
            tokens = document.tokens or GivenTokens(starts, ends, own.tolist())
            group[number] = replace(document, tokens=tokens)
        yield group
