"""The gate: what share of the learned term is applied, and its cap.

One test decides: a contest between the power of an error with the learned term and without it.
Feedback removes slow errors anyway, so both are taken of how the needed command swings. Along
the reference, that is what the feedback has to do now, against what it would have to do alone.
"""

import numpy as np

from amn_control.control.network.state import Contest, Network, Output
from amn_control.control.step.maths import blend, clip, usable, within
from amn_control.control.step.observer import take_over_load
from amn_control.control.step.pid import HEADROOM, hand_over
from amn_control.control.step.state import Cause, Event, Gate, Joint, Loop, State, note
from amn_control.jit import inlined, kernel

SLEW_TIME = 0.02  # s: by default the correction takes at least this long from zero to its limit
_FADE_IN, _FADE_OUT, _CARRY = 25.0, 3.0, 5.0  # hops
_SWING = 4.0  # hops: slower changes are the integrator's job
_MEMORY, _LONG_MEMORY = 25.0, 250.0  # samples
_HELPS, _HARMS = 0.7, 1.3  # power ratios; between them, the verdict stays as it is
_WRECKS = 3.0  # a ratio that needs no second look
_NEGLIGIBLE = 5e-4  # of the target's mean square
_EVIDENCE = 15  # updates before a new model can be trusted
_FAST = 0.2  # rejoin speeds, which part slow motion from fast
# The prediction's variance over the target's, where the fade starts and ends.
_SURE, _CLUELESS = 0.2, 1.0
_PROBATION = 0.5  # s after a start in which a saved model is dropped at once if...
_OPPOSED = 0.4  # ...the feedback cancels this much of it
_SWINGS = 2  # of a joint, and one more if it carries a load, that end the trust
_BASELINE, _BENCH = 75.0, 750.0  # hops to watch another controller alone; to leave it alone
_DOUBLED = 4.0  # times its tracking error's power


@kernel
def admit(state: State, network: Network, dt: float) -> None:
    """Set each joint's correction from its forward term."""
    loop, hop, widest = state.loop[0], state.loop[0].setup.hop, 0.0
    opposed, swings, moving = _opposed_at_start(state), 0, False
    for joint in state.joints:
        widest = max(widest, abs(joint.target.position))
        swings = max(swings, joint.watch.swings)
        moving |= joint.target.velocity != 0.0
    # The correction is the first suspect. The gains are to blame only if the swings go on.
    suspect = (
        swings >= (_SWINGS + loop.setup.plant.carries_load) and loop.halt.cause == Cause.RUNNING
    )
    for j in range(len(state.joints)):
        joint, output = state.joints[j], network.outputs[j]
        gate, limits, forward = joint.gate, joint.limits, joint.forward.value
        if opposed or not joint.forward.usable:
            note(state, Event.HARMFUL, j)
            gate.share = gate.carry = gate.correction = output.trust.trusted = (
                output.trust.vouched
            ) = 0.0
        if suspect and moving and gate.share > 0.0 and joint.watch.seconds > 2.0 * _PROBATION:
            note(state, Event.HARMFUL, j)
            output.trust.trusted = 0.0
        if not (loop.duty.commanding and output.trust.installed):
            _begin(loop, joint, output)
        gate.pace += blend(dt, _MEMORY * hop) * (abs(joint.target.velocity) - gate.pace)
        if loop.setup.plant.carries_load and not loop.setup.plant.jointed and limits.i > 0.0:
            absorb(gate, joint.forward.jump)  # a tuned loop answers a set-point step by itself

        cap = _cap(loop, joint, widest)
        before = within(gate.share * forward + gate.carry, cap)
        fade_in = dt / (_FADE_IN * hop) * (1.0 if limits.i > 0.0 else 0.5)
        change = _wanted_share(loop, joint, output) - gate.share
        gate.share += clip(change, -dt / (_FADE_OUT * hop), fade_in)
        gate.carry -= blend(dt, _CARRY * hop) * gate.carry
        gate.carry = within(gate.carry, abs(forward) + cap)
        after = within(gate.share * forward + gate.carry, cap)
        hand_over(joint, after - before)
        if joint.observer.active:
            take_over_load(joint.observer, after - before)
        rate = limits.slew if limits.slew < np.inf else max(cap, abs(gate.correction)) / SLEW_TIME
        if (not loop.duty.commanding and loop.setup.plant.carries_load) or loop.duty.taking_over:
            gate.correction = after
        gate.correction += within(after - gate.correction, rate * dt)
        if loop.setup.beside and loop.setup.plant.carries_load:
            _compare_with_other_controller(state, j, dt)


@inlined
def _opposed_at_start(state: State) -> bool:
    """A saved model holds the load from the first command. If it is another robot's, it pushes."""
    applied = against = 0.0
    for joint in state.joints:
        if joint.gate.on_probation and joint.watch.seconds < _PROBATION and joint.limits.p > 0.0:
            applied += joint.gate.correction**2 / joint.limits.p
            against -= joint.gate.correction * joint.pid.feedback / joint.limits.p
            against -= joint.limits.p * (0.1 * joint.limits.tolerance) ** 2  # too little to matter
    return state.loop[0].duty.commanding and against > _OPPOSED * applied > 0.0


@inlined
def _begin(loop: Loop, joint: Joint, output: Output) -> None:
    """A saved model applies from the start. One swapped in later must earn its share."""
    gate = joint.gate
    gate.peak, gate.benched_for, gate.confidence = max(gate.peak, output.place.peak), 0.0, 1.0
    if output.fit.updates < output.trust.vouched:
        gate.peak = max(gate.peak, abs(joint.forward.value))
    gate.on_probation = not (loop.duty.commanding or loop.setup.beside or loop.duty.taking_over)
    gate.on_probation &= loop.setup.plant.carries_load and loop.setup.plant.jointed
    # A servo does not fall meanwhile, so a model that asks too much of it at rest must wait.
    if loop.setup.plant.sets_pose and abs(joint.forward.value) > _cap(loop, joint, 0.0):
        output.trust.trusted = 0.0
    if loop.duty.commanding or loop.setup.beside:
        gate.share, gate.carry = 0.0, gate.correction
    else:
        gate.share, gate.carry = _wanted_share(loop, joint, output), 0.0
    output.trust.installed = True


@inlined
def admitted(loop: Loop, joint: Joint, output: Output, forward: float) -> float:
    """What the gate, as it is now, makes of another forward term."""
    gate = joint.gate
    if not (usable(forward) and output.trust.installed):
        return gate.correction
    return within(gate.share * forward + gate.carry, _cap(loop, joint, 0.0))


@inlined
def withhold(gate: Gate) -> None:
    gate.correction = 0.0


@inlined
def rest_gate(gate: Gate) -> None:
    """The plant is not ours to correct."""
    gate.correction = gate.share = gate.carry = 0.0


@inlined
def absorb(gate: Gate, jump: float) -> None:
    """Hide a jump of the forward term, for which the feedback was making up already."""
    gate.carry -= gate.share * jump


@inlined
def _allowed_by_motion(loop: Loop, joint: Joint, q: float, v: float, a: float) -> float:
    """Servos need mostly lead, so their cap is small at rest and grows with the motion."""
    plant = loop.setup.plant
    lead = (
        plant.cap_position * abs(q) + plant.cap_velocity * abs(v) + plant.cap_acceleration * abs(a)
    )
    return plant.cap * joint.limits.unit + lead


@inlined
def _cap(loop: Loop, joint: Joint, widest: float) -> float:
    limits, target = joint.limits, joint.target
    if limits.cap >= 0.0:
        return limits.cap
    cap = _allowed_by_motion(loop, joint, widest, target.velocity, target.acceleration)
    return min(cap + HEADROOM * joint.gate.peak, limits.high - limits.low)


@inlined
def note_target(
    loop: Loop, joint: Joint, target: float, predicted: float, q: float, v: float
) -> None:
    """Only a command that the model half expected may raise the cap."""
    beyond = min(abs(target), 2.0 * abs(predicted)) - _allowed_by_motion(loop, joint, q, v, 0.0)
    joint.gate.peak = max(joint.gate.peak, beyond)


@inlined
def treat_as_new(output: Output) -> None:
    output.trust.installed = False


@inlined
def distrust(output: Output) -> None:
    output.trust.trusted = 0.0


@inlined
def note_error(output: Output, target: float, error: float) -> None:
    """Remember a window, under the weights that the next one will meet."""
    output.trust.last_target, output.trust.last_error = target, error


@inlined
def _regime(joint: Joint, output: Output) -> Contest:
    return output.fast if joint.gate.pace > _FAST * joint.limits.rejoin_speed else output.slow


@kernel
def appraise(
    state: State, j: int, output: Output, target: float, error: float, doubt: float
) -> None:
    """Judge a window's a priori error. `doubt` is the variance that the model gives itself."""
    joint, trust, fit = state.joints[j], output.trust, output.fit
    gate, contest = joint.gate, _regime(joint, output)
    # Both ends of each change are under the same weights, so fast learning cannot flatter it.
    kept = 1.0 - 1.0 / _SWING
    most = 8.0 * np.sqrt(fit.power) or np.inf  # one wild sample must not outweigh minutes of others
    trust.target_swing = within(kept * trust.target_swing + target - trust.last_target, most)
    trust.error_swing = within(kept * trust.error_swing + error - trust.last_error, 2.0 * most)
    contest.plain += (trust.target_swing**2 - contest.plain) / _MEMORY
    contest.helped += (trust.error_swing**2 - contest.helped) / _MEMORY
    trust.long_target_power += (trust.target_swing**2 - trust.long_target_power) / _LONG_MEMORY
    trust.long_error_power += (trust.error_swing**2 - trust.long_error_power) / _LONG_MEMORY

    usual = max(contest.plain, trust.long_target_power, _NEGLIGIBLE * fit.power, 1e-200)
    gate.doubt += (min(doubt / usual, 2.0 * _CLUELESS) - gate.doubt) / _SWING**2
    gate.confidence = clip((_CLUELESS - gate.doubt) / (_CLUELESS - _SURE), 0.0, 1.0)
    gate.confidence = 1.0 if fit.updates < trust.vouched else gate.confidence
    if gate.confidence < 0.5 and gate.share > 0.0:
        note(state, Event.UNSURE, j)

    # Measurement noise reaches the prediction, but not the learned term.
    floor = _NEGLIGIBLE * fit.power + min(3.0 * output.change.usual_noise, 0.01 * fit.power)
    contest.losing = contest.losing + 1 if contest.helped > _HARMS * contest.plain + floor else 0
    if contest.losing > _MEMORY or contest.helped > _WRECKS * (contest.plain + floor):
        contest.harms = True
        if gate.share > 0.0:
            note(state, Event.HARMFUL, j)
        elif fit.updates > 10 * _EVIDENCE:  # a young model is expected to be wrong
            note(state, Event.MISTAKEN, j)
        other = output.slow if gate.pace > _FAST * joint.limits.rejoin_speed else output.fast
        if other.harms or other.helped >= _HELPS * other.plain:
            trust.trusted = trust.vouched = 0.0
    elif contest.helped < _HELPS * contest.plain and fit.updates >= _EVIDENCE:
        contest.harms, trust.trusted = False, 1.0


@inlined
def _compare_with_other_controller(state: State, j: int, dt: float) -> None:
    """It may have a feed-forward of its own, which a right model would double."""
    hop, gate, error = state.loop[0].setup.hop, state.joints[j].gate, state.joints[j].target.error
    gate.error_power += blend(dt, _MEMORY * hop) * (error**2 - gate.error_power)
    gate.benched_for = max(gate.benched_for - dt, 0.0)
    if gate.share == 0.0:
        remembered = gate.plain_error_power * (1.0 - blend(dt, 2.0 * _BASELINE * hop))
        gate.plain_error_power = max(remembered, gate.error_power)
        gate.plain_seconds += dt * (gate.pace > 0.0 or error == 0.0)
    elif gate.error_power > _DOUBLED * gate.plain_error_power > 0.0 and not gate.benched_for:
        # Each time that it harms again, it stays away for twice as long.
        gate.benched_for = gate.bench = max(2.0 * gate.bench, _BENCH * hop)
    if gate.benched_for:
        note(state, Event.HARMFUL, j)


@inlined
def _wanted_share(loop: Loop, joint: Joint, output: Output) -> float:
    setup, gate = loop.setup, joint.gate
    allowed = setup.correcting and not _regime(joint, output).harms
    if setup.beside:
        watched = gate.plain_seconds >= _BASELINE * setup.hop or not setup.plant.carries_load
        allowed &= watched and not gate.benched_for and loop.halt.cause == Cause.RUNNING
    return gate.confidence * output.trust.trusted if allowed else 0.0
