"""Call a kernel cheaply: convert its large argument once, and from then on pass only the address."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.extending import NativeValue, models, register_model, unbox

from hetenv.jit.decorators import INTERPRETED, hot_kernel, instruction


class _Address(numba.types.CPointer):
    """A Python integer that a kernel receives as a pointer."""


register_model(_Address)(models.PointerModel)


@unbox(_Address)
def _unbox_address(kind: Any, number: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(number), c.context.get_value_type(kind)))


@instruction(in_python=lambda pinned: pinned[0])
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
        if INTERPRETED:
            self.address: Any = (value,)
            return
        kind = numba.typeof(value)
        self._kind = _Address(kind)
        context = cpu_target.target_context
        self._memory = np.zeros(context.get_abi_sizeof(context.get_data_type(kind)) // 8 + 1, np.int64)
        self.address = self._memory.ctypes.data
        _pin().compile((self._kind, kind))(self.address, value)

    def entry_point(self, compiled: Any, *example: Any) -> Callable[..., Any]:
        """A kernel's machine code for arguments of the types of `(address, *example)`, which the caller must keep."""
        if INTERPRETED:
            return cast(Callable[..., Any], np.errstate(over="ignore")(compiled))  # random streams wrap on purpose
        return cast(Callable[..., Any], compiled.compile((self._kind, *map(numba.typeof, example))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pinned, (self.value,)


def _write(address: Any, value: Any) -> None:
    address[0] = value


@functools.cache
def _pin() -> Any:
    return hot_kernel(_write)
