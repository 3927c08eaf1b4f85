"""Fitting measured efforts: search on a sample of the rows, then batch least squares on all."""

from typing import Any

import numpy as np
from tqdm import tqdm

from amn_control.bases.rigid_body import RigidBody
from amn_control.bases.sums import Sum, Term
from amn_control.control.model import Model, input_names
from amn_control.control.settings.description import pinocchio_model
from amn_control.experiments.fit.candidates import Candidates
from amn_control.experiments.fit.geometry import Identification, Identified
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
    targets_of,
    telling_rows,
)
from amn_control.experiments.fit.search import (
    BLOCKS,
    FREEDOM,
    Choice,
    Search,
    training_rows,
)
from amn_control.experiments.logs.log import Log
from amn_control.experiments.report.evidence import Evidence
from amn_control.learning.batch import normal_equations, solve_into
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_SEARCH_ROWS = 4000
# All joints fixed the inertial parameters together, so one joint alone may move them only a little.
_RIGID_PRIOR = 1e-5
_MEASURED = (
    "This is a model of MEASURED EFFORT, which may be a motor current, and not of commands. It is "
    "for analysis and amn predict, and the node refuses it. For a model that the node loads, "
    "record the command topic too."
)


def fit_efforts(log: Log, urdf: str = "") -> Fit:
    body = RigidBody.from_pinocchio(pinocchio_model(urdf, log.joints), log.joints) if urdf else None
    samples, numbers = sampled(log)
    rows = telling_rows(samples, _SEARCH_ROWS)
    some = samples[rows]
    inputs, targets, masks = inputs_of(some), targets_of(log, some), training_rows(len(some))
    moving = moving_joints(log, samples)
    outputs = output_columns(log)

    with tqdm(desc="Fitting", total=len(outputs) + 2, disable=None, leave=False) as bar:
        models: list[Identified] = []
        if body or len(moving) > 1:
            identification = Identification(inputs, targets, outputs, body or moving)
            models = [identification.on(mask) for mask in masks]
        bar.update()
        rigid = [model.predict(inputs) for model in models]
        search = Search(Candidates(log.joints, inputs, list(moving)), inputs)
        choice = search.choose(targets, outputs, rigid, bar.update)
        del search  # its matrices are the largest thing here
        whole = models[-1] if choice.rigid_share.any() else None
        learner = _learner(choice, whole, inputs_of(samples), targets_of(log, samples))

    linear = np.empty(targets.shape)
    for mask in masks[:BLOCKS]:
        linear[~mask] = linear_baseline(inputs, targets, mask)[~mask]
    evidence = Evidence(inputs, targets, choice.held_out, numbers[rows], masks[-1], linear, "row")
    facts: dict[str, Any] = {
        "rows": log.rows,
        "rows_fitted": len(samples),
        "functions": learner.basis.size,
        "rigid_body": (FROM_URDF if body else IDENTIFIED) if whole else NO_BODY,
        "held_out": f"each of {BLOCKS} contiguous blocks in turn",
    }
    model = Model(log.outputs, input_names(log.joints), "effort", "effort", 0.0, learner)
    return Fit(model, evidence, choice.curve / variances_of(targets), facts, [_MEASURED])


def _learner(choice: Choice, rigid: Identified | None, X: np.ndarray, Y: np.ndarray) -> Learner:
    terms, weights, prior = list(choice.terms), choice.weights, choice.prior
    if rigid:
        terms.append(Term(rigid.body, name="rigid body"))
        weights = np.vstack([weights, rigid.weights * choice.rigid_share])
        prior = np.hstack([prior, (rigid.weights * choice.rigid_share != 0).T * _RIGID_PRIOR])
    basis = Sum(terms, X.shape[1])
    equations = normal_equations(basis, len(prior), [(X, Y)])
    near, free = (Learner(basis, Rls(scale), len(prior), prior / FREEDOM) for scale in (FREEDOM, 1))
    near.weights = weights
    solve_into(near, equations)
    # The blend came from these same rows, so the uncertainty left is that under the whole prior.
    solve_into(free, equations)
    free.weights = near.weights
    return free
