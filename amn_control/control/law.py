"""command = nominal + PID(reference - state) + network(reference, one delay ahead)"""

from typing import Any

import numpy as np

from amn_control.control.correction import HEADROOM, resting_corrections, update_correction
from amn_control.control.governor import govern
from amn_control.control.network_state import Network
from amn_control.control.sensing import usable
from amn_control.control.state import (
    EFFORT,
    GIVEN_COMMAND,
    POSITION,
    PROCESS,
    TWIST,
    VELOCITY,
    State,
    blend,
    clip,
    nominal_of,
    wrap,
)
from amn_control.control.trust import appraise_correction
from amn_control.jit import inlined, spliced

_BRAKING = 5.0  # 1/s: the fastest velocity command per unit of distance to a position limit


@spliced
def apply_law(state: State, network: Network) -> None:
    loop = state.loop[0]
    # Limits count a step with a standing clock as one period; integrators do not count it.
    dt = min(loop.dt, loop.gap) if loop.dt else loop.period
    govern(state)
    update_correction(state, network, dt)
    halted = loop.interface == TWIST
    for j in range(len(state.joints)):
        given = state.given[GIVEN_COMMAND, j]
        halted &= (given if loop.beside else state.joints[j].wanted) == 0.0

    for j in range(len(state.joints)):
        joint = state.joints[j]
        nominal = nominal_of(loop.interface, joint.target, joint.target_velocity)
        if loop.beside:
            nominal = _other_controllers(loop, joint, state.given[GIVEN_COMMAND, j], nominal)
        if halted:
            joint.integral = joint.feedback = joint.correction = joint.command = 0.0
        else:
            _command(loop, joint, nominal, dt)
        measured = nominal_of(loop.interface, joint.position, joint.velocity)
        appraise_correction(state, j, joint.command - measured, dt)
        rest = joint.command - joint.correction - measured
        smoothing = blend(dt, 2.0 * loop.hop) if loop.commanding else 1.0
        joint.steady += smoothing * (rest - joint.steady)
        joint.recent_error += blend(dt, 50.0 * loop.hop) * (joint.error**2 - joint.recent_error)
        joint.settled_error += blend(dt, 750.0 * loop.hop) * (joint.error**2 - joint.settled_error)
        close = max(joint.error**2, 4.0 * joint.recent_error) < (0.2 * joint.tolerance) ** 2
        if close and joint.share > 0.5 and joint.offset == 0.0:
            joint.need = max(joint.need, abs(joint.command))
        state.out[j] = joint.command - (joint.turns if loop.interface == POSITION else 0.0)
    loop.commanding, loop.taking_over = True, False


@inlined
def in_own_turn(loop: Any, joint: Any, command: float) -> float:
    """A position command for a continuous joint, counted in the same turn as its position."""
    if loop.interface == POSITION and joint.continuous:
        return joint.position + wrap(command - joint.position)
    return command


@inlined
def _other_controllers(loop: Any, joint: Any, given: float, own: float) -> float:
    """Its command, moved as the reference was governed."""
    if not usable(given):
        return joint.command - joint.correction - joint.feedback if loop.commanding else own
    governed = nominal_of(loop.interface, joint.offset, joint.offset_velocity)
    return in_own_turn(loop, joint, given - governed)


@inlined
def _command(loop: Any, joint: Any, nominal: float, dt: float) -> None:
    fixed = joint.p * joint.error + joint.d * (joint.target_velocity - joint.velocity)
    # A tight rate limit on the feedback would make it ring, so reference steps have their own.
    joint.withheld -= clip(joint.withheld, -joint.slew * dt, joint.slew * dt)
    fixed -= joint.withheld
    gained = joint.i * joint.error * min(loop.dt, loop.gap)
    rebased = loop.interface == POSITION and loop.breaks == 1
    if loop.taking_over:
        joint.command, gained = in_own_turn(loop, joint, joint.command), 0.0
        joint.integral = 0.0
        holds_load = loop.interface in (EFFORT, PROCESS) or (
            loop.interface == POSITION and joint.i > 0
        )
        if holds_load and not loop.beside:
            # Only what carries the load goes on: the damping must be free to brake.
            joint.integral = joint.command - nominal - joint.correction - joint.p * joint.error
        joint.anchor_integral = joint.integral
    elif loop.interface == POSITION and not loop.commanding and not loop.beside:
        joint.command, dt = joint.position, 0.0
        joint.correction = gained = 0.0
    elif rebased and abs(joint.position - joint.last_position) > joint.tolerance:
        joint.command = joint.position + joint.usual_error  # it was moved in the meantime
    elif not loop.commanding:
        dt = np.inf

    low, high = _bounds(loop, joint)
    wanted = nominal + fixed + joint.integral + gained + joint.correction
    if joint.blocked and loop.interface == VELOCITY:
        wanted = joint.probe
    allowed = clip(wanted, low, high)
    joint.saturated = allowed != wanted
    if joint.rate < np.inf:
        allowed = clip(allowed, joint.command - joint.rate * dt, joint.command + joint.rate * dt)
    allowed = clip(allowed, joint.low, joint.high)
    # Anti-windup: the integrator gains only what the limits let through.
    if gained * (wanted - allowed) > 0.0:
        gained = np.sign(gained) * max(abs(gained) - abs(wanted - allowed), 0.0)
    reach = _integral_reach(loop, joint) + abs(joint.correction)
    joint.saturated |= abs(joint.integral + gained) > reach
    joint.integral = clip(joint.integral + gained, -reach, reach)
    joint.feedback, joint.command = fixed + joint.integral, allowed


@inlined
def _bounds(loop: Any, joint: Any) -> tuple[float, float]:
    if loop.interface != VELOCITY:
        return joint.low, joint.high
    low = clip(_BRAKING * (joint.lower - joint.position), joint.low, 0.0)
    return low, clip(_BRAKING * (joint.upper - joint.position), 0.0, joint.high)


@inlined
def _integral_reach(loop: Any, joint: Any) -> float:
    limit = max(-joint.low, joint.high)
    if loop.interface == EFFORT and limit == np.inf:
        # The drive has a limit that nobody told us. What the motion has needed stands in for it.
        error = (4.0 if joint.need else 20.0) * joint.tolerance
        return max(HEADROOM * joint.need, joint.p * error)
    if loop.interface in (EFFORT, PROCESS):
        return limit
    if loop.interface == POSITION:
        return 8.0 * joint.tolerance
    return 0.5 + abs(nominal_of(loop.interface, joint.target, joint.target_velocity))


@spliced
def write_stop(state: State, network: Network, out: np.ndarray) -> None:
    """What is safe to leave on the plant for ever: support, the pose, or no motion."""
    loop = state.loop[0]
    resting_corrections(state, network, out)
    for j in range(len(out)):
        joint = state.joints[j]
        if loop.interface == POSITION:
            # A servo sags by what it carries, so a command that is at rest stays as it is.
            resting = loop.commanding and abs(joint.command - joint.position) < joint.tolerance
            out[j] = (joint.command if resting else joint.position + out[j]) - joint.turns
        elif loop.interface in (EFFORT, PROCESS):
            out[j] += joint.steady
        else:
            out[j] = 0.0
        out[j] = clip(out[j], joint.low, joint.high)
