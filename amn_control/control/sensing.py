"""Screens each state sample and its stamp, and estimates missing velocities."""

from typing import Any

import numpy as np

from amn_control.control.state import (
    GAP,
    GIVEN_POSITION,
    GIVEN_VELOCITY,
    NOT_FINITE,
    PROCESS,
    STAMP,
    TWIST,
    WILD,
    State,
    clip,
    note,
    wrap,
)
from amn_control.jit import inlined, kernel

# No sensor reads more, and nothing computed from less can overflow.
LARGEST = 1e15
# Samples in a row that make an odd stamp, or an odd value, the new normal.
_PATIENCE = 3
# An all-zero sample is more likely a second publisher's than a real jump.
_PATIENCE_WITH_ZEROS = 12
_WARM_UP = 8  # samples before the usual jitter is known
_JITTERS = 12.0  # a wild sample misses its prediction by this many mean misses
_ESTIMATOR_BANDWIDTH = 250.0  # rad/s


@inlined
def usable(value: float) -> bool:
    return abs(value) < LARGEST


@inlined
def _unwrapped(joint: Any, position: float) -> float:
    return joint.position + wrap(position - joint.position) if joint.continuous else position


@inlined
def _allowance(loop: Any, joint: Any, dt: float) -> float:
    """How far a position may be from its prediction: noise, plus any real acceleration."""
    if loop.interface == PROCESS:
        physical = 0.02 * abs(joint.position) if loop.accepted > _WARM_UP else np.inf
    elif loop.interface == TWIST:
        physical = 0.1 + 5.0 * dt
    else:
        physical = 0.002 + 50.0 * dt * dt
    if loop.accepted <= _WARM_UP:
        physical += 0.25
    return physical + _JITTERS * joint.jitter


@inlined
def _all_zeros(state: State) -> bool:
    zeros = len(state.joints) > 1 and state.loop[0].interface < TWIST
    for j in range(len(state.joints)):
        zeros &= state.given[GIVEN_POSITION, j] == 0.0
    return zeros


@kernel
def _wild_joint(state: State, dt: float) -> int:
    """The first joint that could not have come to this state, or -1."""
    loop = state.loop[0]
    zeros = _all_zeros(state)
    for j in range(len(state.joints)):
        joint, velocity = state.joints[j], state.given[GIVEN_VELOCITY, j]
        moved = _unwrapped(joint, state.given[GIVEN_POSITION, j]) - joint.position
        # Stopping dead is possible, and so is going on.
        miss = min(abs(moved), abs(moved - joint.velocity * dt))
        if miss > _allowance(loop, joint, dt):
            return j
        if zeros and abs(moved) > 2.0 * abs(joint.velocity) * dt + 1e-9:
            return j
        room = 0.1 + 100.0 * dt + _JITTERS * joint.velocity_jitter
        room += 5.0 if loop.accepted <= _WARM_UP else 0.0
        measured = usable(velocity) and loop.interface < TWIST
        if measured and abs(velocity - joint.velocity) > room:
            return j
    return -1


@kernel
def _confirmed(state: State, dt: float) -> bool:
    """Whether enough odd samples have come in a row to be believed."""
    loop = state.loop[0]
    agrees = True
    for j in range(len(state.joints)):
        joint, position = state.joints[j], state.given[GIVEN_POSITION, j]
        jump = abs(position - joint.position)
        agrees &= abs(position - joint.suspect) <= _allowance(loop, joint, dt) + 0.5 * jump
        joint.suspect = position
    loop.agreeing = loop.agreeing + 1 if agrees else 1
    if _all_zeros(state):
        return loop.agreeing >= _PATIENCE_WITH_ZEROS
    return loop.agreeing >= _PATIENCE or loop.rejected >= 2 * _PATIENCE


@kernel
def sense(state: State, time: float) -> bool:
    """Take in the given sample. False, with the state as it was, if it must not be used.

    Sets `dt`, which is 0 while the clock stands, and `restarted` after any break in the stream.
    """
    loop = state.loop[0]
    loop.steps += 1
    for j in range(len(state.joints)):
        if not usable(state.given[GIVEN_POSITION, j]):
            note(state, NOT_FINITE, j)
            loop.rejected += 1
            return False

    dt, broken = time - loop.time, loop.accepted == 0 or loop.taking_over
    if loop.accepted == 0:
        dt = loop.period
    elif not (1e-3 * loop.period < dt < LARGEST):
        note(state, STAMP, -1)
        loop.stale += 1
        if loop.stale < _PATIENCE and not loop.taking_over:
            return False
        dt, broken = 0.0, True
    elif dt > loop.gap:
        broken = True

    if loop.accepted > 0:
        span = max(dt, loop.period)
        # Whoever had the plant until now may have moved it.
        wild = -1 if loop.taking_over and not _all_zeros(state) else _wild_joint(state, span)
        if wild >= 0 and not _confirmed(state, span):
            note(state, WILD, wild)
            loop.rejected += 1
            return False
        if dt > loop.gap:
            note(state, GAP, -1)
        # A jump that held up is real, but says nothing about the dynamics.
        broken |= wild >= 0 and loop.interface < TWIST

    loop.stale = loop.stale if dt == 0.0 else 0
    loop.rejected = loop.agreeing = 0
    loop.time = time if usable(time) else loop.time
    loop.dt, loop.restarted = dt, broken
    loop.breaks = loop.breaks + 1 if broken and dt != 0.0 and loop.commanding else 0
    for k in range(len(state.extra)):
        if usable(state.extra[k]):
            state.known_extra[k] = state.extra[k]
    for j in range(len(state.joints)):
        _accept(
            loop, state.joints[j], state.given[GIVEN_POSITION, j], state.given[GIVEN_VELOCITY, j]
        )
    loop.accepted += 1
    return True


@inlined
def _accept(loop: Any, joint: Any, measured: float, velocity: float) -> None:
    position = _unwrapped(joint, measured) if loop.accepted else measured
    joint.last_position, joint.last_velocity = joint.position, joint.velocity
    dt = max(loop.dt, 0.5 * loop.period) if loop.dt else loop.period
    if loop.restarted and (loop.dt != 0.0 or loop.accepted == 0):
        joint.estimate, joint.estimate_velocity, joint.estimate_acceleration = position, 0.0, 0.0
    else:
        _estimate(joint, position, dt, 0.7 if loop.interface >= TWIST else 0.3)
    if not usable(velocity):
        velocity = joint.estimate_velocity
    if not loop.restarted:
        weight = max(0.02, 1.0 / loop.accepted)
        miss = abs(position - joint.position - joint.velocity * dt)
        joint.jitter += weight * (miss - joint.jitter)
        joint.velocity_jitter += weight * (abs(velocity - joint.velocity) - joint.velocity_jitter)
    joint.position, joint.velocity, joint.turns = position, velocity, position - measured


@inlined
def _estimate(joint: Any, position: float, dt: float, fastest_pole: float) -> None:
    """A critically damped alpha-beta-gamma filter, which has no lag at constant acceleration."""
    pole = clip(1.0 / (1.0 + _ESTIMATOR_BANDWIDTH * dt), fastest_pole, 0.95)
    joint.estimate += dt * (joint.estimate_velocity + 0.5 * dt * joint.estimate_acceleration)
    miss, rest = position - joint.estimate, 1.0 - pole
    joint.estimate += (1.0 - pole**3) * miss
    joint.estimate_velocity += dt * joint.estimate_acceleration
    joint.estimate_velocity += 1.5 * rest * rest * (1.0 + pole) * miss / dt
    joint.estimate_acceleration += rest**3 * miss / (dt * dt)
