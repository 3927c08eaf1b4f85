"""Decides what each sample may teach, and updates one joint at a time.

A joint's weights have prior variances relative to the mean square of its target, so a hobby
arm and an industrial one share them. A sample of weight 1 has the noise variance
`power / precision`, and counts for less while recent predictions are worse than that.
"""

import numpy as np

from amn_control.control.adapt import changes, growth, ripple
from amn_control.control.adapt.delay import add_timing, move_delay
from amn_control.control.adapt.mounting import is_tilted, remount
from amn_control.control.adapt.response import fit_roughly, read_inertia
from amn_control.control.adapt.windows import (
    gather,
    plain_prediction,
    restart_windows,
    take_sample,
    window_mean,
)
from amn_control.control.network.state import (
    POSITION,
    SAMPLE,
    SUMS,
    VELOCITY,
    Chore,
    Network,
    Output,
    Reason,
)
from amn_control.control.step import gate
from amn_control.control.step.feedforward import reweigh
from amn_control.control.step.readings import LONGEST_REPEAT
from amn_control.control.step.state import Cause, Joint, Loop, State
from amn_control.jit import inlined, kernel, spliced
from amn_control.rules.memory import least_squares
from amn_control.rules.update import commit, predict_output, prepare

YOUNG = 50  # updates before errors mean anything, and before timing is learned
_EARLY, _SETTLING = 0.1, 60.0  # the share of the power that is noise at first, fading over updates
_SURPRISE = 2.0  # deviations, beyond which an error is taken for a disturbance
_LOUDEST = 4.0  # deviations that one error can add to the noise
_NOISE_MEMORY = 0.02  # per update
_CAUTION = 2.0  # times the model's doubt is the least noise, so no sample is believed outright
_WILD = 10.0  # times the target's RMS, within one hop
_TIMING_SPREAD = 0.5  # hops: the prior deviation of a joint's delay
_OVERLAP = 3  # samples that share a moment
_RINGING_OUT = 8  # samples after a target has come to rest, in which the drive still answers
_POWER_MEMORY = 1000.0  # updates
_LOAD_UNIT = 3.0  # times the target's RMS, where no URDF gives a rated load


@spliced
def adapt(state: State, network: Network) -> None:
    """Learn from the step whose command is in each joint's record."""
    loop, own, joints = state.loop[0], network.own[0], len(state.joints)
    progress = own.progress
    if loop.clock.restarted or (loop.halt.cause != Cause.RUNNING and loop.duty.commanding):
        restart_windows(state, network)
        progress.next_joint, progress.reason = joints, Reason.WAITING
        progress.sampled, progress.samples = False, 0
        # A speed drive's terms are all rates and lags, which a break in motion leaves wrong.
        if loop.setup.plant.per_velocity and loop.clock.accepted > 1:
            progress.quarantine = _RINGING_OUT
    if gather(state, network):
        if (
            progress.reason == Reason.LEARNING
            and loop.setup.learning
            and not (loop.setup.fixed_delay or loop.setup.plant.per_velocity)
        ):
            move_delay(state, network)
        progress.reason, progress.next_joint = _verdict(state, network), 0
        if 0 < own.layout.survey_length <= progress.surveyed:
            own.chore = Chore.BUILD
        elif progress.reason == Reason.LEARNING and is_tilted(network):
            remount(network)
            progress.reason, progress.quarantine = Reason.WAITING, _OVERLAP
        elif loop.setup.plant.carries_load and loop.setup.plant.jointed:
            read_inertia(state, network)
        return
    for _ in range(min(loop.setup.joints_per_step, joints - progress.next_joint)):
        _update_joint(state, network, progress.next_joint)
        progress.next_joint += 1
        progress.sampled |= progress.next_joint == joints


@inlined
def _is_held(loop: Loop, joint: Joint) -> bool:
    """Whether the command says more of an obstacle or a fault than of the plant."""
    if joint.sensed.coasted > LONGEST_REPEAT:
        return True
    if not loop.duty.commanding:
        return False
    far = abs(joint.target.error - joint.stall.anchor_error) > 0.5 * joint.limits.tolerance
    stalled = joint.stall.seconds > 1.5 * loop.setup.hop and (far or not loop.setup.plant.jointed)
    return stalled or joint.stall.blocked or not joint.watch.calm


@inlined
def _is_weighing(network: Network) -> bool:
    weighing = False
    for tool in network.wiring.tools:
        weighing |= tool.weighing > 0.0
    return weighing


@kernel
def _verdict(state: State, network: Network) -> Reason:
    """Whether the window that was just closed may be learned, or why not."""
    loop, progress, joints = state.loop[0], network.own[0].progress, len(state.joints)
    training, moved, touched = network.training, False, False
    for j in range(joints):
        joint, output = state.joints[j], network.outputs[j]
        if _is_held(loop, joint):
            progress.quarantine = _OVERLAP
        least = max(loop.setup.plant.least_motion, 2.0 * joint.sensed.jitter)
        distance = abs(window_mean(network, SUMS * j + POSITION) - training.learned_at[j])
        moved |= distance > (0.01 + 0.99 * output.sample.measured) * least
        touched |= output.change.contact > 0
    for k in range(len(state.known_extra)):
        value = window_mean(network, SUMS * joints + k)
        deviation = np.sqrt(training.survey[1, 3 * joints + k] / max(progress.surveyed, 1.0))
        moved |= abs(value - training.learned_at[joints + k]) > 0.1 * deviation + 1e-9 * abs(value)
    for tool in network.wiring.tools:
        progress.quarantine = _OVERLAP if tool.unsettled else progress.quarantine
    progress.samples += 1
    if progress.quarantine:
        progress.quarantine, progress.samples = progress.quarantine - 1, 0
        return Reason.OBSTRUCTED

    if moved or progress.samples == 1:
        for j in range(joints):
            training.learned_at[j] = window_mean(network, SUMS * j + POSITION)
        for k in range(len(state.known_extra)):
            training.learned_at[joints + k] = window_mean(network, SUMS * joints + k)
    progress.still = 0 if moved else progress.still + 1
    if progress.samples == 1:  # it has no window before it
        progress.still = _RINGING_OUT
    # At rest, static friction lets any command in a wide band explain the same state.
    if progress.still >= (1 if network.outputs[0].sample.measured == 1.0 else _RINGING_OUT):
        return Reason.STILL
    if not loop.setup.learning:
        return Reason.FROZEN
    if touched:
        return Reason.TOUCHED
    _survey(network, len(state.known_extra))
    return Reason.SURVEYING if network.own[0].layout.survey_length else Reason.LEARNING


@inlined
def _survey(network: Network, extras: int) -> None:
    progress, survey, joints = (
        network.own[0].progress,
        network.training.survey,
        len(network.outputs),
    )
    progress.surveyed += 1.0
    for k in range(2 * joints + extras):
        at = (
            SUMS * (k % joints) + POSITION + k // joints
            if k < 2 * joints
            else (SUMS - 2) * joints + k
        )
        value, to = window_mean(network, at), k + joints * (k >= 2 * joints)
        miss = value - survey[0, to]
        survey[0, to] += miss / progress.surveyed
        survey[1, to] += miss * (value - survey[0, to])


@kernel
def _update_joint(state: State, network: Network, j: int) -> None:
    loop, memory, progress = state.loop[0], network.memory, network.own[0].progress
    joint, output, plant = state.joints[j], network.outputs[j], state.loop[0].setup.plant
    fit, sample, channel = output.fit, output.sample, output.place.output
    indices, values = network.wiring.indices[SAMPLE], network.wiring.values[SAMPLE]
    functions = take_sample(network, j, plant, loop.setup.hop, progress.samples <= 1)
    count = add_timing(network, output, functions, loop.setup.hop)
    joint.prediction.error = sample.plain_error
    if not abs(sample.plain_error) < 1e100:
        joint.prediction.error = 0.0
        gate.distrust(output)
        return
    # A wild command is in its own slope too, where it would pass for a matter of timing.
    if fit.unit > 0.0 and (sample.slope * loop.setup.hop) ** 2 > _WILD**2 * fit.power:
        progress.quarantine = _OVERLAP
        return
    if progress.reason not in (Reason.LEARNING, Reason.FROZEN, Reason.TOUCHED):
        gate.note_error(output, sample.plain_target, sample.plain_error)
        return

    if loop.setup.learning:
        changes.go_on_reopening(network, output)
        growth.go_on_pruning(network, output)
    memory.errors[channel] = sample.target
    spread = prepare(memory, channel, indices, values, count, memory.errors)
    error, floor = memory.errors[channel], max(fit.power, 1e-200) / fit.precision
    doubt = spread * floor if least_squares(memory.settings[0]) else 0.0
    q, v = window_mean(network, SUMS * j + POSITION), window_mean(network, SUMS * j + VELOCITY)
    predicted = sample.plain_target - sample.plain_error
    if progress.reason != Reason.TOUCHED:
        gate.note_target(loop, joint, sample.plain_target, predicted, q, v)
    if not _is_weighing(network):  # the payload's estimate is not the model's fault
        gate.appraise(state, j, output, sample.plain_target, sample.plain_error, doubt)
    gate.note_error(output, sample.plain_target, sample.plain_error)
    changes.watch_for_contact(state, j, output, doubt)
    if plant.jointed and progress.reason != Reason.TOUCHED:
        fit_roughly(network, j, plant, loop.timing.delay + 0.5 * loop.setup.period)
    if progress.reason != Reason.LEARNING or output.change.contact or not loop.setup.learning:
        return

    weight = _weigh(network, output, error, doubt)
    before = plain_prediction(network, output, functions)
    if not commit(memory, channel, indices, values, count, weight):
        return
    if loop.duty.commanding:
        gate.absorb(joint.gate, reweigh(network, output, joint.forward))
    learned = plain_prediction(network, output, functions) - before
    gate.note_error(output, sample.plain_target, sample.plain_error - learned)
    after = sample.target - predict_output(memory.weights, channel, indices, values, count)
    fit.prior_power += 0.02 * (error**2 - fit.prior_power)
    fit.posterior_power += 0.02 * (after**2 - fit.posterior_power)
    fit.updates += 1.0
    if fit.updates == YOUNG and fit.power > 0.0:
        fit.unit = (
            np.sqrt(fit.power) / (_TIMING_SPREAD * loop.setup.hop) * (output.place.timing >= 0)
        )
        fit.load_unit = fit.load_unit or _LOAD_UNIT * np.sqrt(fit.power)
    if fit.updates > 2 * YOUNG:
        changes.watch_for_change(state, j, output)
        if joint.observer.active:
            changes.watch_tool(network, j, progress.samples)
        growth.try_candidates(network, output, error, weight / floor)
        ripple.search(network, j, q, error * np.sqrt(weight / floor))


@inlined
def _weigh(network: Network, output: Output, error: float, doubt: float) -> float:
    """Update the joint's power and noise, and return the sample's weight."""
    fit, change = output.fit, output.change
    square = output.sample.plain_target**2
    if fit.updates > YOUNG and fit.power:  # a wild command must not rescale the priors
        square = min(square, 25.0 * fit.power)
    if not change.worse_for:
        fit.power += (square - fit.power) / min(fit.updates + 1.0, _POWER_MEMORY)
    floor = max(fit.power, 1e-200) / fit.precision
    # The part of the error that the weights' own uncertainty does not account for.
    usual = floor + fit.noise
    unexplained = error**2 * usual / (usual + doubt)
    surprise = max(unexplained - _SURPRISE**2 * usual, 0.0)
    # A wild sample counts for next to nothing, but its successors must not suffer for long.
    heard = min(unexplained, _LOUDEST**2 * usual) if fit.updates > YOUNG else unexplained
    fit.noise += max(_NOISE_MEMORY, 1.0 / (1.0 + fit.updates)) * (heard - fit.noise)
    # Early samples are aligned with a guessed delay, and must not pin the weights for ever.
    early = _EARLY * fit.power * np.exp(-fit.updates / _SETTLING)
    if least_squares(network.memory.settings[0]):
        return floor / (floor + max(fit.noise + surprise + early, _CAUTION * doubt))
    return usual / (usual + surprise)
