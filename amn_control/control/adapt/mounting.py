"""Finds that gravity is not where the URDF has it: the arm hangs on a wall or a ceiling."""

import numpy as np

from amn_control.bases.kernels.rigid_body import sideways
from amn_control.control.network.state import Network
from amn_control.jit import compiled, inlined
from amn_control.rules.memory import least_squares

_EVIDENCE = 250  # updates
_TILT = 0.2  # rad: the weights for sideways gravity can cover less
_SURE = 0.05  # of gravity: the most deviation that each component may have


@inlined
def _component(network: Network, axis: int) -> float:
    """The joints' weights for gravity along `up` or to one side, each by its certainty."""
    memory, weighted, total = network.memory, 0.0, 1.0 / _SURE**2 * 0.1
    for output in network.outputs:
        place, fit = output.place, output.fit
        index = place.tilt + axis - 1 if axis else place.nominal
        slot = memory.covariance.slots[place.output, index] - 1
        if slot >= 0 and fit.power > 0.0:
            variance = memory.covariance.variances[place.output, slot] * fit.power / fit.precision
            weighted += memory.weights[index, place.output] / (variance + _SURE**2)
            total += 1.0 / (variance + _SURE**2)
    return weighted / total


@inlined
def is_tilted(network: Network) -> bool:
    first = network.outputs[0]
    if first.place.tilt < 0 or not network.own[0].layout.learned_load:
        return False
    if (
        not least_squares(network.memory.settings[0])
        or first.fit.updates % _EVIDENCE != _EVIDENCE - 1
    ):
        return False
    along, across = _component(network, 0), np.hypot(_component(network, 1), _component(network, 2))
    return 0.6 < np.hypot(along, across) < 1.5 and np.arctan2(across, along) > _TILT


@compiled
def found_up(network: Network) -> np.ndarray:
    """The unit vector against gravity, by the weights."""
    up = network.wiring.up
    first, second = sideways((up[0], up[1], up[2]))
    found = np.empty(3)
    for k in range(3):
        found[k] = _component(network, 0) * up[k] + _component(network, 1) * first[k]
        found[k] += _component(network, 2) * second[k]
    return found
