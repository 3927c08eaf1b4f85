"""CMAC: one active tile in each of several displaced overlays."""

import numpy as np

from amn_control.jit import kernel, unsigned

FIELDS = ("binary", "linear", "smooth")
_BINARY, _LINEAR = range(2)
# Keeps the normalising sum above zero where the input lies on an edge of every active tile.
_FLOOR = 1e-9


@kernel
def activate_cmac(
    ints: np.ndarray, floats: np.ndarray, x: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> int:
    """ints: inputs, overlays, field, weights per overlay, hashed; then for each input its column,
    cells, tiles, stride, periodic and each overlay's displacement. floats: (low, cells per unit).
    """
    overlays, field, share = ints[1], ints[2], ints[3]
    for k in range(overlays):
        indices[k], values[k] = 0, 1.0 / overlays
    for axis in range(ints[0]):
        at = 5 + axis * (5 + overlays)
        cells, tiles, stride = ints[at + 1], ints[at + 2], ints[at + 3]
        z = (x[ints[at]] - floats[2 * axis]) * floats[2 * axis + 1]
        if ints[at + 4]:
            z -= cells * np.floor(z / cells)
        z = min(z, float(cells)) if z > 0.0 else 0.0
        cell = min(int(z), cells - 1)
        tile = int((cell + 0.5) / overlays)
        within = cell - tile * overlays
        here, after = tile * stride, (tile + 1) * stride if tile + 1 < tiles else 0
        for k in range(overlays):
            indices[k] += after if within + ints[unsigned(at + 5 + k)] >= overlays else here
        if field != _BINARY:
            for k in range(overlays):
                place = within + ints[unsigned(at + 5 + k)]
                across = (place - (overlays if place >= overlays else 0) + (z - cell)) / overlays
                height = 1.0 - abs(2.0 * across - 1.0)
                if field != _LINEAR:
                    height *= height * (3.0 - 2.0 * height)
                values[k] *= height + _FLOOR
    if field != _BINARY:
        whole = 0.0
        for k in range(overlays):
            whole += values[k]
        for k in range(overlays):
            values[k] /= whole
    if ints[4]:
        for k in range(overlays):
            indices[k] = scramble(indices[k] + k, share)
    for k in range(overlays):
        indices[k] += k * share
    return overlays


@kernel
def scramble(key: int, count: int) -> int:
    """A number below `count` that looks unrelated to `key`: the SplitMix64 finaliser."""
    bits = unsigned(key) + unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return np.int64(((bits >> unsigned(32)) * unsigned(count)) >> unsigned(32))  # type: ignore[return-value]
