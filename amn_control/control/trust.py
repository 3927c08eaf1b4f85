"""How much of the learned term is applied.

Feedback removes slow errors anyway, so the network helps only if it explains how the needed
command swings. Two ratios of band-passed power test that: what is left of the training target
after the prediction, and what is left of the command after the learned term.
"""

from typing import Any

import numpy as np

from amn_control.control.network_state import Network
from amn_control.control.state import (
    EFFORT,
    HARMFUL,
    MISTAKEN,
    PROCESS,
    UNSURE,
    State,
    blend,
    clip,
    note,
)
from amn_control.jit import inlined, kernel
from amn_control.rules.memory import RLS

_SWING = 4.0  # hops: slower changes are the integrator's job
_MEMORY = 15.0  # hops
_HELPS, _HARMS = 0.7, 1.2  # power ratios; between them, trust stays as it is
_NEGLIGIBLE = 5e-4  # of the target's mean square
_EVIDENCE = 15  # updates before a new model can be trusted
# The prediction's variance over the target's mean square, where the fade starts and ends.
_SURE, _CLUELESS = 0.1, 0.5
_FIRST_BENCH, _LONG = 75.0, 750.0  # hops


@kernel
def update_confidence(state: State, network: Network, j: int, spread: float) -> None:
    joint, output = state.joints[j], network.outputs[j]
    doubt = spread / output.precision if network.memory.settings[0].kind >= RLS else spread
    joint.confidence = clip((_CLUELESS - doubt) / (_CLUELESS - _SURE), 0.0, 1.0)
    if output.updates < output.vouched:
        joint.confidence = 1.0
    if joint.confidence < 0.5 and joint.share > 0.0:
        note(state, UNSURE, j)


@kernel
def appraise_prediction(state: State, network: Network, j: int, error: float) -> None:
    """Judge a sample's a priori error, then grant or withdraw the joint's trust."""
    joint, output = state.joints[j], network.outputs[j]
    # Both ends of each change are under the same weights, so fast learning cannot flatter it.
    kept = 1.0 - 1.0 / _SWING
    most = 4.0 * joint.peak or np.inf  # one wild sample must not outweigh minutes of others
    target_swing = kept * output.target_swing + output.target - output.last_target
    output.target_swing = clip(target_swing, -most, most)
    output.error_swing = clip(kept * output.error_swing + error - output.last_error, -most, most)
    if not output.stuck:  # static friction hides whatever the model predicts
        output.target_power += (output.target_swing**2 - output.target_power) / _MEMORY
        output.error_power += (output.error_swing**2 - output.error_power) / _MEMORY
    output.long_target_power += 0.004 * (output.target_swing**2 - output.long_target_power)
    output.long_error_power += 0.004 * (output.error_swing**2 - output.long_error_power)

    joint.plain_samples += joint.share == 0.0 and state.loop[0].commanding
    # Measurement noise reaches the prediction, but not the learned term.
    size = max(output.power, 0.1 * joint.peak**2)
    floor = _NEGLIGIBLE * size + min(3.0 * output.usual_noise, 0.01 * size)
    opposed = joint.rest_power > _HARMS * joint.effect_power + floor
    output.opposed = output.opposed + 1 if opposed else 0
    if output.opposed > 2 * _MEMORY:  # longer than a transient lingers
        _bench(joint, (_LONG if state.loop[0].beside else _FIRST_BENCH) * state.loop[0].hop)
    if output.error_power > _HARMS * output.target_power + floor:
        if joint.share > 0.0:
            note(state, HARMFUL, j)
        elif output.updates > 10 * _EVIDENCE:  # a young model is expected to be wrong
            note(state, MISTAKEN, j)
        output.trusted = 0.0
    elif output.error_power < _HELPS * output.target_power and output.updates >= _EVIDENCE:
        output.trusted = 1.0


@inlined
def _bench(joint: Any, least: float) -> None:
    """Go without the correction for a while, and for twice as long if it soon harms again."""
    if joint.benched_for <= 0.0:
        joint.benched_for = joint.bench = clip(2.0 * joint.bench, least, 16.0 * least)


@inlined
def appraise_correction(state: State, j: int, effect: float, dt: float) -> None:
    """Follow the command beyond the nominal one, with and without the whole learned term."""
    loop, joint = state.loop[0], state.joints[j]
    rest = effect - joint.forward
    if loop.restarted or joint.blocked or joint.strained or not loop.commanding:
        joint.effect_low = joint.effect_mean = effect
        joint.rest_low = joint.rest_mean = rest
    quick, slow = blend(dt, 0.5 * loop.hop), blend(dt, _SWING * loop.hop)
    joint.effect_low += quick * (effect - joint.effect_low)
    joint.effect_mean += slow * (effect - joint.effect_mean)
    joint.rest_low += quick * (rest - joint.rest_low)
    joint.rest_mean += slow * (rest - joint.rest_mean)
    memory = blend(dt, _MEMORY * loop.hop)
    joint.effect_power += memory * (
        (joint.effect_low - joint.effect_mean) ** 2 - joint.effect_power
    )
    joint.rest_power += memory * ((joint.rest_low - joint.rest_mean) ** 2 - joint.rest_power)
    if joint.share < 0.5 or joint.benched_for > 0.0:  # only an applied correction can be opposed
        joint.effect_power = joint.rest_power = 0.0
    if joint.benched_for > 0.0:
        joint.benched_for -= dt
        note(state, HARMFUL, j)
    else:
        joint.bench *= 1.0 - blend(dt, _LONG * loop.hop)
    if _needs_baseline(loop):
        _compare_with_plain(state, j, dt)


@inlined
def _needs_baseline(loop: Any) -> bool:
    """On other interfaces the nominal command is the reference itself."""
    return loop.beside and loop.interface in (EFFORT, PROCESS)


@inlined
def _compare_with_plain(state: State, j: int, dt: float) -> None:
    """Another controller may have a feed-forward of its own, which a right model would double."""
    hop, joint = state.loop[0].hop, state.joints[j]
    joint.error_power += blend(dt, _MEMORY * hop) * (joint.error**2 - joint.error_power)
    if joint.share == 0.0:
        remembered = joint.plain_error_power * (1.0 - blend(dt, 0.2 * _LONG * hop))
        joint.plain_error_power = max(remembered, joint.error_power)
    elif joint.error_power > 4.0 * joint.plain_error_power > 0.0:
        _bench(joint, _LONG * hop)


@inlined
def wanted_share(loop: Any, joint: Any, output: Any) -> float:
    allowed = loop.correcting and joint.benched_for <= 0.0
    allowed &= joint.plain_samples >= _FIRST_BENCH or not _needs_baseline(loop)
    return joint.confidence * output.trusted if allowed else 0.0
