"""Working arrays for kernels that cannot allocate."""

from typing import Any

import numba
import numpy as np
from numba.np.arrayobj import populate_array

from hetenv.jit.decorators import instruction

LENGTH = 64  # of every such array


@instruction(in_python=lambda count, dtype: tuple(np.zeros((count, LENGTH), dtype)))
def on_stack(_: Any, count: Any, dtype: Any) -> Any:
    """A tuple of `count` arrays, each of `LENGTH` unset numbers. `count` must be a constant.

    They last until the calling function returns, even if that is inlined, so it must not return them.
    """
    if not isinstance(count, numba.types.IntegerLiteral):
        return None
    kind = numba.types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        element, arrays = context.get_data_type(kind.dtype), []
        length, size = (context.get_constant(numba.intp, n) for n in (LENGTH, context.get_abi_sizeof(element)))
        for _ in range(count.literal_value):
            with builder.goto_entry_block():
                data = builder.alloca(element, LENGTH)
                data.align = 64
            array = populate_array(context.make_array(kind)(context, builder), data, [length], [size], size, None)
            arrays.append(array._getvalue())
        return context.make_tuple(builder, signature.return_type, arrays)

    return numba.types.UniTuple(kind, count.literal_value)(count, dtype), emit
