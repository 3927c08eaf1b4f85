"""Keeps the reference within reach, so that nothing lurches.

The loop tracks `target = wanted - offset`. After a break in the states, a large reference step
or an obstruction, the offset takes up the difference and then glides to zero.
"""

from typing import Any

import numpy as np

from amn_control.control.sensing import usable
from amn_control.control.state import (
    BAD_REFERENCE,
    BLOCKED,
    EFFORT,
    POSITION,
    PROCESS,
    TWIST,
    VELOCITY,
    State,
    blend,
    clip,
    note,
    wrap,
)
from amn_control.jit import inlined, kernel

_STEP = 4.0  # tolerances: a larger jump of the reference is approached gently
_STALL_BAND = 0.04  # tolerances: a joint that stays within this has stalled
_PATIENCE = 2.0  # s that a stalled joint may be pushed short of saturation
_GLIDE_BANDWIDTH = 16.0  # rad/s
_GLIDE_ACCELERATION = 4.0  # rejoin speeds per second
_STANDING = 0.01  # m/s or rad/s: a base that is slower than this stands


@kernel
def govern(state: State) -> None:
    """Turn the given reference into each joint's target and error."""
    loop = state.loop[0]
    dt = min(loop.dt, loop.gap)
    for j in range(len(state.joints)):
        joint = state.joints[j]
        jump = _take_reference(state, j)
        if loop.interface < TWIST:
            if not loop.commanding:
                _start(loop, joint)
            elif loop.breaks == 1:  # more are a slow stream, to be controlled
                _rejoin(joint, joint.usual_error)
            elif abs(jump) > _STEP * joint.tolerance:
                joint.offset += jump
            else:
                joint.withheld += joint.p * jump
            _glide(joint, dt if loop.dt else loop.period)
            _watch_for_obstruction(loop, joint, dt)
        else:
            joint.target_acceleration = joint.wanted_acceleration
            _watch_base(loop, joint, dt)
        if joint.blocked:
            note(state, BLOCKED, j)
        joint.error = _error(joint)
        joint.target = joint.position + joint.error
        joint.target_velocity = joint.wanted_velocity - joint.offset_velocity


@inlined
def _take_reference(state: State, j: int) -> float:
    """Return how far the reference jumped."""
    loop, joint, reference = state.loop[0], state.joints[j], state.reference
    position, velocity, acceleration = reference[0, j], reference[1, j], reference[2, j]
    if not usable(position):
        note(state, BAD_REFERENCE, j)
        held = joint.wanted if loop.commanding else joint.position
        position, velocity, acceleration = 0.0 if loop.interface == TWIST else held, 0.0, 0.0
    if not joint.lower <= position <= joint.upper:
        # A joint that rests beyond its limit may stay there.
        lower, upper = min(joint.lower, joint.position), max(joint.upper, joint.position)
        position, velocity, acceleration = clip(position, lower, upper), 0.0, 0.0
    velocity = velocity if usable(velocity) else 0.0
    acceleration = acceleration if usable(acceleration) else 0.0
    jump = position - joint.wanted - 0.5 * (velocity + joint.wanted_velocity) * loop.dt
    # Filtered over the time that it is used to look ahead, a step in acceleration at most doubles.
    change, lead = acceleration - joint.wanted_acceleration, loop.delay + loop.period
    joint.jerk += (change - joint.jerk * loop.dt) / (lead + loop.dt)
    joint.jerk *= not loop.restarted
    joint.wanted, joint.wanted_velocity = position, velocity
    joint.wanted_acceleration = acceleration
    return wrap(jump) if joint.continuous else jump


@inlined
def _error(joint: Any) -> float:
    error = joint.wanted - joint.offset - joint.position
    return wrap(error) if joint.continuous else error


@inlined
def _start(loop: Any, joint: Any) -> None:
    joint.offset = joint.offset_velocity = joint.usual_error = 0.0
    if loop.interface == POSITION and not loop.beside:
        joint.offset = _error(joint)
    joint.blocked = joint.strained = False
    _anchor(joint)


@inlined
def _rejoin(joint: Any, error: float) -> None:
    """Move the target to the joint, leaving only this error."""
    joint.offset = 0.0
    joint.offset = _error(joint) - error
    speed = joint.rejoin_speed
    slowest, fastest = min(joint.wanted_velocity, 0.0), max(joint.wanted_velocity, 0.0)
    kept = clip(joint.velocity, slowest - speed, fastest + speed)  # any more is braked
    joint.offset_velocity = joint.wanted_velocity - kept
    if abs(joint.offset) < _STALL_BAND * joint.tolerance and not joint.blocked:
        joint.offset = joint.offset_velocity = 0.0


@inlined
def _glide(joint: Any, dt: float) -> None:
    joint.target_acceleration = joint.wanted_acceleration
    if abs(joint.offset) + abs(joint.offset_velocity) < 1e-9:
        joint.offset = joint.offset_velocity = 0.0
        return
    bandwidth, speed = min(_GLIDE_BANDWIDTH, 0.5 / dt), joint.rejoin_speed
    shortfall = clip(-0.25 * bandwidth * joint.offset, -speed, speed) - joint.offset_velocity
    most = _GLIDE_ACCELERATION * speed
    acceleration = clip(bandwidth * shortfall, -most, most)
    joint.offset_velocity += acceleration * dt
    joint.offset += joint.offset_velocity * dt
    joint.target_acceleration -= acceleration


@inlined
def _anchor(joint: Any) -> None:
    joint.anchor, joint.stalled_for, joint.debt = joint.position, 0.0, 0.0
    if not joint.strained:
        joint.anchor_error, joint.anchor_integral = joint.usual_error, joint.integral
        joint.was_saturated = False


@inlined
def _watch_for_obstruction(loop: Any, joint: Any, dt: float) -> None:
    """Let the PID try all that it has on a stalled joint, then only lean on the obstacle."""
    error, tolerance = _error(joint), joint.tolerance
    excess = error - joint.anchor_error
    if abs(joint.position - joint.anchor) > _STALL_BAND * tolerance:
        if joint.blocked:
            joint.integral = joint.anchor_integral
            _rejoin(joint, joint.anchor_error)
            joint.blocked = joint.strained = False
        _anchor(joint)
    joint.stalled_for += dt
    joint.debt += joint.command * dt

    # What it takes to overcome static friction, and no more.
    lean = 0.15 * joint.high if joint.high < np.inf else max(0.5 * joint.peak, joint.p * tolerance)
    lean = abs(lean) if loop.interface == EFFORT else tolerance
    if joint.blocked:
        joint.offset = 0.0
        excess = _error(joint) - joint.anchor_error
        push = clip(excess, -0.5 * tolerance, 0.5 * tolerance)
        joint.offset = excess - push
        joint.offset_velocity = joint.wanted_velocity - 0.5 * joint.rejoin_speed * push / tolerance
        joint.target_acceleration = 0.0
        # A velocity drive may add up its commands, so it is probed to and fro, and owed nothing.
        if abs(joint.debt) > 0.5 * tolerance or joint.probe == 0.0:
            joint.probe = -np.copysign(joint.rejoin_speed, joint.debt)
        start = joint.anchor_integral
        joint.integral = clip(joint.integral, start - lean, start + lean)
        return

    stalled, far = joint.stalled_for > 0.05, abs(excess) > tolerance
    joint.was_saturated |= joint.saturated
    wound = abs(joint.integral - joint.anchor_integral) > 2.0 * lean
    spent = joint.saturated if loop.interface == EFFORT else abs(excess) > _STEP * tolerance
    spent &= joint.stalled_for > 0.2
    if loop.interface == VELOCITY:
        pushing = abs(joint.command) > 0.5 * joint.rejoin_speed
        spent = stalled and pushing and abs(joint.debt) > _STEP * tolerance
    joint.blocked = spent or ((far or wound) and joint.stalled_for > _PATIENCE)
    joint.strained = far and (joint.strained or stalled or joint.saturated)
    closing = (joint.velocity - joint.wanted_velocity + joint.offset_velocity) * np.sign(excess)
    if joint.strained and closing > joint.rejoin_speed:
        if joint.was_saturated or loop.interface != EFFORT:
            joint.integral = joint.anchor_integral
        _rejoin(joint, joint.anchor_error)
        joint.strained = False
    if not joint.strained:
        joint.usual_error += blend(dt, 0.3) * (_error(joint) - joint.usual_error)
        # Sag and a servo's lag are usual. With an integrator on the effort, no large error is.
        most = tolerance if loop.interface == EFFORT and joint.i > 0.0 else 2.0 * _STEP * tolerance
        joint.usual_error = clip(joint.usual_error, -most, most)


@inlined
def _watch_base(loop: Any, joint: Any, dt: float) -> None:
    """A base that stands while told to move is blocked, and must not store up speed."""
    standing = abs(joint.position) < _STANDING + 2.0 * joint.jitter
    stalled = loop.interface != PROCESS and standing and abs(joint.wanted) > 10 * _STANDING
    joint.stalled_for = joint.stalled_for + dt if stalled else 0.0
    joint.blocked = joint.stalled_for > 0.5 * _PATIENCE
    if joint.blocked:
        joint.integral = clip(joint.integral, -10 * _STANDING, 10 * _STANDING)
