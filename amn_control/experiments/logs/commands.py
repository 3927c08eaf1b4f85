"""What unlabelled commands mean: their interface, and the joint that each array element drives."""

import numpy as np

from amn_control.control.plants import ARM_INTERFACES, PLANTS
from amn_control.experiments.logs.samples import Samples

_CLOSE = 0.25  # squared distance from a measured quantity, over that quantity's variance
_DECISIVE = np.log(2.5)  # the odds that settle between two orders
_LAGS = (0.0, 0.05, 0.2)  # s over which changes are taken, and at least one row
_DROOP = 0.3  # rad by which a loaded servo may stay off its command
_STEADY_SECONDS, _FEWEST_STEADY_ROWS = 1.0, 20


def steadied(sample: Samples, rate: float) -> Samples:
    """The slow course of a sample, without the noise and jolts that hide how creeping is driven."""
    rows = sample[
        np.isfinite(sample.command).any(axis=1) & np.isfinite(sample.position).any(axis=1)
    ]
    span = max(1, min(round(_STEADY_SECONDS * rate), len(rows) // _FEWEST_STEADY_ROWS))
    steady = rows[: len(rows) // span * span : span]
    for quantity in ("position", "velocity", "effort", "command") if len(steady) else ():
        values = getattr(rows, quantity)[: len(steady) * span]
        means = np.ma.masked_invalid(values.reshape(len(steady), span, -1)).mean(axis=1)
        means = means.filled(np.nan)
        for column in means.T:
            if len(known := column[np.isfinite(column)]):
                column[:] = column.clip(*np.percentile(known, [5, 95]))
        setattr(steady, quantity, means)
    return steady


def interface_of(sample: Samples) -> str:
    """A servo's measured position or velocity stays close to its command. Otherwise: effort."""
    distances = dict.fromkeys(ARM_INTERFACES, np.inf) | {"effort": _CLOSE}
    for interface in ARM_INTERFACES:
        measured = getattr(sample, interface)
        squared = _distances(sample.command, measured, _DROOP * PLANTS[interface].sets_pose)
        elements = np.flatnonzero(np.isfinite(squared).any(axis=1))
        if len(elements):
            nearest = np.nanargmin(squared[elements], axis=1)
            variance = np.nanvar(measured[:, nearest], axis=0).sum()
            if variance > 0:
                distance = squared[elements, nearest].sum() / variance
                distances[interface] = min(distances[interface], distance)
    return min(distances, key=distances.__getitem__)


def driven_joints(sample: Samples, interface: str, rate: float) -> list[int] | None:
    """The joint of each array element, or None if the data cannot tell.

    A controller orders its array by its own `joints`, which often differs from the states' order.
    That order stands unless the data speak against it.
    """
    elements, joints = sample.command.shape[1], sample.position.shape[1]
    if elements > joints:
        return None
    if interface == "effort":
        lags = {max(1, round(lag * rate * sample.fresh.mean())) for lag in _LAGS}
        evidence = np.log(sum(_influence(sample[sample.fresh], lag) for lag in lags) + 0.01)
    else:
        squared = _distances(sample.command, getattr(sample, interface))
        evidence = -np.log(np.nan_to_num(squared, nan=1e12) + 1e-8)
    best, score = _assign(evidence)
    if elements == joints and score - np.trace(evidence) < _DECISIVE:
        return list(range(joints))
    for element, joint in enumerate(best):
        without = evidence.copy()
        without[element, joint] = -1e9
        if score - _assign(without)[1] < _DECISIVE:
            return None
    return best


def _assign(evidence: np.ndarray) -> tuple[list[int], float]:
    from scipy.optimize import linear_sum_assignment

    elements, joints = linear_sum_assignment(evidence, maximize=True)
    return joints.tolist(), evidence[elements, joints].sum()


def _distances(commands: np.ndarray, measured: np.ndarray, offset: float = 0.0) -> np.ndarray:
    """Mean squared difference, (elements, joints), beyond a constant one of up to `offset`.

    NaN where the two never meet.
    """
    differences = np.ma.masked_invalid([column[:, None] - measured for column in commands.T])
    differences -= differences.mean(axis=1, keepdims=True).clip(-offset, offset)
    squared = differences**2
    return squared.mean(axis=1).filled(np.nan)


def _influence(rows: Samples, lag: int) -> np.ndarray:
    """log(residual without a joint / residual with all), for each element's changes.

    Friction, feedback and measured effort tie a command to its own joint alone. Inertia couples
    joints, but it is positive definite, so the true order still has the largest product.
    """
    friction, effort = np.tanh(rows.velocity / 0.05), np.nan_to_num(rows.effort)
    signals = [rows.position, rows.velocity, friction, rows.acceleration, effort]
    table = np.hstack([*signals, rows.command])
    changes = table[lag:] - table[:-lag]
    changes = changes[np.isfinite(changes).all(axis=1)]
    changes /= np.linalg.norm(changes, axis=0) + 1e-300
    gram = changes.T @ changes + 1e-6 * np.eye(changes.shape[1])
    joints = rows.position.shape[1]
    width = len(signals) * joints

    def residual(kept: np.ndarray) -> np.ndarray:
        cross = gram[kept, width:]
        explained = cross * np.linalg.solve(gram[np.ix_(kept, kept)], cross)
        return np.diag(gram)[width:] - explained.sum(axis=0)

    every = np.arange(width)
    without = [residual(every[every % joints != joint]) for joint in range(joints)]
    return np.log(np.array(without) / residual(every)).T.clip(0)
