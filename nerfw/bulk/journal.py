"""The finished part of a tagging run, kept in a folder beside the output until that is whole.

`data` holds the rendered groups in a row. `journal` has a line of JSON for all that the run
depends on, then one for each group. A group torn by a kill, a full disk or a power cut fails its
checksum, and is tagged again.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal
from zlib import crc32

from msgspec import DecodeError, Struct, json
from msgspec.structs import astuple

from nerfw.bulk.groups import Tagged
from nerfw.errors import InputError, NerfwError
from nerfw.io.access import PRIVATE_FILE, make_folder, open_private
from nerfw.io.atomic import commit
from nerfw.io.locks import locked
from nerfw.plugin.formats import Rendered
from nerfw.progress import log

_DATA, _JOURNAL = "data", "journal"
_NAMES = _DATA, _JOURNAL, "earlier", "added"


class _Line(Struct):
    """The group's data is described, and the other fields of `Tagged` follow."""

    size: int
    checksum: int
    losses: Mapping[str, int]
    tagged: int
    empty: int
    problems: list[str]
    sampled: int = 0
    unlike: int = 0
    extents: Sequence[int] = ()
    keys: Sequence[bytes] = ()


class Journal:
    """The open files of an unfinished run. `open_journal` gives one."""

    def __init__(self, folder: Path, lines: BinaryIO, data: BinaryIO) -> None:
        self._folder, self._lines, self._data = folder, lines, data
        self.has_groups = False

    def begin(self, run: Mapping[str, str], *, resume: bool) -> None:
        """Check that an earlier run, if it got anywhere, was this same one."""
        self.has_groups = any(self.replay())
        self._lines.seek(0)
        if not self.has_groups:
            self._lines.truncate()
            self._lines.write(json.encode(run) + b"\n")
        elif not resume:
            raise NerfwError(
                f"{self._folder} holds an unfinished run. Add --resume to go on with it, or delete "
                "it to start again."
            )
        else:
            earlier = json.decode(self._lines.readline())
            if changed := [key for key in run if run[key] != earlier.get(key)]:
                raise NerfwError(
                    f"Cannot resume: the {' and the '.join(changed)} changed since the run began. "
                    f"Undo that, or delete {self._folder} to start again."
                )

    def replay(self) -> Iterator[Tagged]:
        """The whole groups. Reading to the end drops what follows them, ready for `append`."""
        self._lines.seek(0)
        self._data.seek(0)
        lines_end, data_end = len(self._lines.readline()), 0
        with suppress(DecodeError, UnicodeError):
            while (text := self._lines.readline()).endswith(b"\n"):
                line = json.decode(text, type=_Line)
                data = self._data.read(line.size)
                if (len(data), crc32(data)) != (line.size, line.checksum):
                    break
                lines_end, data_end = lines_end + len(text), data_end + line.size
                yield Tagged(Rendered(data, line.losses), *astuple(line)[3:])
        for file, end in (self._lines, lines_end), (self._data, data_end):
            file.truncate(file.seek(end))

    def append(self, group: Tagged) -> None:
        data, losses = group.rendered
        line = _Line(len(data), crc32(data), losses, *group[1:])
        for file, content in (self._data, data), (self._lines, json.encode(line) + b"\n"):
            file.write(content)
            file.flush()
        self.has_groups = True
        if sys.platform == "linux":  # The disk starts now, so that the last sync has little to do.
            os.posix_fadvise(self._data.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def scratch(self, name: Literal["earlier", "added"], chunks: Iterable[bytes]) -> Path:
        """Write a file that goes when the journal does."""
        with open(self._folder / name, "wb", opener=open_private) as file:
            file.writelines(chunks)
        return self._folder / name

    def become(self, output: Path) -> None:
        """Make the data the output, without a copy."""
        os.fsync(self._data.fileno())
        self._data.close()
        commit(self._folder / _DATA, output.resolve())


@contextmanager
def open_journal(output: Path, run: Mapping[str, str], *, resume: bool) -> Iterator[Journal]:
    """The journal outlives the block only if the block failed and resuming could help."""
    output = output.resolve()
    folder = output.with_name(f"{output.name}.partial")
    if folder.is_file() or any(file.name not in _NAMES for file in folder.glob("*")):
        raise NerfwError(f"{folder} is in the way. Move it, or choose another output.")
    advice = "Run the same command to go on." if resume else "Add --resume to go on with it."
    make_folder(folder.parent)
    with locked(folder, wait=False):
        make_folder(folder)
        journal = None
        try:
            with _opened(folder / _JOURNAL) as lines, _opened(folder / _DATA) as data:
                (opened := Journal(folder, lines, data)).begin(run, resume=resume)
                yield (journal := opened)
        except BaseException as error:
            if journal and (isinstance(error, InputError) or not journal.has_groups):
                shutil.rmtree(folder, ignore_errors=True)  # Windows needs its files closed first.
            elif journal:
                log.warning("The work so far is in %s. %s", folder, advice)
            raise
        shutil.rmtree(folder)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    path.touch(PRIVATE_FILE)
    file = path.open("r+b")
    try:
        yield file
    finally:
        with suppress(OSError):  # On a full disk, closing fails as the write before it did.
            file.close()
