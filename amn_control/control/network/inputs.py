"""The one builder of the network's inputs, for measured motion and for the reference alike."""

from amn_control.bases.activation import activate
from amn_control.control.network.state import Network
from amn_control.control.step.maths import wrap
from amn_control.control.step.state import State
from amn_control.jit import inlined, kernel


@inlined
def set_motion(network: Network, j: int, position: float, velocity: float, rate: float) -> None:
    joints, signals = len(network.outputs), network.signals
    signals[j], signals[joints + j], signals[2 * joints + j] = position, velocity, rate


@kernel
def activate_motion(state: State, network: Network, row: int, start: int, load: bool) -> int:
    """Evaluate the basis, or its load, at the motion that was set and the latest extra inputs.

    The active functions go into a row from `start` on. Returns where they end.
    """
    first_load = network.own[0].layout.first_load
    if load and first_load < 0:
        return start
    joints, signals = len(state.joints), network.signals
    for k in range(len(state.known_extra)):
        signals[3 * joints + k] = state.known_extra[k]
    for k in range(len(network.sources)):
        source = network.sources[k]
        wraps = source < joints and state.joints[source].limits.continuous
        network.inputs[k] = wrap(signals[source]) if wraps else signals[source]
    indices, values = network.indices[row, start:], network.values[row, start:]
    count = activate(network.load_table if load else network.table, network.inputs, indices, values)
    for k in range(count if load else 0):
        indices[k] += first_load
    return start + count
