"""A model's prediction for each row of a log."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from amn_control.control.model import QUANTITIES, Model, input_names
from amn_control.experiments.fit.rows import inputs_of
from amn_control.experiments.logs.csv_writer import write_csv
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import Samples


def joints_read_by(model: Model) -> list[str]:
    """The joints whose motion the model needs. Raises ValueError if it needs anything else."""
    named = [name.rpartition("/") for name in model.inputs]
    joints = list(dict.fromkeys(joint for joint, _, quantity in named if quantity in QUANTITIES))
    if extra := set(model.inputs) - set(input_names(joints)):
        raise ValueError(
            f"the model needs the extra inputs {', '.join(sorted(extra))}, which no log holds"
        )
    return list(dict.fromkeys(joints + model.joints))


def nominal_commands(interface: str, samples: Samples) -> np.ndarray:
    """What would be sent, with no model, to get this motion. A twist is logged as positions."""
    nominal = {
        "position": samples.position,
        "velocity": samples.velocity,
        "twist": samples.position,
    }
    return nominal.get(interface, np.zeros(samples.position.shape))


def predicted(model: Model, samples: Samples, period: float) -> np.ndarray:
    """(rows, model.joints) for samples of `joints_read_by(model)`. NaN where motion is missing."""
    joints = joints_read_by(model)
    inputs = inputs_of(samples)
    if model.target == "command":  # it acts one delay later, and is then held for a period
        lead = model.delay + period / 2
        position, velocity, acceleration = np.split(inputs, 3, axis=1)
        position += lead * (velocity + lead / 2 * acceleration)
        velocity += lead * acceleration
    signals = input_names(joints)
    inputs = inputs[:, [signals.index(name) for name in model.inputs[: model.learner.basis.inputs]]]
    known = np.isfinite(inputs).all(axis=1)
    result = np.full((len(inputs), len(model.joints)), np.nan)
    result[known] = model.learner.predict(inputs[known]).reshape(-1, len(model.joints))
    outputs = [joints.index(joint) for joint in model.joints]
    return result + nominal_commands(model.interface, samples)[:, outputs]


def write_predictions(model: Model, log: Log, path: Path) -> dict[str, Any]:
    """Write a row for each row of the log. Return the counts, and the errors where known."""
    joints = joints_read_by(model)
    if missing := [joint for joint in joints if joint not in log.joints]:
        raise ValueError(f"the model needs {', '.join(missing)}, which --joints leaves out")
    order, outputs = [log.joints.index(j) for j in joints], [joints.index(j) for j in model.joints]
    sums, unknown = np.zeros((2, len(outputs))), 0

    def blocks() -> Iterator[np.ndarray]:
        nonlocal unknown
        for chunk in log.chunks(progress="Predicting"):
            samples = chunk.of_joints(order)
            values = predicted(model, samples, 1 / (log.rate or np.inf))
            errors = values - getattr(samples, model.target)[:, outputs]
            sums[:] += np.nansum(errors**2, axis=0), np.isfinite(errors).sum(axis=0)
            unknown += int(np.isnan(values).any(axis=1).sum())
            yield np.column_stack([samples.time, values]) if log.rate else values

    names = ["time"] * bool(log.rate) + [f"{joint}/{model.target}" for joint in model.joints]
    rows = write_csv(path, names, blocks())
    errors = [
        {"joint": joint, "rms_error": np.sqrt(squares / count)}
        for joint, squares, count in zip(model.joints, *sums, strict=True)
        if count
    ]
    return {"rows": rows, "rows_without_motion": unknown, "joints": errors}
