"""One writer at a time for a path, among threads, processes and the hosts that share a disk."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from nerfw.errors import NerfwError
from nerfw.progress import log

if TYPE_CHECKING:
    from filelock import BaseFileLock

_NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP  # Lustre and NFS, as often mounted.
_SECONDS_OF_SILENCE = 10


def beside(path: Path, ending: str) -> Path:
    """A hidden neighbour of `path`, whose name is short enough for any file system."""
    return path.with_name(
        f".{path.name.encode(errors='replace')[:200].decode(errors='ignore')}.{ending}"
    )


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock of `path`, in a folder that exists. A kill frees it, and it leaves no file."""
    from filelock import FileLock, SoftFileLock  # Slow to import, and readers need no lock.

    lock_file = beside(path, "lock")
    lock: BaseFileLock = FileLock(lock_file, fallback_to_soft=False)
    try:
        _acquire(lock, path, wait)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        lock_file.unlink(missing_ok=True)
        # This lock is the existence of a file. Only its owner's host can tell that the owner died.
        lock = SoftFileLock(beside(path, "owner"))
        _acquire(lock, path, wait)
    try:
        yield
    finally:
        if sys.platform != "win32":
            with suppress(OSError):  # While held: filelock makes those who wait open a new file.
                lock_file.unlink()
        lock.release()


def _acquire(lock: "BaseFileLock", path: Path, wait: bool) -> None:
    from filelock import SoftFileLock, Timeout

    marker, empty_marker = Path(lock.lock_file), None
    advice = f"If it ended on another machine, delete {marker}."
    for attempt in count(1):
        with suppress(Timeout):
            # Even without `wait`: the workers of a run that was just killed take a moment to end.
            lock.acquire(timeout=1, poll_interval=0.01)
            return
        # An owner that is killed before it has written its name would hold a soft lock for ever.
        earlier = empty_marker
        empty_marker = _if_empty(marker) if isinstance(lock, SoftFileLock) else None
        if empty_marker and empty_marker == earlier:
            marker.unlink(missing_ok=True)
        elif not (wait or empty_marker):
            raise NerfwError(f"Another run is writing {path}. Wait for it, or stop it. {advice}")
        elif attempt == _SECONDS_OF_SILENCE:
            log.info("Waiting for the run that is writing %s. %s", path, advice)


def _if_empty(file: Path) -> tuple[int, int] | None:
    """What tells an empty file from a later one of the same name."""
    with suppress(FileNotFoundError):
        if not (status := file.stat()).st_size:
            return status.st_ino, status.st_mtime_ns
    return None
