"""The one builder of the network's inputs, for measured motion and for the reference alike.

The body comes first, as it gives each gear's load. Friction's memory and the ripple follow from
that and the motion, and then the rest of the network is evaluated.
"""

import numpy as np

from amn_control.bases.activation import activate
from amn_control.bases.table import Table
from amn_control.control.network.signals import (
    DERIVED,
    LOAD,
    MEMORY,
    OWN_LOAD,
    PAYLOAD,
    RIPPLE,
    RIPPLES,
    TWISTS,
    WIDTHS,
)
from amn_control.control.network.state import AHEAD, Network, Tool, Wiring
from amn_control.control.step.maths import usable, wrap
from amn_control.jit import inlined, kernel, unsigned

_PER_JOINT = len(DERIVED)
_SETTLING_SPEED = 0.01  # rad/s at which friction has mostly built up, for a motion with no past


@inlined
def set_motion(network: Network, trail: int, j: int, q: float, v: float, a: float) -> None:
    joints, signals = len(network.outputs), network.wiring.signals[trail]
    signals[j] = wrap(q) if network.outputs[j].place.continuous else q
    signals[joints + j], signals[2 * joints + j] = v, a


@kernel
def evaluate(network: Network, trail: int, extra: np.ndarray, dt: float, candidates: bool) -> int:
    """Activate the network at the trail's motion, `dt` s after its last. Return the count.

    A `dt` of 0 goes on after a break, and a negative one is a steady motion with no past. With
    `candidates`, those that are not in use are activated too.
    """
    layout, wiring = network.own[0].layout, network.wiring
    signals, indices, values = wiring.signals[trail], wiring.indices[trail], wiring.values[trail]
    for k in range(len(extra)):
        signals[3 * len(network.outputs) + k] = extra[k]
    count = 0
    for phase in range(3):
        first = (0, layout.body_terms, layout.first_plain_term)[phase]
        end = len(wiring.table.terms) if candidates else layout.live_terms
        end = (layout.body_terms, layout.first_plain_term, end)[phase]
        axes = len(wiring.table.axes) if candidates else layout.live_axes
        if phase == 0 or (phase == 1 and layout.first_derived >= 0):
            _prepare_inputs(network, trail, phase == 1, count, dt)
        table = wiring.table
        part = Table(
            table.terms[first:end], table.axes[: axes * (phase == 2)],
            table.links, table.ints, table.floats, table.scratch, table.cells,
        )  # fmt: skip
        added = activate(part, wiring.inputs, indices[count:], values[count:])
        if phase == 1 and added:
            added = _lag(wiring, trail, layout.first_lagged, count, dt)
        count += added
    return count


@inlined
def _prepare_inputs(network: Network, trail: int, derive: bool, count: int, dt: float) -> None:
    wiring = network.wiring
    signals = wiring.signals[trail]
    if derive:
        _derive(network, trail, count, dt)
    for k in range(3):
        signals[len(signals) - 3 + k] = wiring.up[k]
    for k in range(len(wiring.sources)):
        wiring.inputs[k] = signals[unsigned(wiring.sources[k])]


@inlined
def predict(network: Network, row: int, count: int, out: np.ndarray) -> None:
    """out[output] = the network's output. Most functions serve only one."""
    wiring, weights = network.wiring, network.memory.weights
    indices, values, owners = wiring.indices[row], wiring.values[row], wiring.owners
    for output in range(len(out)):
        out[output] = 0.0
    owner, total = unsigned(0), 0.0
    for k in range(count):
        index = unsigned(indices[k])
        first, end = unsigned(owners[index, 0]), unsigned(owners[index, 1])
        if end - first != 1:
            for output in range(first, end):
                out[output] += weights[index, output] * values[k]
            continue
        if first != owner:
            out[owner] += total
            owner, total = first, 0.0
        total += weights[index, first] * values[k]
    out[owner] += total


@inlined
def _lever(tool: Tool, row: np.ndarray) -> float:
    """The torque that one kg at the tool's centre takes, from the last link's regressor."""
    x, y, z = tool.x, tool.y, tool.z
    torque = row[0] + x * row[1] + y * row[2] + z * row[3]
    torque += (y * y + z * z) * row[4] + (x * x + z * z) * row[6] + (x * x + y * y) * row[9]
    return torque - x * y * row[5] - x * z * row[7] - y * z * row[8]


@inlined
def _derive(network: Network, trail: int, count: int, dt: float) -> None:
    layout, wiring, joints = network.own[0].layout, network.wiring, len(network.outputs)
    signals, body, loads = wiring.signals[trail], wiring.values[trail], wiring.predicted[trail]
    if layout.learned_load:
        predict(network, trail, count, loads)
    for j in range(joints):
        signals[layout.first_derived + j * _PER_JOINT + PAYLOAD] = 0.0
    for k in range(len(wiring.carriers)):
        carrier = wiring.carriers[k]
        lever = _lever(wiring.tools[carrier.tool], body[carrier.at :])
        at = layout.first_derived + carrier.joint * _PER_JOINT + PAYLOAD
        signals[at] += wiring.tools[carrier.tool].mass * lever
        if trail == AHEAD:
            wiring.levers[k] = lever

    for j in range(joints):
        place, unit = network.outputs[j].place, network.outputs[j].fit.load_unit
        own, load = signals[layout.first_derived + j * _PER_JOINT :], loads[place.output]
        if not layout.learned_load:
            load = (
                body[place.nominal - layout.first_body]
                + body[place.nominal - layout.first_body + 1]
            )
        share = 1.0 / unit if unit > 0.0 and usable(load) else 0.0
        own_load = share * load if share else 0.0
        load = own_load + share * own[PAYLOAD]
        _remember(own[MEMORY:], signals[joints + j] / place.unit, load - own[LOAD], dt)
        own[LOAD], own[OWN_LOAD] = load, own_load
        for k in range(RIPPLES):
            frequency = wiring.ripples[j, k]
            own[RIPPLE + 2 * k] = np.sin(frequency * signals[j]) if frequency else 0.0
            own[RIPPLE + 2 * k + 1] = np.cos(frequency * signals[j]) if frequency else 0.0


@inlined
def _remember(memory: np.ndarray, speed: float, loading: float, dt: float) -> None:
    """Dahl's model: friction nears its full value exponentially with the distance travelled."""
    for t in range(len(TWISTS)):
        travel = speed * dt + TWISTS[t] * loading if dt > 0.0 else 0.0
        direction = np.copysign(1.0, travel)
        for w in range(len(WIDTHS)):
            k, s = t * len(WIDTHS) + w, min(abs(travel) * (1.0 / WIDTHS[w]), 50.0)
            left = 1.0 / (1.0 + s * (1.0 + s * (0.5 + s * (1.0 / 6.0))))  # nearly exp(-s)
            memory[k] = direction + left * (memory[k] - direction)
            if dt < 0.0:
                memory[k] = speed / np.hypot(speed, _SETTLING_SPEED)


@inlined
def _lag(wiring: Wiring, trail: int, first: int, start: int, dt: float) -> int:
    """Replace the products from `start` on by their leads over each lag.

    The filter is exact for straight lines between steps, so any step length gives the same.
    """
    state, indices, values = wiring.lagged[trail], wiring.indices[trail], wiring.values[trail]
    size, changes = state.shape[1], values[start:]
    for k in range(size):
        value = changes[k] if usable(changes[k]) else 0.0
        changes[k], state[0, k] = value - state[0, k], value
    for number in range(len(wiring.lags) - 1, -1, -1):
        kept = gain = 0.0
        if dt > 0.0:
            kept = np.exp(-dt / wiring.lags[number])
            gain = (1.0 - kept) * wiring.lags[number] / dt
        leads, at = state[1 + number], start + number * size
        for k in range(size):
            leads[k] = kept * leads[k] + gain * changes[k]
        for k in range(size):
            indices[unsigned(at + k)], values[unsigned(at + k)] = (
                first + number * size + k,
                leads[k],
            )
    return size * len(wiring.lags)
