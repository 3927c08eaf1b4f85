"""Small arithmetic that the stages share."""

import numpy as np

from amn_control.control import plants
from amn_control.jit import inlined

# No sensor reads more, and nothing computed from less can overflow.
LARGEST = 1e15

nominal = inlined(plants.nominal)


@inlined
def usable(value: float) -> bool:
    return abs(value) < LARGEST


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def within(value: float, reach: float) -> float:
    return min(max(value, -reach), reach)


@inlined
def blend(dt: float, time_constant: float) -> float:
    """The gain of a first-order low-pass filter, stable for any step."""
    return dt / (dt + time_constant)


@inlined
def wrap(angle: float) -> float:
    return angle - 2.0 * np.pi * np.rint(angle / (2.0 * np.pi))
