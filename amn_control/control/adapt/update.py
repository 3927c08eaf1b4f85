"""Decides what each sample may teach, and updates one joint at a time.

A joint's weights have prior variances relative to the mean square of its target, so a hobby
arm and an industrial one share them. A sample of weight 1 has the noise variance
`power / precision`, and counts for less while recent predictions are worse than that.
"""

import numpy as np

from amn_control.control.adapt.changes import YOUNG, go_on_reopening, watch_for_change
from amn_control.control.adapt.checkpoint import keep_or_restore, note_trouble, try_kept_weights
from amn_control.control.adapt.delay import add_timing, move_delay
from amn_control.control.adapt.windows import close_window, gather, restart_windows
from amn_control.control.network.state import SAMPLE, Chore, Network, Reason
from amn_control.control.step.feedforward import at_reference
from amn_control.control.step.gate import (
    absorb,
    appraise_prediction,
    distrust,
    note_error,
    set_peak,
    update_confidence,
)
from amn_control.control.step.readings import LONGEST_REPEAT
from amn_control.control.step.state import Cause, State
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
    loop, joints, progress = state.loop[0], len(state.joints), network.own[0].progress
    if loop.clock.restarted or (loop.halt.cause != Cause.RUNNING and loop.duty.commanding):
        restart_windows(state, network)
        progress.next_joint, progress.reason, progress.sampled = joints, Reason.WAITING, False
    if gather(state, network):
        if loop.setup.learning and progress.reason in (Reason.LEARNING, Reason.SURPRISED):
            if not (loop.setup.fixed_delay or network.own[0].keeping.troubled):
                move_delay(state, network)
            keep_or_restore(state, network)
            for output in network.outputs:
                if network.own[0].chore == Chore.RESTORE:
                    output.fit.power, output.fit.noise = output.kept.power, output.kept.noise
        close_window(
            network,
            loop.setup.plant.freshness,
            progress.reason in (Reason.WAITING, Reason.OBSTRUCTED),
        )
        progress.reason, progress.next_joint = _verdict(state, network), 0
        own = network.own[0]
        if 0 < own.layout.survey_length <= own.progress.surveyed:
            own.chore = Chore.BUILD
        if own.chore:  # it must see the memory as it is now
            return
    for _ in range(min(loop.setup.joints_per_step, joints - progress.next_joint)):
        _update_joint(state, network, progress.next_joint)
        progress.next_joint += 1
        network.own[0].progress.sampled |= progress.next_joint == joints


@kernel
def _verdict(state: State, network: Network) -> Reason:
    """Whether the sample that was just closed may be learned, or why not."""
    loop, own, signals, joints = state.loop[0], network.own[0], network.signals, len(state.joints)
    least = loop.setup.plant.least_motion
    moved = False
    for j in range(joints):
        joint, output = state.joints[j], network.outputs[j]
        speed, change = abs(signals[joints + j]), loop.setup.hop * abs(signals[2 * joints + j])
        output.fit.reversing = loop.setup.plant.jointed and speed < _CREEP + change
        output.fit.stuck = loop.setup.plant.jointed and max(speed, change) < _CREEP
        held = abs(joint.target.error - joint.stall.anchor_error) > 0.5 * joint.limits.tolerance
        held |= not loop.setup.plant.jointed
        unseen = joint.sensed.coasted > LONGEST_REPEAT or not (
            joint.watch.calm or not loop.duty.commanding
        )
        if joint.stall.blocked or unseen or (joint.stall.seconds > 1.5 * loop.setup.hop and held):
            own.progress.quarantine = 3  # this window, and those that overlap it
        moved |= abs(signals[j] - network.learned_at[j]) > max(least, 2.0 * joint.sensed.jitter)
    for k in range(3 * joints, len(signals)):
        deviation = np.sqrt(network.survey[1, k] / max(own.progress.surveyed, 1.0))
        moved |= abs(signals[k] - network.learned_at[k]) > 0.1 * deviation + 1e-9 * abs(signals[k])
    if own.progress.quarantine:
        own.progress.quarantine -= 1
        return Reason.OBSTRUCTED
    # At rest, static friction lets any command in a wide band explain the same state.
    if not (moved and own.progress.sampled):
        if not own.progress.sampled:
            _mark_learned(network)
        return Reason.STILL
    _mark_learned(network)
    if not loop.setup.learning:
        return Reason.FROZEN
    own.progress.surveyed += 1.0
    for k in range(len(signals)):
        miss = signals[k] - network.survey[0, k]
        network.survey[0, k] += miss / own.progress.surveyed
        network.survey[1, k] += miss * (signals[k] - network.survey[0, k])
    return Reason.SURVEYING if own.layout.survey_length else Reason.LEARNING


@inlined
def _mark_learned(network: Network) -> None:
    for k in range(len(network.signals)):
        network.learned_at[k] = network.signals[k]


@kernel
def _update_joint(state: State, network: Network, j: int) -> None:
    loop, memory, progress = state.loop[0], network.memory, network.own[0].progress
    joint, output = state.joints[j], network.outputs[j]
    indices, values = network.indices[SAMPLE], network.values[SAMPLE]
    channel, count = output.place.output, add_timing(network, output, loop.setup.hop)
    network.predicted[channel] = output.sample.target
    spread = prepare(memory, channel, indices, values, count, network.predicted)
    error = joint.prediction.error = memory.errors[channel]
    if not abs(error) + spread < 1e100:
        joint.prediction.error = 0.0
        distrust(joint.gate, output)
        return
    # A wild command is in its own slope too, where it would pass for a matter of timing.
    if (
        output.fit.unit > 0.0
        and (output.sample.slope * loop.setup.hop) ** 2 > _WILD**2 * output.fit.power
    ):
        return
    update_confidence(state, network, j, spread)
    informative = progress.reason in (Reason.LEARNING, Reason.SURPRISED, Reason.FROZEN)
    if informative:
        if loop.setup.plant.jump_share or abs(joint.target.error) < 4.0 * joint.limits.tolerance:
            # Only a command that the model half expected may raise the correction's cap.
            expected = 2.0 * abs(output.sample.target - error)
            set_peak(joint.gate, max(joint.gate.peak, min(abs(output.sample.target), expected)))
        if (
            network.own[0].window.blocks * loop.setup.plant.freshness
            > _START * loop.setup.blocks_per_hop
        ):
            appraise_prediction(state, network, j, error)
    note_error(output, output.sample.target, error)
    if informative and loop.setup.learning:
        _learn(state, network, j, count, spread)


@spliced
def _learn(state: State, network: Network, j: int, count: int, spread: float) -> None:
    loop, memory, progress = state.loop[0], network.memory, network.own[0].progress
    joint, output = state.joints[j], network.outputs[j]
    indices, values = network.indices[SAMPLE], network.values[SAMPLE]
    channel, error = output.place.output, joint.prediction.error
    least_squares = memory.settings[0].kind >= RLS
    if not output.change.worse_for:
        square = output.sample.target**2
        if (
            output.fit.updates > YOUNG and output.fit.power
        ):  # a wild command must not rescale the priors
            square = min(square, 25.0 * output.fit.power)
        output.fit.power += (square - output.fit.power) / min(output.fit.updates + 1.0, 1000.0)
    floor = max(output.fit.power, 1e-200) / output.fit.precision
    doubt = spread * floor if least_squares else 0.0
    # Static friction explains a wide band of commands, so reversals have a noise of their own.
    noise = (
        max(output.fit.noise, output.fit.reversal_noise)
        if output.fit.reversing
        else output.fit.noise
    )
    if not output.fit.reversing:
        try_kept_weights(network, output, count)
        if watch_for_change(state, network, j, error, floor + noise + doubt):
            note_trouble(network)
    if output.change.reopening:
        go_on_reopening(network, output)
        spread = prepare(memory, channel, indices, values, count, network.predicted)
        doubt = spread * floor if least_squares else 0.0
    elif output.change.surprises and not output.fit.reversing:
        progress.reason = Reason.SURPRISED
        return

    # The part of the error that the weights' own uncertainty does not account for.
    unexplained = error**2 * (floor + noise) / (floor + noise + doubt)
    # A wild sample counts for next to nothing, but its successors must not suffer for long.
    most = 4.0 * (floor + noise) if output.fit.updates > YOUNG else np.inf
    noise += (0.2 if unexplained > noise else 0.05) * (unexplained - noise)
    if output.fit.reversing:
        output.fit.reversal_noise = min(noise, most)
    else:
        output.fit.noise = min(noise, most)
    # Early samples are aligned with a guessed delay, and must not pin the weights for ever.
    early = 0.1 * output.fit.power * np.exp(-output.fit.updates / _SETTLING)
    weight = floor / (floor + noise + early) if least_squares else 1.0
    before = at_reference(network, output)
    if not commit(memory, channel, indices, values, count, weight):
        return
    absorb(joint, at_reference(network, output) - before)
    after = output.sample.target - predict_output(memory.weights, channel, indices, values, count)
    note_error(output, output.sample.target, after)
    output.fit.prior_power += 0.02 * (error**2 - output.fit.prior_power)
    output.fit.posterior_power += 0.02 * (after**2 - output.fit.posterior_power)
    output.fit.updates += 1.0
    if output.fit.updates == YOUNG and output.place.timing >= 0 and output.fit.power > 0.0:
        output.fit.unit = np.sqrt(output.fit.power) / (_TIMING_SPREAD * loop.setup.hop)
