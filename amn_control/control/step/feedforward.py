"""The learned term: the network at the reference, one delay ahead."""

import numpy as np

from amn_control.control.network.dead_band import across_dead_band
from amn_control.control.network.inputs import activate_motion, set_motion
from amn_control.control.network.state import AT_REFERENCE, SCRATCH, Network, Output
from amn_control.control.step.maths import blend, usable
from amn_control.control.step.state import Forward, State
from amn_control.jit import inlined, kernel
from amn_control.rules.update import predict, predict_output


@kernel
def feed_forward(state: State, network: Network, dt: float) -> None:
    """Set each joint's `forward`, and leave the raw outputs in `network.predicted`."""
    loop, own, weights = state.loop[0], network.own[0], network.memory.weights
    delay, period = loop.timing.delay, loop.setup.period
    indices, values = network.indices[AT_REFERENCE], network.values[AT_REFERENCE]
    # A command is held for a period, so its middle is half a period later.
    _look_ahead(state, network, delay + 0.5 * period)
    end = own.active.plain = activate_motion(state, network, AT_REFERENCE, 0, False)
    for side in range(2 if own.layout.first_load >= 0 else 0):  # the load's change in that period
        _look_ahead(state, network, delay + side * period)
        start, end = end, activate_motion(state, network, AT_REFERENCE, end, True)
        for k in range(start, end):
            values[k] *= (2 * side - 1) / period
    own.active.all = end
    predict(weights, indices, values, end, network.predicted)

    for j in range(len(state.joints)):
        joint, output = state.joints[j], network.outputs[j]
        forward, place = joint.forward, output.place
        raw = across_dead_band(
            place, weights, joint.target.position, network.predicted[place.output]
        )
        network.predicted[place.output] = raw
        raw = raw if usable(raw) else 0.0
        if not (loop.duty.commanding and output.trust.installed):
            forward.lagged = raw
        timing = 0.0
        if output.fit.unit > 0.0:
            timing = weights[place.timing, place.output] / output.fit.unit
        # What this joint's delay differs by: a short lead, or a lag.
        forward.lagged += blend(dt, abs(timing) + 1e-12) * (raw - forward.lagged)
        forward.value = raw + np.sign(timing) * (raw - forward.lagged)


@inlined
def at_reference(network: Network, output: Output) -> float:
    """The network's output at the latest reference, with the weights as they are now."""
    indices, values = network.indices[AT_REFERENCE], network.values[AT_REFERENCE]
    count = network.own[0].active.all
    return predict_output(network.memory.weights, output.place.output, indices, values, count)


@inlined
def shift_forward(forward: Forward, jump: float) -> None:
    forward.value += jump
    forward.lagged += jump


@inlined
def _look_ahead(state: State, network: Network, lead: float) -> None:
    for j in range(len(state.joints)):
        target = state.joints[j].target
        v, a = target.velocity, target.acceleration
        ahead = a + lead * target.jerk if state.loop[0].setup.plant.jointed else 0.0
        position = target.position + lead * (v + 0.5 * lead * a)
        set_motion(network, j, position, v + lead * (a + 0.5 * lead * target.jerk), ahead)


@kernel
def at_motion(state: State, network: Network, out: np.ndarray) -> None:
    """The network's outputs for the motion that was set."""
    count = activate_motion(state, network, SCRATCH, 0, False)
    indices, values = network.indices[SCRATCH], network.values[SCRATCH]
    for j in range(len(state.joints)):
        output = network.outputs[j].place.output
        out[j] = predict_output(network.memory.weights, output, indices, values, count)
