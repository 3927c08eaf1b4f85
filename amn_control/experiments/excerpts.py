"""A bounded sample of a log, and a model's predictions on it, for reports."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from amn_control.control.model import Model
from amn_control.experiments.fit.predict import (
    joints_read_by,
    nominal_commands,
    plain_rows,
    predicted,
)
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import Samples, completed
from amn_control.experiments.logs.table import LogError
from amn_control.experiments.report.evidence import Evidence

_MOST_ROWS = 60_000
_RUN_ROWS = 300


class Excerpts:
    """Unbroken runs of rows, spread evenly over the log: all of it, if it is short."""

    def __init__(self, log: Log) -> None:
        self.rows, self.rate = 0, log.require_rate("align commands with states")
        self._joints, self._sampled = log.joints, log.sampled_commands
        self._wraps = log.options.jointed
        self._stride = _RUN_ROWS * (log.rows // _MOST_ROWS + 1)
        self._parts: list[Samples] = []
        self._numbers: list[np.ndarray] = []

    def add(self, chunk: Samples) -> None:
        numbers = self.rows + np.arange(len(chunk))
        kept = numbers % self._stride < _RUN_ROWS
        self._parts.append(chunk[kept])
        self._numbers.append(numbers[kept])
        self.rows += len(chunk)

    @cached_property
    def samples(self) -> Samples:
        chunks = completed(self._parts, 1 / self.rate, self._sampled, self._wraps)
        return Samples.joined(list(chunks))

    def targets(self, target: str, interface: str, joints: Sequence[str]) -> np.ndarray:
        """What a learner predicts: the command beyond the nominal one, or the measured effort."""
        values = getattr(self.samples, target) - nominal_commands(interface, self.samples)
        return values[:, [self._joints.index(joint) for joint in joints]]

    def evidence(self, model: Model, split: int | None = None) -> Evidence:
        """Rows from `split` on count as held out."""
        columns = [self._joints.index(joint) for joint in joints_read_by(model)]
        samples = self.samples.of_joints(columns)
        inputs = plain_rows(model, samples)
        measured = self.targets(model.target, model.interface, model.joints)
        logged = getattr(self.samples, model.target)[
            :, [self._joints.index(j) for j in model.joints]
        ]
        prediction = predicted(model, samples, 1 / self.rate) - (logged - measured)
        usable = np.isfinite(np.hstack([inputs, prediction])).all(axis=1)
        if usable.sum() < 2:
            raise LogError(f"the log has no rows with a {model.target} for all the model's joints")
        numbers = np.concatenate(self._numbers)[usable]
        held_out = numbers >= (self.rows if split is None else split)
        return Evidence(
            inputs[usable], measured[usable], prediction[usable], numbers / self.rate, held_out
        )
