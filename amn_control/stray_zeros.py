"""Telling a stray joint_state_publisher's all-zero states from a robot that is at zero."""

from typing import Any

import numpy as np

NEAR_ZERO = 0.003  # rad or m; from here a joint may read exactly zero next
_RESERVE = 10.0  # for a joint that speeds up, and for uneven steps


def cannot_reach_zero[T: (float, np.ndarray)](position: T, travel: T) -> Any:
    """Whether zero is too far for a joint that moves by `travel` between real states.

    One such joint shows an all-zero state to be stray. numba can compile this.
    """
    return abs(position) > NEAR_ZERO + _RESERVE * abs(travel)
