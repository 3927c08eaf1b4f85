"""A disturbance observer on the learned model.

What the feedback does not turn into a change of the tracking error is an unexplained load:

    unexplained = feedback + inertia * error'' + damping * error'

It is followed as fast as the delay and the noise allow, and added to the command. Only
 torque joints with an integral gain take part: the others are meant to yield.
"""

import numpy as np

from amn_control.control.network.state import Network
from amn_control.control.step.maths import blend, within
from amn_control.control.step.pid import add_to_integral, lean_of
from amn_control.control.step.state import Cause, Joint, Loop, Observer, State
from amn_control.jit import inlined, kernel

_DRIVE_LAG = 0.005  # s that a drive is taken to add to the delay
_USUAL = 0.5  # s
_MATURE = 150  # updates before the model's inertia is believed


@inlined
def take_over_load(observer: Observer, change: float) -> None:
    observer.load -= change
    observer.usual -= change


@inlined
def release(joint: Joint) -> None:
    """Leave the load to the integral, whose limits then apply to it."""
    add_to_integral(joint.pid, joint.observer.load)
    joint.observer.load = joint.observer.unexplained = 0.0
    joint.observer.usual = joint.pid.integral
    joint.observer.active = False


@inlined
def _bandwidth(loop: Loop, joint: Joint, inertia: float, knobs: np.ndarray) -> float:
    lag = loop.timing.delay + 1.5 * loop.setup.period + _DRIVE_LAG
    # The noise that reaches the command grows with the square of the bandwidth.
    noise = max(joint.sensed.jitter, 0.3 * joint.sensed.resolution) * inertia * knobs[7]
    quiet = np.sqrt(knobs[8] * lean_of(loop, joint) / (noise + 1e-30))
    return min(knobs[6] / lag, quiet) * (1.0 - loop.caution.share)


@inlined
def _listen(loop: Loop, joint: Joint, dt: float, knobs: np.ndarray) -> None:
    """Back off if the observer makes a gear hum."""
    observer = joint.observer
    observer.pause += dt
    if observer.pause > knobs[28]:
        observer.swings = 0
    observer.mean_error += blend(dt, 0.02) * (joint.target.error - observer.mean_error)
    moving = abs(joint.target.velocity) > 0.1 * joint.limits.rejoin_speed
    loud = abs(observer.unexplained) > knobs[24] * lean_of(loop, joint) * (5.0 if moving else 1.0)
    noise = max(joint.sensed.jitter, joint.sensed.resolution)
    loud &= abs(joint.target.error - observer.mean_error) > 3.0 * noise
    if loud and observer.unexplained * observer.side <= 0.0:
        observer.swings, observer.side, observer.pause = (
            observer.swings + 1,
            observer.unexplained,
            0.0,
        )
    if observer.swings > 12:
        loop.caution.share, observer.swings = 1.0 - knobs[29] * (1.0 - loop.caution.share), 0


@kernel
def observe_load(state: State, network: Network, dt: float) -> bool:
    """Call after the command is complete. Returns whether every joint is being observed."""
    loop, training, knobs = state.loop[0], network.training, state.knobs
    usable = loop.duty.commanding and not (loop.clock.restarted or loop.setup.beside)
    usable &= loop.halt.cause == Cause.RUNNING and network.own[0].probe.rounds > 0
    for j in range(len(state.joints)):
        joint, observer = state.joints[j], state.joints[j].observer
        rate = (joint.target.error - joint.target.step - observer.error) / dt
        rate += knobs[11] * (joint.target.velocity - joint.sensed.velocity - rate)
        observer.change = rate - observer.error_rate if observer.known and usable else 0.0
        observer.error, observer.error_rate, observer.known = joint.target.error, rate, usable
        usable &= not (joint.stall.strained or joint.stall.blocked or joint.sensed.coasted)

    weighing = usable
    loop.caution.share *= 1.0 - blend(dt, 120.0)
    for j in range(len(state.joints)):
        joint, observer = state.joints[j], state.joints[j].observer
        allowed = joint.limits.i > 0.0 and joint.gate.share > 0.0 and not joint.pid.saturated
        observer.active = usable and allowed and network.outputs[j].fit.updates > knobs[23]
        observer.active &= joint.watch.calm
        weighing &= observer.active and joint.gate.share == 1.0
        if not observer.active:
            release(joint)
            continue
        # A driver's velocity lags, which must not pass for a load.
        slower = joint.target.velocity - joint.sensed.velocity
        observer.bias += blend(dt, knobs[30]) * (slower - observer.error_rate - observer.bias)
        unexplained = joint.limits.p * joint.target.error
        unexplained += (
            joint.limits.d * (slower - observer.bias) + training.damping[j] * observer.error_rate
        )
        for k in range(len(state.joints)):
            unexplained += training.inertia[j, k] * state.joints[k].observer.change / dt * knobs[27]
        bandwidth = _bandwidth(loop, joint, training.inertia[j, j], knobs)
        observer.unexplained += min(knobs[7] * bandwidth * dt, 1.0) * (
            unexplained - observer.unexplained
        )
        _listen(loop, joint, dt, knobs)
        gained = bandwidth * dt * observer.unexplained
        most = max(2.0 * lean_of(loop, joint), abs(observer.load))
        observer.load = within(observer.load + gained, most)
    return weighing


@inlined
def pass_load_on(observer: Observer, change: float) -> None:
    """The payload has taken this much of the load."""
    observer.load -= change


@inlined
def note_usual_load(joint: Joint, dt: float) -> None:
    observer = joint.observer
    observer.usual += blend(dt, _USUAL) * (observer.load + joint.pid.integral - observer.usual)
