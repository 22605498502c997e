"""How this project compiles with numba: the flags, the cache and the cheap way to call."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.extending import NativeValue, intrinsic, models, register_jitable, register_model, unbox

from hetenv import cache

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of a structured array, read and written by field name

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


class _Address(numba.types.CPointer):
    """A Python integer that a kernel receives as a pointer."""


register_model(_Address)(models.PointerModel)


@unbox(_Address)
def _unbox_address(kind: Any, number: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(number), c.context.get_value_type(kind)))


@intrinsic
def first_field(_: Any, pinned: Any) -> Any:
    """In a kernel: the first field of a pinned tuple, as if it had been pinned itself."""
    kind = _Address(pinned.dtype[0])

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind))

    return kind(pinned), emit


class Pinned:
    """A named tuple of arrays and numbers (no bools), converted once: doing so per call costs more than a step.

    A `hot_kernel` takes `address` as its first argument and reads the tuple as `pinned[0]`. Its arrays stay shared.
    """

    def __init__(self, value: Any) -> None:
        self.value = value  # keeps the arrays alive
        kind = numba.typeof(value)
        self._kind = _Address(kind)
        context = cpu_target.target_context
        self._memory = np.zeros(context.get_abi_sizeof(context.get_data_type(kind)) // 8 + 1, np.int64)
        self.address: int = self._memory.ctypes.data
        _pin().compile((self._kind, kind))(self.address, value)

    def entry_point(self, compiled: Any, *example: Any) -> Callable[..., Any]:
        """A kernel's machine code for `(address, *example)`. The caller answers for the types."""
        return cast(Callable[..., Any], compiled.compile((self._kind, *map(numba.typeof, example))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pinned, (self.value,)


def _write(address: Any, value: Any) -> None:
    address[0] = value


@functools.cache
def _pin() -> Any:
    return hot_kernel(_write)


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
