"""The one way to write a file or a folder: fill a draft beside it, then commit that.

Whatever kills a writer or races it, the path holds the whole result or what was there before.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from gzip import GzipFile
from pathlib import Path
from typing import BinaryIO, TypeVar

from nerfw.errors import NerfwError
from nerfw.io.access import PRIVATE_FILE, inherit_access, make_folder, open_private
from nerfw.io.locks import beside, locked

Content = TypeVar("Content")

UNFINISHED = "UNFINISHED.nerfw"
"""Marks a folder that cannot be renamed, such as a mount point, until it has been filled."""
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_WINDOWS_WAITS = 0.01, 0.05, 0.1, 0.5, 1, 2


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
    make_folder(path.parent)
    if nameless := _open_nameless(path.parent):
        with nameless:
            yield nameless
            _sync(nameless)
            with _draft_file(path) as draft:
                # Any `src_dir_fd` makes Python call linkat, which follows the /proc link.
                os.link(f"/proc/self/fd/{nameless.fileno()}", draft, src_dir_fd=nameless.fileno())
    else:
        with _draft_file(path) as draft, open(draft, "x+b", opener=open_private) as file:
            yield file
            _sync(file)


@contextmanager
def _draft_file(path: Path) -> Iterator[Path]:
    """Writers take turns, so that each can clear up after one that was killed."""
    draft = beside(path, "partial")
    with locked(path):
        draft.unlink(missing_ok=True)
        try:
            yield draft
            commit(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write atomically, with gzip if the name ends in .gz."""
    with atomic_file(path) as file:
        if path.suffix.lower() == ".gz":
            # With no name and no time in its header, the same output has the same bytes.
            with GzipFile("", "wb", 3, file, mtime=0) as compressed:
                compressed.writelines(chunks)
        else:
            file.writelines(chunks)


@contextmanager
def atomic_folder(path: Path, check: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """Yield an empty folder that replaces `path` when the block ends without an error.

    Writers take turns, and each clears up after one that was killed. In its turn, `check` raises
    if what is at `path` must stay. Write with `write_file` what has to survive a power cut.
    """
    path = path.resolve()
    in_place = is_vacant(path) and _is_fixed(path)
    anchor = path / "nerfw" if in_place else path
    draft, previous = beside(anchor, "partial"), beside(anchor, "previous")

    def clear_up() -> None:
        if previous.exists() and not path.exists():
            _rename(previous, path)
        for leftover in draft, previous:
            shutil.rmtree(leftover, ignore_errors=True)

    make_folder(anchor.parent)
    with locked(anchor):
        clear_up()
        check()
        try:
            make_folder(draft)
            yield draft
            (_fill if in_place else commit)(draft, path)
        finally:
            clear_up()


def commit(draft: Path, path: Path) -> None:
    """Put a finished, closed draft in the place of `path`, which is on the same file system."""
    inherit_access(draft, path)
    if not (draft.is_dir() and path.exists()):
        _rename(draft, path)
    elif not _exchange(draft, path):
        # Between these steps, and after a kill there, `read_folder` reads the previous folder.
        _rename(path, beside(path, "previous"))
        _rename(draft, path)


def read_folder(path: Path, read: Callable[[Path], Content]) -> Content:
    """What `read` makes of one version of a folder. It starts again if a commit comes between."""
    previous = beside(resolved, "previous") if (resolved := path.resolve()).name else path
    while True:
        before = _version(path), _version(previous)
        try:
            content = read(previous if before[1] and not before[0] else path)
        except (OSError, NerfwError):
            if before == (_version(path), _version(previous)):
                raise
        else:
            if before == (_version(path), _version(previous)):
                return content


def is_vacant(folder: Path) -> bool:
    """Whether this is a folder with nothing in it but what an unfinished commit left."""
    return folder.is_dir() and (
        (folder / UNFINISHED).exists()
        or all(entry.name.startswith(".nerfw.") for entry in folder.iterdir())
    )


def _is_fixed(folder: Path) -> bool:
    """Whether a folder cannot be renamed, or not without stranding the user's shell."""
    return os.path.ismount(folder) or folder == Path.cwd() or not os.access(folder.parent, os.W_OK)


def _fill(draft: Path, folder: Path) -> None:
    """Commit a draft that lies inside its folder, entry by entry."""
    if not is_vacant(folder):
        raise NerfwError(f"{folder} was filled meanwhile. Name a new or empty folder.")
    inherit_access(draft, draft / UNFINISHED)
    (folder / UNFINISHED).touch()
    for stale in folder.iterdir():
        if stale.name != UNFINISHED and not stale.name.startswith(".nerfw."):
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
    for entry in draft.iterdir():
        _rename(entry, folder / entry.name)
    (folder / UNFINISHED).unlink()


def _rename(source: Path, target: Path) -> None:
    if sys.platform == "win32":  # It refuses while a reader or a virus scanner has a file open.
        for seconds in _WINDOWS_WAITS:
            with suppress(PermissionError):
                source.replace(target)
                return
            time.sleep(seconds)
    source.replace(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system and the file system can."""
    if sys.platform != "linux":
        return False
    import ctypes

    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    arguments = _AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE
    return renameat2 is not None and renameat2(*arguments) == 0


def _version(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns  # The time tells a reused inode.


def _open_nameless(folder: Path) -> BinaryIO | None:
    try:
        if not Path("/proc/self/fd").is_dir():
            return None
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, PRIVATE_FILE), "w+b")
    except (AttributeError, OSError):  # Not Linux, or a file system without nameless files.
        return None
