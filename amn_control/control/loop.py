"""The compiled entry points behind Controller. Each takes the State and Network in a Box."""

from typing import NamedTuple

import numpy as np

from amn_control.control.adaptation import adapt
from amn_control.control.law import apply_law, in_own_turn, write_stop
from amn_control.control.network_state import Network
from amn_control.control.sensing import sense, usable
from amn_control.control.state import (
    GIVEN_COMMAND,
    GIVEN_POSITION,
    GIVEN_VELOCITY,
    NOT_FINITE,
    POSITION,
    State,
    nominal_of,
    note,
)
from amn_control.jit import Box, compiled, contents, entry, kernel, spliced

# What `run` does, as bits.
COMMAND, OBSERVE, LEARN, STOP = 1, 2, 4, 8
# What it reports, as bits.
NO_COMMAND, CHORE = 1, 2


class Parts(NamedTuple):
    state: State
    network: Network
    # Rows that `run` reads one at a time: time, then positions, velocities, commands and extras.
    rows: np.ndarray
    errors: np.ndarray


@compiled
def boxed(parts: Parts) -> Box:
    return Box(parts)


@kernel
def _observe(state: State, time: float) -> bool:
    loop = state.loop[0]
    for j in range(len(state.joints)):
        if not usable(state.given[GIVEN_COMMAND, j]):
            note(state, NOT_FINITE, j)
            loop.stored = loop.blocks = 0  # what acted on the plant is unknown
            return False
    if not sense(state, time):
        return False
    for j in range(len(state.joints)):
        joint = state.joints[j]
        joint.command = in_own_turn(loop, joint, state.given[GIVEN_COMMAND, j])
        joint.steady = joint.command - nominal_of(loop.interface, joint.position, joint.velocity)
        joint.correction = joint.feedback = joint.share = joint.carry = joint.stalled_for = 0.0
        joint.rest_power = joint.effect_power = 0.0
        joint.blocked = False
    loop.commanding = loop.taking_over = False
    return True


@kernel
def _can_hold(state: State) -> bool:
    """Whether the first position command can be both the pose and within the limits."""
    for j in range(len(state.joints)):
        joint, position = state.joints[j], state.given[GIVEN_POSITION, j]
        if (
            not usable(position)
            or max(joint.low - position, position - joint.high) > joint.tolerance
        ):
            return False
    return True


@spliced
def _act(state: State, network: Network, actions: int, time: float) -> int:
    loop, own = state.loop[0], network.own[0]
    if actions & OBSERVE:
        loop.fresh = _observe(state, time)
    if actions & COMMAND:
        if loop.interface == POSITION and loop.accepted == 0 and not _can_hold(state):
            return NO_COMMAND
        loop.fresh = sense(state, time)
        if loop.fresh:
            apply_law(state, network)
        elif loop.taking_over or not loop.accepted:
            pass
        elif loop.rejected * loop.period > loop.gap or not loop.commanding:
            actions |= STOP
    if actions & STOP:
        write_stop(state, network, state.out)
    if actions & LEARN and loop.fresh:
        loop.fresh = False
        adapt(state, network)
    return CHORE * (own.chore != 0)


@entry
def run(box: Box, actions: int, time: float, rows: int) -> int:
    """Act on the sample in the State, or on each of the first `rows` of the Parts in turn.

    With rows, it returns how many it used: it pauses when there is a chore for Python.
    """
    state, network, table, errors = contents(box)
    joints = len(state.joints)
    for row in range(max(rows, 1)):
        if rows:
            time = table[row, 0]
            for j in range(joints):
                state.given[GIVEN_POSITION, j] = table[row, 1 + j]
                state.given[GIVEN_VELOCITY, j] = table[row, 1 + joints + j]
                state.given[GIVEN_COMMAND, j] = table[row, 1 + 2 * joints + j]
            for k in range(len(state.extra)):
                state.extra[k] = table[row, 1 + 3 * joints + k]
        accepted = state.loop[0].accepted
        report = _act(state, network, actions, time)
        if not rows:
            return report
        for j in range(joints):
            known = network.own[0].sampled and state.loop[0].accepted > accepted
            errors[row, j] = state.joints[j].prediction_error if known else np.nan
        if report & CHORE:
            return row + 1
    return rows
