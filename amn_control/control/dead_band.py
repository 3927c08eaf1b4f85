"""A drive's dead band and asymmetry, which depend on the command and not on the motion.

    command = nominal + network + width * sign(command) + tilt * |command|

While learning, the command is known, so `width` and `tilt` are ordinary weights. While
controlling, the equation is solved for the command.
"""

from typing import Any

import numpy as np

from amn_control.control.state import clip
from amn_control.jit import inlined

_EDGE = 0.02  # m/s or rad/s over which the sign turns
_STEEPEST = 0.5  # tilt


@inlined
def add_dead_band(output: Any, command: float, window: np.ndarray, weight: float) -> None:
    if output.dead_band >= 0:
        window[output.dead_band] += weight * np.tanh(command / _EDGE)
        window[output.dead_band + 1] += weight * abs(command)


@inlined
def across_dead_band(output: Any, weights: np.ndarray, nominal: float, learned: float) -> float:
    """The whole learned term, given the part that depends on the motion."""
    if output.dead_band < 0:
        return learned
    width = weights[output.dead_band, output.output]
    tilt = clip(weights[output.dead_band + 1, output.output], -_STEEPEST, _STEEPEST)
    command = nominal + learned + width * np.tanh((nominal + learned) / _EDGE)
    return command / (1.0 - tilt * np.sign(command)) - nominal
