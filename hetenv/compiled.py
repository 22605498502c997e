"""How this project compiles with numba: the flags, the cache and the cheap way to call."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from hetenv import cache

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of a structured array, read and written by field name

# Fast maths without `nnan` and `ninf`, so that NaN and infinity keep their meaning.
_FLAGS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may allocate."""
    return _cached(function, numba.njit(nogil=True, **_FLAGS)(function))


def hot_kernel(function: Function) -> Function:
    """Compile a function that Python calls very often. It counts no references, so it cannot allocate."""
    return _cached(function, numba.njit(nogil=True, _nrt=False, **_FLAGS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into its callers. It cannot allocate; called from Python, it runs as Python."""
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_FLAGS)(function))


def entry_point(compiled: Any, *example: Any) -> Callable[..., Any]:
    """The machine code of a kernel for arguments typed like `example`.

    Calling it skips numba's search for a signature, which costs more than a step. The caller answers for the types.
    """
    return cast(Callable[..., Any], compiled.compile(tuple(numba.typeof(value) for value in example)))


@functools.cache
def _announce() -> None:
    print("hetenv: compiling kernels for this machine; later runs load them from the cache.", file=sys.stderr)


class _Cache(FunctionCache):
    """numba's cache, except that a damaged or unwritable one costs only a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            if (loaded := super().load_overload(sig, target_context)) is not None:
                return loaded
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
        _announce()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def _cached(function: Function, dispatcher: Any) -> Function:
    # numba's own key misses edits to callees in other files, and the bounds-check switch.
    version = cache.digest(cache.code_digest(function.__module__), os.environ.get("NUMBA_BOUNDSCHECK"))
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache.folder() / "kernels" / version[:16])
    try:
        with contextlib.suppress(RuntimeError):  # nowhere to write
            dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)
