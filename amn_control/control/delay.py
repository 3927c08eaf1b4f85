"""Online estimation of the loop delay, by Gauss-Newton steps inside the ordinary learning."""

from typing import Any

import numpy as np

from amn_control.control.network_state import SAMPLE, SCRATCH, Network
from amn_control.control.state import State, clip
from amn_control.control.windows import shift_windows
from amn_control.jit import inlined, kernel
from amn_control.rules.update import variance


@kernel
def move_delay(state: State, network: Network) -> None:
    """Move the common delay towards the mean of the joints' own.

    command(t - true delay) = command(t - delay) - (true delay - delay) * slope, so the weight
    that each joint learns for its command's slope is that joint's delay less the common one.
    """
    loop, memory = state.loop[0], network.memory
    indices, values = network.indices[SCRATCH], network.values[SCRATCH]
    weighted, total = 0.0, 0.0
    for output in network.outputs:
        if output.unit > 0.0 and output.trusted:
            indices[0], values[0] = output.timing, 1.0
            certainty = 1.0 / max(variance(memory, output.output, indices, values, 1), 1e-12)
            weighted += certainty * _own_delay(memory.weights, output, loop.hop)
            total += certainty
    if total == 0.0:
        return
    most = 0.02 * loop.hop
    later = clip(0.1 * weighted / total, -most, most)
    later = clip(later, -loop.delay, max(loop.longest_delay - loop.delay, 0.0))
    loop.delay += later
    shift_windows(network, later)
    for output in network.outputs:
        if output.unit > 0.0:
            weights = memory.weights[:, output.output]
            if output.bends >= 0:
                weights[output.bends] += later * weights[output.timing] / loop.hop
            weights[output.timing] -= later * output.unit


@inlined
def _own_delay(weights: np.ndarray, output: Any, hop: float) -> float:
    first = weights[output.timing, output.output] / output.unit
    if output.bends < 0:
        return first
    # A drive that integrates also lags: 1 - first s - second s^2 = (1 - delay s)(1 + lag s).
    second = weights[output.bends, output.output] * hop / output.unit
    return 0.5 * first + np.sqrt(max(0.25 * first * first + second, 0.0))


@inlined
def add_timing(network: Network, output: Any, hop: float) -> int:
    """Append the derivatives of a joint's target to the sample, and return its new length."""
    indices, values = network.indices[SAMPLE], network.values[SAMPLE]
    count = network.own[0].sample_count
    if output.unit > 0.0:
        indices[count], values[count] = output.timing, output.slope / output.unit
        indices[count + 1], values[count + 1] = output.bends, output.bend * hop / output.unit
        count += 1 + (output.bends >= 0)
    return count
