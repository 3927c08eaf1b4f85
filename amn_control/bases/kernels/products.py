"""Products of simple factors, each built from an earlier product with one multiplication."""

import numpy as np

from amn_control.jit import kernel, unsigned

FACTOR_KINDS = ("value", "sin", "cos", "versine", "tanh", "abs", "step", "bell")
_SIN, _COS, _VERSINE, _TANH, _ABS, _STEP, _BELL = range(1, 8)


@kernel
def activate_products(
    ints: np.ndarray,
    floats: np.ndarray,
    nodes: np.ndarray,
    x: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> int:
    """Node 0 is 1. Then come the factors, then the partial products.

    ints: the three counts, (input, kind) per factor, two nodes per partial product and function.
    floats: (centre, scale) per factor.
    """
    factors, partials, size = ints[0], ints[1], ints[2]
    nodes[0] = 1.0
    for k in range(factors):
        z = (x[ints[3 + 2 * k]] - floats[2 * k]) / floats[2 * k + 1]
        kind = ints[4 + 2 * k]
        if kind == _SIN:
            z = np.sin(z)
        elif kind == _COS:
            z = np.cos(z)
        elif kind == _VERSINE:
            z = 2.0 * np.sin(0.5 * z) ** 2
        elif kind == _TANH:
            z = np.tanh(z)
        elif kind == _ABS:
            z = abs(z)
        elif kind == _STEP:
            z = z / np.sqrt(1.0 + z * z)
        elif kind == _BELL:
            z = 1.0 / (1.0 + 0.5 * z * z) ** 2
        nodes[1 + k] = z
    _multiply(ints[3 + 2 * factors :], nodes, nodes[1 + factors :], partials)
    _multiply(ints[3 + 2 * (factors + partials) :], nodes, values, size)
    for k in range(size):
        indices[k] = k
    return size


@kernel
def _multiply(pairs: np.ndarray, nodes: np.ndarray, out: np.ndarray, count: int) -> None:
    for k in range(count):
        first, second = pairs[unsigned(2 * k)], pairs[unsigned(2 * k + 1)]
        out[k] = nodes[unsigned(first)] * nodes[unsigned(second)]
