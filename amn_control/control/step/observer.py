"""A disturbance observer on the learned model, and the payload that it feels.

What the feedback does not turn into a change of the tracking error is an unexplained load:

    unexplained = feedback + inertia * error'' + damping * error'

It is followed as fast as the delay and the noise allow, and added to the command. The part of it
that a mass at the tool explains becomes that mass, so that the model carries it through the next
motion. Only torque joints with an integral gain take part: the others are meant to yield.
"""

import numpy as np

from amn_control.control.network.state import Network
from amn_control.control.step.maths import blend, clip, within
from amn_control.control.step.pid import add_to_integral, lean_of
from amn_control.control.step.state import Cause, Joint, Loop, Observer, State
from amn_control.jit import inlined, kernel

_DRIVE_LAG = 0.005  # s that a drive is taken to add to the delay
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
        observer.swings, observer.side, observer.pause = observer.swings + 1, observer.unexplained, 0.0
    if observer.swings > 12:
        loop.caution.share, observer.swings = 1.0 - knobs[29] * (1.0 - loop.caution.share), 0


@kernel
def observe_load(state: State, network: Network, dt: float) -> None:
    """Call after the command is complete. The next one has the result."""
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
        unexplained += joint.limits.d * (slower - observer.bias) + training.damping[j] * observer.error_rate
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
    weigh(state, network, weighing, dt)


@inlined
def _felt(state: State, network: Network, number: int) -> tuple[float, bool]:
    """The mass at a tool that best explains how the joints' loads have changed."""
    wiring, along, norm, whole = network.wiring, 0.0, 0.0, 0.0
    for k in range(len(wiring.carriers)):
        carrier = wiring.carriers[k]
        if carrier.tool == number:
            joint, unit = state.joints[carrier.joint], network.outputs[carrier.joint].fit.load_unit
            change = (joint.observer.load + joint.pid.integral - joint.observer.usual) / unit
            along += wiring.levers[k] / unit * change
            norm += (wiring.levers[k] / unit) ** 2
            whole += change**2
    norm += state.knobs[10] / wiring.tools[number].limit ** 2
    return along / norm, along**2 / norm > state.knobs[25] * whole + state.knobs[26] ** 2


@inlined
def _shift(state: State, network: Network, number: int, change: float) -> None:
    """Move some load from the observers to the tool, without a bump."""
    wiring = network.wiring
    tool = wiring.tools[number]
    change = clip(tool.mass + change, -tool.limit, tool.limit) - tool.mass
    tool.mass += change
    for k in range(len(wiring.carriers)):
        if wiring.carriers[k].tool == number:
            state.joints[wiring.carriers[k].joint].observer.load -= change * wiring.levers[k]


@inlined
def _nearest(known: np.ndarray, mass: float, beside: float, side: float) -> int:
    """The known load that is nearest to a mass; with a `side`, among those to that side."""
    best = -1
    for k in range(len(known)):
        wanted = known[k, 1] > 0.0 and (side == 0.0 or (known[k, 0] - beside) * side > 0.0)
        if wanted and (best < 0 or abs(known[k, 0] - mass) < abs(known[best, 0] - mass)):
            best = k
    return best


@kernel
def weigh(state: State, network: Network, possible: bool, dt: float) -> None:
    wiring, knobs, moving, weighing = network.wiring, state.knobs, False, False
    for joint in state.joints:
        moving |= abs(joint.target.velocity) > 0.1 * joint.limits.rejoin_speed
    for number in range(len(wiring.tools)):
        tool, known = wiring.tools[number], wiring.known[number]
        tool.unsettled = max(tool.unsettled - dt, 0.0)
        if not possible:
            tool.weighing = tool.expected = 0.0
            continue
        (felt, explains), least = _felt(state, network, number), knobs[18] * tool.limit
        tool.seconds += dt
        if felt**2 > knobs[17] * tool.usual + least**2 and tool.seconds > knobs[22] and explains:
            if not tool.weighing:
                tool.start, tool.recognised = tool.mass, False
                tool.weighing = knobs[19]
            tool.unsettled = 0.1
        tool.usual += blend(dt, min(tool.seconds, 3.0)) * (min(felt**2, 9.0 * tool.usual + least**2) - tool.usual)
        if not tool.weighing:
            continue
        weighing = True
        _shift(state, network, number, blend(dt, 1.0 / knobs[9]) * felt)
        gone = tool.mass - tool.start
        k = _nearest(known, tool.start, tool.start + np.sign(gone) * 2.0 * least, np.sign(gone))
        if not tool.recognised and k >= 0 and known[k, 1] >= 2.0 and abs(gone) > knobs[20] * abs(known[k, 0] - tool.start):
            tool.recognised, tool.expected = True, knobs[21] * (known[k, 0] - tool.mass)
        step = blend(dt, 0.02) * tool.expected
        tool.mass, tool.expected = tool.mass + step, tool.expected - step
        tool.weighing = max(tool.weighing - dt * moving, 0.0)
        if tool.weighing:
            continue
        k = _nearest(known, tool.mass, 0.0, 0.0)
        if abs(tool.mass - known[k, 0]) > max(2.0 * least, 0.3 * abs(gone)):
            k = int(np.argmin(known[:, 1]))
            known[k, 0], known[k, 1] = tool.mass, 0.0
        known[k, 1] += 1.0
        known[k, 0] += (tool.mass - known[k, 0]) / min(known[k, 1], 10.0) * (k > 0)
        _shift(state, network, number, known[k, 0] - tool.mass)
    for joint in state.joints:
        joint.observer.usual += blend(dt, 0.5) * (joint.observer.load + joint.pid.integral - joint.observer.usual) * (not weighing)
