"""The governor: keeps the reference within reach, so that nothing lurches.

The loop tracks `target = wanted - offset`. After a break in the states, a large reference step
or an obstruction, the offset takes up the difference and then glides to zero.
"""

import numpy as np

from amn_control.control.step.maths import blend, clip, usable, within, wrap
from amn_control.control.step.pid import confine_integral, lean_of
from amn_control.control.step.readings import in_own_turn
from amn_control.control.step.state import Event, Joint, Loop, State, note
from amn_control.jit import inlined, kernel

_STEP = 2.0  # tolerances: a larger jump of the reference is approached gently
_SPENT = 4.0  # tolerances of error at which a stalled servo has tried all that it has
_SAG = 8.0  # tolerances: the most error that can count as usual
STALL_BAND = 0.04  # tolerances: a joint that stays within this has stalled
_PATIENCE = 2.0  # s that a stalled joint may be pushed short of saturation
_GLIDE_BANDWIDTH = 16.0  # rad/s
_GLIDE_ACCELERATION = 4.0  # rejoin speeds per second
_STANDING = 0.01  # m/s or rad/s: a base that is slower than this stands
_DEAD_BAND = 0.15  # m/s or rad/s: the most that a standing base is given to get it going
_BASE_LEAN = 0.1  # of the speed asked for: what a blocked base is given beyond it


@kernel
def govern(state: State, anew: bool) -> None:
    """Turn the reference into each joint's target. `anew`: it is a stop's, and starts here."""
    loop = state.loop[0]
    setup, clock, plant = loop.setup, loop.clock, loop.setup.plant
    dt, stopped = min(clock.dt, setup.gap), loop.halt.anchored
    stands = plant.sets_speed and not plant.jointed
    for joint in state.joints:
        stands &= abs(joint.sensed.position) < _STANDING + 2.0 * joint.sensed.jitter
    for j in range(len(state.joints)):
        joint = state.joints[j]
        target = joint.target
        jump, target.step, target.rejoined = _take_reference(state, j), 0.0, False
        if anew or (stopped and not plant.carries_load):
            target.offset = target.offset_velocity = target.jerk = 0.0
            target.acceleration = target.wanted_acceleration
            joint.stall.blocked = joint.stall.strained = False
            _anchor(joint)
        elif plant.jointed:
            largest = _STEP * joint.limits.tolerance
            target.allowance = min(
                target.allowance + joint.limits.top_speed * setup.period, largest
            )
            if not loop.duty.commanding:
                _start(loop, joint)
            elif clock.breaks == 1:  # more are a slow stream, to be controlled
                _rejoin(joint, joint.stall.usual_error)
            elif abs(jump) > target.allowance:
                target.offset += jump
            else:
                target.step, target.allowance = jump, target.allowance - abs(jump)
            _glide(joint, dt if clock.dt else setup.period)
            _watch_for_obstruction(loop, joint, dt)
        else:
            target.acceleration = target.wanted_acceleration
            target.step = jump if loop.duty.commanding else 0.0
            _watch_base(joint, stands, dt)
        target.usual_step += 0.1 * (abs(target.step) - target.usual_step)
        if joint.stall.blocked:
            note(state, Event.BLOCKED, j)
        target.error = _error(joint)
        target.position = joint.sensed.position + target.error
        target.velocity = target.wanted_velocity - target.offset_velocity


@inlined
def rest_governor(joint: Joint) -> None:
    """Another controller has the plant."""
    joint.stall.seconds, joint.stall.blocked = 0.0, False


@inlined
def anchor_integral(joint: Joint) -> None:
    joint.stall.anchor_integral = joint.pid.integral + joint.observer.load


@inlined
def _take_reference(state: State, j: int) -> float:
    """Return how far the reference jumped."""
    loop, joint, reference = state.loop[0], state.joints[j], state.reference
    limits, target, plant, dt = joint.limits, joint.target, loop.setup.plant, loop.clock.dt
    position, velocity, acceleration = reference[0, j], reference[1, j], reference[2, j]
    here = joint.sensed.position
    if not usable(position):
        note(state, Event.BAD_REFERENCE, j)
        held = target.wanted if loop.duty.commanding else here
        is_speed = plant.sets_speed and not plant.jointed
        position, velocity, acceleration = 0.0 if is_speed else held, 0.0, 0.0
    if not limits.lower <= position <= limits.upper:
        # A joint that rests beyond its limit may stay there.
        position = clip(position, min(limits.lower, here), max(limits.upper, here))
        velocity = acceleration = 0.0
    velocity = velocity if usable(velocity) else 0.0
    acceleration = acceleration if usable(acceleration) else 0.0
    jump = position - target.wanted - 0.5 * (velocity + target.wanted_velocity) * dt
    if dt == 0.0 and abs(jump - velocity * loop.setup.period) < abs(jump):
        jump -= velocity * loop.setup.period  # the stamps stand, but the reference goes on
    # Filtered over the time that it is used to look ahead, a step in acceleration at most doubles.
    change, lead = acceleration - target.wanted_acceleration, loop.timing.delay + loop.setup.period
    target.jerk += (change - target.jerk * dt) / (lead + dt)
    target.jerk *= not loop.clock.restarted
    target.wanted, target.wanted_velocity = position, velocity
    target.wanted_acceleration = acceleration
    return wrap(jump) if limits.continuous else jump


@inlined
def _error(joint: Joint) -> float:
    error = joint.target.wanted - joint.target.offset - joint.sensed.position
    return wrap(error) if joint.limits.continuous else error


@inlined
def _start(loop: Loop, joint: Joint) -> None:
    target, stall = joint.target, joint.stall
    target.offset = target.offset_velocity = stall.usual_error = 0.0
    target.allowance = _STEP * joint.limits.tolerance
    sets_pose = loop.setup.plant.sets_pose
    if loop.setup.beside:
        if sets_pose and loop.duty.taking_over:
            target.offset = (
                _error(joint) + joint.sensed.position - in_own_turn(joint, joint.pid.command)
            )
    elif sets_pose or abs(_error(joint)) > target.allowance:
        target.offset = _error(joint)
        if not sets_pose:
            _rejoin(joint, 0.0)
    stall.blocked = stall.strained = False
    stall.anchor_error, stall.anchor_integral = 0.0, joint.pid.integral
    _anchor(joint)


@inlined
def _rejoin(joint: Joint, error: float) -> None:
    """Move the target to the joint, leaving only this error."""
    target, speed = joint.target, joint.limits.rejoin_speed
    target.offset, target.rejoined = 0.0, True
    target.offset = _error(joint) - error
    slowest, fastest = min(target.wanted_velocity, 0.0), max(target.wanted_velocity, 0.0)
    kept = clip(joint.sensed.velocity, slowest - speed, fastest + speed)  # any more is braked
    target.offset_velocity = target.wanted_velocity - kept
    if abs(target.offset) < STALL_BAND * joint.limits.tolerance and not joint.stall.blocked:
        target.offset = target.offset_velocity = 0.0


@inlined
def _glide(joint: Joint, dt: float) -> None:
    target, speed = joint.target, joint.limits.rejoin_speed
    target.acceleration = target.wanted_acceleration
    if abs(target.offset) + abs(target.offset_velocity) < 1e-9:
        target.offset = target.offset_velocity = 0.0
        return
    bandwidth = min(_GLIDE_BANDWIDTH, 0.5 / dt)
    shortfall = within(-0.25 * bandwidth * target.offset, speed) - target.offset_velocity
    acceleration = within(bandwidth * shortfall, _GLIDE_ACCELERATION * speed)
    target.offset_velocity += acceleration * dt
    target.offset += target.offset_velocity * dt
    target.acceleration -= acceleration


@inlined
def _anchor(joint: Joint) -> None:
    stall = joint.stall
    stall.anchor, stall.seconds, stall.owed = joint.sensed.position, 0.0, 0.0
    if not stall.strained and joint.watch.calm:
        stall.anchor_error, stall.anchor_integral = (
            stall.usual_error,
            joint.pid.integral + joint.observer.load,
        )
        stall.was_saturated = False


@inlined
def _watch_for_obstruction(loop: Loop, joint: Joint, dt: float) -> None:
    """Let the PID try all that it has on a stalled joint, then only lean on the obstacle."""
    plant, limits, target = loop.setup.plant, joint.limits, joint.target
    stall, pid, tolerance = joint.stall, joint.pid, limits.tolerance
    excess = _error(joint) - stall.anchor_error
    if abs(joint.sensed.position - stall.anchor) > STALL_BAND * tolerance:
        if stall.blocked:
            confine_integral(pid, stall.anchor_integral, 0.0)
            _rejoin(joint, stall.anchor_error)
            stall.blocked = stall.strained = False
        _anchor(joint)
    stall.seconds += dt
    stall.owed += pid.command * dt

    lean = lean_of(loop, joint)
    if stall.blocked:
        target.offset = 0.0
        excess = _error(joint) - stall.anchor_error
        push = within(excess, 0.5 * tolerance)
        target.offset, target.acceleration = excess - push, 0.0
        leaning = 0.5 * limits.rejoin_speed * push / tolerance
        target.offset_velocity = target.wanted_velocity - leaning
        # A velocity drive may add up its commands, so it is probed to and fro, and owed nothing.
        if abs(stall.owed) > 0.5 * tolerance or stall.probe == 0.0:
            stall.probe = -np.copysign(limits.rejoin_speed, stall.owed)
        confine_integral(pid, stall.anchor_integral, lean)
        return

    stalled, far = stall.seconds > 0.05, abs(excess) > tolerance
    stall.was_saturated |= pid.saturated
    wound = abs(pid.integral - stall.anchor_integral) > 2.0 * lean
    spent = pid.saturated if plant.carries_load else abs(excess) > _SPENT * tolerance
    spent &= stall.seconds > 0.2
    if plant.sets_speed:
        pushing = abs(pid.command) > 0.5 * limits.rejoin_speed
        spent = stalled and pushing and abs(stall.owed) > _SPENT * tolerance
    stall.blocked = spent or ((far or wound) and stall.seconds > _PATIENCE)
    stall.strained = far and (stall.strained or stalled or pid.saturated)
    closing = joint.sensed.velocity - target.wanted_velocity + target.offset_velocity
    if stall.strained and closing * np.sign(excess) > limits.rejoin_speed:
        if stall.was_saturated or not plant.carries_load:
            confine_integral(pid, stall.anchor_integral, 0.0)
        _rejoin(joint, stall.anchor_error)
        stall.strained = False
    if not stall.strained and joint.watch.calm:
        stall.usual_error += blend(dt, 0.3) * (_error(joint) - stall.usual_error)
        # Sag and a servo's lag are usual. With an integrator on the effort, no large error is.
        most = tolerance if plant.carries_load and limits.i > 0.0 else _SAG * tolerance
        stall.usual_error = within(stall.usual_error, most)


@inlined
def _watch_base(joint: Joint, stands: bool, dt: float) -> None:
    """A base that stands while told to move is blocked, and must not store up speed."""
    stall, asked = joint.stall, abs(joint.target.wanted)
    stalled = stands and asked > 4.0 * abs(joint.sensed.position)
    stall.seconds = stall.seconds + dt if stalled else 0.0
    stall.blocked = stall.seconds > 0.5 * _PATIENCE
    if stall.blocked:
        confine_integral(joint.pid, 0.0, _BASE_LEAN * asked)
    elif stalled:
        confine_integral(joint.pid, 0.0, _DEAD_BAND)
