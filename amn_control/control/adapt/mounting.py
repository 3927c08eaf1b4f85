"""Finds that gravity is not where the URDF has it: the arm hangs on a wall or a ceiling."""

import numpy as np

from amn_control.bases.kernels.rigid_body import sideways
from amn_control.control.adapt.changes import start_afresh
from amn_control.control.network.state import Network
from amn_control.control.step.gate import treat_as_new
from amn_control.jit import inlined, kernel
from amn_control.rules.memory import least_squares

_EVIDENCE = 250  # updates
_TILT = 0.2  # rad: the weights for sideways gravity can cover less
_FIXED = 1e-11  # a weight with less prior variance than this is known, not learned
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


@kernel
def remount(network: Network) -> None:
    """Turn `up` to where the weights have it, and learn all else again."""
    up, memory = network.wiring.up, network.memory
    across, along = sideways((up[0], up[1], up[2]))
    parts = _component(network, 0), _component(network, 1), _component(network, 2)
    size = np.sqrt(parts[0] ** 2 + parts[1] ** 2 + parts[2] ** 2)
    for k in range(3):
        up[k] = (parts[0] * up[k] + parts[1] * across[k] + parts[2] * along[k]) / size
    for output in network.outputs:
        place = output.place
        for function in range(len(memory.weights)):
            if memory.prior[place.output, function] > _FIXED * output.fit.precision:
                memory.weights[function, place.output] = 0.0
        memory.weights[place.nominal, place.output] = 1.0
        memory.weights[place.nominal + 1, place.output] = 1.0
        start_afresh(output, 1.0)
        treat_as_new(output)
