"""One step's stages in order: command = nominal + PID + network(reference, one delay ahead)."""

import numpy as np

from amn_control.control.network.inputs import set_motion
from amn_control.control.network.state import SCRATCH, Network
from amn_control.control.step import feedforward, gate, governor, halt, observer, payload, pid
from amn_control.control.step.maths import blend, clip, nominal, usable
from amn_control.control.step.readings import in_own_turn
from amn_control.control.step.state import Joint, Loop, State
from amn_control.jit import inlined, kernel, spliced

_RECENT, _SETTLED = 50.0, 750.0  # hops over which the diagnostics average the error


@spliced
def apply_law(state: State, network: Network) -> None:
    loop = state.loop[0]
    # Limits count a step with a standing clock as one period; integrators do not count it.
    dt = min(loop.clock.dt, loop.setup.gap) if loop.clock.dt else loop.setup.period
    holding = halt.holds(loop)
    governor.govern(state, holding and halt.brake(state, dt))
    halt.supervise(state, dt)
    if halt.holds(loop) and not loop.halt.anchored:  # a new cause acts in this very step
        governor.govern(state, halt.brake(state, dt))
    feedforward.feed_forward(state, network, dt)
    gate.admit(state, network, dt)
    _command(state, dt)
    torque = loop.setup.plant.carries_load and loop.setup.plant.jointed
    payload.weigh(state, network, torque and observer.observe_load(state, network, dt), dt)


@kernel
def _command(state: State, dt: float) -> None:
    loop = state.loop[0]
    setup, plant, holding = loop.setup, loop.setup.plant, halt.holds(loop)
    parked = plant.sets_speed and not plant.jointed
    for j in range(len(state.joints)):
        parked &= (state.given[j].command if setup.beside else state.joints[j].target.wanted) == 0.0

    for j in range(len(state.joints)):
        joint, given = state.joints[j], state.given[j].command
        base = nominal(plant, joint.target.position, joint.target.velocity)
        if setup.beside and not holding:
            base = _other_controllers(loop, joint, given, base)
        # Whoever commands a speed of exactly zero means it.
        stands = parked or (setup.beside and plant.per_velocity and given == 0.0)
        if holding and not plant.carries_load:
            gate.rest_gate(joint.gate)
            held = nominal(plant, state.reference[0, j], state.reference[1, j])
            ours = loop.duty.commanding or loop.duty.taking_over
            pid.command_outright(joint, held, dt if ours and plant.jointed else np.inf)
        elif stands:
            gate.withhold(joint.gate)
            pid.command_outright(joint, 0.0, np.inf)
        else:
            if pid.starts_from_pose(loop):
                gate.withhold(joint.gate)
            pid.complete_command(loop, joint, base, holding or not setup.beside, dt)
            if loop.duty.taking_over:
                governor.anchor_integral(joint)
        beyond = joint.pid.command - nominal(plant, joint.sensed.position, joint.sensed.velocity)
        score, square = joint.score, joint.target.error**2
        score.recent += blend(dt, _RECENT * setup.hop) * (square - score.recent)
        score.settled += blend(dt, _SETTLED * setup.hop) * (square - score.settled)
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
def command_blind(state: State, network: Network, after: float) -> float:
    """Write the command for `after` s without states. Return when it becomes the resting one.

    A servo keeps its command, and a speed is zero. A load is braked and held by the model.
    """
    loop, out, duration = state.loop[0], state.out, 0.0
    plant = loop.setup.plant
    for joint in state.joints:
        if plant.carries_load and plant.jointed:
            duration = max(duration, halt.braking_time(joint, halt.speed_to_brake(loop, joint)))
    for j in range(len(out)):
        joint = state.joints[j]
        q, v, a = halt.braked(
            joint.sensed.position, halt.speed_to_brake(loop, joint), duration, after
        )
        set_motion(network, SCRATCH, j, q, v, a)
    feedforward.in_steady_motion(network, state.known_extra)
    outputs = network.wiring.predicted[SCRATCH]
    for j in range(len(out)):
        joint = state.joints[j]
        if plant.carries_load:
            out[j] = gate.admitted(
                loop, joint, network.outputs[j], outputs[network.outputs[j].place.output]
            ) + pid.support(loop, joint)
        else:
            out[j] = joint.pid.command - joint.sensed.turns if plant.sets_pose else 0.0
        out[j] = clip(out[j], joint.limits.low, joint.limits.high)
    return duration
