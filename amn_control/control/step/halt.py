"""The stop: once it has a cause, the plant brakes and holds until the user resumes.

A plant that carries a load is held by the PID, around a reference that brakes. Any other needs
no feedback to stand, and gets none.
"""

import numpy as np

from amn_control.control.step import pid
from amn_control.control.step.governor import STALL_BAND
from amn_control.control.step.maths import clip, within
from amn_control.control.step.state import Cause, Joint, Loop, State
from amn_control.control.step.watch import judge
from amn_control.jit import inlined, kernel

_SLOW_STATES = 5  # in a row
_SHORTEST_BRAKING = 0.1  # s; braking a mere creep at the full rate would be a spike
_SOFTEST = 0.125  # of the loop's bandwidth, unless slow states ask for less
_TRIAL = 0.15  # s for which lowered gains are tried
_SLOW_LAG = 4.0  # periods of lag, counting the drive's, that gains are commonly tuned for
_STILL = 0.3  # s for which a servo must stand before its command eases
_EASING = 8.0  # 1/s, at which that easing gathers pace


def request_stop(loop: Loop) -> None:
    if loop.halt.cause == Cause.RUNNING:
        loop.halt.cause = Cause.REQUESTED


def end_stop(state: State) -> None:
    halt = state.loop[0].halt
    halt.cause, halt.anchored, halt.softening = Cause.RUNNING, False, 0.0
    for joint in state.joints:
        joint.hold.reversed = False


@kernel
def supervise(state: State, dt: float) -> None:
    """Stop for the first cause that any joint shows, and answer those that come after."""
    loop, widest = state.loop[0], 0.0
    halt, flipped = loop.halt, -1
    halt.softened_for += dt
    for j in range(len(state.joints)):
        commanded = state.joints[j].watch.commanded
        widest = max(widest, commanded.high, -commanded.low)
        flipped = j if state.joints[j].hold.reversed else flipped
    for j in range(len(state.joints)):
        joint = state.joints[j]
        cause = judge(loop, joint, widest, dt)
        if loop.clock.slow >= _SLOW_STATES and loop.setup.plant.jointed and cause == Cause.RUNNING:
            cause = Cause.SLOW_STATES
        if cause == Cause.RINGING:
            _soften(loop)
            cause = Cause.SLOW_STATES if loop.clock.slow > 1 else cause
        elif (
            halt.softening
            and loop.setup.plant.jointed
            and halt.softened_for > _TRIAL
            and _sinks(joint)
        ):
            halt.softening, halt.softened_for = max(2.0 * halt.softening - 1.0, 1e-9), 0.0
        # One joint that runs away throws the others about, so only the first is turned round.
        if cause == Cause.REVERSED and loop.setup.plant.carries_load and flipped in (-1, j):
            joint.hold.reversed, flipped, halt.anchored = not joint.hold.reversed, j, False
            if not loop.setup.plant.jointed:  # a loop that cannot fall gets no feedback at all
                halt.softening = 1.0
        graver = halt.cause == Cause.TOO_FAST and cause in (Cause.RINGING, Cause.REVERSED)
        graver |= cause == Cause.FROZEN and halt.cause != Cause.FROZEN and loop.setup.beside
        if cause != Cause.RUNNING and (halt.cause == Cause.RUNNING or graver):
            halt.cause, halt.joint, halt.anchored = cause, j, False


@inlined
def _sinks(joint: Joint) -> bool:
    """Whether the lowered gains are too weak for the joint's load."""
    error, limits = joint.target.error, joint.limits
    return abs(error) > limits.tolerance and error * joint.watch.speed < 0.0 and limits.p > 0.0


@inlined
def _soften(loop: Loop) -> None:
    """The gains that ring cannot hold the plant. Halve the bandwidth, or fit it to slow states."""
    halt, period = loop.halt, loop.setup.period
    if halt.softening == 0.0 or halt.softened_for > _TRIAL:
        fitting = _SLOW_LAG * period / loop.clock.dt if loop.clock.slow > 1 else 1.0
        bandwidth = min(max(0.5 * (1.0 - halt.softening), _SOFTEST), fitting, 1.0 - halt.softening)
        halt.softening, halt.softened_for, halt.anchored = 1.0 - bandwidth, 0.0, False


@inlined
def holds(loop: Loop) -> bool:
    """Whether a stop is ours to command. Without gains, the other controller has to hold a load."""
    setup, cause = loop.setup, loop.halt.cause
    helpless = setup.beside and setup.plant.carries_load and not setup.can_hold
    return cause == Cause.FROZEN or (cause != Cause.RUNNING and not helpless)


@inlined
def speed_to_brake(loop: Loop, joint: Joint) -> float:
    """The speed that the joint has and was meant to have. The feedback deals with any more."""
    meant = joint.target.velocity if loop.duty.commanding else joint.sensed.velocity
    return clip(joint.sensed.velocity, min(meant, 0.0), max(meant, 0.0)) * loop.setup.plant.jointed


@inlined
def braking_time(joint: Joint, speed: float) -> float:
    return max(abs(speed) / joint.limits.braking, _SHORTEST_BRAKING)


@inlined
def braked(origin: float, speed: float, duration: float, time: float) -> tuple[float, float, float]:
    """Position, velocity and acceleration. All joints share a duration, so the path is straight."""
    if time >= duration:
        return origin + 0.5 * speed * duration, 0.0, 0.0
    slowing = speed / duration
    return origin + (speed - 0.5 * slowing * time) * time, speed - slowing * time, -slowing


@kernel
def brake(state: State, dt: float) -> bool:
    """Replace the given reference by the stop's. Return whether that begins anew in this step."""
    loop = state.loop[0]
    halt = loop.halt
    anew = not (halt.anchored and loop.duty.commanding) or loop.clock.breaks == 1
    halt.seconds += dt
    if anew:
        halt.anchored, halt.seconds, halt.duration = True, 0.0, 0.0
        for joint in state.joints:
            _anchor(loop, joint)
            halt.duration = max(halt.duration, braking_time(joint, joint.hold.speed))
    for j in range(len(state.joints)):
        joint, reference = state.joints[j], state.reference
        if loop.setup.plant.sets_pose and halt.seconds > halt.duration:
            _ease(loop, joint, dt)
        motion = braked(joint.hold.origin, joint.hold.speed, halt.duration, halt.seconds)
        reference[0, j], reference[1, j], reference[2, j] = motion
    return anew


@inlined
def _anchor(loop: Loop, joint: Joint) -> None:
    plant, duty, hold, position = loop.setup.plant, loop.duty, joint.hold, joint.sensed.position
    ours = duty.commanding or duty.taking_over
    hold.speed, hold.still, hold.eased = speed_to_brake(loop, joint), 0.0, 0.0
    hold.slack = abs(joint.pid.resting)
    if plant.sets_pose:
        hold.origin = joint.pid.command if ours else position
        held = joint.stall.seconds > _SHORTEST_BRAKING and loop.halt.cause != Cause.FROZEN
        if held and duty.commanding:  # it must not jump ahead when it is let go
            hold.origin = position + within(
                hold.origin - position, hold.slack + 0.2 * joint.limits.tolerance
            )
    elif plant.sets_speed:
        hold.origin = position * plant.jointed
        hold.speed = joint.pid.command * (ours and plant.jointed)
    elif duty.commanding:
        usual = joint.stall.anchor_error
        error = usual + within(joint.target.error - usual, 0.2 * joint.limits.tolerance)
        error *= plant.jointed and not loop.setup.beside
        hold.origin = position + error
        wild = hold.reversed or loop.halt.softening > 0.0 or loop.halt.cause == Cause.TOO_FAST
        disturbed = joint.stall.strained or joint.stall.blocked or not joint.watch.calm
        if disturbed or wild or loop.setup.beside or joint.sensed.repeating > 0.0:
            pid.keep_only_support(loop, joint, error, wild)
    else:
        hold.origin = position


@inlined
def _ease(loop: Loop, joint: Joint, dt: float) -> None:
    """Bring the command to a servo that stands far from it, so that it cannot jump back.

    If the joint gives way, it was bearing a load, and the easing ends.
    """
    hold, tolerance, position = joint.hold, joint.limits.tolerance, joint.sensed.position
    slack = hold.origin + 0.5 * hold.speed * loop.halt.duration - position
    hold.still += dt
    if abs(position - hold.mark) > STALL_BAND * tolerance:
        hold.slack = abs(slack) if hold.eased else hold.slack
        hold.mark, hold.still, hold.eased = position, 0.0, 0.0
    begins = hold.still > _STILL and abs(slack) > hold.slack + tolerance
    if (begins or hold.eased) and joint.sensed.coasted == 0.0:
        pace = tolerance + _EASING * hold.eased
        step = clip(abs(slack) - 0.5 * tolerance, 0.0, min(pace, joint.limits.rate) * dt)
        hold.origin -= np.copysign(step, slack)
        hold.eased, hold.slack = (hold.eased + step) * (step > 0.0), 0.0
