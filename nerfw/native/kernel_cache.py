"""Finds a kernel's compiled code, also in read-only folders, where numba would not look."""

from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

from nerfw.progress import log


def _read_only(locator: Any) -> Any:
    """A cache class for one of numba's places, without its test that the place can be written."""
    unchecked = type(locator.__name__, (locator,), {"ensure_cache_path": lambda _: None})
    members = {"_locator_classes": [unchecked]}
    implementation = type("ReadOnly", (caching.CompileResultCacheImpl,), members)
    return type("ReadOnlyCache", (caching.FunctionCache,), {"_impl_class": implementation})


_PLACES = [
    _read_only(caching.UserProvidedCacheLocator),
    _read_only(caching.InTreeCacheLocator),
    _read_only(caching.UserWideCacheLocator),
]


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Reads from NUMBA_CACHE_DIR, `__pycache__` and the user's cache. Writes where it can."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would now import its whole compiler, which takes half of a short run. Compiled
        # code needs only the symbols of these two.
        rtsys.initialize(target_context)
        import_module("numba.cpython.hashing")
        for place in [*_PLACES, caching.FunctionCache]:  # The last knows notebooks and zip files.
            with suppress(RuntimeError, OSError):  # No such place, or not ours to read.
                if compiled := place(self._function)._load_overload(signature, target_context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            caching.FunctionCache(self._function).save_overload(signature, compiled)
        except (RuntimeError, OSError):
            _warn_of_no_cache()


@cache
def _warn_of_no_cache() -> None:
    log.warning(
        "Compiled code cannot be kept, so every run starts slowly. Set NUMBA_CACHE_DIR to a "
        "folder that you can write, or tag some notes while you build the image."
    )
