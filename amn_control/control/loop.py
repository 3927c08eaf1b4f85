"""The compiled entry points behind Controller. Each takes the State and Network in a Box."""

from typing import NamedTuple

import numpy as np

from amn_control.control.adapt.update import adapt
from amn_control.control.adapt.windows import restart_windows
from amn_control.control.network.state import Chore, Network
from amn_control.control.step.gate import rest_gate
from amn_control.control.step.governor import rest_governor
from amn_control.control.step.law import apply_law, command_blind
from amn_control.control.step.maths import usable
from amn_control.control.step.observer import release
from amn_control.control.step.pid import adopt
from amn_control.control.step.sensing import sense
from amn_control.control.step.state import Event, State, note
from amn_control.jit import Box, compiled, entry, kernel, pointer_into, spliced
from amn_control.jit.boxes import address_of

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
def boxed(parts: Parts) -> tuple[Box, int]:
    box = Box(parts)
    return box, address_of(box)


@kernel
def _observe(state: State, network: Network, time: float) -> bool:
    loop = state.loop[0]
    for j in range(len(state.joints)):
        if not usable(state.given[j].command):
            note(state, Event.NOT_FINITE, j)
            restart_windows(state, network)  # what acted on the plant is unknown
            return False
    if not sense(state, time):
        return False
    for j in range(len(state.joints)):
        joint = state.joints[j]
        adopt(loop, joint, state.given[j].command)
        rest_gate(joint.gate)
        rest_governor(joint)
        release(joint)
    loop.duty.commanding = loop.duty.taking_over = loop.duty.guided = False
    return True


@kernel
def _can_hold(state: State) -> bool:
    """Whether the first position command can be both the pose and within the limits."""
    for j in range(len(state.joints)):
        joint, position = state.joints[j], state.given[j].position
        if (
            not usable(position)
            or max(joint.limits.low - position, position - joint.limits.high)
            > joint.limits.tolerance
        ):
            return False
    return True


@spliced
def _act(state: State, network: Network, actions: int, time: float) -> int:
    loop, own = state.loop[0], network.own[0]
    if actions & OBSERVE:
        loop.duty.unlearned = _observe(state, network, time)
    if actions & COMMAND:
        if loop.setup.plant.sets_pose and loop.clock.accepted == 0 and not _can_hold(state):
            return NO_COMMAND
        loop.duty.unlearned = sense(state, time)
        if loop.duty.unlearned:
            apply_law(state, network)
            loop.duty.commanding, loop.duty.taking_over = True, False
            loop.duty.guided = True
        elif loop.duty.taking_over or not loop.clock.accepted:
            pass
        else:
            time = loop.clock.rejected * loop.setup.period - loop.setup.gap
            actions |= STOP * (time > 0.0 or not loop.duty.commanding)
    if actions & STOP:
        loop.duty.braking_time = command_blind(state, network, max(time, 0.0))
    if actions & LEARN and loop.duty.unlearned:
        loop.duty.unlearned = False
        adapt(state, network)
    return CHORE * (own.chore != Chore.NOTHING)


@entry
def run(address: int, actions: int, time: float, rows: int) -> int:
    """Act on the sample in the State, or on each of the first `rows` of the Parts in turn.

    For STOP alone, `time` is how long states have been missing.

    With rows, it returns how many it used: it pauses when there is a chore for Python.
    """
    parts = pointer_into(address)
    state, network, table, errors = parts.state, parts.network, parts.rows, parts.errors
    joints = len(state.joints)
    for row in range(max(rows, 1)):
        if rows:
            time = table[row, 0]
            for j in range(joints):
                state.given[j].position = table[row, 1 + j]
                state.given[j].velocity = table[row, 1 + joints + j]
                state.given[j].command = table[row, 1 + 2 * joints + j]
            for k in range(len(state.extra)):
                state.extra[k] = table[row, 1 + 3 * joints + k]
        accepted = state.loop[0].clock.accepted
        report = _act(state, network, actions, time)
        if not rows:
            return report
        for j in range(joints):
            known = network.own[0].progress.sampled and state.loop[0].clock.accepted > accepted
            errors[row, j] = state.joints[j].prediction.error if known else np.nan
        if report & CHORE:
            return row + 1
    return rows
