"""A zip file, read as a folder without unpacking it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from nerfw.errors import InputError

_DAMAGED = "This is not a whole zip file. Copy it again."
_ENCRYPTED = 1


class Archive:
    """A zip file. A member's path is as if the file were a folder."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = ZipFile(path)
        except (BadZipFile, NotImplementedError, ValueError):
            raise InputError(_DAMAGED, path) from None
        self.members = {
            path.joinpath(*parts): member
            for member in sorted(self._file.infolist(), key=lambda member: member.filename)
            if (parts := PurePosixPath(member.filename.lstrip("/")).parts)
            and not (member.is_dir() or any(part.startswith((".", "__MACOSX")) for part in parts))
        }

    @contextmanager
    def open(self, path: Path) -> Iterator[IO[bytes]]:
        member = self.members[path]
        if member.flag_bits & _ENCRYPTED:
            raise InputError("This zip file has a password. Unpack it first.", path)
        try:
            with self._file.open(member) as file:
                yield file
        except NotImplementedError:
            raise InputError("Python lacks this compression. Unpack it first.", path) from None
        except (BadZipFile, EOFError, zlib.error):
            raise InputError(_DAMAGED, path) from None
