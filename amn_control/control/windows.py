"""Turns the stream of states and commands into training samples.

Steps are averaged into blocks of about 8 ms, and the basis is evaluated once per block. Its
values and the delayed command then pass through the same triangular window. That removes the
noise of differentiated velocity, and keeps the model linear in its weights.
"""

import numpy as np

from amn_control.bases.activation import activate
from amn_control.compiled import kernel
from amn_control.control.history import add_integral, remember_command
from amn_control.control.network_state import SAMPLE, SCRATCH, Network
from amn_control.control.state import TWIST, WAITING, State, nominal_of, wrap


@kernel
def activate_signals(state: State, network: Network, row: int) -> int:
    """Evaluate the basis at the joints' part of `signals` and the latest extra inputs."""
    joints, signals = len(state.joints), network.signals
    for k in range(len(state.known_extra)):
        signals[3 * joints + k] = state.known_extra[k]
    for k in range(len(network.sources)):
        source = network.sources[k]
        wraps = source < joints and state.joints[source].continuous
        network.inputs[k] = wrap(signals[source]) if wraps else signals[source]
    return activate(network.table, network.inputs, network.indices[row], network.values[row])


@kernel
def restart_windows(state: State, network: Network) -> None:
    loop = state.loop[0]
    loop.stored = loop.blocks = 0
    loop.next_joint, loop.reason = len(state.joints), WAITING
    network.own[0].sampled = False


@kernel
def gather(state: State, network: Network) -> bool:
    """Add the latest step. True when that completes a window, for `close_window`."""
    loop = state.loop[0]
    if loop.stored == 0:
        loop.block_step = -1
    remember_command(state)
    for joint in state.joints:
        joint.block_position += 0.5 * loop.dt * (joint.position + joint.last_position)
        joint.block_velocity += 0.5 * loop.dt * (joint.velocity + joint.last_velocity)
    loop.block_time += loop.dt
    loop.block_step += 1
    if 0 < loop.block_step < loop.block_steps:
        return False

    complete = loop.block_step > 0 and _add_block(state, network)
    loop.block_step, loop.block_time = 0, 0.0
    for joint in state.joints:
        joint.block_position = joint.block_velocity = 0.0
        joint.block_first = joint.position if loop.interface >= TWIST else joint.velocity
    return complete


@kernel
def _delayed_command(state: State, block: np.ndarray) -> bool:
    """The mean and the slope of the command that acted during this block."""
    loop = state.loop[0]
    length, half = loop.block_time, loop.period
    block[:] = 0.0
    known = True
    for end in range(2):
        age, sign = loop.delay + end * length, (1.0 - 2.0 * end) / length
        known &= add_integral(state, age, sign, block[0])
        known &= add_integral(state, age - half, sign / (2.0 * half), block[1])
        known &= add_integral(state, age + half, -sign / (2.0 * half), block[1])
    return known


@kernel
def _add_block(state: State, network: Network) -> bool:
    loop, own, signals, block = state.loop[0], network.own[0], network.signals, network.block
    if not _delayed_command(state, block):
        loop.blocks = 0
        return False
    joints, length, lead = len(state.joints), loop.block_time, loop.delay + 0.5 * loop.period
    for j in range(joints):
        joint = state.joints[j]
        q, v = joint.block_position / length, joint.block_velocity / length
        a = (joint.velocity - joint.block_first) / length
        if loop.interface >= TWIST:  # first order: the measurement and its rate are the state
            v, a = (joint.position - joint.block_first) / length, 0.0
        signals[j], signals[joints + j], signals[2 * joints + j] = q, v, a
        # The nominal command is not sent ahead, so the target is relative to its earlier value.
        block[0, j] -= nominal_of(loop.interface, q - lead * (v - 0.5 * lead * a), v - lead * a)
        block[1, j] -= nominal_of(loop.interface, v - lead * a, a)
    count = activate_signals(state, network, SCRATCH)

    if loop.blocks == 0:
        network.windows[:] = 0.0
        network.window_signals[:] = 0.0
    phase = (loop.blocks % loop.blocks_per_hop + 0.5) / loop.blocks_per_hop
    indices, values = network.indices[SCRATCH], network.values[SCRATCH]
    for side in range(2):
        weight = length * (phase if side == own.rising else 1.0 - phase)
        window, sums = network.windows[side], network.window_signals[side]
        for k in range(count):
            window[np.uint64(indices[k])] += weight * values[k]
        for j in range(joints):
            sums[j] += weight * block[0, j]
            sums[joints + j] += weight * block[1, j]
        for k in range(len(signals)):
            sums[2 * joints + k] += weight * signals[k]
        sums[-1] += weight
    loop.blocks += 1
    if loop.blocks % loop.blocks_per_hop:
        return False
    if loop.blocks == loop.blocks_per_hop:  # the first window lacks its rising half
        _swap(network)
        return False
    return True


@kernel
def shift_windows(network: Network, later: float) -> None:
    """Make the open windows' targets agree with a delay that has grown by `later`."""
    joints = len(network.outputs)
    for side in range(2):
        sums = network.window_signals[side]
        for j in range(joints):
            sums[j] -= later * sums[joints + j]


@kernel
def close_window(network: Network) -> None:
    """Make the finished window the current sample, and leave its means in `signals`."""
    own, joints = network.own[0], len(network.outputs)
    window, sums = network.windows[1 - own.rising], network.window_signals[1 - own.rising]
    scale = 1.0 / sums[-1]
    for j in range(joints):
        output = network.outputs[j]
        output.target, output.slope = scale * sums[j], scale * sums[joints + j]
    for k in range(len(network.signals)):
        network.signals[k] = scale * sums[2 * joints + k]

    indices, values, previous = network.indices[SAMPLE], network.values[SAMPLE], network.previous
    count, overlap, norm, previous_norm = 0, 0.0, 1e-300, 1e-300
    for index in range(len(window)):
        value = scale * window[index]
        overlap += value * previous[index]
        norm += value * value
        previous_norm += previous[index] * previous[index]
        previous[index] = value
        indices[count], values[count] = index, value
        count += value != 0.0
    own.sample_count = count
    own.orthogonality += 0.02 * (1.0 - overlap / norm * overlap / previous_norm - own.orthogonality)
    _swap(network)


@kernel
def _swap(network: Network) -> None:
    own = network.own[0]
    own.rising = 1 - own.rising
    network.windows[own.rising] = 0.0
    network.window_signals[own.rising] = 0.0
