"""What each tool holds: felt by the observers, recognised if seen before, or announced.

The part of a sudden load that a mass at the tool explains becomes that mass, so that the model
carries it through the next motion. The slow model learns nothing of it.
"""

import numpy as np

from amn_control.control.network.state import Network, Tool
from amn_control.control.step.maths import blend, clip, within
from amn_control.control.step.observer import note_usual_load, pass_load_on
from amn_control.control.step.state import State
from amn_control.jit import inlined, kernel

_GRASP = 0.04  # s
_FOLLOWING = 0.067  # s in which a felt mass becomes the tool's
_WEIGHING = 0.6  # s of motion: at rest, friction hides part of a load
_LISTENING = 5.0  # s to learn what is usually felt
_DOUBT = 1e-3  # rated loads squared: keeps a pose without leverage from giving any mass
# A change is felt if it is this many times the usual power and this share of the limit, and if a
# mass explains this share of the joints' change, and more than this much of their rated load.
_SUDDEN, _LEAST, _EXPLAINED, _FAINT = 9.0, 0.02, 0.3, 0.01
HEAVIEST_ANNOUNCED = 4.0  # times the mass that is believed unannounced


def announce(tool: Tool, mass: float, centre: np.ndarray | None) -> None:
    tool.expected, tool.announced, tool.weighing = mass - tool.mass, True, 0.0
    if centre is not None:
        tool.x, tool.y, tool.z = centre


@inlined
def _felt(state: State, network: Network, number: int, sudden: bool) -> tuple[float, bool]:
    """The mass at a tool that best explains the joints' loads, or how they have just changed.

    Also whether it explains them well.
    """
    wiring, along, norm, whole = network.wiring, 0.0, 0.0, 0.0
    for k in range(len(wiring.carriers)):
        carrier = wiring.carriers[k]
        if carrier.tool == number:
            joint, unit = state.joints[carrier.joint], network.outputs[carrier.joint].fit.load_unit
            change = (
                joint.observer.load + joint.pid.integral - sudden * joint.observer.usual
            ) / unit
            along += wiring.levers[k] / unit * change
            norm += (wiring.levers[k] / unit) ** 2
            whole += change**2
    norm += _DOUBT / wiring.tools[number].limit ** 2
    return along / norm, along**2 / norm > _EXPLAINED * whole + _FAINT**2


@inlined
def _shift(state: State, network: Network, number: int, change: float) -> None:
    """Move some load from the observers to the tool, without a bump."""
    wiring = network.wiring
    tool = wiring.tools[number]
    change = clip(tool.mass + change, -tool.limit, tool.limit) - tool.mass
    tool.mass += change
    for k in range(len(wiring.carriers)):
        if wiring.carriers[k].tool == number:
            observer = state.joints[wiring.carriers[k].joint].observer
            pass_load_on(observer, change * wiring.levers[k])


@inlined
def _nearest(known: np.ndarray, mass: float) -> int:
    best = 0
    for k in range(len(known)):
        if known[k, 1] > 0.0 and abs(known[k, 0] - mass) < abs(known[best, 0] - mass):
            best = k
    return best


@kernel
def weigh(state: State, network: Network, possible: bool, dt: float) -> None:
    wiring, moving, weighing = network.wiring, False, False
    for joint in state.joints:
        moving |= abs(joint.target.velocity) > 0.1 * joint.limits.rejoin_speed
    for number in range(len(wiring.tools)):
        tool, known = wiring.tools[number], wiring.known[number]
        tool.unsettled = max(tool.unsettled - dt, 0.0)
        if tool.expected:  # a gripper takes about this long to take up a part
            step = within(
                tool.expected, max(blend(dt, _GRASP) * abs(tool.expected), tool.limit * dt / 10)
            )
            tool.mass, tool.expected, tool.unsettled = tool.mass + step, tool.expected - step, 0.1
        if tool.announced or not possible:
            tool.weighing = 0.0
            continue
        (felt, explains), least = _felt(state, network, number, True), _LEAST * tool.limit
        tool.seconds += dt
        if felt**2 > _SUDDEN * tool.usual + least**2 and tool.seconds > _LISTENING and explains:
            if not tool.weighing:
                tool.start = tool.mass
                tool.weighing = _WEIGHING
            tool.unsettled = 0.1
        tool.usual += blend(dt, min(tool.seconds, 3.0)) * (
            min(felt**2, 9.0 * tool.usual + least**2) - tool.usual
        )
        if not tool.weighing:
            continue
        weighing = True
        _shift(
            state, network, number, blend(dt, _FOLLOWING) * _felt(state, network, number, False)[0]
        )
        gone = tool.mass - tool.start
        tool.weighing = max(tool.weighing - dt * (1.0 if moving else 0.2), 0.0)
        if tool.weighing:
            continue
        k = _nearest(known, tool.mass)
        if abs(tool.mass - known[k, 0]) > max(2.0 * least, 0.3 * abs(gone)):
            k = int(np.argmin(known[:, 1]))
            known[k, 0], known[k, 1] = tool.mass, 0.0
        known[k, 1] += 1.0
        known[k, 0] += (tool.mass - known[k, 0]) / min(known[k, 1], 10.0) * (k > 0)
        _shift(state, network, number, known[k, 0] - tool.mass)
    for j in range(0 if weighing else len(state.joints)):
        note_usual_load(state.joints[j], dt)
