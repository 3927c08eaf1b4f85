"""Whether a joint does what the controller believes. Each verdict is a cause to stop.

Most compare its speed with the range of speeds that were lately asked for. A joint that lags or
is held stays inside that range; one that rings, is pushed away or acts in reverse leaves it.
"""

import numpy as np

from amn_control.control.step.maths import blend, clip
from amn_control.control.step.pid import lean_of
from amn_control.control.step.readings import LONGEST_REPEAT
from amn_control.control.step.state import Cause, Joint, Loop, Range
from amn_control.jit import inlined, kernel

_SMOOTHING = 0.005  # s, of the speed
_RANGE_MEMORY = 0.4  # s: longer than a drive lags
_STEP_RESPONSE = 30.0  # 1/s: the speed at which a joint may follow a small step, per step
_OVERSPEED = 1.1  # times the URDF's velocity limit
_SETTLING = 1.0  # s after a start in which a joint may sag
_STRAY = 4.0  # tolerances that a joint may be moved away from its target
_CATCHING_UP = 0.5  # of the range of speeds
_BLIND = 1.0  # s, and at least _MANY periods, for which a load may be held without readings
_MANY = 50.0
_RESETS = 5.0  # integral times in which a loop must begin to recover
_SWING_PAUSE = 0.6  # s without a swing that end a run of them
_SWINGS = 5  # in a run, after which they must be dying out
_GROWING = 1.5  # times the swing before: a violent one that needs no more
_DYING = 0.9  # of the swing before on the same side
# Speeds outside the range, in rejoin speeds (0.5 rad/s): a swing, a swing when states are slow,
# what a drive may add to its command, and a runaway.
_SWING, _SLOW_SWING, _SLIP, _RUNAWAY = 0.6, 0.1, 0.3, 4.0
_GAIN, _COUPLING = 1.5, 0.25  # the most that a drive makes of its own command, and of another's
_FIRST_LEVEL = 0.25  # rejoin speeds, from which the doublings of a runaway are timed
# Under a steady force each doubling takes twice as long as the last, and feedback only slows it.
_EVER_FASTER = 1.6


@kernel
def judge(loop: Loop, joint: Joint, widest_command: float, dt: float) -> Cause:
    """`widest_command` is the largest speed that any joint was lately commanded."""
    plant, limits, watch, sensed = loop.setup.plant, joint.limits, joint.watch, joint.sensed
    is_base = plant.sets_speed and not plant.jointed
    speed = sensed.position if is_base else sensed.velocity
    noise = 3.0 * (sensed.jitter if is_base else sensed.velocity_jitter)
    if not loop.duty.commanding or loop.clock.breaks == 1:
        _begin(joint, speed)
    watch.seconds += dt
    watch.speed += blend(dt, _SMOOTHING) * (speed - watch.speed)
    asked = joint.target.position if is_base else joint.target.velocity
    asked += _STEP_RESPONSE * joint.target.step if plant.jointed else 0.0
    excess = _outside(watch.asked, asked, watch.speed, dt)

    if _frozen(loop, joint, dt):
        return Cause.FROZEN
    if abs(joint.target.wanted_velocity) > _OVERSPEED * limits.top_speed:
        return Cause.REFERENCE_TOO_FAST
    if plant.sets_speed and _disobeys(joint, noise + _COUPLING * widest_command, dt):
        return Cause.REVERSED
    own_loop = not loop.setup.beside or loop.halt.cause != Cause.RUNNING
    if own_loop and not (plant.jointed or is_base):
        return _judge_process(loop, joint, excess, dt)
    if own_loop and _rings(loop, joint, excess, noise, dt):
        return Cause.RINGING
    if own_loop and plant.jointed and plant.carries_load:
        if _speeds_up_against_feedback(loop, joint, excess, dt):
            return Cause.REVERSED
        if abs(excess) > _RUNAWAY * limits.rejoin_speed + noise:
            return Cause.TOO_FAST
    if abs(watch.speed) > _OVERSPEED * limits.top_speed + noise:
        return Cause.TOO_FAST
    # A torque joint without integral gain is meant to yield.
    if own_loop and not plant.sets_speed and (plant.sets_pose or limits.i > 0.0):
        # In motion, a joint that lags also has to catch up.
        catching_up = _CATCHING_UP * (watch.asked.high - watch.asked.low)
        astray = excess - clip(excess, -catching_up, catching_up)
        _add_stray(joint, astray * dt if watch.seconds > _SETTLING else 0.0)
        watch.stray -= clip(watch.stray, -catching_up * dt, catching_up * dt) * (astray == 0.0)
        if abs(watch.stray) > _STRAY * limits.tolerance:
            return Cause.STRAYED
    watch.calm = watch.swings < 2 and abs(watch.stray) < 0.5 * limits.tolerance
    if watch.calm and abs(joint.target.error) < limits.tolerance:
        watch.proof += min(abs(watch.speed), abs(asked)) * dt / (_STRAY * limits.tolerance)
    return Cause.RUNNING


@inlined
def _begin(joint: Joint, speed: float) -> None:
    watch = joint.watch
    watch.speed, watch.seconds, watch.stray, watch.swings, watch.level = speed, 0.0, 0.0, 0, 0.0
    watch.asked.low = watch.commanded.low = min(speed, 0.0)
    watch.asked.high = watch.commanded.high = max(speed, 0.0)
    watch.waited = watch.missed = watch.adrift_for = 0.0
    watch.calm = True


@inlined
def _outside(speeds: Range, asked: float, speed: float, dt: float) -> float:
    kept = 1.0 - blend(dt, _RANGE_MEMORY)
    speeds.low, speeds.high = min(asked, kept * speeds.low), max(asked, kept * speeds.high)
    return speed - clip(speed, speeds.low, speeds.high)


@inlined
def _add_stray(joint: Joint, distance: float) -> None:
    """Only what leads away from the target counts."""
    beyond = -joint.target.error
    joint.watch.stray = clip(joint.watch.stray + distance, min(beyond, 0.0), max(beyond, 0.0))


@inlined
def _frozen(loop: Loop, joint: Joint, dt: float) -> bool:
    """A reading that stands while the joint must be moving, or is being pushed hard."""
    plant, sensed, watch = loop.setup.plant, joint.sensed, joint.watch
    push = joint.pid.command - joint.gate.correction
    if sensed.repeating == 0.0:
        watch.waited, watch.missed, watch.push = 0.0, 0.0, push
        return False
    watch.waited += dt * (joint.target.velocity != 0.0)
    watch.missed += abs(joint.target.velocity) * dt + abs(joint.target.step)
    overdue = watch.waited > max(LONGEST_REPEAT, loop.setup.gap) + loop.timing.delay
    # A joint that sticks is pushed on by its error long before that is this large.
    far = (
        sensed.coasted > 0.0
        or abs(joint.target.error) > (1 + plant.sets_pose) * joint.limits.tolerance
    )
    if plant.jointed and overdue and far and watch.missed > joint.limits.tolerance:
        return True
    if plant.jointed and not plant.carries_load:
        return False
    if not loop.duty.commanding:
        watch.push = np.nan  # the first command is no change
    elif np.isnan(watch.push):
        watch.push = push
    pushed = sensed.repeating > loop.setup.gap and abs(push - watch.push) > 2.0 * lean_of(
        loop, joint
    )
    return (plant.jointed and pushed) or sensed.coasted > max(_BLIND, _MANY * loop.setup.period)


@inlined
def _disobeys(joint: Joint, slack: float, dt: float) -> bool:
    """A drive that takes speeds may be slow to follow them, but must not do something else."""
    watch, commanded, limits = joint.watch, joint.watch.commanded, joint.limits
    low, high = commanded.low, commanded.high
    _outside(commanded, joint.pid.command, watch.speed, dt)
    commanded.low = min(commanded.low, max(low, watch.speed))  # it may take long to brake
    commanded.high = max(commanded.high, min(high, watch.speed))
    slack += _SLIP * limits.rejoin_speed
    excess = watch.speed - clip(
        watch.speed, _GAIN * commanded.low - slack, _GAIN * commanded.high + slack
    )
    # What moves a plant that is told to stand is not our command.
    watch.stray = watch.stray + excess * dt if excess * joint.pid.command else 0.0
    return abs(watch.stray) > 0.5 * limits.tolerance


@inlined
def _judge_process(loop: Loop, joint: Joint, excess: float, dt: float) -> Cause:
    """A loop that has never been in control, drifts from its set-point and does not come back."""
    limits, watch = joint.limits, joint.watch
    patience = _MANY * loop.setup.period
    patience = max(patience, _RESETS * limits.p / limits.i) if limits.i else _MANY * patience
    moved = joint.sensed.position - joint.sensed.last_position
    _add_stray(joint, moved if watch.seconds > dt else 0.0)
    adrift = abs(watch.stray) > 30.0 * joint.sensed.jitter
    watch.farthest = max(watch.farthest, abs(watch.stray)) if adrift else 0.0
    lost = adrift and abs(watch.stray) > 0.9 * watch.farthest
    watch.adrift_for = watch.adrift_for + dt if lost else 0.0
    if not (lost or joint.pid.saturated):
        watch.proof += dt / (2.0 * patience)
    watch.calm = watch.proof >= 1.0 or not adrift
    return Cause.REVERSED if watch.adrift_for > patience and not watch.calm else Cause.RUNNING


@inlined
def _rings(loop: Loop, joint: Joint, excess: float, noise: float, dt: float) -> bool:
    """Count swings to either side of the range, and note how each compares with the last."""
    watch, slow = joint.watch, loop.clock.slow > 1
    watch.pause += dt
    if watch.pause > _SWING_PAUSE or joint.stall.blocked:  # a blocked drive is probed to and fro
        watch.swings, watch.swing = 0, 0.0
    least = _SLOW_SWING * joint.limits.rejoin_speed if slow else _SWING * joint.limits.rejoin_speed
    if abs(excess) < least + (0.0 if slow else min(noise, least)):
        return False
    if excess * watch.swing <= 0.0:
        watch.swings, watch.pause = watch.swings + 1, 0.0
        watch.earlier_swing, watch.last_swing = watch.last_swing, abs(watch.swing)
        watch.swing = excess
    elif abs(excess) > abs(watch.swing):
        watch.swing = excess
    # A drive's own loop keeps swings small, so they may take longer to die out.
    if watch.swings >= _SWINGS * (1 if loop.setup.plant.carries_load else 2):
        return abs(excess) > _DYING * watch.earlier_swing
    violent = abs(excess) > 0.7 * _RUNAWAY * joint.limits.rejoin_speed
    violent = slow or (violent and loop.setup.plant.carries_load)
    return (
        watch.swings > 1
        and violent
        and abs(excess) > watch.last_swing * (1.0 if slow else _GROWING)
    )


@inlined
def _speeds_up_against_feedback(loop: Loop, joint: Joint, excess: float, dt: float) -> bool:
    """Time each doubling of the speed. Only feedback of the wrong sign keeps them as quick."""
    watch, first = joint.watch, _FIRST_LEVEL * joint.limits.rejoin_speed
    if joint.hold.reversed:  # if turning the feedback round did not help, it is turned back
        return abs(excess) > 3.0 * watch.reversal
    watch.doubling += dt
    if abs(excess) < max(first, 0.4 * watch.level):
        watch.level, watch.doubling, watch.last_doubling, watch.quick = first, 0.0, 0.0, 0
    elif abs(excess) > 2.0 * watch.level:
        quick = watch.doubling < _EVER_FASTER * watch.last_doubling + dt
        # A blow doubles the speed within one step, and sooner than feedback could.
        quick &= watch.last_doubling > dt and watch.swings < 2
        quick &= excess * (joint.pid.feedback - joint.pid.lasting) < 0.0
        watch.quick = watch.quick + 1 if quick else 0
        watch.level, watch.last_doubling, watch.doubling = 2.0 * watch.level, watch.doubling, 0.0
        if watch.quick >= (2 if watch.proof < 1.0 else 3):
            watch.quick, watch.reversal = 0, abs(excess)
            return True
    return False
