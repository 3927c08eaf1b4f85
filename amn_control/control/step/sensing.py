"""The screen: drops samples and stamps that cannot be right."""

import numpy as np

from amn_control.control.step.maths import LARGEST, usable
from amn_control.control.step.readings import LONGEST_REPEAT, accept, in_own_turn, repeats
from amn_control.control.step.state import Event, Loop, Sensed, State, note
from amn_control.jit import inlined, kernel

# Samples in a row that make an odd stamp, or an odd value, the new normal.
_PATIENCE = 3
# An all-zero sample is more likely a second publisher's than a real jump.
_PATIENCE_WITH_ZEROS = 12
_WARM_UP = 8  # samples before the usual jitter is known
_JITTERS = 12.0  # a wild sample misses its prediction by this many mean misses
_SLOW_PERIODS, _SLOW_SECONDS = 4.0, 0.015  # a state later than both is no mere jitter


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
def _wild_joint(state: State, since: float) -> int:
    """The first joint that could not have come to this state, or -1."""
    loop = state.loop[0]
    zeros = _all_zeros(state)
    for j in range(len(state.joints)):
        joint, given = state.joints[j], state.given[j]
        sensed = joint.sensed
        if repeats(sensed, given.position, given.velocity):
            continue
        moved = in_own_turn(joint, given.position) - sensed.position
        dt = since + sensed.coasted
        # Stopping dead is possible, and so is going on.
        miss = min(abs(moved), abs(moved - sensed.velocity * dt))
        if miss > _allowance(loop, sensed, dt):
            return j
        if zeros and abs(moved) > 2.0 * abs(sensed.velocity) * dt + 1e-9:
            return j
        room = 0.1 + 100.0 * dt + _JITTERS * sensed.velocity_jitter
        room += 5.0 if loop.clock.accepted <= _WARM_UP else 0.0
        measured = usable(given.velocity) and loop.setup.plant.jointed and sensed.doubts == 0
        if measured and abs(given.velocity - sensed.velocity) > room:
            return j
    return -1


@kernel
def _confirmed(state: State, dt: float) -> bool:
    """Whether enough odd samples have come in a row to be believed."""
    loop = state.loop[0]
    clock, agrees = loop.clock, True
    for j in range(len(state.joints)):
        sensed, given = state.joints[j].sensed, state.given[j]
        position = given.position
        jump = abs(position - sensed.position)
        agrees &= abs(position - given.suspect) <= _allowance(loop, sensed, dt) + 0.5 * jump
        given.suspect = position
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

    all_repeat = True
    for j in range(len(state.joints)):
        joint, given = state.joints[j], state.given[j]
        all_repeat &= repeats(joint.sensed, given.position, given.velocity)
        if joint.sensed.coasted > LONGEST_REPEAT and given.position != joint.sensed.reading:
            miss = in_own_turn(joint, given.position) - joint.sensed.position
            broken |= abs(miss) > _allowance(loop, joint.sensed, setup.period)

    late = dt > max(_SLOW_PERIODS * setup.period, _SLOW_SECONDS)
    clock.slow = clock.slow + 1 if late else 0
    clock.stale = clock.stale if dt == 0.0 else 0
    clock.rejected = clock.agreeing = 0
    clock.time = time if usable(time) else clock.time
    clock.dt, clock.restarted = dt, broken
    clock.breaks = clock.breaks + 1 if broken and dt != 0.0 and duty.commanding else 0
    for k in range(len(state.extra)):
        if usable(state.extra[k]):
            state.known_extra[k] = state.extra[k]
    for j in range(len(state.joints)):
        accept(loop, state.joints[j], state.given[j].position, state.given[j].velocity, all_repeat)
    clock.accepted += 1
    return True
