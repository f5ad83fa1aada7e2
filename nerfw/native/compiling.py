"""The decorator for hot loops."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.extending import register_jitable

from nerfw.native.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_NATIVE = Path(__file__).parent


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk. A kernel frees the GIL, so threads can run it.

    One that tagging runs should loop in place of `sum`, `max`, `any`, `nonzero` or `searchsorted`
    of an array: loading numba's versions imports SciPy, a tenth of a second at every start.
    """
    return _compiled(function)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to those that it is given.

    Where kernels pass many arrays to each other, that counting costs more than their work.
    """
    return _compiled(function, _nrt=False)


def _compiled(function: Function, **options: bool) -> Function:
    # numba checks only a kernel's own file, so after an upgrade it would go on calling the old
    # version of a kernel from another file. The cache's file is named after `__qualname__`.
    folders = Path(function.__code__.co_filename).parent, _NATIVE, _NATIVE.with_name("chain")
    function.__qualname__ += "_" + "".join(map(_kernels_stamp, folders))
    dispatcher = numba.njit(
        function, nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options
    )
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel_helper(function: Function) -> Function:
    """For a function that only kernels call. It compiles far faster: once, and with no wrapper."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def borrowing_helper(function: Function) -> Function:
    """A `kernel_helper` that makes no array, as `borrowing_kernel` says."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


@cache
def _kernels_stamp(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")) if path.is_file())
    return f"{crc32(b''.join(source for source in sources if b'kernel' in source)):08x}"
