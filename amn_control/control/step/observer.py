"""A disturbance observer on the learned model.

What the feedback does not turn into a change of the tracking error is an unexplained load:

    unexplained = p error + (d + damping) error' + inertia error''

It is followed as fast as the delay and the noise allow, and added to the command. The PID's own
integral stays out of that, which leaves the loop better damped than the PID alone. Only torque
joints with an integral gain take part: the others are meant to yield.
"""

import numpy as np

from amn_control.control.network.state import Network
from amn_control.control.step.maths import blend, within
from amn_control.control.step.pid import add_to_integral, lean_of
from amn_control.control.step.state import Cause, Joint, Loop, Observer, State
from amn_control.jit import inlined, kernel

_MATURE = 250  # updates before the model's inertia is believed
_LEAST_DELAY = 2.0  # periods: the learned delay can be too short, as the model has leads of its own
_DRIVE_LAG = 0.005  # s that a drive is taken to add to the delay
_PHASE = 0.28  # rad: what the lag may cost at the observer's bandwidth
_SMOOTHING = 4.0  # times that bandwidth, for the filter before it
_NOISE = 0.07  # of the lean (1% of the effort limit): the most noise, and the least hum
_MOST = 2.0  # leans: the largest load that it adds by itself
_BIAS_MEMORY, _USUAL_MEMORY = 0.15, 0.5  # s
_COUNTS = 3.0  # of the encoder: the least swing that is no noise
_LOUD = 3.0  # times the least hum; in motion only that counts, as ripple swings too
_HUM_SWINGS, _LOUD_SWINGS = 12, 2  # in a row, after which each costs some bandwidth
_HUM_PAUSE = 0.06  # s: the longest between those
_BACK_OFF, _RECOVERY = 0.12, 120.0  # that share of it, and the s in which it comes back


@inlined
def take_over_load(observer: Observer, change: float) -> None:
    """The correction has changed by this much, and the command must not."""
    observer.load -= change
    observer.usual -= change


@inlined
def pass_load_on(observer: Observer, change: float) -> None:
    """The payload has taken this much of the load."""
    observer.load -= change


@inlined
def note_usual_load(joint: Joint, dt: float) -> None:
    observer, load = joint.observer, joint.observer.load + joint.pid.integral
    observer.usual += blend(dt, _USUAL_MEMORY) * (load - observer.usual)


@inlined
def release(joint: Joint) -> None:
    """Leave the load to the integral, whose limits then apply to it."""
    observer = joint.observer
    add_to_integral(joint.pid, observer.load)
    observer.load = observer.unexplained = 0.0
    observer.usual, observer.active = joint.pid.integral, False


@inlined
def _bandwidth(loop: Loop, joint: Joint, inertia: float) -> float:
    lag = (
        max(loop.timing.delay, _LEAST_DELAY * loop.setup.period)
        + 1.5 * loop.setup.period
        + _DRIVE_LAG
    )
    # The noise that reaches the command grows with the square of the bandwidth.
    noise = max(joint.sensed.jitter, 0.3 * joint.sensed.resolution) * inertia * _SMOOTHING
    quiet = np.sqrt(_NOISE * lean_of(loop, joint) / (noise + 1e-30))
    return min(_PHASE / lag, quiet) * (1.0 - joint.observer.caution)


@inlined
def _listen(loop: Loop, joint: Joint, dt: float) -> None:
    """Back off if the observer makes a gear hum."""
    observer, error = joint.observer, joint.target.error
    observer.pause += dt
    observer.swings *= observer.pause <= _HUM_PAUSE
    observer.mean_error += blend(dt, _HUM_PAUSE / 3.0) * (error - observer.mean_error)
    observer.caution *= 1.0 - blend(dt, _RECOVERY)
    loudness = abs(observer.unexplained) / (_NOISE * lean_of(loop, joint))
    resting = abs(joint.target.velocity) < 0.1 * joint.limits.rejoin_speed
    counts = abs(error - observer.mean_error) / max(joint.sensed.jitter, joint.sensed.resolution)
    loud = loudness > _LOUD and counts > _LOUD * _COUNTS
    heard = loud or (resting and loudness > 1.0 and counts > _COUNTS)
    if heard and observer.unexplained * observer.side <= 0.0:
        observer.swings += 1
        observer.side, observer.pause = observer.unexplained, 0.0
        if observer.swings > (_LOUD_SWINGS if loud else _HUM_SWINGS):
            observer.caution += (1.0 - observer.caution) * _BACK_OFF
            observer.swings = _LOUD_SWINGS


@kernel
def observe_load(state: State, network: Network, dt: float) -> bool:
    """Call after the command is complete. Returns whether every joint is being observed."""
    loop, training = state.loop[0], network.training
    usable = loop.duty.commanding and not (loop.clock.restarted or loop.setup.beside)
    usable &= loop.halt.cause == Cause.RUNNING and network.own[0].probe.rounds > 0
    for joint in state.joints:
        usable &= not (joint.stall.strained or joint.stall.blocked or joint.sensed.coasted)
        usable &= not (joint.target.rejoined or joint.pid.saturated)
    for joint in state.joints:
        observer = joint.observer
        rate = (joint.target.error - joint.target.step - observer.error) / dt
        observer.change = rate - observer.error_rate if observer.known and usable else 0.0
        observer.error, observer.error_rate, observer.known = joint.target.error, rate, usable

    everywhere = usable
    for j in range(len(state.joints)):
        joint, observer, limits = state.joints[j], state.joints[j].observer, state.joints[j].limits
        allowed = (
            limits.i > 0.0 and joint.gate.share > 0.0 and network.outputs[j].fit.updates > _MATURE
        )
        observer.active = usable and allowed and joint.watch.calm
        everywhere &= observer.active and joint.gate.share == 1.0
        if not observer.active:
            release(joint)
            continue
        # A driver's velocity lags, which must not pass for a load.
        slower = joint.target.velocity - joint.sensed.velocity
        observer.bias += blend(dt, _BIAS_MEMORY) * (slower - observer.error_rate - observer.bias)
        unexplained = limits.p * joint.target.error + limits.d * (slower - observer.bias)
        unexplained += training.damping[j] * observer.error_rate
        for k in range(len(state.joints)):
            unexplained += training.inertia[j, k] * state.joints[k].observer.change * (1.0 / dt)
        pace = dt * _bandwidth(loop, joint, training.inertia[j, j])
        observer.unexplained += min(_SMOOTHING * pace, 1.0) * (unexplained - observer.unexplained)
        _listen(loop, joint, dt)
        most = max(_MOST * lean_of(loop, joint), abs(observer.load))
        observer.load = within(observer.load + pace * observer.unexplained, most)
    return everywhere
