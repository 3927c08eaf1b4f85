"""Turns the stream of states and commands into training samples.

Samples are taken along the guide. That is the target while the plant follows it: the inputs then
have no noise, and a joint that sticks still teaches. The command that acted is raised by what the
remaining error was worth. Without a target, far from it, or at first, the guide is the
measured motion.

Steps are averaged into blocks of about 8 ms, and the network is evaluated once per block. Its
values and the delayed command then pass through the same triangular window, which keeps the model
linear in its weights.
"""

import numpy as np

from amn_control.control.adapt.history import add_integral, forget_commands, remember_command
from amn_control.control.network.dead_band import add_dead_band
from amn_control.control.network.inputs import evaluate, set_motion
from amn_control.control.network.signals import DERIVED, LOAD, MEMORIES, MEMORY
from amn_control.control.network.state import (
    ACCELERATION,
    BEND,
    BURDEN,
    FRICTION,
    GUIDE,
    POSITION,
    SAMPLE,
    SLOPE,
    SUMS,
    TARGET,
    VELOCITY,
    Network,
    Output,
)
from amn_control.control.plants import Plant
from amn_control.control.step.maths import blend, clip, nominal, within
from amn_control.control.step.state import State
from amn_control.jit import inlined, kernel, spliced, unsigned

# The RMS error in velocity, in rejoin speeds, from which the guide turns to the measured motion.
_NEAR, _FAR = 0.12, 0.32
_MISMATCH_MEMORY, _TURNING = 25.0, 10.0  # hops
_YOUTH = 300  # updates along the measured motion, which alone shows the delay
_FAINT = 1e-7  # a function that is less active than this is left out of a sample


@inlined
def restart_windows(state: State, network: Network) -> None:
    forget_commands(state)
    network.own[0].window.blocks = 0


@spliced
def gather(state: State, network: Network) -> bool:
    """Add the latest step. True when that closes a window."""
    loop, window = state.loop[0], network.own[0].window
    dt, hop = loop.clock.dt, loop.setup.hop
    guided = loop.duty.guided and loop.setup.plant.jointed
    if loop.ring.stored == 0:
        window.step = -1
    remember_command(state)
    for j in range(len(state.joints)):
        joint, sample = state.joints[j], network.outputs[j].sample
        slower = joint.target.velocity - joint.sensed.velocity
        if guided:
            sample.mismatch += blend(dt, hop) * (slower - sample.mismatch)
            power = (sample.mismatch / joint.limits.rejoin_speed) ** 2
            sample.mismatch_power += blend(dt, _MISMATCH_MEMORY * hop) * (
                power - sample.mismatch_power
            )
            wanted = clip(
                (np.sqrt(sample.mismatch_power) - _NEAR) / (_FAR - _NEAR),
                0.0,
                1.0,
            )
            young = network.outputs[j].fit.updates < _YOUTH and not loop.setup.plant.per_velocity
            wanted = 1.0 if young else wanted
            sample.measured += within(wanted - sample.measured, dt / (_TURNING * hop))
        else:
            sample.measured = 1.0
        error = (1.0 - sample.measured) * joint.target.error
        position = joint.sensed.position + error
        velocity = joint.sensed.velocity + (1.0 - sample.measured) * slower
        sample.block_position += 0.5 * dt * (position + sample.position)
        sample.block_velocity += 0.5 * dt * (velocity + sample.velocity)
        sample.block_error += 0.5 * dt * (error + sample.error)
        sample.position, sample.velocity, sample.error = position, velocity, error
    window.seconds += dt
    window.step += 1
    if 0 < window.step < loop.setup.block_steps:
        return False

    complete = window.step > 0 and _add_block(state, network)
    window.step, window.seconds = 0, 0.0
    for output in network.outputs:
        sample = output.sample
        sample.block_position = sample.block_velocity = sample.block_error = 0.0
        sample.first_position, sample.first_velocity = sample.position, sample.velocity
        sample.first_error = sample.error
    return complete


@kernel
def _add_block(state: State, network: Network) -> bool:
    loop, own, training = state.loop[0], network.own[0], network.training
    window, plant, joints = own.window, loop.setup.plant, len(state.joints)
    length, delay, per_hop = window.seconds, loop.timing.delay, loop.setup.blocks_per_hop
    commands, changes = training.work[0], training.work[1]
    commands[:] = 0.0  # the mean command that acted during this block
    if not add_integral(state, delay + length, -1.0 / length, commands):
        window.blocks = 0
        return False
    add_integral(state, delay, 1.0 / length, commands)
    lead = delay + 0.5 * loop.setup.period
    for j in range(joints):
        sample = network.outputs[j].sample
        q, v = sample.block_position / length, sample.block_velocity / length
        a = (sample.velocity - sample.first_velocity) / length
        covered = (sample.position - sample.first_position) / length
        if not plant.jointed:  # first order: the measurement and its rate are the state
            v, a = covered, 0.0
        set_motion(network, GUIDE, j, q, v, a)
        sample.error_rate = (sample.error - sample.first_error) / length
        # The nominal command is not sent ahead, so the target is relative to its earlier value.
        earlier = q - sample.block_error / length - lead * (v - 0.5 * lead * a)
        target = commands[j] - nominal(plant, earlier, covered - sample.error_rate - lead * a)
        target += training.damping[j] * sample.error_rate
        # Along the target, the command's own slope would pass its feedback off as timing.
        changes[j] = sample.measured * (target - sample.block_target)
        course = commands[joints + j] - sample.block_course
        changes[j] += (1.0 - sample.measured) * course
        sample.block_target, sample.block_course = target, commands[joints + j]
    count = evaluate(network, GUIDE, state.known_extra, length * (window.blocks > 0), True)

    if window.blocks == 0:
        _clear(network, window.rising)
        _clear(network, (window.rising + 1) % 3)
    signals = network.wiring.signals[GUIDE]
    phase = (window.blocks % per_hop + 0.5) / per_hop
    indices, values = network.wiring.indices[GUIDE], network.wiring.values[GUIDE]
    rising, falling = training.windows[window.rising], training.windows[(window.rising + 1) % 3]
    # A derivative under the window is the signal under the window's own slope.
    first_rate, end_rate, slope = own.layout.first_rate, own.layout.end_rate, 1.0 / per_hop
    for k in range(count):
        index, is_rate = unsigned(indices[k]), first_rate <= indices[k] < end_rate
        rising[index] += values[k] * (-slope if is_rate else length * phase)
        falling[index] += values[k] * (slope if is_rate else length * (1.0 - phase))
    for side in range(2):
        weight, derivative = (length * (1.0 - phase), slope) if side else (length * phase, -slope)
        sums = training.sums[(window.rising + side) % 3]
        for j in range(joints):
            output, momentum = network.outputs[j], 0.0
            for k in range(joints if plant.jointed else 0):
                momentum += training.inertia[j, k] * network.outputs[k].sample.error_rate
            add_dead_band(output.place, commands[j], falling if side else rising, weight)
            own_sums = sums[SUMS * j :]
            own_sums[TARGET] += weight * output.sample.block_target + derivative * momentum
            own_sums[SLOPE] += (weight / length + 0.5 * derivative) * changes[j]
            own_sums[BEND] += derivative * changes[j] / length
            own_sums[POSITION] += weight * output.sample.block_position / length
            own_sums[VELOCITY] += weight * signals[joints + j]
            own_sums[ACCELERATION] += weight * signals[2 * joints + j]
            derived = signals[max(own.layout.first_derived, 0) + j * len(DERIVED) :]
            if own.layout.first_derived >= 0:
                own_sums[FRICTION] += weight * derived[MEMORY + MEMORIES // 2]
                own_sums[BURDEN] += weight * derived[LOAD]
        for k in range(len(state.known_extra)):
            sums[SUMS * joints + k] += weight * state.known_extra[k]
        sums[-1] += weight
    window.blocks += 1
    if window.blocks % per_hop:
        return False
    window.rising = (window.rising + 2) % 3
    _clear(network, window.rising)
    return window.blocks > per_hop  # the first window lacks its rising half


@inlined
def _clear(network: Network, which: int) -> None:
    network.training.windows[which] = 0.0
    network.training.sums[which] = 0.0


@inlined
def window_mean(network: Network, at: int) -> float:
    """The closed window's mean of the signal at this place in `Training.sums`."""
    sums = network.training.sums[(network.own[0].window.rising + 2) % 3]
    return sums[at] / sums[-1]


@kernel
def take_sample(network: Network, j: int, plant: Plant, hop: float, afresh: bool) -> int:
    """Make the joint's sample from the closed window, in the row SAMPLE. Return its length.

    Candidates that are not in use get their values too, but stay out of that row.
    """
    window, training, output = network.own[0].window, network.training, network.outputs[j]
    sample, place, weights = output.sample, output.place, network.memory.weights
    closed = (window.rising + 2) % 3
    totals, scale = training.windows[closed], 1.0 / training.sums[closed, -1]
    indices, values = network.wiring.indices[SAMPLE], network.wiring.values[SAMPLE]
    fresh, kept = 1.0 - plant.pole, 0.0 if afresh else 1.0
    # Differences of measured motion would be mostly noise.
    zero = plant.zero * (1.0 - sample.measured) * fresh
    count, predicted, overlap, norm, earlier_norm = 0, 0.0, 0.0, 1e-300, 1e-300
    for group in range(place.first_candidate - 1, place.end_candidate):
        first, end, live = place.first, place.end, True
        if group >= place.first_candidate:
            candidate = training.candidates[group]
            first, end, live = candidate.first, candidate.end, candidate.live
        for k in range(first, end):
            at = unsigned(k)
            index = unsigned(training.functions[at])
            plain = scale * totals[index]
            value = fresh * plain + kept * training.carried[at]
            value *= abs(value) > _FAINT
            training.carried[at] = plant.pole * value - zero * plain
            earlier, training.sampled[at] = training.sampled[at], value
            if live and value != 0.0:
                indices[count], values[count] = index, value
                count += 1
                predicted += plain * weights[index, unsigned(place.output)]
                overlap, norm = overlap + value * earlier, norm + value * value
                earlier_norm += earlier * earlier
    window.count = count
    window.orthogonality += 0.01 * (
        1.0 - overlap / norm * overlap / earlier_norm - window.orthogonality
    )

    target = sample.plain_target = window_mean(network, SUMS * j + TARGET)
    slope, bend = window_mean(network, SUMS * j + SLOPE), window_mean(network, SUMS * j + BEND)
    sample.plain_error = target - predicted
    if output.fit.unit > 0.0:
        sample.plain_error -= slope * weights[place.timing, place.output] / output.fit.unit
        if place.bends >= 0:
            sample.plain_error -= bend * hop * weights[place.bends, place.output] / output.fit.unit
    sample.target = fresh * target + kept * sample.carried_target
    sample.slope = fresh * slope + kept * sample.carried_slope
    sample.bend = fresh * bend + kept * sample.carried_bend
    sample.carried_target = plant.pole * sample.target - zero * target
    sample.carried_slope = plant.pole * sample.slope - zero * slope
    sample.carried_bend = plant.pole * sample.bend - zero * bend
    return count


@inlined
def plain_prediction(network: Network, output: Output, count: int) -> float:
    """The closed window under the weights as they are now, over the sample's functions."""
    closed, weights = (network.own[0].window.rising + 2) % 3, network.memory.weights
    totals, indices, total = network.training.windows[closed], network.wiring.indices[SAMPLE], 0.0
    for k in range(count):
        index = unsigned(indices[k])
        total += totals[index] * weights[index, unsigned(output.place.output)]
    return total / network.training.sums[closed, -1]


@kernel
def shift_windows(network: Network, later: float) -> None:
    """Make all targets under way agree with a delay that has grown by `later`."""
    for j in range(len(network.outputs)):
        sample = network.outputs[j].sample
        sample.carried_target -= later * sample.carried_slope
        sample.carried_slope -= later * sample.carried_bend
        for which in range(3):
            sums = network.training.sums[which, SUMS * j :]
            sums[TARGET] -= later * sums[SLOPE]
            sums[SLOPE] -= later * sums[BEND]
