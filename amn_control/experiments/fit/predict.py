"""A model's prediction for each row of a log."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from amn_control.control.model import Model
from amn_control.control.network.offline import Offline, plain_inputs
from amn_control.control.network.signals import QUANTITIES, input_names
from amn_control.control.plants import PLANTS, nominal
from amn_control.experiments.fit.rows import inputs_of, sound_rows
from amn_control.experiments.logs.csv_writer import write_csv
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import Samples, stretches

_CONTEXT_ROWS = 500  # of the chunk before, in which filters settle
# A model expects a reference, which has no noise. It saw accelerations through a window this wide.
_SMOOTHING = 0.016  # s: a standard deviation


def joints_read_by(model: Model) -> list[str]:
    """The joints whose motion the model needs. Raises ValueError if it needs anything else."""
    plain = plain_inputs(model)
    named = [name.rpartition("/") for name in plain]
    joints = list(dict.fromkeys(joint for joint, _, quantity in named if quantity in QUANTITIES))
    if extra := set(plain) - set(input_names(joints)):
        raise ValueError(
            f"the model needs the extra inputs {', '.join(sorted(extra))}, which no log holds"
        )
    return list(dict.fromkeys(joints + model.joints))


def nominal_commands(interface: str, samples: Samples) -> np.ndarray:
    """What would be sent, with no model, to get this motion. A twist is logged as positions."""
    return nominal(PLANTS[interface], samples.position, samples.velocity)


def plain_rows(model: Model, samples: Samples) -> np.ndarray:
    """(rows, plain_inputs(model)) for samples of `joints_read_by(model)`."""
    signals = input_names(joints_read_by(model))
    return inputs_of(samples)[:, [signals.index(name) for name in plain_inputs(model)]]


def predicted(model: Model, samples: Samples, period: float) -> np.ndarray:
    """(rows, model.joints) for successive samples of `joints_read_by(model)`.

    A row whose motion is missing gets NaN. With a `period` of 0, each row is a steady motion.
    """
    joints, known = joints_read_by(model), np.isfinite(inputs_of(samples)).all(axis=1)
    outputs = [joints.index(joint) for joint in model.joints]
    result = np.full((len(known), len(outputs)), np.nan)
    if model.target == "command" or plain_inputs(model) != model.inputs:
        result[known] = _along(model, samples[known], outputs, period)
    else:
        inputs = plain_rows(model, samples[known])[:, : model.learner.basis.inputs]
        result[known] = model.learner.predict(inputs).reshape(-1, len(outputs))
    return result + nominal_commands(model.interface, samples)[:, outputs]


def _along(model: Model, samples: Samples, outputs: list[int], period: float) -> np.ndarray:
    """What the controller would add to the nominal command, were this motion its reference."""
    smooth, jerks = samples.acceleration.copy(), np.zeros(samples.acceleration.shape)
    steps, source = np.zeros(len(samples)), np.arange(len(samples))
    for run in _runs(samples, period):
        smooth[run] = gaussian_filter1d(smooth[run], _SMOOTHING / period, axis=0, mode="nearest")
        jerks[run], steps[run[1:]] = np.gradient(smooth[run], period, axis=0), period
        source[run[0] : run[-1]] = np.repeat(run[:-1], np.diff(run))  # for repeated stamps
    rows, places = np.unique(source, return_inverse=True)
    inputs = plain_rows(model, replace(samples, acceleration=smooth)[rows])
    return Offline(model).commands(inputs, jerks[rows][:, outputs], steps[rows], period)[places]


def _runs(samples: Samples, period: float) -> Iterator[np.ndarray]:
    """Unbroken rows. A wild sample is a break, or it would ring on in the model's lags."""
    if not period or len(samples) < 2:
        return
    sound = sound_rows(inputs_of(samples), samples.position, 1 / period)
    for stretch in stretches(samples.time, period):
        runs = np.split(stretch, np.flatnonzero(np.diff(sound[stretch])) + 1)
        yield from (run for run in runs if len(run) > 1)


def write_predictions(model: Model, log: Log, path: Path) -> dict[str, Any]:
    """Write a row for each row of the log. Return the counts, and the errors where known."""
    joints = joints_read_by(model)
    if missing := [joint for joint in joints if joint not in log.joints]:
        raise ValueError(f"the model needs {', '.join(missing)}, which --joints leaves out")
    order, outputs = [log.joints.index(j) for j in joints], [joints.index(j) for j in model.joints]
    if model.target == "command":
        log.require_rate("align commands with states")
    period = 1 / log.rate if log.rate else 0.0
    sums, unknown = np.zeros((2, len(outputs))), 0

    def blocks() -> Iterator[np.ndarray]:
        nonlocal unknown
        before: list[Samples] = []
        for chunk in log.chunks(progress="Predicting"):
            samples = chunk.of_joints(order)
            values = predicted(model, Samples.joined([*before, samples]), period)
            values, before = values[len(values) - len(samples) :], [samples[-_CONTEXT_ROWS:]]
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
