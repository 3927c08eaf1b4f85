"""Fitting measured efforts: search on a sample of the rows, then batch least squares on all."""

from typing import Any

import numpy as np
from tqdm import tqdm

from amn_control.bases.rigid_body import RigidBody
from amn_control.bases.sums import Sum, Term
from amn_control.control.description import pinocchio_model
from amn_control.control.model import Model, input_names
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
from amn_control.experiments.fit.search import BLOCKS, CURVE_SHARES, Choice, Search, training_rows
from amn_control.experiments.logs.log import Log
from amn_control.learning.batch import learn_batch
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_SEARCH_ROWS = 4000
# Each rigid-body function may move by what this many rows would otherwise have to contradict.
_RIGID_STIFFNESS = 3000.0
MEASURED = (
    "This is a model of MEASURED EFFORT, which may be a motor current, and not of commands. It is "
    "for analysis and amn predict, and the node refuses it. For a model that the node loads, "
    "record the command topic too."
)


def fit_efforts(log: Log, urdf: str = "") -> Fit:
    body = RigidBody.from_pinocchio(pinocchio_model(urdf, log.joints), log.joints) if urdf else None
    samples, _ = sampled(log)
    some = samples[telling_rows(samples, _SEARCH_ROWS)]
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
        learner = _learner(choice, models[-1] if choice.rigid_share.any() else None, inputs)
        learn_batch(learner, [(inputs_of(samples), targets_of(log, samples))])

    linear = np.empty(targets.shape)
    for mask in masks[:BLOCKS]:
        linear[~mask] = linear_baseline(inputs, targets, mask)[~mask]
    curves = dict(zip(log.outputs, (choice.curve / variances_of(targets)).T, strict=True))
    facts: dict[str, Any] = {
        "rows": log.rows,
        "rows_fitted": len(samples),
        "functions": learner.basis.size,
        "rigid_body": (FROM_URDF if body else IDENTIFIED) if choice.rigid_share.any() else NO_BODY,
        "held_out": f"each of {BLOCKS} contiguous blocks in turn",
    }
    model = Model(log.outputs, input_names(log.joints), "effort", "effort", 0.0, learner)
    curve = ("share of the log learned, scored on its last block", CURVE_SHARES, curves)
    return Fit(
        model,
        some.time,
        inputs,
        targets,
        choice.held_out,
        linear,
        masks[-1],
        curve,
        facts,
        [MEASURED],
    )


def _learner(choice: Choice, rigid: Identified | None, inputs: np.ndarray) -> Learner:
    terms, weights, prior = list(choice.terms), choice.weights, choice.prior
    if rigid:
        terms.append(Term(rigid.body, name="rigid body"))
        weights = np.vstack([weights, rigid.weights * choice.rigid_share])
        design = rigid.body.design(inputs[:, : rigid.body.inputs])
        sizes = np.asarray(design.power(2).mean(axis=0)).ravel()
        freedom = 1 / (_RIGID_STIFFNESS * np.maximum(sizes, 1))
        prior = np.hstack([prior, (rigid.weights.T != 0) * choice.rigid_share[:, None] * freedom])
    learner = Learner(Sum(terms, inputs.shape[1]), Rls(initial_covariance=1.0), len(prior), prior)
    learner.weights = weights
    return learner
