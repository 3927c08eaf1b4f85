"""The learned term: the network at the reference, one delay ahead, faded and limited."""

from typing import Any

import numpy as np

from amn_control.control.dead_band import across_dead_band
from amn_control.control.network_state import AT_REFERENCE, SCRATCH, Network
from amn_control.control.sensing import usable
from amn_control.control.state import EFFORT, POSITION, PROCESS, TWIST, State, blend, clip
from amn_control.control.trust import update_confidence, wanted_share
from amn_control.control.windows import activate_signals
from amn_control.jit import inlined, kernel
from amn_control.rules.update import predict, predict_output, variance

_FADE_IN, _FADE_OUT, _CARRY = 25.0, 5.0, 5.0  # hops
HEADROOM = 3.0  # times the largest command that was learned from
SLEW_TIME = 0.02  # s: by default the correction takes at least this long from zero to its limit


@kernel
def update_correction(state: State, network: Network, dt: float) -> None:
    loop, own, joints = state.loop[0], network.own[0], len(state.joints)
    indices, values = network.indices[AT_REFERENCE], network.values[AT_REFERENCE]
    # A command is held for a period, so its middle is half a period later.
    fastest = _look_ahead(state, network.signals, loop.delay + 0.5 * loop.period)
    count = end = activate_signals(state, network, AT_REFERENCE, 0, False)
    for side in range(2 if own.first_load >= 0 else 0):  # the load's change over that period
        _look_ahead(state, network.signals, loop.delay + side * loop.period)
        start, end = end, activate_signals(state, network, AT_REFERENCE, end, True)
        for k in range(start, end):
            values[k] *= (2 * side - 1) / loop.period
    own.reference_count = end
    predict(network.memory.weights, indices, values, end, network.predicted)

    for j in range(joints):
        joint, output = state.joints[j], network.outputs[j]
        raw = network.predicted[output.output]
        raw = across_dead_band(output, network.memory.weights, joint.target, raw)
        if not usable(raw):
            raw = joint.share = output.trusted = 0.0
        if not (loop.commanding and own.installed):
            spread = variance(network.memory, output.output, indices, values, count)
            update_confidence(state, network, j, spread)
            _begin(loop, joint, output, raw)
        timing = 0.0
        if output.unit > 0.0:
            timing = network.memory.weights[output.timing, output.output] / output.unit
        # What this joint's delay differs by: a short lead, or a lag.
        joint.lagged += blend(dt, abs(timing) + 1e-12) * (raw - joint.lagged)
        joint.forward = raw + np.sign(timing) * (raw - joint.lagged)

        cap = _cap(loop, joint, fastest)
        before = clip(joint.share * joint.forward + joint.carry, -cap, cap)
        fade_in = dt / (_FADE_IN * loop.hop) * (1.0 if joint.i > 0.0 else 0.5)
        change = wanted_share(loop, joint, output) - joint.share
        joint.share += clip(change, -dt / (_FADE_OUT * loop.hop), fade_in)
        joint.carry -= blend(dt, _CARRY * loop.hop) * joint.carry
        joint.carry = clip(joint.carry, -abs(joint.forward) - cap, abs(joint.forward) + cap)
        after = clip(joint.share * joint.forward + joint.carry, -cap, cap)
        # Fading hands the load between the integrator and the network without a bump.
        if joint.i > 0.0:
            joint.integral -= after - before
        rate = joint.slew if joint.slew < np.inf else max(cap, abs(joint.correction)) / SLEW_TIME
        if loop.taking_over:
            joint.correction = after
        joint.correction += clip(after - joint.correction, -rate * dt, rate * dt)
    own.installed = True


@inlined
def at_reference(network: Network, output: Any) -> float:
    """The network's output at the latest reference, with the weights as they are now."""
    indices, values = network.indices[AT_REFERENCE], network.values[AT_REFERENCE]
    count = network.own[0].reference_count
    return predict_output(network.memory.weights, output.output, indices, values, count)


@inlined
def absorb(joint: Any, jump: float) -> None:
    """The feedback was already making up for what the weights just learned: hide their jump."""
    joint.forward += jump
    joint.lagged += jump
    joint.carry -= joint.share * jump
    joint.rest_low -= jump
    joint.rest_mean -= jump


@inlined
def _look_ahead(state: State, signals: np.ndarray, lead: float) -> float:
    """Extrapolate the targets into `signals`. Return the largest target."""
    joints, largest = len(state.joints), 0.0
    for j in range(joints):
        joint = state.joints[j]
        v, a = joint.target_velocity, joint.target_acceleration
        signals[j] = joint.target + lead * (v + 0.5 * lead * a)
        signals[joints + j] = v + lead * (a + 0.5 * lead * joint.jerk)
        signals[2 * joints + j] = a + lead * joint.jerk if state.loop[0].interface < TWIST else 0.0
        largest = max(largest, abs(joint.target))
    return largest


@inlined
def _begin(loop: Any, joint: Any, output: Any, raw: float) -> None:
    """A saved model applies from the start. One swapped in later must earn its share."""
    joint.lagged, joint.peak = raw, max(joint.peak, output.peak)
    joint.benched_for = 0.0
    joint.rest_low = joint.rest_mean = joint.effect_low - raw
    if loop.commanding or loop.beside:
        joint.share, joint.carry = 0.0, joint.correction
    else:
        joint.share, joint.carry = wanted_share(loop, joint, output), 0.0


@inlined
def _cap(loop: Any, joint: Any, fastest: float) -> float:
    """Servos need mostly lead, so their cap is small at rest and grows with the motion."""
    speed, acceleration = abs(joint.target_velocity), abs(joint.target_acceleration)
    if joint.cap >= 0.0:
        return joint.cap
    if loop.interface in (EFFORT, PROCESS):
        return min(HEADROOM * joint.peak, max(-joint.low, joint.high))
    if loop.interface == POSITION:
        return 2.0 * joint.tolerance + 0.3 * speed + 0.03 * acceleration
    if loop.interface == TWIST:
        return 0.2 + 0.6 * fastest + 0.8 * speed
    return 0.5 * joint.rejoin_speed + 0.5 * speed + 0.3 * acceleration


@kernel
def resting_corrections(state: State, network: Network, out: np.ndarray) -> None:
    """The learned term for standing still at the measured pose."""
    joints = len(state.joints)
    network.signals[:] = 0.0
    for j in range(joints):
        network.signals[j] = state.joints[j].position
    count = activate_signals(state, network, SCRATCH, 0, False)
    indices, values = network.indices[SCRATCH], network.values[SCRATCH]
    for j in range(joints):
        joint, output = state.joints[j], network.outputs[j]
        raw = predict_output(network.memory.weights, output.output, indices, values, count)
        cap, out[j] = _cap(state.loop[0], joint, 0.0), joint.correction
        if usable(raw) and network.own[0].installed:
            out[j] = clip(joint.share * raw + joint.carry, -cap, cap)
