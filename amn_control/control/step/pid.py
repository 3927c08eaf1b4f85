"""The PID, and the limits on the command that it completes.

    command = nominal + p error + d (velocity error) + integral + correction

Against wind-up, the integral gains only what the limits let through, and keeps within a reach.
"""

import numpy as np

from amn_control.control.step.maths import blend, clip, nominal, within
from amn_control.control.step.sensing import in_own_turn
from amn_control.control.step.state import Joint, Loop, Pid
from amn_control.jit import inlined

HEADROOM = 3.0  # times the largest command that was learned from
_BRAKING = 5.0  # 1/s: the fastest velocity command per unit of distance to a position limit


@inlined
def confine_integral(pid: Pid, centre: float, reach: float) -> None:
    pid.integral = clip(pid.integral, centre - reach, centre + reach)


@inlined
def hand_over(joint: Joint, change: float) -> None:
    """The correction has changed by this much, and the command must not."""
    if joint.limits.i > 0.0:
        joint.pid.integral -= change


@inlined
def halt(pid: Pid) -> None:
    pid.integral = pid.feedback = pid.command = 0.0


@inlined
def adopt(loop: Loop, joint: Joint, command: float) -> None:
    """Another controller answered this state with this command."""
    pid, plant = joint.pid, loop.setup.plant
    pid.command = in_own_turn(joint, command) if plant.sets_pose else command
    pid.steady = pid.command - nominal(plant, joint.sensed.position, joint.sensed.velocity)
    pid.feedback = 0.0


@inlined
def complete_command(loop: Loop, joint: Joint, base: float, dt: float) -> None:
    """Add the feedback and the correction to the nominal command, `base`, and limit the sum."""
    setup, duty, plant = loop.setup, loop.duty, loop.setup.plant
    limits, sensed, target, pid = joint.limits, joint.sensed, joint.target, joint.pid
    correction = joint.gate.correction
    fixed = limits.p * target.error + limits.d * (target.velocity - sensed.velocity)
    # A tight rate limit on the feedback would make it ring, so reference steps have their own.
    pid.withheld += limits.p * target.step
    pid.withheld -= within(pid.withheld, limits.slew * dt)
    fixed -= pid.withheld
    gained = limits.i * target.error * min(loop.clock.dt, setup.gap)
    rebased = plant.sets_pose and loop.clock.breaks == 1
    if duty.taking_over:
        pid.command = in_own_turn(joint, pid.command) if plant.sets_pose else pid.command
        pid.integral = gained = 0.0
        if (plant.carries_load or (plant.sets_pose and limits.i > 0)) and not setup.beside:
            # Only what carries the load goes on: the damping must be free to brake.
            pid.integral = pid.command - base - correction - limits.p * target.error
    elif starts_from_pose(loop):
        pid.command, dt, gained = sensed.position, 0.0, 0.0
    elif rebased and abs(sensed.position - sensed.last_position) > limits.tolerance:
        pid.command = sensed.position + joint.stall.usual_error  # it was moved in the meantime
    elif not duty.commanding:
        dt = np.inf

    low, high = _bounds(loop, joint)
    wanted = base + fixed + pid.integral + gained + correction
    if joint.stall.blocked and plant.sets_speed and plant.jointed:
        wanted = joint.stall.probe
    allowed = clip(wanted, low, high)
    pid.saturated = allowed != wanted
    if limits.rate < np.inf:
        allowed = clip(allowed, pid.command - limits.rate * dt, pid.command + limits.rate * dt)
    allowed = clip(allowed, limits.low, limits.high)
    if gained * (wanted - allowed) > 0.0:
        gained = np.sign(gained) * max(abs(gained) - abs(wanted - allowed), 0.0)
    reach = _integral_reach(loop, joint) + abs(correction)
    pid.saturated |= abs(pid.integral + gained) > reach
    pid.integral = within(pid.integral + gained, reach)
    pid.feedback, pid.command = fixed + pid.integral, allowed


@inlined
def starts_from_pose(loop: Loop) -> bool:
    duty = loop.duty
    first = not (duty.commanding or duty.taking_over or loop.setup.beside)
    return loop.setup.plant.sets_pose and first


@inlined
def note_needs(loop: Loop, joint: Joint, beyond_nominal: float, dt: float) -> None:
    pid, gate = joint.pid, joint.gate
    smoothing = blend(dt, 2.0 * loop.setup.hop) if loop.duty.commanding else 1.0
    pid.steady += smoothing * (beyond_nominal - gate.correction - pid.steady)
    error_power = max(joint.target.error**2, 4.0 * joint.score.recent)
    close = error_power < (0.2 * joint.limits.tolerance) ** 2
    if close and gate.share > 0.5 and joint.target.offset == 0.0:
        pid.need = max(pid.need, abs(pid.command))


@inlined
def _bounds(loop: Loop, joint: Joint) -> tuple[float, float]:
    limits, position = joint.limits, joint.sensed.position
    if not loop.setup.plant.per_velocity:
        return limits.low, limits.high
    low = clip(_BRAKING * (limits.lower - position), limits.low, 0.0)
    return low, clip(_BRAKING * (limits.upper - position), 0.0, limits.high)


@inlined
def _integral_reach(loop: Loop, joint: Joint) -> float:
    plant, limits, need = loop.setup.plant, joint.limits, joint.pid.need
    limit = max(-limits.low, limits.high)
    if plant.carries_load and plant.jointed and limit == np.inf:
        # The drive has a limit that nobody told us. What the motion has needed stands in for it.
        return max(HEADROOM * need, limits.p * (4.0 if need else 20.0) * limits.tolerance)
    if plant.carries_load:
        return limit
    if plant.sets_pose:
        return 8.0 * limits.tolerance
    return 0.5 + abs(nominal(plant, joint.target.position, joint.target.velocity))
