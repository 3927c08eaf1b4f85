"""One joint's part of the screen: its velocity, and readings that a driver only repeats."""

import numpy as np

from amn_control.control.step.maths import blend, clip, usable, wrap
from amn_control.control.step.state import Cause, Joint, Loop, Sensed
from amn_control.jit import inlined

LONGEST_REPEAT = 0.25  # s for which a slow driver may repeat a reading
_ESTIMATOR_BANDWIDTH = 250.0  # rad/s
_MEMORY = 0.02  # per sample, of the noise statistics
_FLUTTER = 0.5  # of the steps turn round in white noise (2/3), but not in an encoder's dither
_COUNTS = 3.0  # a joint that moved this many in one reading does not stop dead by itself...
_SLOW = 0.02  # ...unless it was slower than this, in rad/s
_RESTING = 1e-4  # rad/s: a reported velocity below this agrees with a position that stands
_TRAVEL_MEMORY = 1.0  # s over which reported and actual travel are compared
_AGREEMENTS = 10  # comparisons in a row that restore a driver's velocity


@inlined
def in_own_turn(joint: Joint, position: float) -> float:
    """A continuous joint's position, counted in the turn that it was last seen in."""
    if joint.limits.continuous:
        return joint.sensed.position + wrap(position - joint.sensed.position)
    return position


@inlined
def repeats(sensed: Sensed, position: float, velocity: float) -> bool:
    return position == sensed.reading and (velocity == sensed.reported or not usable(velocity))


@inlined
def accept(loop: Loop, joint: Joint, measured: float, reported: float, all_repeat: bool) -> None:
    setup, clock, sensed = loop.setup, loop.clock, joint.sensed
    sensed.last_position, sensed.last_velocity = sensed.position, sensed.velocity
    dt = max(clock.dt, 0.5 * setup.period) if clock.dt else setup.period
    repeated = clock.accepted > 0 and repeats(sensed, measured, reported)
    sensed.repeating = sensed.repeating + dt if repeated else 0.0
    # A coarse encoder on a joint that sticks looks the same, but hardly on all joints, or for long.
    swift = sensed.swift and all_repeat and sensed.repeating < 2.0 * LONGEST_REPEAT
    if repeated and (sensed.lively or swift or loop.halt.cause == Cause.FROZEN):
        _coast(loop, joint, dt)
        return

    position = in_own_turn(joint, measured) if clock.accepted else measured
    moved = position - (sensed.reading + sensed.turns) if not repeated else 0.0
    if clock.restarted and (clock.dt != 0.0 or clock.accepted == 0):
        sensed.estimate, sensed.estimate_velocity, sensed.estimate_acceleration = position, 0.0, 0.0
        moved = 0.0
    else:
        _estimate(sensed, position, dt + sensed.coasted, 0.3 if setup.plant.jointed else 0.7)
    if usable(reported) and setup.plant.jointed and not clock.restarted:
        _audit_velocity(joint, moved, reported, dt + sensed.coasted)
    believed = usable(reported) and sensed.doubts == 0
    velocity = reported if believed else sensed.estimate_velocity
    if not clock.restarted:
        weight = max(_MEMORY, 1.0 / clock.accepted)
        miss = abs(position - sensed.position - sensed.velocity * dt)
        change = abs(velocity - sensed.velocity)
        sensed.jitter += weight * (miss - sensed.jitter)
        sensed.velocity_jitter += weight * (change - sensed.velocity_jitter)
        sensed.flutter += _MEMORY * ((moved * sensed.moved < 0.0) - sensed.flutter)
    if moved != 0.0:
        sensed.resolution = min(sensed.resolution or np.inf, abs(moved))

    swift = abs(moved) > max(_COUNTS * sensed.resolution, _SLOW * dt)
    sensed.swift = swift and not believed and measured != 0.0
    moving = believed and abs(reported) > _RESTING
    noisy = sensed.flutter > _FLUTTER and measured != 0.0  # a parked base reports exactly zero
    sensed.lively = noisy or (moving and setup.plant.jointed)
    sensed.position, sensed.velocity, sensed.turns = position, velocity, position - measured
    sensed.reading, sensed.reported, sensed.moved, sensed.coasted = measured, reported, moved, 0.0


@inlined
def _coast(loop: Loop, joint: Joint, dt: float) -> None:
    """The reading is old. Taking the joint to follow its target keeps the feedback as it is."""
    sensed = joint.sensed
    sensed.coasted += dt
    if loop.duty.commanding:
        sensed.velocity = joint.target.velocity
    elif sensed.coasted > LONGEST_REPEAT:
        sensed.velocity = 0.0
    sensed.position += sensed.velocity * dt


@inlined
def _audit_velocity(joint: Joint, moved: float, reported: float, dt: float) -> None:
    """Some drivers report zero, or another unit. Compare with the distance that was covered."""
    sensed, kept = joint.sensed, 1.0 - blend(dt, _TRAVEL_MEMORY)
    sensed.travel = kept * sensed.travel + moved
    sensed.reported_travel = kept * sensed.reported_travel + reported * dt
    larger = max(abs(sensed.travel), abs(sensed.reported_travel))
    if larger > joint.limits.tolerance:
        agrees = abs(sensed.travel - sensed.reported_travel) < 0.5 * larger
        sensed.doubts = max(sensed.doubts - 1, 0) if agrees else _AGREEMENTS
        sensed.travel = sensed.reported_travel = 0.0


@inlined
def _estimate(sensed: Sensed, position: float, dt: float, fastest_pole: float) -> None:
    """A critically damped alpha-beta-gamma filter, which has no lag at constant acceleration."""
    pole = clip(1.0 / (1.0 + _ESTIMATOR_BANDWIDTH * dt), fastest_pole, 0.95)
    sensed.estimate += dt * (sensed.estimate_velocity + 0.5 * dt * sensed.estimate_acceleration)
    miss, rest = position - sensed.estimate, 1.0 - pole
    sensed.estimate += (1.0 - pole**3) * miss
    sensed.estimate_velocity += dt * sensed.estimate_acceleration
    sensed.estimate_velocity += 1.5 * rest * rest * (1.0 + pole) * miss / dt
    sensed.estimate_acceleration += rest**3 * miss / (dt * dt)
