"""A drive's dead band and asymmetry, which depend on the command and not on the motion.

    command = nominal + network + width * sign(command) + tilt * |command|

While learning, the command is known, so `width` and `tilt` are ordinary weights. While
controlling, the equation is solved for the command.
"""

import numpy as np

from amn_control.control.network.state import Place
from amn_control.control.step.maths import clip
from amn_control.jit import inlined

_EDGE = 0.02  # m/s or rad/s over which the sign turns
_STEEPEST = 0.5  # tilt


@inlined
def add_dead_band(place: Place, command: float, window: np.ndarray, weight: float) -> None:
    if place.dead_band >= 0:
        window[place.dead_band] += weight * np.tanh(command / _EDGE)
        window[place.dead_band + 1] += weight * abs(command)


@inlined
def across_dead_band(place: Place, weights: np.ndarray, nominal: float, learned: float) -> float:
    """The whole learned term, given the part that depends on the motion."""
    if place.dead_band < 0:
        return learned
    width = weights[place.dead_band, place.output]
    tilt = clip(weights[place.dead_band + 1, place.output], -_STEEPEST, _STEEPEST)
    command = nominal + learned + width * np.tanh((nominal + learned) / _EDGE)
    return command / (1.0 - tilt * np.sign(command)) - nominal
