"""Fitting commands: the node's own learner reads the log, so the node can go on from its model.

That learner filters activations and commands alike, and estimates the loop delay. Without a URDF
it runs twice, once with a rigid body identified from the log, and the held-out error chooses.
"""

from itertools import pairwise

import numpy as np

from amn_control.bases.rigid_body import RigidBody
from amn_control.control.controller import Controller
from amn_control.control.model import Model
from amn_control.control.network.offline import weights_only
from amn_control.control.settings.schema import validate
from amn_control.experiments.excerpts import Excerpts
from amn_control.experiments.fit.geometry import Identification
from amn_control.experiments.fit.predict import nominal_commands
from amn_control.experiments.fit.result import (
    CURVE_SHARES,
    FROM_URDF,
    IDENTIFIED,
    NO_BODY,
    Fit,
    held_out_mse,
    linear_baseline,
    variances_of,
)
from amn_control.experiments.fit.rows import (
    inputs_of,
    moving_joints,
    output_columns,
    sampled,
    sound_rows,
    telling_rows,
)
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import Samples
from amn_control.experiments.logs.table import LogError
from amn_control.experiments.replay.run import node_parameters, observe
from amn_control.experiments.report.evidence import Evidence

_TELLING_ROWS = 4000


def fit_commands(log: Log, urdf: str = "") -> Fit:
    log.require_rate("estimate the loop delay")
    settings = validate(node_parameters(log, {"robot_description": urdf}))
    samples, numbers = sampled(log)
    moving = [name for name in moving_joints(log, samples).values() if name in log.outputs]
    if not np.ptp(_corrections(log, samples), axis=0).any():
        raise LogError(
            f"{log.path} has commands that equal the measured {log.interface}s, as mock hardware "
            "gives: nothing can be learned"
        )
    rows = telling_rows(samples, _TELLING_ROWS)
    ends = (CURVE_SHARES * len(rows)).astype(int)
    marks = numbers[rows[ends]]  # the rows from the last of these on are held out

    bodies: dict[str, RigidBody | None] = {FROM_URDF if urdf else NO_BODY: None}
    # A velocity drive's commands hold the load's rate of change, not the load.
    if not urdf and len(moving) > 1 and log.options.jointed and log.interface != "velocity":
        bodies[IDENTIFIED] = _identified(log, samples[rows[: ends[-1]]], moving)
    controllers = {name: Controller(settings, body) for name, body in bodies.items()}
    excerpts, stages = _learn(log, controllers, marks)

    scored = {name: _scored(excerpts, models, marks[-1]) for name, models in stages.items()}
    best = min(scored, key=lambda name: np.nanmean(scored[name][1][-1]))
    (evidence, curve), model = scored[best], controllers[best].snapshot()
    if not model.learner.support.any():
        raise LogError(f"{log.path} has too little commanded motion to learn from")
    evidence.baseline = linear_baseline(evidence.inputs, evidence.measured, ~evidence.held_out)
    facts = {
        "rows": excerpts.rows,
        "rigid_body": best,
        "delay_s": model.delay,
        "held_out": "the last quarter of the motion, before it too was learned",
    }
    return Fit(model, evidence, curve, facts, list(controllers[best].status().warnings))


def _corrections(log: Log, samples: Samples) -> np.ndarray:
    return (samples.command - nominal_commands(str(log.interface), samples))[:, output_columns(log)]


def _identified(log: Log, samples: Samples, moving: list[str]) -> RigidBody:
    driven, targets = samples.of_joints(output_columns(log)), _corrections(log, samples)
    names = {log.outputs.index(name): name for name in moving}
    chain = Identification(inputs_of(driven), targets, range(len(log.outputs)), names)
    return chain.on(np.ones(len(targets), bool)).nominal_body()


def _learn(
    log: Log, controllers: dict[str, Controller], marks: np.ndarray
) -> tuple[Excerpts, dict[str, list[Model]]]:
    """Show each controller the whole log, and keep its model as it was before each marked row."""
    excerpts = Excerpts(log)
    stages: dict[str, list[Model]] = {name: [] for name in controllers}
    for chunk in log.chunks(derive=False, progress="Learning"):
        cuts = [cut for cut in marks - excerpts.rows if 0 <= cut < len(chunk)]
        for name, controller in controllers.items():
            for part, (start, end) in enumerate(pairwise([0, *cuts, len(chunk)])):
                if part:
                    stages[name].append(weights_only(controller.snapshot()))
                observe(controller, log, chunk[start:end])
        excerpts.add(chunk)
    return excerpts, stages


def _scored(excerpts: Excerpts, models: list[Model], split: int) -> tuple[Evidence, np.ndarray]:
    """The last model's evidence, and each one's nMSE by joint on the rows from `split` on."""
    curve = []
    for model in models:
        whole = excerpts.evidence(model, split)
        sound = sound_rows(whole.inputs, whole.measured, excerpts.rate)
        columns = (whole.inputs, whole.measured, whole.predicted, whole.time, whole.held_out)
        evidence = Evidence(*(column[sound] for column in columns))
        if evidence.held_out.all() or not evidence.held_out.any():
            raise LogError("the log has too little commanded motion to hold some of it out")
        curve.append(held_out_mse(evidence, evidence.predicted) / variances_of(evidence.measured))
    return evidence, np.array(curve)
