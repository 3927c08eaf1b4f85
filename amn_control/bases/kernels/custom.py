"""A user's own function, called through its address so that the caller is compiled only once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from amn_control.jit import intrinsic, kernel

_INTS, _FLOATS = types.CPointer(types.int64), types.CPointer(types.float64)
SIGNATURE = types.int64(_INTS, _FLOATS, _FLOATS, _INTS, _FLOATS)


@intrinsic
def _call(typing: Any, address: Any, arrays: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = [
            context.make_array(kind)(context, builder, builder.extract_value(arguments[1], k)).data
            for k, kind in enumerate(arrays)
        ]
        function = ir.FunctionType(ir.IntType(64), [pointer.type for pointer in pointers])
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), pointers)

    return types.int64(address, arrays), build


@kernel
def activate_custom(
    ints: np.ndarray,
    floats: np.ndarray,
    scratch: np.ndarray,
    x: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> int:
    """ints: inputs, parameters, max_active, size, the address, the columns. floats: parameters.

    A function that fails, or gives an index twice or out of range, activates one NaN instead.
    """
    inputs, size = ints[0], ints[3]
    for k in range(inputs):
        scratch[k] = x[ints[5 + k]]
    count = _call(ints[4], (ints, scratch, floats, indices, values))
    seen = scratch[inputs:]
    good = 0
    while good < min(count, ints[2]) and 0 <= indices[good] < size and not seen[indices[good]]:
        seen[indices[good]] = 1.0
        good += 1
    for k in range(good):
        seen[indices[k]] = 0.0
    if good == count:
        return count
    indices[0], values[0] = 0, np.nan
    return 1
