"""A file that a format reads, and the limits on what it may hold."""

import gzip
import io
import os
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from stat import S_ISREG
from typing import IO, TYPE_CHECKING, Any, cast

from nerfw.errors import ConfigError, InputError

if TYPE_CHECKING:
    from nerfw.io.archives import Archive

MAX_DOCUMENT = 5_000_000
"""Characters in one document's text."""
MAX_LINE = 50_000_000
"""Characters in one line or record, which may hold a whole document with its entities."""
MAX_DEPTH = 100
"""Levels of nesting in JSON and XML."""

TOO_LONG = f"A document has over {MAX_DOCUMENT:,} characters, which is the limit. Split it up."
TOO_LARGE = f"This record has over {MAX_LINE:,} characters, which is the limit. Split it up."
TOO_DEEP = f"This nests over {MAX_DEPTH} levels deep, which is the limit. Flatten it."
NOT_A_FORMAT = "This is not a format that nerfw reads"
BOM = "\ufeff"
STANDARD_STREAM = Path("-")

_HEAD_BYTES = 1 << 16
_BINARY_STARTS = (
    b"PK\x03\x04",
    b"%PDF-",
    b"\xd0\xcf\x11\xe0",
    b"\x89PNG",
    b"\x78\x9c",
    b"\x80\x04",
)


@lru_cache(maxsize=64)
def split_name(name: str) -> tuple[str, str]:
    """A file's name as its stem and its lower-cased suffix. `.gz` is part of neither."""
    name = name[:-3] if name.lower().endswith(".gz") else name
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if stem and "/" not in suffix else (name, "")


@dataclass
class Remarks:
    """What the user is told once a whole input is read. None of it may quote a note."""

    decisions: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Source:
    """A file, a pipe or a member of a zip file, with how the user wants it read."""

    path: Path
    encoding: str = "utf-8"
    folder: Path | None = None
    """The folder that the user named, if this is one of its files."""
    annotations: bool = True
    """False if the user wants only the texts."""
    root: Path | None = None
    """The folder that ids start from, where it is not `folder`."""
    remarks: Remarks = field(default_factory=Remarks, compare=False)
    """What `decide`, `warn` and `skip` have noted."""
    archive: "Archive | None" = None
    """The zip file that holds this one."""
    numbered_ids: bool = True
    """Whether a record's number may stand for an id that it lacks."""

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_STREAM else str(self.path)

    @cached_property
    def suffix(self) -> str:
        """In lower case, and without `.gz`."""
        return split_name(self.path.name)[1]

    @cached_property
    def name(self) -> str:
        """The id of a document that is the whole file."""
        try:
            inside = os.path.relpath(self.path, self.root or self.folder or self.path.parent)
        except ValueError:  # On Windows, another drive.
            inside = str(self.path.absolute()).replace(":", "", 1).lstrip("\\")
        return "stdin" if self.path == STANDARD_STREAM else split_name(Path(inside).as_posix())[0]

    def numbered(self, number: int) -> str:
        """The id of a document that has none of its own."""
        if not self.numbered_ids:
            raise ConfigError(
                f"{self}: Record {number} has no id, and in this output its number would point to "
                "another note. Name the column with the ids: --id-column."
            )
        return f"{self.name}:{number}" if self.root or self.folder else str(number)

    def error(self, problem: str, line: int | None = None) -> InputError:
        """An error that names this file. The problem must not quote a note."""
        return InputError(problem, str(self), line)

    def decide(self, decision: str) -> None:
        """Tell the user what was recognised, such as "text in 'body'"."""
        self.remarks.decisions[decision] = None

    def warn(self, problem: str) -> None:
        """Tell the user, once for the whole input."""
        self.remarks.warnings[problem] = None

    def skip(self, what: str, count: int = 1) -> None:
        """Count what the file holds and no document does, such as "relations"."""
        if count:
            self.remarks.skipped[what] += count

    def other(self, path: Path) -> "Source | None":
        """Another file of the same input, if it exists."""
        # Unlike `Path.exists`, `os.access` never raises.
        exists = path in self.archive.members if self.archive else os.access(path, os.F_OK)
        return replace(self, path=path) if exists else None

    @cached_property
    def is_pipe(self) -> bool:
        """Whether it can be read only once."""
        if self.archive:
            return False
        return self.path == STANDARD_STREAM or self.path.is_fifo() or self.path.is_char_device()

    @cached_property
    def head(self) -> str:
        """The start of the file, to recognise it by. It may end in the middle of a line."""
        return self._head.decode(self.encoding, "replace").removeprefix(BOM)

    @cached_property
    def head_lines(self) -> list[str]:
        """The lines of `head`, without a last one that was cut off."""
        lines = self.head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return lines[:-1] if len(self._head) == _HEAD_BYTES and len(lines) > 1 else lines

    @property
    def is_binary(self) -> bool:
        """Whether the file is no text in any encoding."""
        return self._head.startswith(_BINARY_STARTS)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed."""
        with ExitStack() as stack:
            file: Any = self._pipe if self.is_pipe else stack.enter_context(self._open_file())
            if self.path.suffix.lower() == ".gz":
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            try:
                yield file
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise self.error("This is not a whole gzip file. Copy it again.") from None

    @contextmanager
    def _open_file(self) -> Iterator[IO[bytes]]:
        if self.archive:
            with self.archive.open(self.path) as member:
                yield member
            return
        with self.path.open("rb") as file:
            before = os.fstat(descriptor := os.dup(file.fileno()))  # A reader may close `file`.
            try:
                yield file
                after = os.fstat(descriptor)
            finally:
                os.close(descriptor)
        # A file may grow while it is read. One that shrank has lost records.
        if S_ISREG(before.st_mode) and after.st_size < before.st_size:
            raise self.error("This file shrank while it was read. Run again on a whole copy.")

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """The file's text, with its own line ends. Pass what you read through `decoded`."""
        with self.open() as file:
            try:
                yield io.TextIOWrapper(file, self.encoding, "surrogateescape", newline="")
            except UnicodeError:
                raise self._wrong_encoding(None) from None

    def decoded(self, text: str, line: int | None = None) -> str:
        """Refuse text in which some bytes were not valid."""
        try:
            if not text.isascii():
                text.encode()
        except UnicodeError:
            raise self._wrong_encoding(line) from None
        if text[1:8:2] == "\0\0\0\0" and text[0] != "\0":  # UTF-16 can pass for UTF-8.
            raise self._wrong_encoding(line)
        return text

    def text(self, limit: int = MAX_DOCUMENT) -> str:
        """The whole text, with its BOM if it has one."""
        with self.open_text() as file:
            text = file.read(limit + 2)
        if len(text) - text.startswith(BOM) > limit:
            raise self.error(f"This file has over {limit:,} characters, the limit. Split it up.")
        return self.decoded(text)

    def raw_lines(self) -> Iterator[str]:
        """Lines with their ends, not yet `decoded`, so that a bad one need not stop the rest."""
        with self.open_text() as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    problem = f"This line has over {MAX_LINE:,} characters, the limit. Split it up."
                    raise self.error(problem, number)
                yield line.removeprefix(BOM) if number == 1 else line

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, from 1, and its text. Only CR and LF end a line."""
        for number, line in enumerate(self.raw_lines(), 1):
            yield number, self.decoded(line, number).rstrip("\r\n")

    def _wrong_encoding(self, line: int | None) -> InputError:
        return self.error(
            f"This is not valid {self.encoding.upper()}. Name the file's encoding with --encoding, "
            "such as cp1252 or utf-16.",
            line,
        )

    @cached_property
    def _head(self) -> bytes:
        if self.is_pipe:
            return self._pipe.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def _pipe(self) -> io.BufferedReader:
        # A pipe cannot be read twice. Buffering it again lets `peek` wait for a whole head.
        pipe = sys.stdin.buffer if self.path == STANDARD_STREAM else self.path.open("rb")
        return io.BufferedReader(cast(io.RawIOBase, pipe), _HEAD_BYTES)
