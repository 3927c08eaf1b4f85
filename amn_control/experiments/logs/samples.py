"""Rows of a log as arrays, and the derivatives that a log may lack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

GAP_PERIODS = 10  # a longer silence starts a new stretch
SMOOTHING_SECONDS = 0.05
CLEAR_TRAVEL = 0.01  # rad or m


@dataclass
class Samples:
    """`time` and `fresh` are (rows,), the rest (rows, joints). NaN marks what is missing."""

    time: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    effort: np.ndarray
    command: np.ndarray
    fresh: np.ndarray  # the command is new in this row, not held from an earlier one

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Samples":
        return Samples(*(array[rows] for array in vars(self).values()))

    def of_joints(self, columns: Sequence[int]) -> "Samples":
        return Samples(*(a[:, columns] if a.ndim > 1 else a for a in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> "Samples":
        return Samples(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


def stretches(time: np.ndarray, period: float) -> list[np.ndarray]:
    """Row numbers of each unbroken run, split at gaps and where time goes back.

    Within a run time strictly increases: of rows that repeat a stamp, only the first is listed.
    """
    rows = np.flatnonzero(np.isfinite(time))
    rows = rows[np.diff(time[rows], prepend=-np.inf) != 0]
    steps = np.diff(time[rows])
    return np.split(rows, np.flatnonzero((steps < 0) | (steps > GAP_PERIODS * period)) + 1)


def moving(position: np.ndarray) -> np.ndarray:
    """Per joint: whether it travels further than a joint at rest trembles."""
    travel = spread(position)
    smooth = travel > 10 * spread(np.diff(position, axis=0))
    return (travel > CLEAR_TRAVEL) | (smooth & (travel > CLEAR_TRAVEL / 10))


def spread(values: np.ndarray) -> np.ndarray:
    """Per column, the largest minus the smallest value; minus infinity where there is none."""
    largest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    return largest - np.fmin.reduce(values, axis=0, initial=np.inf)


def completed(
    chunks: Iterable[Samples], period: float, sampled: bool, wraps: bool = True
) -> Iterator[Samples]:
    """The same rows with missing velocities and accelerations derived.

    `sampled` commands are glimpses of a faster signal, so they are interpolated, not held.
    Positions that `wraps` are angles, which may jump by a turn.
    """
    margin = 4 * _window(period) + int(min(1 / period, 1e4))
    pending: list[Samples] = []
    done = 0  # leading rows of `pending` that were yielded and only give context
    for chunk in chunks:
        rows = Samples.joined([*pending, chunk])
        ready = len(rows) - margin
        if ready > done + margin:
            yield _complete(rows, period, sampled, wraps)[done:ready]
            rows, done = rows[ready - margin :], margin
        pending = [rows]
    for rows in pending:
        yield _complete(rows, period, sampled, wraps)[done:]


def _complete(rows: Samples, period: float, sampled: bool, wraps: bool) -> Samples:
    velocity, acceleration = rows.velocity.copy(), rows.acceleration.copy()
    command = rows.command.copy()
    for joint, position in enumerate(rows.position.T):
        known = np.isfinite(position)
        if np.isnan(velocity[known, joint]).any():
            angle = position.copy()
            if wraps:
                angle[known] = np.unwrap(position[known])
            _fill_with_slope(velocity[:, joint], angle, rows.time, period)
        if np.isnan(acceleration[known, joint]).any():
            _fill_with_slope(acceleration[:, joint], velocity[:, joint], rows.time, period)
    for run in stretches(rows.time, period) if sampled else ():
        for column in command.T:
            held = run[np.isfinite(column[run])]
            if len(new := held[rows.fresh[held]]):
                column[held] = np.interp(rows.time[held], rows.time[new], column[new])
    return replace(rows, velocity=velocity, acceleration=acceleration, command=command)


def _window(period: float) -> int:
    return max(5, round(SMOOTHING_SECONDS / period) | 1)


def _fill_with_slope(out: np.ndarray, values: np.ndarray, time: np.ndarray, period: float) -> None:
    """Fill NaN in `out` with the slope of a centred cubic (Savitzky-Golay), which has no lag."""
    for run in stretches(np.where(np.isfinite(values), time, np.nan), period):
        if len(run) < 2:
            continue
        stamps = time[run] - time[run[0]]
        grid = np.linspace(0, stamps[-1], max(3, round(stamps[-1] / period) + 1))
        window = min(_window(period), (len(grid) - 1) | 1)
        even = np.interp(grid, stamps, values[run])
        first, (middle,), last = np.split(_slopes(window) / grid[1], [window // 2, window // 2 + 1])
        slope = np.r_[first @ even[:window], np.correlate(even, middle), last @ even[-window:]]
        rows = np.arange(run[0], run[-1] + 1)
        rows = rows[np.isnan(out[rows]) & np.isfinite(values[rows])]
        out[rows] = np.interp(time[rows] - time[run[0]], grid, slope)


@cache
def _slopes(window: int) -> np.ndarray:
    """The filter as a matrix, from a window's values to each one's slope: its set-up is slow."""
    from scipy.signal import savgol_filter

    return savgol_filter(np.eye(window), window, min(3, window - 1), deriv=1, axis=0)
