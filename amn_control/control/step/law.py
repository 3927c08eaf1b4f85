"""One step's stages in order: command = nominal + PID + network(reference, one delay ahead)."""

import numpy as np

from amn_control.control.network.state import Network
from amn_control.control.step import feedforward, gate, governor, pid
from amn_control.control.step.maths import blend, clip, nominal, usable
from amn_control.control.step.sensing import in_own_turn
from amn_control.control.step.state import Joint, Loop, State
from amn_control.jit import inlined, spliced


@spliced
def apply_law(state: State, network: Network) -> None:
    loop = state.loop[0]
    setup, plant = loop.setup, loop.setup.plant
    # Limits count a step with a standing clock as one period; integrators do not count it.
    dt = min(loop.clock.dt, setup.gap) if loop.clock.dt else setup.period
    governor.govern(state)
    feedforward.feed_forward(state, network, dt)
    gate.admit(state, network, dt)
    halted = plant.sets_speed and not plant.jointed
    for j in range(len(state.joints)):
        halted &= (state.given[j].command if setup.beside else state.joints[j].target.wanted) == 0.0

    for j in range(len(state.joints)):
        joint = state.joints[j]
        base = nominal(plant, joint.target.position, joint.target.velocity)
        if setup.beside:
            base = _other_controllers(loop, joint, state.given[j].command, base)
        if halted or pid.starts_from_pose(loop):
            gate.withhold(joint.gate)
        if halted:
            pid.halt(joint.pid)
        else:
            pid.complete_command(loop, joint, base, dt)
            if loop.duty.taking_over:
                governor.anchor_integral(joint)
        beyond = joint.pid.command - nominal(plant, joint.sensed.position, joint.sensed.velocity)
        gate.appraise_correction(state, j, beyond, dt)
        score, square = joint.score, joint.target.error**2
        score.recent += blend(dt, 50.0 * setup.hop) * (square - score.recent)
        score.settled += blend(dt, 750.0 * setup.hop) * (square - score.settled)
        pid.note_needs(loop, joint, beyond, dt)
        state.out[j] = joint.pid.command - (joint.sensed.turns if plant.sets_pose else 0.0)


@inlined
def _other_controllers(loop: Loop, joint: Joint, given: float, own: float) -> float:
    """Its command, moved as the reference was governed."""
    plant = loop.setup.plant
    if not usable(given):
        before = joint.pid.command - joint.gate.correction - joint.pid.feedback
        return before if loop.duty.commanding else own
    governed = given - nominal(plant, joint.target.offset, joint.target.offset_velocity)
    return in_own_turn(joint, governed) if plant.sets_pose else governed


@spliced
def write_stop(state: State, network: Network, out: np.ndarray) -> None:
    """What is safe to leave on the plant for ever: support, the pose, or no motion."""
    loop = state.loop[0]
    feedforward.at_rest(state, network, out)
    for j in range(len(out)):
        joint = state.joints[j]
        command, position = joint.pid.command, joint.sensed.position
        out[j] = gate.admitted_at_rest(loop, joint, network.outputs[j], out[j])
        if loop.setup.plant.sets_pose:
            # A servo sags by what it carries, so a command that is at rest stays as it is.
            resting = loop.duty.commanding and abs(command - position) < joint.limits.tolerance
            out[j] = (command if resting else position + out[j]) - joint.sensed.turns
        elif loop.setup.plant.carries_load:
            out[j] += joint.pid.steady
        else:
            out[j] = 0.0
        out[j] = clip(out[j], joint.limits.low, joint.limits.high)
