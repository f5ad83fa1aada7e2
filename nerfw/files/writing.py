"""Writes documents to a file, a folder or standard output."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, starmap
from pathlib import Path
from typing import Any

from nerfw.data import Document, GivenTokens, PathName, in_groups
from nerfw.entities import FLAGS
from nerfw.errors import ConfigError, InputError
from nerfw.files.finding import format_of_output
from nerfw.files.predictions import write_list
from nerfw.files.renaming import listed_names
from nerfw.io.atomic import atomic_folder, is_vacant, write_file
from nerfw.io.sources import STANDARD_STREAM, Source, split_name
from nerfw.plugin.formats import FolderFormat, Format, Output, Rendered
from nerfw.plugin.language import Language
from nerfw.progress import log, progress
from nerfw.registry import Registry, default_registry


def write(
    documents: Iterable[Document],
    path: PathName | None,
    *,
    language: str | Language | None = None,
    configure: Sequence[str] = (),
    flags: bool | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> None:
    """Write documents to a file or a folder, or to standard output if `path` is None or `-`.

    The `format` follows the path's suffix unless it is named. `columns` names the metadata to
    write, and `text=False` leaves the notes' text out. `skip_unwritable` leaves out, and counts,
    the entities that the format cannot hold. The output may replace none of the `inputs`. Other
    options are the format's own.

    With a `language`, its tokenizer gives the tokens for formats that need them. `configure` has
    the labels to offer in an annotation tool, whose configuration is then written too.

    `flags` says whether somebody looked for negation and the like, so that a table may affirm an
    entity that has no flag. By default, that holds once its model or its annotators have set one.
    """
    writer = Writer(path, registry=registry, **options)
    groups = in_groups(documents)
    if language:
        groups = _tokenized(groups, language, registry)
    runs = _checked_runs(groups) if flags is None else ((group, flags) for group in groups)
    with progress("Documents written") as advance:

        def render(run: list[Document], checked: bool) -> Rendered:
            advance(len(run))
            writer.format.output = writer.format.output._replace(flags=checked)
            return writer.format.render_group(run)

        writer.save(
            starmap(render, runs), writer.format.configuration(configure) if configure else {}
        )


def _checked_runs(groups: Iterable[list[Document]]) -> Iterator[tuple[list[Document], bool]]:
    """Runs of documents, and whether their origin has set a flag, up to the end of their group."""
    flagging: set[str] = set()
    for group in groups:
        for document in group:
            if document.predicted_by not in flagging and any(
                not entity.attributes.keys().isdisjoint(FLAGS) for entity in document.entities
            ):
                flagging.add(document.predicted_by)
        for checked, run in groupby(group, lambda document: document.predicted_by in flagging):
            yield list(run), checked


class Writer:
    """An output. `format.render_group` renders groups of documents, anywhere; `save` joins them.

    No path, or `-`, is standard output. The format follows the path's suffix unless it is named.
    The output may replace none of the `inputs`. `skip_unwritable` leaves out, and counts, the
    entities that the format cannot hold. `columns` names the metadata to write, and `text=False`
    leaves the notes' text out. `flags=False` says that nothing looked for negation and the like.
    """

    def __init__(
        self,
        path: PathName | None,
        *,
        format: str | None = None,
        inputs: Iterable[PathName] = (),
        skip_unwritable: bool = False,
        columns: str | Sequence[str] | None = None,
        text: bool = True,
        flags: bool = True,
        registry: Registry | None = None,
        **format_options: Any,
    ) -> None:
        registry = registry or default_registry()
        self.path = Path(path or STANDARD_STREAM)
        name = format or format_of_output(self.path, registry)
        entry = registry.find("format", name)
        self.format: Format[Any] = entry.load()(entry.options(format_options), skip_unwritable)
        if type(self.format).render is Format.render:
            raise ConfigError(f"The {entry.title} can be read but not written. Choose with --to.")
        if self.format.needs_text and not text:
            raise ConfigError(f"The {entry.title} needs the notes' text. Write jsonl or a table.")
        if columns is None and not text:  # Metadata often holds more of the note.
            columns = ()
        names = None if columns is None else tuple(dict.fromkeys(listed_names(columns)))
        self.format.output = Output(split_name(self.path.name)[1], names, text, flags)
        self._is_folder = isinstance(self.format, FolderFormat)
        if self.path != STANDARD_STREAM:
            self._check_target(list(map(Path, inputs)))
        elif self._is_folder:
            raise ConfigError(f"The {entry.title} is a folder of files. Name one with -o.")

    @property
    def appendable(self) -> bool:
        """Whether the output is nothing but the data of its groups in a row."""
        plain = type(self.format).assemble is Format.assemble
        return plain and not self._is_folder and self.path.suffix.lower() != ".gz"

    def save(self, groups: Iterable[Rendered], configuration: Mapping[str, str] = {}) -> None:
        """Write the output, with any `Format.configuration`. It looks finished only once it is."""
        losses: Counter[str] = Counter()

        def rendered() -> Iterator[bytes]:
            for group in groups:
                losses.update(group.losses)
                yield group.data

        if self._is_folder:
            self._save_folder(rendered(), configuration)
        else:
            self._save_file(self.format.assemble(rendered()))
            self._save_beside(configuration)
        self.report(losses)

    def report(self, losses: Mapping[str, int]) -> None:
        """Tell the user what the output lacks. `save` does this itself."""
        others = dict(losses)
        if entities := others.pop("entities", 0):
            log.warning("Entities left out, as this format cannot hold them: %d.", entities)
        if others:
            counts = ", ".join(f"{what} ({count:,})" for what, count in others.items())
            log.warning("Not in this output: %s.", counts)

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

    def _save_beside(self, configuration: Mapping[str, str]) -> None:
        for suffix, content in configuration.items():
            if Source(self.path).is_pipe:
                log.warning("The tool's configuration is written only beside a file. Use -o.")
                return
            path = self.path.with_name(split_name(self.path.name)[0] + suffix)
            write_file(path, [content.encode()])
            log.info("Wrote the tool's configuration to %s.", path)

    def _save_folder(self, rendered: Iterable[bytes], configuration: Mapping[str, str]) -> None:
        with atomic_folder(self.path, check=lambda: self._check_target([])) as draft:
            _write_files(draft, rendered)
            for name, content in configuration.items():
                (draft / name).write_bytes(content.encode())


def protect(inputs: Iterable[Path], output: Path, *, is_folder: bool = False) -> None:
    """Refuse an output that would replace any of the inputs."""
    target = output.resolve()
    for path in filter(Path.exists, inputs):
        inside = target.is_relative_to(path.resolve()) and (is_folder or output.exists())
        holds = path.resolve().is_relative_to(target)
        if inside or holds or (output.is_file() and output.samefile(path)):
            raise InputError("The output would change the input. Choose another path.", output)


def _write_files(folder: Path, rendered: Iterable[bytes]) -> None:
    repeats: Counter[str] = Counter()
    predicted: dict[Path, dict[str, str]] = defaultdict(dict)
    for name, files, predicted_by in chain.from_iterable(map(FolderFormat.unpack, rendered)):
        stem = name
        while any((folder / f"{stem}{suffix}").exists() for suffix in files):
            repeats[name] += 1
            stem = f"{name}~{repeats[name] + 1}"
        (folder / stem).parent.mkdir(parents=True, exist_ok=True)
        for suffix, content in files.items():
            (folder / f"{stem}{suffix}").write_bytes(content.encode())
        if predicted_by is not None:
            predicted[(folder / stem).parent][(folder / stem).name] = predicted_by
    for subfolder, stems in predicted.items():
        write_list(subfolder, stems)
    if repeats:
        log.warning(
            "Ids that stand more than once: %d, such as %r. Later files end in ~2, ~3 and so on.",
            len(repeats),
            next(iter(repeats)),
        )


def _tokenized(
    groups: Iterable[list[Document]], language: str | Language, registry: Registry | None
) -> Iterator[list[Document]]:
    from nerfw.pipeline import Pipeline
    from nerfw.recipes import configure

    pipeline = Pipeline(configure(language, registry=registry), only=[], registry=registry, jobs=1)
    for group in groups:
        batch = pipeline.batch(group, layers=())
        sentences = batch.sentence_bounds
        for number, document in enumerate(group):
            first, last = batch.document_bounds[number : number + 2]
            firsts = sentences[slice(*sentences.searchsorted([first, last]))] - first
            starts, ends = batch.starts[first:last].tolist(), batch.ends[first:last].tolist()
            tokens = document.tokens or GivenTokens(starts, ends, firsts.tolist())
            group[number] = document.with_fields(tokens=tokens)
        yield group
