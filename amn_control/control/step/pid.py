"""The PID, and the limits on the command that it completes.

    command = nominal + p error + d (velocity error) + integral + correction

Against wind-up, the integral gains only what the limits let through, and keeps within a reach.
"""

import numpy as np

from amn_control.control.step.maths import blend, clip, nominal, within
from amn_control.control.step.readings import LONGEST_REPEAT, in_own_turn
from amn_control.control.step.state import Joint, Loop, Pid
from amn_control.jit import inlined

HEADROOM = 3.0  # times the largest command that was needed so far
_BRAKING = 5.0  # 1/s: the fastest velocity command per unit of distance to a position limit
_LEAN = 0.15  # of the effort limit: enough to overcome static friction
_SERVO_REACH = 8.0  # tolerances by which an integral may move a position command
_SPEED_REACH = 0.5  # m/s or rad/s that it may add to a speed, beyond that speed itself
_LASTING = 0.7  # s
_GENTLE_RESET = 0.05  # of p^2 / d: an integral gain that any damped loop stands
_HOLDING_RESET = 0.5  # of p^2 / d: a stop has no observer to damp the swing that more would cause
_RESTING = 0.02  # rejoin speeds: a slower joint is at rest


@inlined
def lean_of(loop: Loop, joint: Joint) -> float:
    """What it takes to overcome static friction, and no more."""
    limits = joint.limits
    if not loop.setup.plant.carries_load:
        return limits.tolerance
    if limits.high < np.inf:
        return _LEAN * max(limits.high, -limits.low)
    return max(0.5 * joint.gate.peak, limits.p * limits.tolerance) or np.inf


@inlined
def confine_integral(pid: Pid, centre: float, reach: float) -> None:
    pid.integral = clip(pid.integral, centre - reach, centre + reach)


@inlined
def hand_over(joint: Joint, change: float) -> None:
    """The correction has changed by this much, and the command must not."""
    if joint.limits.i > 0.0:
        joint.pid.integral -= change * (not joint.observer.active)  # or else the observer takes it
        joint.pid.steady -= change
        joint.pid.lasting -= change


@inlined
def add_to_integral(pid: Pid, load: float) -> None:
    pid.integral += load


@inlined
def support(loop: Loop, joint: Joint) -> float:
    """The part of the feedback that holds the load, without what only keeps the joint moving.

    The learned term knows that friction. As far as it is not applied, whatever the command has
    gained in the direction of motion since the last rest is taken for friction.
    """
    pid, direction = joint.pid, np.sign(joint.sensed.velocity) * loop.setup.plant.jointed
    gained = direction * (pid.steady + joint.gate.correction - pid.resting) * pid.rested
    return pid.steady - direction * clip(gained, 0.0, lean_of(loop, joint)) * (1 - joint.gate.share)


@inlined
def keep_only_support(loop: Loop, joint: Joint, error: float, wild: bool) -> None:
    """Drop whatever has wound up, given the error from now on."""
    pid, stiffness = joint.pid, joint.limits.p * (1.0 - loop.halt.softening) ** 2
    pid.steady = pid.lasting if wild else support(loop, joint)
    pid.integral, pid.withheld = pid.steady - stiffness * error - joint.observer.load, 0.0


@inlined
def command_outright(joint: Joint, command: float, dt: float) -> None:
    """Command without feedback. An infinite `dt` lifts the rate limit."""
    pid, limits = joint.pid, joint.limits
    pid.integral = pid.feedback = pid.withheld = 0.0
    command = (
        pid.command + within(command - pid.command, limits.rate * dt) if dt < np.inf else command
    )
    pid.command = clip(command, limits.low, limits.high)


@inlined
def adopt(loop: Loop, joint: Joint, command: float) -> None:
    """Another controller answered this state with this command."""
    pid, plant = joint.pid, loop.setup.plant
    pid.command = in_own_turn(joint, command) if plant.sets_pose else command
    pid.steady = pid.command - nominal(plant, joint.sensed.position, joint.sensed.velocity)
    pid.feedback, pid.lasting = 0.0, pid.steady
    if abs(joint.sensed.velocity) < _RESTING * joint.limits.rejoin_speed:
        pid.resting, pid.rested = pid.steady, True


@inlined
def complete_command(loop: Loop, joint: Joint, base: float, own_load: bool, dt: float) -> None:
    """Add the feedback and the correction to the nominal command, `base`, and limit the sum.

    `own_load` is false where another controller's command holds the load.
    """
    setup, duty, plant = loop.setup, loop.duty, loop.setup.plant
    limits, sensed, target, pid = joint.limits, joint.sensed, joint.target, joint.pid
    correction, bandwidth = joint.gate.correction, 1.0 - loop.halt.softening
    sign = -1.0 if joint.hold.reversed else 1.0
    spring = sign * limits.p * bandwidth**2 * target.error
    fixed = spring + sign * limits.d * bandwidth * (target.velocity - sensed.velocity)
    # A tight rate limit on the feedback would make it ring, so reference steps have their own.
    pid.withheld += limits.p * target.step * plant.jointed
    pid.withheld -= within(pid.withheld, limits.slew * dt)
    fixed += joint.observer.load - pid.withheld
    reset = limits.i
    if loop.halt.anchored and plant.jointed:
        reset = min(reset, _HOLDING_RESET * limits.p**2 / (limits.d + 1e-30))
    if bandwidth < 1.0:
        reset = bandwidth**3 * min(reset, _GENTLE_RESET * limits.p**2 / (limits.d + 1e-30))
    elif loop.clock.slow > 1 and plant.carries_load and plant.jointed:
        # The gains may be far too high for these states. Until that shows, they cannot throw it.
        usual = pid.steady - pid.integral
        fixed = usual + within(fixed - usual, 0.5 * lean_of(loop, joint))
    gained = sign * reset * target.error * min(loop.clock.dt, setup.gap)
    gained *= sensed.coasted < LONGEST_REPEAT
    rebased = plant.sets_pose and loop.clock.breaks == 1
    if duty.taking_over:
        pid.command = in_own_turn(joint, pid.command) if plant.sets_pose else pid.command
        pid.integral = gained = 0.0
        if own_load and (plant.carries_load or (plant.sets_pose and limits.i > 0)):
            # Only what carries the load goes on: the damping must be free to brake.
            pid.integral = pid.command - base - correction - spring - joint.observer.load
    elif starts_from_pose(loop):
        pid.command, dt, gained = sensed.position, 0.0, 0.0
    elif rebased and abs(sensed.position - sensed.last_position) > limits.tolerance:
        pid.command = sensed.position + joint.stall.usual_error  # it was moved in the meantime
    elif not duty.commanding:
        dt = np.inf

    reach = _integral_reach(loop, joint) + abs(correction)
    if duty.taking_over or loop.halt.anchored:
        reach = max(reach, abs(pid.integral))
    low, high = _bounds(loop, joint, base, reach)
    wanted = base + fixed + pid.integral + gained + correction
    if joint.stall.blocked and plant.per_velocity:
        wanted = joint.stall.probe
    allowed = clip(wanted, low, high)
    pid.saturated = allowed != wanted
    if limits.rate < np.inf:
        allowed = clip(allowed, pid.command - limits.rate * dt, pid.command + limits.rate * dt)
    allowed = clip(allowed, limits.low, limits.high)
    if gained * (wanted - allowed) > 0.0:
        gained = np.sign(gained) * max(abs(gained) - abs(wanted - allowed), 0.0)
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
    """Remember what the joint takes while all is well."""
    pid, gate, limits, stall = joint.pid, joint.gate, joint.limits, joint.stall
    smoothing = blend(dt, 2.0 * loop.setup.hop) if loop.duty.commanding else 1.0
    unseen = joint.sensed.repeating > LONGEST_REPEAT or joint.watch.missed > 0.0
    troubled = stall.strained or stall.blocked or unseen or not joint.watch.calm
    if loop.duty.commanding and troubled and not (loop.halt.softening or loop.clock.slow):
        return
    pid.steady += smoothing * (beyond_nominal - gate.correction - pid.steady)
    pid.lasting += blend(dt, min(0.5 * joint.watch.seconds, _LASTING)) * (pid.steady - pid.lasting)
    speed = max(abs(joint.target.velocity), abs(joint.watch.speed))
    if speed < _RESTING * limits.rejoin_speed and joint.watch.seconds > _LASTING:
        pid.resting, pid.rested = pid.steady + gate.correction, True
    error_power = max(joint.target.error**2, 4.0 * joint.score.recent)
    if error_power < (0.2 * limits.tolerance) ** 2 and gate.share > 0.5 and not joint.target.offset:
        pid.need = max(pid.need, abs(pid.command))


@inlined
def _bounds(loop: Loop, joint: Joint, base: float, reach: float) -> tuple[float, float]:
    plant, limits, position = loop.setup.plant, joint.limits, joint.sensed.position
    if plant.per_velocity:
        low = clip(_BRAKING * (limits.lower - position), limits.low, 0.0)
        return low, clip(_BRAKING * (limits.upper - position), 0.0, limits.high)
    if plant.jointed and plant.carries_load and limits.high - limits.low == np.inf:
        return max(limits.low, base - 2.0 * reach), min(limits.high, base + 2.0 * reach)
    return limits.low, limits.high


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
        return _SERVO_REACH * limits.tolerance
    return _SPEED_REACH + abs(nominal(plant, joint.target.position, joint.target.velocity))
