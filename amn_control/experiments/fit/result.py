"""A fitted model, with the evidence for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from amn_control.control.model import Model
from amn_control.experiments.report.evidence import Evidence
from amn_control.experiments.report.pages import write_report
from amn_control.experiments.report.view import ModelView
from amn_control.rules.batch import Ridge

NO_BODY, FROM_URDF, IDENTIFIED = "none", "from the URDF", "identified from the log"
CURVE_SHARES = np.array([1, 2, 4, 6, 9, 12]) / 16
_LINEAR_SHRINKAGE = 1e-4  # only enough to settle inputs that move together


@dataclass
class Fit:
    """The predictions in `evidence` are by models that had not learned its held-out rows."""

    model: Model
    evidence: Evidence
    curve: np.ndarray  # (points, joints): the last quarter's nMSE after each of CURVE_SHARES
    facts: dict[str, Any]
    notes: list[str]

    def scores(self) -> list[dict[str, Any]]:
        """Each joint's held-out error. A joint whose target is constant has no nMSE."""
        evidence, variances = self.evidence, variances_of(self.evidence.measured)
        errors = held_out_mse(evidence, evidence.predicted)
        linear = held_out_mse(evidence, evidence.baseline)
        columns = (self.model.joints, np.sqrt(errors), errors / variances, linear / variances)
        names = ("joint", "rms_error", "nmse", "linear_nmse")
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def means(self) -> dict[str, float]:
        scores = self.scores()
        return {key: np.nanmean([row[key] for row in scores]) for key in ("nmse", "linear_nmse")}

    def remarks(self) -> list[str]:
        """What the user should know before trusting the model."""
        scores, remarks = self.scores(), list(self.notes)
        if constant := [row["joint"] for row in scores if np.isnan(row["nmse"])]:
            remarks.append(
                f"The {self.model.target} of {', '.join(constant)} is constant, so it has no score."
            )
        if poor := [row["joint"] for row in scores if row["nmse"] > 0.5]:
            remarks.append(
                f"On held-out motion the model explains less than half of the variance of "
                f"{', '.join(poor)}. Record longer and more varied motion."
            )
        if (means := self.means())["nmse"] > means["linear_nmse"]:
            remarks.append("On held-out motion the linear baseline predicts better than the model.")
        return remarks

    def write_report(self, path: Path, log: Path) -> None:
        curves = dict(zip(self.model.joints, self.curve.T, strict=True))
        write_report(
            path,
            f"amn fit: {log.resolve().name}",
            ModelView.of(self.model, self.evidence.inputs),
            self.evidence,
            facts={name.replace("_", " "): value for name, value in self.facts.items()},
            tables={"Held-out error": self.scores()},
            curve=("share of the log learned; scored on its last quarter", CURVE_SHARES, curves),
            notes=self.remarks(),
        )


def held_out_mse(evidence: Evidence, predictions: Any) -> np.ndarray:
    return np.mean((predictions - evidence.measured)[evidence.held_out] ** 2, axis=0)


def variances_of(targets: np.ndarray) -> np.ndarray:
    """NaN for a constant column, which any model fits."""
    return np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), np.nan)


def linear_baseline(inputs: np.ndarray, targets: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Every row as predicted by least squares on the raw inputs of the `training` rows."""
    centred, mean = inputs - inputs[training].mean(axis=0), targets[training].mean(axis=0)
    seen, spreads = centred[training], np.nan_to_num(variances_of(inputs), nan=np.inf)
    ridge = Ridge(seen.T @ seen, 1 / (_LINEAR_SHRINKAGE * len(seen) * spreads))
    return mean + centred @ ridge.solve(seen.T @ (targets[training] - mean))
