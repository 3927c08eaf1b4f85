"""Online estimation of the loop delay, by Gauss-Newton steps inside the ordinary learning."""

from amn_control.control.adapt.windows import shift_windows
from amn_control.control.network.state import SAMPLE, SCRATCH, Network, Output
from amn_control.control.step.maths import clip
from amn_control.control.step.state import Loop, State
from amn_control.jit import inlined, kernel
from amn_control.rules.update import variance


def set_delay(loop: Loop, delay: float) -> None:
    loop.timing.delay = min(delay, loop.setup.longest_delay)


@kernel
def move_delay(state: State, network: Network) -> None:
    """Move the common delay towards the mean of the joints' own.

    command(t - true delay) = command(t - delay) - (true delay - delay) * slope, so the weight
    that each joint learns for its command's slope is that joint's delay less the common one.
    """
    loop, memory = state.loop[0], network.memory
    indices, values = network.wiring.indices[SCRATCH], network.wiring.values[SCRATCH]
    weighted, total = 0.0, 0.0
    for output in network.outputs:
        if output.fit.unit > 0.0 and output.trust.trusted and output.sample.measured > 0.5:
            indices[0], values[0] = output.place.timing, 1.0
            certainty = 1.0 / max(variance(memory, output.place.output, indices, values, 1), 1e-12)
            weighted += (
                certainty
                * memory.weights[output.place.timing, output.place.output]
                / output.fit.unit
            )
            total += certainty
    if total == 0.0:
        return
    most = 0.02 * loop.setup.hop
    later = clip(0.1 * weighted / total, -most, most)
    later = clip(later, -loop.timing.delay, max(loop.setup.longest_delay - loop.timing.delay, 0.0))
    loop.timing.delay += later
    shift_windows(network, later)
    for output in network.outputs:
        if output.fit.unit > 0.0:
            weights = memory.weights[:, output.place.output]
            weights[output.place.timing] -= later * output.fit.unit


@inlined
def add_timing(network: Network, output: Output, count: int, hop: float) -> int:
    """Append the derivatives of a joint's target to the sample, and return its new length."""
    indices, values = network.wiring.indices[SAMPLE], network.wiring.values[SAMPLE]
    if output.fit.unit > 0.0:
        indices[count], values[count] = output.place.timing, output.sample.slope / output.fit.unit
        indices[count + 1], values[count + 1] = (
            output.place.bends,
            output.sample.bend * hop / output.fit.unit,
        )
        count += 1 + (output.place.bends >= 0)
    return count
