"""Turns the stream of states and commands into training samples.

Steps are averaged into blocks of about 8 ms, and the basis is evaluated once per block. Its
values and the delayed command then pass through the same triangular window. That removes the
noise of differentiated velocity, and keeps the model linear in its weights.
"""

import numpy as np

from amn_control.bases.activation import activate
from amn_control.control.dead_band import add_dead_band
from amn_control.control.history import add_integral, remember_command
from amn_control.control.network_state import BEND, SAMPLE, SCRATCH, SLOPE, SUMS, TARGET, Network
from amn_control.control.state import TWIST, VELOCITY, WAITING, State, nominal_of, wrap
from amn_control.jit import kernel, spliced

_EARLIER, _COMMAND = 1, 2  # the rows of `Network.block` after TARGET


@kernel
def activate_signals(state: State, network: Network, row: int, start: int, load: bool) -> int:
    """Evaluate the basis, or its load, at the joints' `signals` and the latest extra inputs.

    The active functions go into a row from `start` on. Returns where they end.
    """
    if load and network.own[0].first_load < 0:
        return start
    joints, signals = len(state.joints), network.signals
    for k in range(len(state.known_extra)):
        signals[3 * joints + k] = state.known_extra[k]
    for k in range(len(network.sources)):
        source = network.sources[k]
        wraps = source < joints and state.joints[source].continuous
        network.inputs[k] = wrap(signals[source]) if wraps else signals[source]
    indices, values = network.indices[row, start:], network.values[row, start:]
    count = activate(network.load_table if load else network.table, network.inputs, indices, values)
    for k in range(count if load else 0):
        indices[k] += network.own[0].first_load
    return start + count


@kernel
def restart_windows(state: State, network: Network) -> None:
    loop = state.loop[0]
    loop.stored = loop.blocks = 0
    loop.next_joint, loop.reason = len(state.joints), WAITING
    network.own[0].sampled = False


@spliced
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
        joint.block_first_position, joint.block_first_velocity = joint.position, joint.velocity
    return complete


@kernel
def _add_block(state: State, network: Network) -> bool:
    loop, own, signals, block = state.loop[0], network.own[0], network.signals, network.block
    for j in range(len(state.joints)):
        block[_EARLIER, j], block[TARGET, j] = block[TARGET, j], 0.0
    # The mean command that acted during this block.
    if not add_integral(state, loop.delay + loop.block_time, -1.0 / loop.block_time, block[TARGET]):
        loop.blocks = 0
        return False
    add_integral(state, loop.delay, 1.0 / loop.block_time, block[TARGET])
    joints, length, lead = len(state.joints), loop.block_time, loop.delay + 0.5 * loop.period
    for j in range(joints):
        joint = state.joints[j]
        q, v = joint.block_position / length, joint.block_velocity / length
        a = (joint.velocity - joint.block_first_velocity) / length
        if loop.interface >= TWIST:  # first order: the measurement and its rate are the state
            v, a = (joint.position - joint.block_first_position) / length, 0.0
        signals[j], signals[joints + j], signals[2 * joints + j] = q, v, a
        if loop.interface == VELOCITY:  # positions are far less noisy over a window
            v = (joint.position - joint.block_first_position) / length
        block[_COMMAND, j] = block[TARGET, j]
        # The nominal command is not sent ahead, so the target is relative to its earlier value.
        earlier = q - lead * (v - 0.5 * lead * a)
        block[TARGET, j] -= nominal_of(loop.interface, earlier, v - lead * a)
    count = activate_signals(state, network, SCRATCH, 0, False)
    end = activate_signals(state, network, SCRATCH, count, True)

    if loop.blocks == 0:
        network.windows[:] = 0.0
        network.window_signals[:] = 0.0
    phase = (loop.blocks % loop.blocks_per_hop + 0.5) / loop.blocks_per_hop
    indices, values = network.indices[SCRATCH], network.values[SCRATCH]
    for side in range(2):
        weight = length * (phase if side == own.rising else 1.0 - phase)
        # A derivative under the window is the signal under the window's own slope.
        derivative = (-1.0 if side == own.rising else 1.0) / loop.blocks_per_hop
        window, sums = network.windows[side], network.window_signals[side]
        for k in range(count):
            window[np.uint64(indices[k])] += weight * values[k]
        for k in range(count, end):
            window[np.uint64(indices[k])] += derivative * values[k]
        for j in range(joints):
            add_dead_band(network.outputs[j], block[_COMMAND, j], window, weight)
            change = block[TARGET, j] - block[_EARLIER, j]
            sums[j] += weight * block[TARGET, j]
            sums[SLOPE * joints + j] += (weight / length + 0.5 * derivative) * change
            sums[BEND * joints + j] += derivative * change / length
        for k in range(len(signals)):
            sums[SUMS * joints + k] += weight * signals[k]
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
    for output in network.outputs:
        output.target -= later * output.slope
        output.slope -= later * output.bend
    for side in range(2):
        sums = network.window_signals[side]
        for j in range(joints):
            sums[j] -= later * sums[SLOPE * joints + j]
            sums[SLOPE * joints + j] -= later * sums[BEND * joints + j]


@kernel
def close_window(network: Network, freshness: float, afresh: bool) -> None:
    """Blend the finished window into the current sample, and leave its means in `signals`."""
    own, joints = network.own[0], len(network.outputs)
    window, sums = network.windows[1 - own.rising], network.window_signals[1 - own.rising]
    scale, kept = freshness / sums[-1], 0.0 if afresh else 1.0 - freshness
    for j in range(joints):
        output = network.outputs[j]
        output.target = kept * output.target + scale * sums[j]
        output.slope = kept * output.slope + scale * sums[SLOPE * joints + j]
        output.bend = kept * output.bend + scale * sums[BEND * joints + j]
    for k in range(len(network.signals)):
        network.signals[k] = sums[SUMS * joints + k] / sums[-1]

    indices, values, previous = network.indices[SAMPLE], network.values[SAMPLE], network.previous
    count, overlap, norm, previous_norm = 0, 0.0, 1e-300, 1e-300
    for index in range(len(window)):
        value = scale * window[index] + kept * previous[index]
        value *= abs(value) > 1e-7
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
