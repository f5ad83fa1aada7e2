"""Memory settings for a process that builds and drops one large batch after another.

They hold for the whole process, so only the command line and worker processes apply them.
"""

import gc
import sys
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def collect_rarely() -> None:
    """A batch makes many objects and no cycles, and a collection walks all that is loaded."""
    gc.set_threshold(100_000)


def keep_freed_memory() -> None:
    """Let a batch reuse the pages of the last one, which glibc would hand back and fault in again.

    These are the highest values that glibc's own tuning reaches.
    """
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # Another C library.
            ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
            ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 64 << 20)
