"""Writing that leaves either the whole result or what was there before."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from gzip import GzipFile
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` when the block ends without an error.

    On Linux it has no name until then, so even a kill leaves nothing behind.
    """
    if path.is_fifo() or path.is_char_device():
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{token_hex(4)}.partial")
    nameless = _open_nameless(path.parent)
    try:
        with nameless or draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # Any `src_dir_fd` makes Python call linkat, which follows the /proc link.
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
        if path.is_file():
            draft.chmod(path.stat().st_mode)  # A private file stays private.
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write atomically, with gzip if the name ends in .gz."""
    with atomic_file(path) as file:
        if path.suffix.lower() == ".gz":
            # With no name and no time in its header, the same output has the same bytes.
            with GzipFile("", "wb", 3, file, mtime=0) as compressed:
                compressed.writelines(chunks)
        else:
            file.writelines(chunks)


def _open_nameless(folder: Path) -> BinaryIO | None:
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    except (AttributeError, OSError):  # Not Linux, or a file system without nameless files.
        return None
