"""A model's prediction for each row of a log."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from amn_control.bases.reserved import RateOf
from amn_control.bases.sums import Sum
from amn_control.control.model import Model
from amn_control.control.network.design import TIMING
from amn_control.control.network.signals import QUANTITIES, input_names
from amn_control.control.plants import PLANTS, nominal
from amn_control.experiments.fit.rows import inputs_of
from amn_control.experiments.logs.csv_writer import write_csv
from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import Samples, stretches
from amn_control.learning.learner import Learner
from amn_control.rules.online import Nlms

_CONTEXT_ROWS = 500  # of the chunk before, in which filters settle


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
    return nominal(PLANTS[interface], samples.position, samples.velocity)


def predicted(model: Model, samples: Samples, period: float) -> np.ndarray:
    """(rows, model.joints) for successive samples of `joints_read_by(model)`.

    A row whose motion is missing gets NaN.
    """
    joints, inputs = joints_read_by(model), inputs_of(samples)
    known = np.isfinite(inputs).all(axis=1)
    signals = input_names(joints)
    columns = [signals.index(name) for name in model.inputs]
    result = np.full((len(inputs), len(model.joints)), np.nan)
    if model.target == "command":
        result[known] = _corrections(model, inputs[known], columns, samples.time[known], period)
    else:
        result[known] = _outputs(model.learner, inputs[known][:, columns])
    outputs = [joints.index(joint) for joint in model.joints]
    return result + nominal_commands(model.interface, samples)[:, outputs]


def _outputs(learner: Learner, inputs: np.ndarray) -> np.ndarray:
    return learner.predict(inputs[:, : learner.basis.inputs]).reshape(-1, learner.outputs)


def _corrections(
    model: Model, motion: np.ndarray, columns: list[int], time: np.ndarray, period: float
) -> np.ndarray:
    """What the controller would add to the nominal command, were this motion its reference."""
    runs = [run for run in stretches(time, period) if len(run) > 1]

    def rate_of(values: np.ndarray) -> np.ndarray:
        rates = np.zeros(values.shape)
        for run in runs:
            rates[run] = np.gradient(values[run], period, axis=0)
        return rates

    lead = model.delay + period / 2  # a command acts after the delay, and is held for a period
    _, velocity, acceleration = np.hsplit(motion, 3)
    jerk = rate_of(acceleration)
    slopes = [velocity + lead / 2 * acceleration, acceleration + lead / 2 * jerk, jerk]
    inputs = (motion + lead * np.hstack(slopes))[:, columns]

    basis, weights = model.learner.basis, model.learner.memory.weights
    result, leads = _outputs(model.learner, inputs), np.zeros(len(model.joints))
    terms = zip(basis.terms, basis.slices, strict=True) if isinstance(basis, Sum) else ()
    for term, place in terms:
        if isinstance(term.basis, RateOf):
            load = Learner(term.basis.basis, Nlms(), len(model.joints))
            load.weights = weights[place]
            result += rate_of(_outputs(load, inputs))
        elif term.name == TIMING and model.calibration:
            units = model.calibration["unit"]
            leads = weights[place].diagonal() / np.where(units > 0, units, np.inf)
    for run, joint in product(runs, np.flatnonzero(leads)):
        result[run, joint] = _shifted(result[run, joint], leads[joint] / period)
    return result


def _shifted(values: np.ndarray, periods: float) -> np.ndarray:
    """One joint's own lead or lag, by the controller's first-order filter."""
    from scipy.signal import lfilter

    gain = 1 / (1 + abs(periods))
    lagged = values[0] + lfilter([gain], [1, gain - 1], values - values[0])
    return values + np.sign(periods) * (values - lagged)


def write_predictions(model: Model, log: Log, path: Path) -> dict[str, Any]:
    """Write a row for each row of the log. Return the counts, and the errors where known."""
    joints = joints_read_by(model)
    if missing := [joint for joint in joints if joint not in log.joints]:
        raise ValueError(f"the model needs {', '.join(missing)}, which --joints leaves out")
    order, outputs = [log.joints.index(j) for j in joints], [joints.index(j) for j in model.joints]
    commands = model.target == "command"
    period = 1 / log.require_rate("align commands with states") if commands else 0.0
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
