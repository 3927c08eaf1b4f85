"""A user's function, called through its address so that the caller is compiled only once."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba.core import types

from amn_control.jit.intrinsics import intrinsic

_INTS, _FLOATS = types.CPointer(types.int64), types.CPointer(types.float64)


@cache  # which also keeps the machine code alive
def callback(evaluate: Callable[..., int]) -> Any:
    """Compile `evaluate(x, parameters, indices, values)`, with its indexing checked.

    The result has an `address` for `call_back`. It takes the lengths of the first three arrays,
    then the four arrays, and returns -1 if `evaluate` raises.
    """
    checked = numba.njit(evaluate, boundscheck=True, error_model="numpy")

    def call(lengths: Any, x: Any, parameters: Any, indices: Any, values: Any) -> int:
        x, parameters = numba.carray(x, lengths[0]), numba.carray(parameters, lengths[1])
        indices, values = numba.carray(indices, lengths[2]), numba.carray(values, lengths[2])
        try:
            return checked(x, parameters, indices, values)
        except Exception:
            return -1

    return numba.cfunc(types.int64(_INTS, _FLOATS, _FLOATS, _INTS, _FLOATS))(call)


@intrinsic
def call_back(typing: Any, address: Any, arrays: Any) -> Any:
    """Call the function at `address` with a pointer to each array's data."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = [
            context.make_array(kind)(context, builder, builder.extract_value(arguments[1], k)).data
            for k, kind in enumerate(arrays)
        ]
        function = ir.FunctionType(ir.IntType(64), [pointer.type for pointer in pointers])
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), pointers)

    return types.int64(address, arrays), build
