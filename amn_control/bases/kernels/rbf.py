"""Radial basis functions."""

import numpy as np

from amn_control.bases.kernels.lattice import gaussians
from amn_control.jit import kernel, unsigned

FUNCTIONS = ("gaussian", "linear", "cubic", "thin_plate", "multiquadric", "shifted_log")
_GAUSSIAN, _LINEAR, _CUBIC, _THIN_PLATE, _MULTIQUADRIC = range(5)


@kernel
def activate_rbf(
    ints: np.ndarray, floats: np.ndarray, x: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> int:
    """ints: inputs, size, function, normalise, the columns.
    floats: each squared width; then for each input its scale and every scaled centre.
    """
    size, function, normalise = ints[1], ints[2], ints[3] != 0
    for k in range(size):
        indices[k], values[k] = k, 0.0
    for axis in range(ints[0]):
        at = size + axis * (size + 1)
        z = x[ints[4 + axis]] / floats[at]
        for k in range(size):
            values[k] += (z - floats[unsigned(at + 1 + k)]) ** 2

    if function == _GAUSSIAN:
        least = np.inf
        for k in range(size):
            values[k] = min(0.5 * values[k] / floats[k], 1e300)
            least = min(least, values[k])
        gaussians(values[:size], least, normalise)
        count = 0
        for k in range(size):
            value = values[k]
            indices[unsigned(count)], values[unsigned(count)] = k, value
            count += value != 0.0
        return count

    whole = 0.0
    for k in range(size):
        values[k] = _radial(function, values[k], floats[k])
        whole += abs(values[k])  # logarithms change sign, so their plain sum can vanish
    if normalise and whole > 0.0:
        for k in range(size):
            values[k] /= whole
    return size


@kernel
def _radial(function: int, radius_squared: float, width_squared: float) -> float:
    if function == _LINEAR:
        return np.sqrt(radius_squared)
    if function == _CUBIC:
        return radius_squared * np.sqrt(radius_squared)
    if function == _THIN_PLATE:
        return 0.5 * radius_squared * np.log(radius_squared) if radius_squared > 0.0 else 0.0
    if function == _MULTIQUADRIC:
        return np.sqrt(radius_squared + width_squared)
    return np.log(radius_squared + width_squared)
