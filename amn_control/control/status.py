"""What the controller reports about itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amn_control.control.network.state import Network, Output, Reason
from amn_control.control.settings.schema import Settings
from amn_control.control.step.state import Cause, Event, Joint, State
from amn_control.jit.records import column
from amn_control.learning.analysis_advice import advise
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_REASONS = {
    Reason.WAITING: "waiting for an unbroken run of states",
    Reason.LEARNING: "learning",
    Reason.FROZEN: "frozen: learning.enabled is false",
    Reason.STILL: "paused: standing still",
    Reason.OBSTRUCTED: "paused: a joint is held back",
    Reason.TOUCHED: "paused: a soft joint bears a load that the model does not explain",
    Reason.SURVEYING: "measuring the inputs' ranges",
}
_WARNINGS = {
    Event.NOT_FINITE: "dropped a sample that is not finite for {}",
    Event.WILD: "dropped a wild sample of {}: a sensor glitch, or a second publisher",
    Event.STAMP: "stamps repeat, are zero or go back: a second publisher, or a paused clock",
    Event.GAP: "states were missing for a while, or come far slower than update_rate",
    Event.BAD_REFERENCE: "the reference for {} is not finite: holding",
    Event.BLOCKED: "{} is blocked or ignores commands (or its gains are too weak): leaning gently",
    Event.HARMFUL: "the correction for {} makes tracking worse: faded out",
    Event.MISTAKEN: "the model of {} would make tracking worse: not applied",
    Event.UNSURE: "{} moves outside what was learned: its correction fades",
    Event.CHANGED: "the plant has changed at {}: relearning",
    Event.TOUCHED: "{} bears a load that the model does not explain: yielding, and not learning",
}
_CAUSES = {
    Cause.FROZEN: "the reading of {} does not change: its driver is frozen, or the joint is held",
    Cause.SLOW_STATES: "states come far slower than update_rate",
    Cause.RINGING: "{} swings to and fro: its gains are unstable",
    Cause.REVERSED: "{} moves against its command: check its sign, or what pushes it",
    Cause.TOO_FAST: "{} moves faster than it was asked to, or than its limit",
    Cause.STRAYED: "{} was moved away from its target: by hand, or by a load that it cannot hold",
    Cause.REFERENCE_TOO_FAST: "the reference for {} is faster than its velocity limit",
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
    stopped: str = ""  # why the controller has stopped, if it has
    found: tuple[str, ...] = ()  # the structure that learning has grown


def cause_of_stop(settings: Settings, state: State) -> str:
    halt = state.loop[0].halt
    return _CAUSES[Cause(halt.cause)].format(settings["joints"][halt.joint])


def status_of(
    settings: Settings,
    state: State,
    network: Network,
    learner: Learner,
    stopped: str,
    found: tuple[str, ...],
) -> Status:
    loop, joints, outputs = state.loop[0], state.joints, network.outputs
    setup, clock, own = loop.setup, loop.clock, network.own[0]
    since = max(clock.steps - max(_WARN_FOR / setup.period, _WARN_FOR_STEPS), 0)
    steps, culprits = (column(state.events, f) for f in (lambda e: e.step, lambda e: e.joint))
    warnings = tuple(
        _WARNINGS[Event(event)].format(settings["joints"][culprits[event]])
        for event in np.flatnonzero(steps > since).tolist()
    )

    def of_joints(field: Callable[[Joint], float]) -> float:
        return sum(column(joints, field).tolist()) / len(joints)

    def of_outputs(field: Callable[[Output], float]) -> float:
        return sum(column(outputs, field).tolist()) / len(joints)

    visited, smallest, largest = zip(*map(learner.health, range(len(joints))), strict=True)
    errors = column(outputs, lambda output: output.trust.long_error_power).tolist()
    targets = column(outputs, lambda output: output.trust.long_target_power).tolist()
    unexplained = [error / target for error, target in zip(errors, targets, strict=True) if target]
    left = sum(unexplained) / len(unexplained) if unexplained else math.nan
    recent = of_joints(lambda joint: joint.score.recent)
    prior = of_outputs(lambda output: output.fit.prior_power)
    posterior = of_outputs(lambda output: output.fit.posterior_power)
    figures = {
        "loop delay (s)": loop.timing.delay,
        "tracking error (RMS)": math.sqrt(recent),
        "error trend (recent / earlier)": _root_ratio(recent, of_joints(lambda j: j.score.settled)),
        "expected improvement": _root_ratio(1.0, left),
        "share of the correction applied": of_joints(lambda joint: joint.gate.share),
        "confidence": column(joints, lambda joint: joint.gate.confidence).min(),
        "updates": of_outputs(lambda output: output.fit.updates),
        "a priori error (RMS)": math.sqrt(prior),
        "a posteriori error (RMS)": math.sqrt(posterior),
        "orthogonality": own.window.orthogonality,
        "basis functions": learner.basis.size,
        "active basis functions": own.window.count,
        "visited basis functions": sum(visited),
        "smallest variance / prior": min(smallest),
        "largest variance / prior": max(largest),
        "payload (kg)": column(network.wiring.tools, lambda tool: tool.mass).sum(),
        "dropped samples": clock.steps - clock.accepted,
    }
    name = type(learner.rule).__name__
    rule = _RULES.get(name, name.lower())
    advice: tuple[str, ...] = ()
    if figures["updates"] > 250:
        advice = advise(
            rule,
            orthogonality=figures["orthogonality"],
            error_ratio=_root_ratio(posterior, prior),
            unexplained=left,
            budget_used=max(visited) / learner.rule.budget if isinstance(learner.rule, Rls) else 0,
        )
    if rule != settings["learning.rule"]:
        advice += (f"the loaded model goes on with its own rule, {rule}: reset it to change that",)
    reason = own.progress.reason if setup.learning else Reason.FROZEN
    return Status(
        _REASONS[reason],
        warnings,
        advice,
        {k: float(v) for k, v in figures.items()},
        stopped,
        found,
    )


def _root_ratio(top: float, bottom: float) -> float:
    return math.sqrt(top / bottom) if bottom > 0 else math.nan
