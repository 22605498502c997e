"""How this project compiles with numba: the flags and the cache."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

from hetenv import cache

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of a structured array, read and written by field name
INTERPRETED = bool(numba.config.DISABLE_JIT)  # NUMBA_DISABLE_JIT=1: kernels run as Python, for a debugger

# No fast maths. With it, a kernel rounds differently wherever it is inlined, and a batch would not equal single steps.
_FLAGS: dict[str, Any] = {"error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It may allocate."""
    return _cached(function, numba.njit(nogil=True, **_FLAGS)(function))


def hot_kernel(function: Function) -> Function:
    """Compile a function that Python calls very often. It counts no references, so it cannot allocate."""
    return _cached(function, numba.njit(nogil=True, _nrt=False, **_FLAGS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into its callers. Called from Python, it runs as Python.

    It counts no references: it cannot allocate, and may return arrays only to a `hot_kernel` or another `inline`.
    """
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_FLAGS)(function))


def record_type(fields: list[Any], align: bool = False) -> np.dtype:
    """A structured type whose elements have their fields as attributes, in kernels and when those are interpreted."""
    plain = np.dtype(fields, align)
    return np.dtype((np.record, plain)) if INTERPRETED else plain


def instruction(in_python: Callable[..., Any]) -> Callable[[Any], Any]:
    """Decorate the typing function of a numba intrinsic. `in_python` takes its place when kernels are interpreted."""
    return lambda typing: in_python if INTERPRETED else intrinsic(typing)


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
    if INTERPRETED:
        return function
    # numba's own key misses edits to callees in other files, and the bounds-check switch.
    version = cache.digest(cache.code_digest(function.__module__), os.environ.get("NUMBA_BOUNDSCHECK"))
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache.folder() / "kernels" / version[:16])
    try:
        with contextlib.suppress(RuntimeError):  # nowhere to write
            dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)
