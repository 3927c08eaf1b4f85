"""The one report that fit, replay and inspect write."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from amn_control.experiments.report import curves, figures
from amn_control.experiments.report.evidence import (
    Evidence,
    learning_curves,
    predicted_against_measured,
)
from amn_control.experiments.report.markup import (
    bullets,
    definitions,
    folded,
    grid,
    section,
    table,
    write_page,
)
from amn_control.experiments.report.view import ModelView

Tables = Mapping[str, Sequence[Mapping[str, Any]]]
Curves = tuple[str, ArrayLike, Mapping[str, ArrayLike]]


def write_report(
    path: Path | str,
    title: str,
    view: ModelView,
    evidence: Evidence | None = None,
    *,
    quantity: str = "command",
    facts: Mapping[str, Any] | None = None,
    tables: Tables | None = None,
    curve: Curves | None = None,
    notes: Sequence[str] = (),
    rules: Tables | None = None,
) -> None:
    """Write the page. `facts` and `tables` open it, and `notes` join the advice.

    `curve` is the learning curves: an x label, x, and the nMSE at each x by name.
    """
    noise = evidence.noise if evidence else None
    conditions = figures.conditioning(view)
    middle = evidence.inputs[len(evidence.inputs) // 2 :][:300] if evidence else np.empty(0)
    excited = figures.excitation(view, middle) if evidence else {}
    advice = figures.advice(view, conditions, excited, evidence.unexplained if evidence else np.nan)
    content = [definitions(facts or {})]
    content += [section(name, "", table(rows)) for name, rows in (tables or {}).items()]
    content.append(
        section("Advice and notes", "", bullets([*advice, *notes] or ["Nothing to change."]))
    )
    content.append(curves.responses(view, evidence, noise))
    if curve:
        explanation = (
            "Mean squared error over the target's variance (nMSE): 1 is no better than a constant."
        )
        content.append(
            section(
                "Learning curves",
                explanation,
                grid([learning_curves(curve[0], "nMSE", *curve[1:])]),
            )
        )
    if evidence:
        content.append(predicted_against_measured(evidence, view.outputs, quantity))
    content += [
        curves.workspace(view, evidence, figures.coverage(view)),
        curves.subnetworks(view, noise),
    ]
    if rules:
        content.append(
            section("Rules", "", *(folded(name, table(rows)) for name, rows in rules.items()))
        )
    content += [
        section(
            "Conditioning",
            "Gradient rules slow down as the condition number grows and the orthogonality of "
            "successive samples falls towards 0. RLS needs only a covariance condition number "
            "below about 1e10.",
            definitions({name.replace("_", " "): value for name, value in excited.items()}),
            table(conditions),
        ),
        section(
            "Structure",
            "A sub-network's effect is the standard deviation of what it adds to an output.",
            folded(f"{len(view.subnetworks)} sub-networks", table(figures.structure(view))),
        ),
    ]
    write_page(path, title, *content)


def write_fit_report(
    path: Path | str,
    model: Any,
    inputs: np.ndarray,
    measured: np.ndarray,
    predicted: np.ndarray,
    *,
    names: Sequence[str],
    time: np.ndarray | None = None,
    held_out: np.ndarray | None = None,
    baseline: np.ndarray | None = None,
    title: str = "amn fit",
    **content: Any,
) -> None:
    """`write_report` from plain arrays, whose incomplete rows are left out.

    `names` holds each output's joint, or its column, such as joint1/effort.
    """
    rows = np.flatnonzero(np.isfinite(np.hstack([inputs, measured, predicted])).all(axis=1))
    joints = [n if f"{n}/position" in model.inputs else n.rpartition("/")[0] or n for n in names]
    evidence = Evidence(
        inputs[rows], measured[rows], predicted[rows], rows, np.zeros(len(rows), bool)
    )
    if time is not None and (np.diff(time[rows]) >= 0).all():
        evidence.time = time[rows] - time[rows[0]]
    else:
        evidence.time_label = "row"
    if held_out is not None:
        evidence.held_out = held_out[rows]
    if baseline is not None:
        evidence.baseline = baseline[rows]
    view = ModelView(model.learner, model.inputs, joints, evidence.inputs)
    write_report(path, title, view, evidence, quantity=model.target, **content)
