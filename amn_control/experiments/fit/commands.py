"""Fitting commands: the node's own learner reads the log, so the node can go on from its model.

That learner filters activations and commands alike, and estimates the loop delay. Without a URDF
it runs twice, once with a rigid body identified from the log, and the held-out error chooses.
"""

import sys
from typing import Any

import numpy as np

from amn_control.bases.rigid_body import RigidBody
from amn_control.control.model import Model
from amn_control.experiments.fit.geometry import Identification
from amn_control.experiments.fit.predict import nominal_commands, predicted
from amn_control.experiments.fit.result import (
    FROM_URDF,
    IDENTIFIED,
    NO_BODY,
    Fit,
    linear_baseline,
    variances_of,
)
from amn_control.experiments.fit.rows import (
    inputs_of,
    moving_joints,
    output_columns,
    sampled,
    telling_rows,
)
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.table import LogError
from amn_control.experiments.replay.run import CURVE_POINTS, Trial, node_parameters

_SCORED_ROWS = 12_000
_TRAINING_SHARE = 0.75


def fit_commands(log: Log, urdf: str = "") -> Fit:
    period = 1 / log.require_rate("estimate the loop delay")
    parameters = node_parameters(log, {"robot_description": urdf})
    interface = parameters["command_interface"]
    samples, numbers = sampled(log)
    moving = [name for name in moving_joints(log, samples).values() if name in log.outputs]
    rows = telling_rows(samples, _SCORED_ROWS)
    some = samples[rows].of_joints(output_columns(log))
    nominal = nominal_commands(interface, some)
    inputs, targets = inputs_of(some), some.command - nominal
    training = np.arange(len(rows)) < _TRAINING_SHARE * len(rows)

    has_body = interface != "velocity"
    bodies: dict[str, RigidBody | None] = {FROM_URDF if urdf and has_body else NO_BODY: None}
    if has_body and not urdf and len(moving) > 1:
        names = {log.outputs.index(name): name for name in moving}
        found = Identification(inputs[training], targets[training], range(len(log.outputs)), names)
        bodies[IDENTIFIED] = found.on(training[training]).nominal_body()
    trials = {
        name: Trial(name, parameters, log, sys.maxsize, body) for name, body in bodies.items()
    }
    frozen = _learned(log, trials, numbers[rows][~training][0])

    predictions = {name: predicted(model, some, period) - nominal for name, model in frozen.items()}
    variances = variances_of(targets)
    best = min(
        trials,
        key=lambda name: np.nanmean((predictions[name] - targets)[~training] ** 2 / variances),
    )
    outcome = trials[best].outcome()
    model = _checked(outcome.model, log)
    linear = linear_baseline(inputs, targets, training)
    curves = dict(zip(log.outputs, (outcome.curve / variances).T, strict=True))
    curve = ("share of the log learned", (np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS, curves)
    facts: dict[str, Any] = {
        "rows": log.rows,
        "rigid_body": best,
        "delay_s": model.delay,
        "held_out": "the last quarter of the motion, before it too was learned",
    }
    scored = (some.time, inputs, targets, predictions[best], linear, ~training)
    return Fit(model, *scored, curve, facts, outcome.remarks)


def _learned(log: Log, trials: dict[str, Trial], split: int) -> dict[str, Model]:
    """Feed the whole log to each trial, and return the models as they were at the row `split`."""
    frozen: dict[str, Any] = {}
    for chunk in log.chunks(derive=False, progress="Learning"):
        for name, trial in trials.items():
            if 0 < split <= len(chunk):
                trial.feed(chunk[:split])
                frozen[name] = trial.outcome().model
                trial.feed(chunk[split:])
            else:
                trial.feed(chunk)
        split -= len(chunk)
    return frozen


def _checked(model: Model | None, log: Log) -> Model:
    if model is None or not model.learner.support.any():
        raise LogError(f"{log.path} has too little commanded motion to learn from")
    return model
