"""Memory settings for a process that builds and drops one large batch after another."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


@contextmanager
def rarer_collections() -> Iterator[None]:
    """A batch makes many objects and no cycles, and a collection walks all that is loaded."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def keep_freed_memory() -> None:
    """Let a batch reuse the pages of the last one, which glibc would hand back and fault in again.

    These are the highest values that glibc's own tuning reaches.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # Another C library.
            ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
            ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 64 << 20)
