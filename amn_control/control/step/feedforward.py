"""The learned term: the network at the reference, one delay ahead."""

import numpy as np

from amn_control.control.network.dead_band import across_dead_band
from amn_control.control.network.inputs import evaluate, predict, set_motion
from amn_control.control.network.state import AHEAD, EARLIER, SCRATCH, Network, Output
from amn_control.control.step.maths import blend, usable
from amn_control.control.step.state import Forward, State
from amn_control.jit import inlined, kernel
from amn_control.rules.update import predict_output

_JUMP = 5.0  # times the usual step of the target


@kernel
def feed_forward(state: State, network: Network, dt: float) -> None:
    """Set each joint's `forward`."""
    loop, own, wiring = state.loop[0], network.own[0], network.wiring
    weights, predicted = network.memory.weights, wiring.predicted[AHEAD]
    has_rate = own.layout.end_rate > own.layout.first_rate
    # A command is held for a period. A value counts in its middle, and a rate between its ends.
    lead = loop.timing.delay + loop.setup.period * (1.0 if has_rate else 0.5)
    jumped = rejoined = False
    for j in range(len(state.joints)):
        target = state.joints[j].target
        v, a, jerk = target.velocity, target.acceleration, target.jerk
        ahead = a + lead * jerk if loop.setup.plant.jointed else 0.0
        position = target.position + lead * (v + 0.5 * lead * a)
        set_motion(network, AHEAD, j, position, v + lead * (a + 0.5 * lead * jerk), ahead)
        rejoined |= target.rejoined
        jumped |= (
            abs(target.step) > _JUMP * target.usual_step + 1e-4 * state.joints[j].limits.tolerance
        )
    begins = not (loop.duty.commanding and network.outputs[0].trust.installed)
    unbroken = not (begins or jumped or rejoined or loop.clock.breaks)
    count = evaluate(network, AHEAD, state.known_extra, -1.0 if begins else dt * unbroken, False)
    own.active.count = _take_rates(network, count, dt * unbroken) if has_rate else count
    predict(network, AHEAD, own.active.count, predicted)

    for j in range(len(state.joints)):
        joint, output = state.joints[j], network.outputs[j]
        forward, place, before = joint.forward, output.place, joint.forward.value
        forward.linear = predicted[place.output]
        raw = across_dead_band(place, weights, joint.target.position, forward.linear)
        forward.usable = usable(raw)
        raw = raw if forward.usable else 0.0
        forward.lagged = raw if begins or jumped else forward.lagged
        timing = 0.0
        if output.fit.unit > 0.0:
            timing = weights[place.timing, place.output] / output.fit.unit
        # What this joint's delay differs by: a short lead, or a lag.
        forward.lagged += blend(dt, abs(timing) + 1e-12) * (raw - forward.lagged)
        forward.value = raw + np.sign(timing) * (raw - forward.lagged)
        forward.course = 0.0 if begins else forward.course + forward.value - before
        forward.jump = forward.value - before if jumped and not begins else 0.0


@inlined
def _take_rates(network: Network, count: int, dt: float) -> int:
    """Combine this step's functions with the last's: the RateOf term's change, the others' mean."""
    own, wiring = network.own[0], network.wiring
    indices, values = wiring.indices[AHEAD], wiring.values[AHEAD]
    earlier_indices, earlier_values = wiring.indices[EARLIER], wiring.values[EARLIER]
    earlier = own.active.earlier if dt > 0.0 else 0
    per_second, half = (1.0 / dt, 0.5) if earlier else (0.0, 1.0)
    for k in range(earlier):
        index = indices[count + k] = earlier_indices[k]
        is_rate = own.layout.first_rate <= index < own.layout.end_rate
        values[count + k] = earlier_values[k] * (-per_second if is_rate else half)
    for k in range(count):
        earlier_indices[k], earlier_values[k] = indices[k], values[k]
        values[k] *= (
            per_second if own.layout.first_rate <= indices[k] < own.layout.end_rate else half
        )
    own.active.earlier = count
    return count + earlier


@inlined
def reweigh(network: Network, output: Output, forward: Forward) -> float:
    """The joint's weights have changed. Return how far that moves the forward term."""
    wiring, count = network.wiring, network.own[0].active.count
    weights, channel = network.memory.weights, output.place.output
    linear = predict_output(weights, channel, wiring.indices[AHEAD], wiring.values[AHEAD], count)
    jump = linear - forward.linear if forward.usable else 0.0
    forward.linear, forward.value, forward.lagged = (
        linear,
        forward.value + jump,
        forward.lagged + jump,
    )
    return jump


@kernel
def in_steady_motion(network: Network, extra: np.ndarray) -> None:
    """Predict the motion that was set on the trail SCRATCH, as if it had always been so."""
    layout, wiring = network.own[0].layout, network.wiring
    count = evaluate(network, SCRATCH, extra, -1.0, False)
    for k in range(count if layout.end_rate > layout.first_rate else 0):
        wiring.values[SCRATCH, k] *= (
            not layout.first_rate <= wiring.indices[SCRATCH, k] < layout.end_rate
        )
    predict(network, SCRATCH, count, wiring.predicted[SCRATCH])
