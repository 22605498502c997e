"""Ask the processor for rows before they are needed.

A recording is far larger than the processor's caches, and a step reads a dozen of its columns. Waiting for them would
take longer than all of the step's arithmetic.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from hetenv.jit.decorators import inline, instruction

_ROWS_PER_LINE = 16  # float32 values in a cache line


@instruction(in_python=lambda column, row: None)
def _prefetch(_: Any, column: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, of_data = map(cgutils.int32_t, (0, 3, 1))
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        builder.call(hint, [address, for_reading, keep_close, of_data])

    return numba.void(column, numba.intp), emit


@inline
def prefetch(columns: tuple[np.ndarray, ...], start: int, stop: int) -> None:
    """Start loading rows `start:stop` of float32 `columns` into the processor's cache.

    Rows past their end do no harm.
    """
    for column in columns:
        for row in range(start, stop + _ROWS_PER_LINE, _ROWS_PER_LINE):
            _prefetch(column, row)
