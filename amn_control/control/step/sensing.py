"""The screen: drops samples and stamps that cannot be right, and estimates missing velocities."""

import numpy as np

from amn_control.control.step.maths import LARGEST, clip, usable, wrap
from amn_control.control.step.state import Event, Joint, Loop, Sensed, State, note
from amn_control.jit import inlined, kernel

# Samples in a row that make an odd stamp, or an odd value, the new normal.
_PATIENCE = 3
# An all-zero sample is more likely a second publisher's than a real jump.
_PATIENCE_WITH_ZEROS = 12
_WARM_UP = 8  # samples before the usual jitter is known
_JITTERS = 12.0  # a wild sample misses its prediction by this many mean misses
_ESTIMATOR_BANDWIDTH = 250.0  # rad/s


@inlined
def in_own_turn(joint: Joint, position: float) -> float:
    """A continuous joint's position, counted in the turn that it was last seen in."""
    if joint.limits.continuous:
        return joint.sensed.position + wrap(position - joint.sensed.position)
    return position


@inlined
def _allowance(loop: Loop, sensed: Sensed, dt: float) -> float:
    """How far a position may be from its prediction: noise, plus any real acceleration."""
    plant = loop.setup.plant
    physical = plant.jump + plant.jump_share * abs(sensed.position)
    physical += (plant.jump_speed + plant.jump_acceleration * dt) * dt
    if loop.clock.accepted <= _WARM_UP:
        physical += np.inf if plant.jump_share else 0.25
    return physical + _JITTERS * sensed.jitter


@inlined
def _all_zeros(state: State) -> bool:
    zeros = len(state.joints) > 1 and state.loop[0].setup.plant.jointed
    for j in range(len(state.joints)):
        zeros &= state.given[j].position == 0.0
    return zeros


@kernel
def _wild_joint(state: State, dt: float) -> int:
    """The first joint that could not have come to this state, or -1."""
    loop = state.loop[0]
    zeros = _all_zeros(state)
    for j in range(len(state.joints)):
        joint, given = state.joints[j], state.given[j]
        sensed = joint.sensed
        moved = in_own_turn(joint, given.position) - sensed.position
        # Stopping dead is possible, and so is going on.
        miss = min(abs(moved), abs(moved - sensed.velocity * dt))
        if miss > _allowance(loop, sensed, dt):
            return j
        if zeros and abs(moved) > 2.0 * abs(sensed.velocity) * dt + 1e-9:
            return j
        room = 0.1 + 100.0 * dt + _JITTERS * sensed.velocity_jitter
        room += 5.0 if loop.clock.accepted <= _WARM_UP else 0.0
        measured = usable(given.velocity) and loop.setup.plant.jointed
        if measured and abs(given.velocity - sensed.velocity) > room:
            return j
    return -1


@kernel
def _confirmed(state: State, dt: float) -> bool:
    """Whether enough odd samples have come in a row to be believed."""
    loop = state.loop[0]
    clock, agrees = loop.clock, True
    for j in range(len(state.joints)):
        sensed, position = state.joints[j].sensed, state.given[j].position
        jump = abs(position - sensed.position)
        agrees &= abs(position - sensed.suspect) <= _allowance(loop, sensed, dt) + 0.5 * jump
        sensed.suspect = position
    clock.agreeing = clock.agreeing + 1 if agrees else 1
    if _all_zeros(state):
        return clock.agreeing >= _PATIENCE_WITH_ZEROS
    return clock.agreeing >= _PATIENCE or clock.rejected >= 2 * _PATIENCE


@kernel
def sense(state: State, time: float) -> bool:
    """Take in the given sample. False, with the state as it was, if it must not be used."""
    loop = state.loop[0]
    setup, clock, duty = loop.setup, loop.clock, loop.duty
    clock.steps += 1
    for j in range(len(state.joints)):
        if not usable(state.given[j].position):
            note(state, Event.NOT_FINITE, j)
            clock.rejected += 1
            return False

    dt, broken = time - clock.time, clock.accepted == 0 or duty.taking_over
    if clock.accepted == 0:
        dt = setup.period
    elif not (1e-3 * setup.period < dt < LARGEST):
        note(state, Event.STAMP, -1)
        clock.stale += 1
        if clock.stale < _PATIENCE and not duty.taking_over:
            return False
        dt, broken = 0.0, True
    elif dt > setup.gap:
        broken = True

    if clock.accepted > 0:
        span = max(dt, setup.period)
        # Whoever had the plant until now may have moved it.
        wild = -1 if duty.taking_over and not _all_zeros(state) else _wild_joint(state, span)
        if wild >= 0 and not _confirmed(state, span):
            note(state, Event.WILD, wild)
            clock.rejected += 1
            return False
        if dt > setup.gap:
            note(state, Event.GAP, -1)
        # A jump that held up is real, but says nothing about the dynamics.
        broken |= wild >= 0 and setup.plant.jointed

    clock.stale = clock.stale if dt == 0.0 else 0
    clock.rejected = clock.agreeing = 0
    clock.time = time if usable(time) else clock.time
    clock.dt, clock.restarted = dt, broken
    clock.breaks = clock.breaks + 1 if broken and dt != 0.0 and duty.commanding else 0
    for k in range(len(state.extra)):
        if usable(state.extra[k]):
            state.known_extra[k] = state.extra[k]
    for j in range(len(state.joints)):
        _accept(loop, state.joints[j], state.given[j].position, state.given[j].velocity)
    clock.accepted += 1
    return True


@inlined
def _accept(loop: Loop, joint: Joint, measured: float, velocity: float) -> None:
    setup, clock, sensed = loop.setup, loop.clock, joint.sensed
    position = in_own_turn(joint, measured) if clock.accepted else measured
    sensed.last_position, sensed.last_velocity = sensed.position, sensed.velocity
    dt = max(clock.dt, 0.5 * setup.period) if clock.dt else setup.period
    if clock.restarted and (clock.dt != 0.0 or clock.accepted == 0):
        sensed.estimate, sensed.estimate_velocity, sensed.estimate_acceleration = position, 0.0, 0.0
    else:
        _estimate(sensed, position, dt, 0.3 if setup.plant.jointed else 0.7)
    if not usable(velocity):
        velocity = sensed.estimate_velocity
    if not clock.restarted:
        weight = max(0.02, 1.0 / clock.accepted)
        miss = abs(position - sensed.position - sensed.velocity * dt)
        change = abs(velocity - sensed.velocity)
        sensed.jitter += weight * (miss - sensed.jitter)
        sensed.velocity_jitter += weight * (change - sensed.velocity_jitter)
    sensed.position, sensed.velocity, sensed.turns = position, velocity, position - measured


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
