"""A first look at a log: as much of it as shows what it holds."""

from collections.abc import Iterable, Mapping

import numpy as np

from amn_control.experiments.logs.samples import CLEAR_TRAVEL, Samples, moving, spread
from amn_control.experiments.logs.table import ContentError

_KEPT = ("position", "effort", "command")


class Survey:
    """Reads until it has seen motion and each expected target, which is usually one chunk.

    `expected` gives the number of "effort" and "command" series that the file announces.
    """

    def __init__(self, chunks: Iterable[Samples], expected: Mapping[str, int]) -> None:
        extremes: dict[str, np.ndarray] = {}
        self.moves = False
        best = -1
        for chunk in chunks:
            for name in _KEPT:
                values = getattr(chunk, name)
                values = np.vstack([extremes.get(name, values[:0]), values])
                extremes[name] = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
            self.moves |= bool(moving(chunk.position).any())
            self.moves |= bool((spread(extremes["position"]) > CLEAR_TRAVEL).any())
            commanded = chunk[np.isfinite(chunk.command).any(axis=1)]
            telling = moving(chunk.position).sum() + moving(commanded.position).sum()
            if telling > best:
                best, self.sample = telling, chunk
            self._spreads = {name: spread(values) for name, values in extremes.items()}
            seen = all(self.present(name).sum() >= count for name, count in expected.items())
            target = "command" if expected["command"] else "effort"
            driven = target == "effort" or moving(commanded.position).any()
            if self.moves and seen and driven and (self.varies(target) or not expected[target]):
                break
        if not extremes or not self.present("position").any():
            raise ContentError("it has no rows with joint positions")

    def present(self, quantity: str) -> np.ndarray:
        return self._spreads[quantity] >= 0

    def varies(self, quantity: str) -> bool:
        return bool((self._spreads[quantity] > 0).any())


def period_from_stamps(time: np.ndarray) -> float | None:
    """The usual step. It is taken over a few rows, since messages may come in bursts."""
    steps = np.diff(time[np.isfinite(time)])
    steps = steps[steps > 0]
    if not len(steps):
        return None
    span = 8 if len(steps) > 40 else 1
    return float(np.median(np.convolve(steps, np.ones(span), "valid"))) / span


def period_from_motion(sample: Samples) -> float | None:
    """The row period that makes the velocities add up to the positions, if one does."""
    rows = sample[np.isfinite(sample.position).any(axis=1)]
    steps = np.diff(rows.position, axis=0)
    speeds = (rows.velocity[1:] + rows.velocity[:-1]) / 2
    known = np.isfinite(steps + speeds) & (speeds != 0)
    if known.sum() < 10:
        return None
    steps, speeds = steps[known], speeds[known]
    fast = np.abs(speeds) >= np.median(np.abs(speeds))
    low, middle, high = np.percentile(steps[fast] / speeds[fast], [25, 50, 75])
    return float(middle) if high - low < 0.5 * middle else None
