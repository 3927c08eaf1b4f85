"""One pass over a log, by controllers in passive mode."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from amn_control.control.controller import Controller
from amn_control.control.model import Model
from amn_control.control.settings.parameter import ParameterError
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import Samples

CURVE_POINTS = 60


def node_parameters(log: Log, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given parameters, completed from the log, for a controller that only learns."""
    rate = log.require_rate("replay it")
    found = {"command_interface": log.interface or "effort", "update_rate": rate}
    if log.target == "effort":  # it is measured together with the motion
        found["loop_delay"] = 0.0
    parameters = {**found, **given, "joints": log.outputs, "mode": "passive"}
    if given.get("joints", log.outputs) != log.outputs:
        raise ParameterError(
            f"joints is {given['joints']}, but the log has a {log.target} for {log.outputs}"
        )
    if given.get("model.extra_inputs"):
        raise ParameterError("model.extra_inputs cannot be replayed: a log holds only joints")
    if log.target == "effort" and parameters["command_interface"] != "effort":
        raise ParameterError(
            f"command_interface is {parameters['command_interface']}, but the log has no commands"
        )
    return parameters


def observe(controller: Controller, log: Log, rows: Samples) -> np.ndarray:
    """Return each row's prediction errors. Measured effort stands in for missing commands."""
    rows = rows.of_joints([log.joints.index(joint) for joint in log.outputs])
    commands = getattr(rows, str(log.target))
    return controller.observe_many(rows.time, rows.position, rows.velocity, commands)


def model_of(controller: Controller, log: Log) -> Model:
    model = controller.snapshot()
    model.target = str(log.target)
    return model


@dataclass
class Outcome:
    """Mean squared errors, by joint in the last axis. NaN where no sample could be scored."""

    label: str
    learning: np.ndarray  # a priori, while learning
    held_out: np.ndarray  # frozen
    curve: np.ndarray  # (CURVE_POINTS, joints), over the whole log
    figures: dict[str, float]
    remarks: list[str]
    model: Model | None  # as it was frozen


class Trial:
    """Learns from the rows before `split`, then only predicts."""

    def __init__(self, label: str, parameters: Mapping[str, Any], log: Log, split: int) -> None:
        self._label, self._log, self._split = label, log, split
        self._controller = Controller.from_parameters(parameters)
        self._row = 0
        # Sums of squares and counts: the curve's points, then the two parts of the log.
        self._sums = np.zeros((2, CURVE_POINTS + 2, len(log.outputs)))
        self._remarks: dict[str, None] = {}
        self._figures: dict[str, float] = {}

    def feed(self, rows: Samples) -> None:
        learned = max(0, self._split - self._row)
        if learned:
            self._score(rows[:learned], CURVE_POINTS)
            status = self._controller.status()
            self._figures = status.figures
            self._remarks |= dict.fromkeys(status.warnings)
        if learned < len(rows):
            self._controller.set_parameters({"learning.enabled": False})
            self._score(rows[learned:], CURVE_POINTS + 1)

    def outcome(self) -> Outcome:
        squares, counts = self._sums
        means = squares / np.where(counts > 0, counts, np.nan)
        model = model_of(self._controller, self._log)
        remarks = [*self._controller.status().advice, *self._remarks]
        return Outcome(self._label, means[-2], means[-1], means[:-2], self._figures, remarks, model)

    def _score(self, rows: Samples, part: int) -> None:
        errors = observe(self._controller, self._log, rows)
        points = (self._row + np.arange(len(rows))) * CURVE_POINTS // self._log.rows
        points = points.clip(max=CURVE_POINTS - 1)
        starts = np.flatnonzero(np.diff(points, prepend=-1))
        terms = np.array([np.nan_to_num(errors) ** 2, np.isfinite(errors)])
        sums = np.add.reduceat(terms, starts, axis=1)
        self._sums[:, points[starts]] += sums
        self._sums[:, part] += sums.sum(axis=1)
        self._row += len(rows)
