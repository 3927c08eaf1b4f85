"""Decides what each sample may teach, and updates one joint at a time.

A joint's weights have prior variances relative to the mean square of its target, so a hobby
arm and an industrial one share them. A sample of weight 1 has the noise variance
`power / precision`, and counts for less while recent predictions are worse than that.
"""

import numpy as np

from amn_control.control.changes import YOUNG, go_on_reopening, watch_for_change
from amn_control.control.checkpoint import keep_or_restore, try_kept_weights
from amn_control.control.correction import absorb, at_reference
from amn_control.control.delay import add_timing, move_delay
from amn_control.control.network_state import BUILD, SAMPLE, Network
from amn_control.control.state import (
    FROZEN,
    LEARNING,
    OBSTRUCTED,
    PROCESS,
    STILL,
    SURPRISED,
    SURVEYING,
    TWIST,
    WAITING,
    State,
)
from amn_control.control.trust import appraise_prediction, update_confidence
from amn_control.control.windows import close_window, gather, restart_windows
from amn_control.jit import inlined, kernel, spliced
from amn_control.rules.memory import RLS
from amn_control.rules.update import commit, predict_output, prepare

_START = 3.0  # samples after a break in the states that do not count for or against trust
_SETTLING = 60.0  # updates
_WILD = 10.0  # times the target's RMS, within one hop
_CREEP = 0.005  # rad/s: a slower joint may be stuck
_TIMING_SPREAD = 0.5  # hops: the prior deviation of a joint's delay


@spliced
def adapt(state: State, network: Network) -> None:
    """Learn from the step whose command is in each joint's record."""
    loop, joints = state.loop[0], len(state.joints)
    if loop.restarted:
        restart_windows(state, network)
    if gather(state, network):
        if loop.learning and loop.reason in (LEARNING, SURPRISED):
            if not (loop.fixed_delay or network.own[0].troubled):
                move_delay(state, network)
            keep_or_restore(state, network)
        close_window(network, loop.freshness, loop.reason in (WAITING, OBSTRUCTED))
        loop.reason, loop.next_joint = _verdict(state, network), 0
        own = network.own[0]
        if 0 < own.survey_length <= own.survey_count:
            own.chore = BUILD
        if own.chore:  # it must see the memory as it is now
            return
    for _ in range(min(loop.joints_per_step, joints - loop.next_joint)):
        _update_joint(state, network, loop.next_joint)
        loop.next_joint += 1
        network.own[0].sampled |= loop.next_joint == joints


@kernel
def _verdict(state: State, network: Network) -> int:
    """Whether the sample that was just closed may be learned, or why not."""
    loop, own, signals, joints = state.loop[0], network.own[0], network.signals, len(state.joints)
    least = 0.0 if loop.interface == PROCESS else 0.005 if loop.interface == TWIST else 0.001
    moved = False
    for j in range(joints):
        joint, output = state.joints[j], network.outputs[j]
        speed, change = abs(signals[joints + j]), loop.hop * abs(signals[2 * joints + j])
        output.reversing = loop.interface < TWIST and speed < _CREEP + change
        output.stuck = loop.interface < TWIST and max(speed, change) < _CREEP
        held = abs(joint.error - joint.anchor_error) > 0.5 * joint.tolerance
        if joint.blocked or (joint.stalled_for > 1.5 * loop.hop and held):
            own.quarantine = 3  # this window, and those that overlap it
        moved |= abs(signals[j] - network.learned_at[j]) > max(least, 2.0 * joint.jitter)
    for k in range(3 * joints, len(signals)):
        deviation = np.sqrt(network.survey[1, k] / max(own.survey_count, 1.0))
        moved |= abs(signals[k] - network.learned_at[k]) > 0.1 * deviation + 1e-9 * abs(signals[k])
    if own.quarantine:
        own.quarantine -= 1
        return OBSTRUCTED
    # At rest, static friction lets any command in a wide band explain the same state.
    if not (moved and own.sampled):
        if not own.sampled:
            _mark_learned(network)
        return STILL
    _mark_learned(network)
    if not loop.learning:
        return FROZEN
    own.survey_count += 1.0
    for k in range(len(signals)):
        miss = signals[k] - network.survey[0, k]
        network.survey[0, k] += miss / own.survey_count
        network.survey[1, k] += miss * (signals[k] - network.survey[0, k])
    return SURVEYING if own.survey_length else LEARNING


@inlined
def _mark_learned(network: Network) -> None:
    for k in range(len(network.signals)):
        network.learned_at[k] = network.signals[k]


@kernel
def _update_joint(state: State, network: Network, j: int) -> None:
    loop, memory = state.loop[0], network.memory
    joint, output = state.joints[j], network.outputs[j]
    indices, values = network.indices[SAMPLE], network.values[SAMPLE]
    channel, count = output.output, add_timing(network, output, loop.hop)
    network.predicted[channel] = output.target
    spread = prepare(memory, channel, indices, values, count, network.predicted)
    error = joint.prediction_error = memory.errors[channel]
    if not abs(error) + spread < 1e100:
        joint.prediction_error, joint.confidence, output.trusted = 0.0, 0.0, 0.0
        return
    # A wild command is in its own slope too, where it would pass for a matter of timing.
    if output.unit > 0.0 and (output.slope * loop.hop) ** 2 > _WILD**2 * output.power:
        return
    update_confidence(state, network, j, spread)
    informative = loop.reason in (LEARNING, SURPRISED, FROZEN)
    if informative:
        if loop.interface == PROCESS or abs(joint.error) < 4.0 * joint.tolerance:
            # Only a command that the model half expected may raise the correction's cap.
            joint.peak = max(joint.peak, min(abs(output.target), 2.0 * abs(output.target - error)))
        if loop.blocks * loop.freshness > _START * loop.blocks_per_hop:
            appraise_prediction(state, network, j, error)
    output.last_target, output.last_error = output.target, error
    if informative and loop.learning:
        _learn(state, network, j, count, spread)


@spliced
def _learn(state: State, network: Network, j: int, count: int, spread: float) -> None:
    loop, memory = state.loop[0], network.memory
    joint, output = state.joints[j], network.outputs[j]
    indices, values = network.indices[SAMPLE], network.values[SAMPLE]
    channel, error = output.output, joint.prediction_error
    least_squares = memory.settings[0].kind >= RLS
    if not output.worse_for:
        square = output.target**2
        if output.updates > YOUNG and output.power:  # a wild command must not rescale the priors
            square = min(square, 25.0 * output.power)
        output.power += (square - output.power) / min(output.updates + 1.0, 1000.0)
    floor = max(output.power, 1e-200) / output.precision
    doubt = spread * floor if least_squares else 0.0
    # Static friction explains a wide band of commands, so reversals have a noise of their own.
    noise = max(output.noise, output.reversal_noise) if output.reversing else output.noise
    if not output.reversing:
        try_kept_weights(network, output, count)
        watch_for_change(state, network, j, error, floor + noise + doubt)
    if output.reopening:
        go_on_reopening(network, output)
        spread = prepare(memory, channel, indices, values, count, network.predicted)
        doubt = spread * floor if least_squares else 0.0
    elif output.surprises and not output.reversing:
        loop.reason = SURPRISED
        return

    # The part of the error that the weights' own uncertainty does not account for.
    unexplained = error**2 * (floor + noise) / (floor + noise + doubt)
    # A wild sample counts for next to nothing, but its successors must not suffer for long.
    most = 4.0 * (floor + noise) if output.updates > YOUNG else np.inf
    noise += (0.2 if unexplained > noise else 0.05) * (unexplained - noise)
    if output.reversing:
        output.reversal_noise = min(noise, most)
    else:
        output.noise = min(noise, most)
    # Early samples are aligned with a guessed delay, and must not pin the weights for ever.
    early = 0.1 * output.power * np.exp(-output.updates / _SETTLING)
    weight = floor / (floor + noise + early) if least_squares else 1.0
    before = at_reference(network, output)
    if not commit(memory, channel, indices, values, count, weight):
        return
    absorb(joint, at_reference(network, output) - before)
    after = output.target - predict_output(memory.weights, channel, indices, values, count)
    output.last_error = after
    output.prior_power += 0.02 * (error**2 - output.prior_power)
    output.posterior_power += 0.02 * (after**2 - output.posterior_power)
    output.updates += 1.0
    if output.updates == YOUNG and output.timing >= 0 and output.power > 0.0:
        output.unit = np.sqrt(output.power) / (_TIMING_SPREAD * loop.hop)
