"""A user's own function, with its results checked."""

import numpy as np

from amn_control.jit import kernel
from amn_control.jit.callbacks import call_back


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
    count = call_back(ints[4], (ints, scratch, floats, indices, values))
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
