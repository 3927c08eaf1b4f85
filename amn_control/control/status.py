"""What the controller reports about itself."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amn_control.control import state as codes
from amn_control.control.network_state import Network
from amn_control.control.settings.schema import Settings
from amn_control.control.state import State
from amn_control.learning.analysis_advice import advise
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_REASONS = {
    codes.WAITING: "waiting for an unbroken run of states",
    codes.LEARNING: "learning",
    codes.FROZEN: "frozen: learning.enabled is false",
    codes.STILL: "paused: standing still",
    codes.OBSTRUCTED: "paused: a joint is held back",
    codes.SURPRISED: "paused: the plant does not behave as learned",
    codes.SURVEYING: "measuring the inputs' ranges",
}
_WARNINGS = {
    codes.NOT_FINITE: "dropped a sample that is not finite for {}",
    codes.WILD: "dropped a wild sample of {}: a sensor glitch, or a second publisher",
    codes.STAMP: "stamps repeat, are zero or go back: a second publisher, or a paused clock",
    codes.GAP: "states were missing for a while, or come far slower than update_rate",
    codes.BAD_REFERENCE: "the reference for {} is not finite: holding",
    codes.BLOCKED: "{} is blocked or ignores commands (or its gains are too weak): leaning gently",
    codes.HARMFUL: "the correction for {} makes tracking worse: faded out",
    codes.MISTAKEN: "the model of {} would make tracking worse: not applied",
    codes.UNSURE: "{} moves outside what was learned: its correction fades",
    codes.CHANGED: "the plant has changed at {}, perhaps by a payload: relearning",
}
_WARN_FOR, _WARN_FOR_STEPS = 3.0, 5  # s, and at least this many steps
_RULES = {"StochasticApproximation": "stochastic_approximation"}


class Telemetry(NamedTuple):
    """Per-joint values of the latest step. The arrays are views that every step overwrites."""

    error: np.ndarray
    feedback: np.ndarray
    learned: np.ndarray
    prediction_error: np.ndarray


@dataclass(frozen=True)
class Status:
    """A summary for diagnostics."""

    learning: str  # "learning", or why not
    warnings: tuple[str, ...]  # what went wrong in the last few seconds, each with its cause
    advice: tuple[str, ...]
    figures: dict[str, float]  # by readable name


def status_of(settings: Settings, state: State, network: Network, learner: Learner) -> Status:
    loop, joints, outputs = state.loop[0], state.joints, network.outputs
    since = loop["steps"] - max(_WARN_FOR / loop["period"], _WARN_FOR_STEPS)
    warnings = tuple(
        _WARNINGS[event].format(settings["joints"][joint])
        for event, (count, step, joint) in enumerate(state.events.tolist())
        if count and step > since
    )
    visited, smallest, largest = zip(*map(learner.health, range(len(joints))), strict=True)
    total = dict(
        zip(outputs.dtype.names or (), map(sum, zip(*outputs.tolist(), strict=True)), strict=True)
    )
    unexplained = [
        error / target
        for error, target in outputs[["long_error_power", "long_target_power"]].tolist()
        if target > 0
    ]
    recent, settled = (float(joints[name].sum()) for name in ("recent_error", "settled_error"))
    left = sum(unexplained) / len(unexplained) if unexplained else math.nan
    figures = {
        "loop delay (s)": loop["delay"],
        "tracking error (RMS)": math.sqrt(recent / len(joints)),
        "error trend (recent / earlier)": _root_ratio(recent, settled),
        "expected improvement": _root_ratio(1.0, left),
        "share of the correction applied": joints["share"].sum() / len(joints),
        "confidence": joints["confidence"].min(),
        "updates": total["updates"] / len(joints),
        "a priori error (RMS)": math.sqrt(total["prior_power"] / len(joints)),
        "a posteriori error (RMS)": math.sqrt(total["posterior_power"] / len(joints)),
        "orthogonality": network.own["orthogonality"][0],
        "basis functions": learner.basis.size,
        "active basis functions": network.own["sample_count"][0],
        "visited basis functions": sum(visited),
        "smallest variance / prior": min(smallest),
        "largest variance / prior": max(largest),
        "dropped samples": loop["steps"] - loop["accepted"],
    }
    name = type(learner.rule).__name__
    rule = _RULES.get(name, name.lower())
    advice: tuple[str, ...] = ()
    if figures["updates"] > 250:
        advice = advise(
            rule,
            orthogonality=figures["orthogonality"],
            error_ratio=_root_ratio(total["posterior_power"], total["prior_power"]),
            unexplained=left,
            budget_used=max(visited) / learner.rule.budget if isinstance(learner.rule, Rls) else 0,
        )
    if rule != settings["learning.rule"]:
        advice += (f"the loaded model goes on with its own rule, {rule}: reset it to change that",)
    reason = loop["reason"] if loop["learning"] else codes.FROZEN
    return Status(_REASONS[reason], warnings, advice, {k: float(v) for k, v in figures.items()})


def _root_ratio(top: float, bottom: float) -> float:
    return math.sqrt(top / bottom) if bottom > 0 else math.nan
