"""Turns the stream of states and commands into training samples.

Steps are averaged into blocks of about 8 ms, and the basis is evaluated once per block. Its
values and the delayed command then pass through the same triangular window. That removes the
noise of differentiated velocity, and keeps the model linear in its weights.
"""

import numpy as np

from amn_control.control.adapt.history import add_integral, forget_commands, remember_command
from amn_control.control.network.dead_band import add_dead_band
from amn_control.control.network.inputs import activate_motion, set_motion
from amn_control.control.network.state import BEND, SAMPLE, SCRATCH, SLOPE, SUMS, TARGET, Network
from amn_control.control.step.maths import nominal
from amn_control.control.step.state import State
from amn_control.jit import inlined, kernel, spliced

_EARLIER, _COMMAND = 1, 2  # the rows of `Network.block` after TARGET


@inlined
def restart_windows(state: State, network: Network) -> None:
    forget_commands(state)
    network.own[0].window.blocks = 0


@spliced
def gather(state: State, network: Network) -> bool:
    """Add the latest step. True when that completes a window, for `close_window`."""
    loop, own = state.loop[0], network.own[0]
    if loop.ring.stored == 0:
        own.window.step = -1
    remember_command(state)
    for j in range(len(state.joints)):
        joint, sample = state.joints[j], network.outputs[j].sample
        sample.block_position += (
            0.5 * loop.clock.dt * (joint.sensed.position + joint.sensed.last_position)
        )
        sample.block_velocity += (
            0.5 * loop.clock.dt * (joint.sensed.velocity + joint.sensed.last_velocity)
        )
    own.window.seconds += loop.clock.dt
    own.window.step += 1
    if 0 < own.window.step < loop.setup.block_steps:
        return False

    complete = own.window.step > 0 and _add_block(state, network)
    own.window.step, own.window.seconds = 0, 0.0
    for j in range(len(state.joints)):
        joint, sample = state.joints[j], network.outputs[j].sample
        sample.block_position = sample.block_velocity = 0.0
        sample.first_position, sample.first_velocity = joint.sensed.position, joint.sensed.velocity
    return complete


@kernel
def _add_block(state: State, network: Network) -> bool:
    loop, own, signals, block = state.loop[0], network.own[0], network.signals, network.block
    for j in range(len(state.joints)):
        block[_EARLIER, j], block[TARGET, j] = block[TARGET, j], 0.0
    # The mean command that acted during this block.
    if not add_integral(
        state, loop.timing.delay + own.window.seconds, -1.0 / own.window.seconds, block[TARGET]
    ):
        own.window.blocks = 0
        return False
    add_integral(state, loop.timing.delay, 1.0 / own.window.seconds, block[TARGET])
    joints, length, lead = (
        len(state.joints),
        own.window.seconds,
        loop.timing.delay + 0.5 * loop.setup.period,
    )
    for j in range(joints):
        joint, sample = state.joints[j], network.outputs[j].sample
        q, v = sample.block_position / length, sample.block_velocity / length
        a = (joint.sensed.velocity - sample.first_velocity) / length
        if not loop.setup.plant.jointed:  # first order: the measurement and its rate are the state
            v, a = (joint.sensed.position - sample.first_position) / length, 0.0
        set_motion(network, j, q, v, a)
        if loop.setup.plant.per_velocity:  # positions are far less noisy over a window
            v = (joint.sensed.position - sample.first_position) / length
        block[_COMMAND, j] = block[TARGET, j]
        # The nominal command is not sent ahead, so the target is relative to its earlier value.
        earlier = q - lead * (v - 0.5 * lead * a)
        block[TARGET, j] -= nominal(loop.setup.plant, earlier, v - lead * a)
    count = activate_motion(state, network, SCRATCH, 0, False)
    end = activate_motion(state, network, SCRATCH, count, True)

    if own.window.blocks == 0:
        network.windows[:] = 0.0
        network.window_signals[:] = 0.0
    phase = (own.window.blocks % loop.setup.blocks_per_hop + 0.5) / loop.setup.blocks_per_hop
    indices, values = network.indices[SCRATCH], network.values[SCRATCH]
    for side in range(2):
        weight = length * (phase if side == own.window.rising else 1.0 - phase)
        # A derivative under the window is the signal under the window's own slope.
        derivative = (-1.0 if side == own.window.rising else 1.0) / loop.setup.blocks_per_hop
        window, sums = network.windows[side], network.window_signals[side]
        for k in range(count):
            window[np.uint64(indices[k])] += weight * values[k]
        for k in range(count, end):
            window[np.uint64(indices[k])] += derivative * values[k]
        for j in range(joints):
            add_dead_band(network.outputs[j].place, block[_COMMAND, j], window, weight)
            change = block[TARGET, j] - block[_EARLIER, j]
            sums[j] += weight * block[TARGET, j]
            sums[SLOPE * joints + j] += (weight / length + 0.5 * derivative) * change
            sums[BEND * joints + j] += derivative * change / length
        for k in range(len(signals)):
            sums[SUMS * joints + k] += weight * signals[k]
        sums[-1] += weight
    own.window.blocks += 1
    if own.window.blocks % loop.setup.blocks_per_hop:
        return False
    if own.window.blocks == loop.setup.blocks_per_hop:  # the first window lacks its rising half
        _swap(network)
        return False
    return True


@kernel
def shift_windows(network: Network, later: float) -> None:
    """Make the open windows' targets agree with a delay that has grown by `later`."""
    joints = len(network.outputs)
    for output in network.outputs:
        output.sample.target -= later * output.sample.slope
        output.sample.slope -= later * output.sample.bend
    for side in range(2):
        sums = network.window_signals[side]
        for j in range(joints):
            sums[j] -= later * sums[SLOPE * joints + j]
            sums[SLOPE * joints + j] -= later * sums[BEND * joints + j]


@kernel
def close_window(network: Network, freshness: float, afresh: bool) -> None:
    """Blend the finished window into the current sample, and leave its means in `signals`."""
    own, joints = network.own[0], len(network.outputs)
    window, sums = (
        network.windows[1 - own.window.rising],
        network.window_signals[1 - own.window.rising],
    )
    scale, kept = freshness / sums[-1], 0.0 if afresh else 1.0 - freshness
    for j in range(joints):
        output = network.outputs[j]
        output.sample.target = kept * output.sample.target + scale * sums[j]
        output.sample.slope = kept * output.sample.slope + scale * sums[SLOPE * joints + j]
        output.sample.bend = kept * output.sample.bend + scale * sums[BEND * joints + j]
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
    own.window.count = count
    own.window.orthogonality += 0.02 * (
        1.0 - overlap / norm * overlap / previous_norm - own.window.orthogonality
    )
    _swap(network)


@kernel
def _swap(network: Network) -> None:
    own = network.own[0]
    own.window.rising = 1 - own.window.rising
    network.windows[own.window.rising] = 0.0
    network.window_signals[own.window.rising] = 0.0
