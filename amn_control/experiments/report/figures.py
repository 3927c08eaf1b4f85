"""The numbers that describe a model: its structure, coverage and conditioning."""

import re
from typing import Any

import numpy as np

from amn_control.control.model import Model
from amn_control.experiments.report.view import ModelView
from amn_control.learning import analysis
from amn_control.learning.analysis_advice import advise
from amn_control.rules.online import Rls

_LARGEST_EIGENPROBLEM = 1200  # about 0.2 s

Rows = list[dict[str, Any]]


def rule_name(view: ModelView) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", type(view.learner.rule).__name__).lower()


def structure(view: ModelView) -> Rows:
    rows = []
    for sub, sizes in zip(view.subnetworks, view.contributions, strict=True):
        users = [
            name
            for name, used in zip(view.outputs, view.used, strict=True)
            if used[sub.functions].any()
        ]
        rows.append(
            {
                "sub_network": sub.name,
                "basis": " + ".join(dict.fromkeys(type(b).__name__ for b, _ in sub.members())),
                "functions": sub.basis.size,
                "visited": int(np.count_nonzero(view.support[sub.functions])),
                "largest_effect": float(sizes.max()),
                "outputs": users if len(users) < len(view.outputs) else ["all"],
            }
        )
    return rows


def coverage(view: ModelView) -> Rows:
    return [
        {"input": name, "from": low, "to": high}
        for name, (low, high) in zip(view.inputs, view.ranges.tolist(), strict=True)
        if low <= high and name in view.plain
    ]


def conditioning(view: ModelView) -> Rows:
    """Per output. The covariance is scaled to a unit diagonal, as rounding depends on that."""
    rows: Rows = []
    for output, (name, used) in enumerate(zip(view.outputs, view.used, strict=True)):
        row = {"output": name, "functions": int(used.sum())}
        row["visited"] = int(np.count_nonzero(view.support[used]))
        if output and view.learner.prior.ndim == 1:
            row = rows[0] | row
        elif (covariance := view.covariance(output)) is not None:
            row["covariance_rows"] = len(covariance[0])
            row["covariance_condition_number"] = _condition(covariance[1])
        rows.append(row)
    return rows


def excitation(view: ModelView, successive: np.ndarray) -> dict[str, float]:
    """How the logged motion suits the basis. `successive` holds neighbouring plain rows."""
    design = view.design(view.learner.basis, view.cloud)
    if len(successive) < 2 or not design.count_nonzero():
        return {}
    figures = {
        "orthogonality": analysis.orthogonality(
            view.design(view.learner.basis, view.completed(successive))
        ),
        "interference": analysis.interference(design),
    }
    if len(np.unique(design.indices)) <= _LARGEST_EIGENPROBLEM:
        figures["condition_number"] = analysis.condition_number(design)
        figures["normalised_condition_number"] = analysis.condition_number(design, normalised=True)
    return figures


def advice(
    view: ModelView, conditions: Rows, excited: dict[str, float], unexplained: float
) -> list[str]:
    known: dict[str, float] = {
        key: excited[key]
        for key in ("orthogonality", "interference", "condition_number")
        if key in excited
    }
    if isinstance(rule := view.learner.rule, Rls):
        known["condition_number"] = np.fmax.reduce(
            [r["covariance_condition_number"] for r in conditions]
        )
        known["budget_used"] = max(r["covariance_rows"] for r in conditions) / max(rule.budget, 1)
    visited = float(np.mean(view.support[view.used.any(axis=0)] > 0))
    return list(advise(rule_name(view), coverage=visited, unexplained=unexplained, **known))


def _condition(matrix: np.ndarray) -> float:
    scale = np.sqrt(np.diag(matrix).clip(1e-300))
    if not 0 < len(matrix) <= _LARGEST_EIGENPROBLEM:
        return np.nan
    eigenvalues = np.linalg.eigvalsh(matrix / scale / scale[:, None])
    return float(eigenvalues[-1] / max(eigenvalues[0], eigenvalues[-1] * np.finfo(float).eps))


def facts(view: ModelView, model: Model | None) -> dict[str, Any]:
    found = {"rule": rule_name(view), "basis functions": view.learner.basis.size}
    if model is None:
        return {"inputs": len(view.inputs), "outputs": len(view.outputs), **found}
    measured = "measured effort or current (the node refuses this model)"
    target = measured if model.target == "effort" else f"{model.interface} commands"
    return {"predicts": target, "joints": model.joints, "delay (s)": model.delay, **found}
