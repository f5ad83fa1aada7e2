"""The inputs of a tagging run: they are checked, read in order, and must not change meanwhile."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any, NamedTuple

from nerfw.data import Document
from nerfw.errors import InputError
from nerfw.files import input_files, stream
from nerfw.io.sources import STANDARD_STREAM, Source

_BLOCK = 1 << 20


class FileVersion(NamedTuple):
    """What a file held at one moment. An unreadable file has no digest."""

    size: int = 0
    modified_ns: int = 0
    digest: bytes = b""


class Snapshot:
    """Files as they were before they were read."""

    def __init__(self) -> None:
        self._versions: dict[Path, FileVersion] = {}

    def add(self, file: Path) -> FileVersion:
        try:
            status = file.stat()
            digest = _digest(file, status.st_size) if S_ISREG(status.st_mode) else b""
        except OSError:  # Reading reports it.
            return FileVersion()
        version = FileVersion(status.st_size, status.st_mtime_ns, digest)
        if digest:
            self._versions[file] = version
        return version

    def add_inputs(self, paths: Iterable[Path]) -> str:
        """Add every file, and give a hash of them all.

        Names count, as ids come from them. Times don't, so that a run can move with its files.
        """
        digest = sha256()
        for path in paths:
            for file in [] if Source(path).is_pipe else input_files(path):
                digest.update(bytes(file.relative_to(path) if file != path else Path(path.name)))
                digest.update(self.add(file).digest or b"unreadable")
        return digest.hexdigest()

    def check(self) -> None:
        """Raise if notes may have been missed. A file that only grew has lost none."""
        for file, version in self._versions.items():
            try:
                status = file.stat()
                untouched = (status.st_size, status.st_mtime_ns) == version[:2]
                if untouched or _digest(file, version.size) == version.digest:
                    continue
                change = "shrank" if status.st_size < version.size else "was rewritten"
            except FileNotFoundError:
                change = "was removed"
            raise InputError(
                f"This file {change} during the run, so notes may have been missed. Tag it again "
                "once nothing writes to it.",
                file,
            )


def file_digest(file: Path) -> bytes:
    return Snapshot().add(file).digest


def _digest(file: Path, size: int) -> bytes:
    """The SHA-256 of a file's first `size` bytes."""
    digest = sha256()
    with file.open("rb", buffering=0) as opened:
        while block := opened.read(min(size, _BLOCK)):
            digest.update(block)
            size -= len(block)
    return digest.digest()


def check_inputs(paths: Sequence[Path], output: Path) -> None:
    """The writer compares names. A shell can also redirect a file into a stream, or out of one."""
    written = _regular_file(output, sys.stdout)
    for path in paths:
        if path != STANDARD_STREAM and not path.exists():
            raise InputError("There is no such file or folder.", path)
        if written and _regular_file(path, sys.stdin) == written:
            raise InputError("The output would change the input. Choose another path.")


def _regular_file(path: Path, standard: IO[str]) -> tuple[int, int] | None:
    try:
        status = os.fstat(standard.fileno()) if path == STANDARD_STREAM else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if S_ISREG(status.st_mode) else None


def read_inputs(
    paths: Sequence[Path],
    options: Mapping[str, Any],
    on_error: Callable[[InputError], None],
    wanted: Callable[[Path], bool] = lambda _: True,
) -> Iterator[Document]:
    """The documents of all the inputs. `options` are those of `stream`."""
    options = {"root": common_folder(paths), **options}
    for path in filter(wanted, paths):
        try:
            yield from stream(path, on_error=on_error, **options)
        except InputError as error:
            if len(paths) == 1:
                raise
            on_error(error)  # As in a folder, a file that cannot be read is one bad record.


def common_folder(paths: Sequence[Path]) -> Path | None:
    """Several inputs are named as if this folder were read, so that no two ids clash.

    On Windows, inputs on another drive than the first have none, and go by their whole path.
    """
    if len(paths) < 2:
        return None
    parents = [Path(os.path.normpath(path.absolute() / "..")) for path in paths]
    drive = parents[0].drive.lower()
    return Path(os.path.commonpath([path for path in parents if path.drive.lower() == drive]))
