"""The gate: what share of the learned term is applied, and its cap.

Feedback removes slow errors anyway, so the network helps only if it explains how the needed
command swings. Two ratios of band-passed power test that: what is left of the training target
after the prediction, and what is left of the command after the learned term.
"""

import numpy as np

from amn_control.control.network.state import AT_REFERENCE, Network, Output
from amn_control.control.step.feedforward import shift_forward
from amn_control.control.step.maths import blend, clip, usable, within
from amn_control.control.step.pid import HEADROOM, hand_over
from amn_control.control.step.state import Cause, Event, Gate, Joint, Loop, State, note
from amn_control.jit import inlined, kernel
from amn_control.rules.memory import RLS
from amn_control.rules.update import variance

SLEW_TIME = 0.02  # s: by default the correction takes at least this long from zero to its limit
_FADE_IN, _FADE_OUT, _CARRY = 25.0, 5.0, 5.0  # hops
_SWING = 4.0  # hops: slower changes are the integrator's job
_MEMORY = 15.0  # hops
_HELPS, _HARMS = 0.7, 1.2  # power ratios; between them, trust stays as it is
_NEGLIGIBLE = 5e-4  # of the target's mean square
_EVIDENCE = 15  # updates before a new model can be trusted
# The prediction's variance over the target's mean square, where the fade starts and ends.
_SURE, _CLUELESS = 0.1, 0.5
_FIRST_BENCH, _LONG = 75.0, 750.0  # hops


@kernel
def admit(state: State, network: Network, dt: float) -> None:
    """Set each joint's correction from its forward term."""
    loop, hop, fastest = state.loop[0], state.loop[0].setup.hop, 0.0
    indices, values = network.indices[AT_REFERENCE], network.values[AT_REFERENCE]
    for joint in state.joints:
        fastest = max(fastest, abs(joint.target.position))
    for j in range(len(state.joints)):
        joint, output = state.joints[j], network.outputs[j]
        gate, limits, forward = joint.gate, joint.limits, joint.forward.value
        if not usable(network.predicted[output.place.output]):
            gate.share = output.trust.trusted = 0.0
        if not (loop.duty.commanding and output.trust.installed):
            count = network.own[0].active.plain
            spread = variance(network.memory, output.place.output, indices, values, count)
            update_confidence(state, network, j, spread)
            _begin(loop, joint, output)

        cap = _cap(loop, joint, fastest)
        before = within(gate.share * forward + gate.carry, cap)
        fade_in = dt / (_FADE_IN * hop) * (1.0 if limits.i > 0.0 else 0.5)
        change = _wanted_share(loop, gate, output) - gate.share
        gate.share += clip(change, -dt / (_FADE_OUT * hop), fade_in)
        gate.carry -= blend(dt, _CARRY * hop) * gate.carry
        gate.carry = within(gate.carry, abs(forward) + cap)
        after = within(gate.share * forward + gate.carry, cap)
        hand_over(joint, after - before)
        rate = limits.slew if limits.slew < np.inf else max(cap, abs(gate.correction)) / SLEW_TIME
        if loop.duty.taking_over:
            gate.correction = after
        gate.correction += within(after - gate.correction, rate * dt)


@inlined
def admitted(loop: Loop, joint: Joint, output: Output, forward: float) -> float:
    gate = joint.gate
    if not (usable(forward) and output.trust.installed):
        return gate.correction
    return within(gate.share * forward + gate.carry, _cap(loop, joint, 0.0))


@inlined
def withhold(gate: Gate) -> None:
    gate.correction = 0.0


@inlined
def rest_gate(gate: Gate) -> None:
    """Another controller has the plant."""
    gate.correction = gate.share = gate.carry = gate.rest_power = gate.effect_power = 0.0


@inlined
def absorb(joint: Joint, jump: float) -> None:
    """The feedback was already making up for what the weights just learned: hide their jump."""
    gate = joint.gate
    shift_forward(joint.forward, jump)
    gate.carry -= gate.share * jump
    gate.rest_low -= jump
    gate.rest_mean -= jump


@inlined
def set_peak(gate: Gate, peak: float) -> None:
    gate.peak = peak


@inlined
def distrust(gate: Gate, output: Output) -> None:
    gate.confidence = output.trust.trusted = 0.0


@inlined
def note_error(output: Output, target: float, error: float) -> None:
    output.trust.last_target, output.trust.last_error = target, error


@inlined
def forget_errors(output: Output) -> None:
    output.trust.error_swing = output.trust.error_power = output.trust.last_error = 0.0


@inlined
def _begin(loop: Loop, joint: Joint, output: Output) -> None:
    """A saved model applies from the start. One swapped in later must earn its share."""
    gate = joint.gate
    gate.peak, gate.benched_for = max(gate.peak, output.place.peak), 0.0
    gate.rest_low = gate.rest_mean = gate.effect_low - joint.forward.lagged
    if loop.duty.commanding or loop.setup.beside:
        gate.share, gate.carry = 0.0, gate.correction
    else:
        gate.share, gate.carry = _wanted_share(loop, gate, output), 0.0
    output.trust.installed = True


@inlined
def _cap(loop: Loop, joint: Joint, fastest: float) -> float:
    """Servos need mostly lead, so their cap is small at rest and grows with the motion."""
    plant, limits = loop.setup.plant, joint.limits
    speed, acceleration = abs(joint.target.velocity), abs(joint.target.acceleration)
    if limits.cap >= 0.0:
        return limits.cap
    if plant.carries_load:
        return min(HEADROOM * joint.gate.peak, max(-limits.low, limits.high))
    if plant.sets_pose:
        return 2.0 * limits.tolerance + 0.3 * speed + 0.03 * acceleration
    if not plant.jointed:
        return 0.2 + 0.6 * fastest + 0.8 * speed
    return 0.5 * limits.rejoin_speed + 0.5 * speed + 0.3 * acceleration


@kernel
def update_confidence(state: State, network: Network, j: int, spread: float) -> None:
    gate, fit = state.joints[j].gate, network.outputs[j].fit
    doubt = spread / fit.precision if network.memory.settings[0].kind >= RLS else spread
    gate.confidence = clip((_CLUELESS - doubt) / (_CLUELESS - _SURE), 0.0, 1.0)
    if fit.updates < network.outputs[j].trust.vouched:
        gate.confidence = 1.0
    if gate.confidence < 0.5 and gate.share > 0.0:
        note(state, Event.UNSURE, j)


@kernel
def appraise_prediction(state: State, network: Network, j: int, error: float) -> None:
    """Judge a sample's a priori error, then grant or withdraw the joint's trust."""
    loop, gate, output = state.loop[0], state.joints[j].gate, network.outputs[j]
    trust, fit = output.trust, output.fit
    # Both ends of each change are under the same weights, so fast learning cannot flatter it.
    kept = 1.0 - 1.0 / _SWING
    most = 4.0 * gate.peak or np.inf  # one wild sample must not outweigh minutes of others
    swing = kept * trust.target_swing + output.sample.target - trust.last_target
    trust.target_swing = within(swing, most)
    trust.error_swing = within(kept * trust.error_swing + error - trust.last_error, most)
    if not fit.stuck:  # static friction hides whatever the model predicts
        trust.target_power += (trust.target_swing**2 - trust.target_power) / _MEMORY
        trust.error_power += (trust.error_swing**2 - trust.error_power) / _MEMORY
    trust.long_target_power += 0.004 * (trust.target_swing**2 - trust.long_target_power)
    trust.long_error_power += 0.004 * (trust.error_swing**2 - trust.long_error_power)

    gate.plain_samples += gate.share == 0.0 and loop.duty.commanding
    # Measurement noise reaches the prediction, but not the learned term.
    size = max(fit.power, 0.1 * gate.peak**2)
    floor = _NEGLIGIBLE * size + min(3.0 * output.change.usual_noise, 0.01 * size)
    opposed = gate.rest_power > _HARMS * gate.effect_power + floor
    trust.opposed = trust.opposed + 1 if opposed else 0
    if trust.opposed > 2 * _MEMORY:  # longer than a transient lingers
        _bench(gate, (_LONG if loop.setup.beside else _FIRST_BENCH) * loop.setup.hop)
    if trust.error_power > _HARMS * trust.target_power + floor:
        if gate.share > 0.0:
            note(state, Event.HARMFUL, j)
        elif fit.updates > 10 * _EVIDENCE:  # a young model is expected to be wrong
            note(state, Event.MISTAKEN, j)
        trust.trusted = 0.0
    elif trust.error_power < _HELPS * trust.target_power and fit.updates >= _EVIDENCE:
        trust.trusted = 1.0


@inlined
def _bench(gate: Gate, least: float) -> None:
    """Go without the correction for a while, and for twice as long if it soon harms again."""
    if gate.benched_for <= 0.0:
        gate.benched_for = gate.bench = clip(2.0 * gate.bench, least, 16.0 * least)


@inlined
def appraise_correction(state: State, j: int, effect: float, dt: float) -> None:
    """Follow the command beyond the nominal one, with and without the whole learned term."""
    loop, joint = state.loop[0], state.joints[j]
    gate, hop, rest = joint.gate, loop.setup.hop, effect - joint.forward.value
    held = joint.stall.blocked or joint.stall.strained
    if loop.clock.restarted or held or not loop.duty.commanding:
        gate.effect_low = gate.effect_mean = effect
        gate.rest_low = gate.rest_mean = rest
    quick, slow = blend(dt, 0.5 * hop), blend(dt, _SWING * hop)
    gate.effect_low += quick * (effect - gate.effect_low)
    gate.effect_mean += slow * (effect - gate.effect_mean)
    gate.rest_low += quick * (rest - gate.rest_low)
    gate.rest_mean += slow * (rest - gate.rest_mean)
    memory = blend(dt, _MEMORY * hop)
    gate.effect_power += memory * ((gate.effect_low - gate.effect_mean) ** 2 - gate.effect_power)
    gate.rest_power += memory * ((gate.rest_low - gate.rest_mean) ** 2 - gate.rest_power)
    if gate.share < 0.5 or gate.benched_for > 0.0:  # only an applied correction can be opposed
        gate.effect_power = gate.rest_power = 0.0
    if gate.benched_for > 0.0:
        gate.benched_for -= dt
        note(state, Event.HARMFUL, j)
    else:
        gate.bench *= 1.0 - blend(dt, _LONG * hop)
    if _needs_baseline(loop):
        _compare_with_plain(gate, joint.target.error, hop, dt)


@inlined
def _needs_baseline(loop: Loop) -> bool:
    """On other interfaces the nominal command is the reference itself."""
    return loop.setup.beside and loop.setup.plant.carries_load


@inlined
def _compare_with_plain(gate: Gate, error: float, hop: float, dt: float) -> None:
    """Another controller may have a feed-forward of its own, which a right model would double."""
    gate.error_power += blend(dt, _MEMORY * hop) * (error**2 - gate.error_power)
    if gate.share == 0.0:
        remembered = gate.plain_error_power * (1.0 - blend(dt, 0.2 * _LONG * hop))
        gate.plain_error_power = max(remembered, gate.error_power)
    elif gate.error_power > 4.0 * gate.plain_error_power > 0.0:
        _bench(gate, _LONG * hop)


@inlined
def _wanted_share(loop: Loop, gate: Gate, output: Output) -> float:
    allowed = loop.setup.correcting and not (loop.setup.beside and loop.halt.cause != Cause.RUNNING)
    allowed &= gate.benched_for <= 0.0
    allowed &= gate.plain_samples >= _FIRST_BENCH or not _needs_baseline(loop)
    return gate.confidence * output.trust.trusted if allowed else 0.0
