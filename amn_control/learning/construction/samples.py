"""The rows that construction searches on, and the splines that a structure means there."""

import math
from collections.abc import Collection
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from amn_control.bases.lattice import BSpline, Lattice, SplineAxis
from amn_control.learning.construction.moves import QUANTILES, Axis, SubNetwork, inputs_of

_TURN = np.linspace(-np.pi, np.pi, 5)  # a periodic cubic needs four cells
_STRETCH = 50  # rows, at least
_STILL = 0.03  # of an input's range


def _moving_rows(X: np.ndarray) -> np.ndarray:
    """Return the rows, thinned where no input moves. Else all motion could fall in one block."""
    length = max(_STRETCH, len(X) // 2000)
    starts = np.arange(0, len(X), length)
    lows, highs = np.minimum.reduceat(X, starts), np.maximum.reduceat(X, starts)
    still, moved = _STILL * (highs.max(axis=0) - lows.min(axis=0)), [0]
    for k in range(1, len(starts)):
        pair = [moved[-1], k]
        if (highs[pair].max(axis=0) - lows[pair].min(axis=0) > still).any():
            moved.append(k)
    runs = pairwise([*starts[moved], len(X)])
    return np.concatenate([np.arange(a, b, max(1, (b - a) // length)) for a, b in runs])


class Samples:
    """Holds at most `most` rows in motion, in their order, that divide into equal `blocks`."""

    def __init__(self, X: np.ndarray, most: int, blocks: int, angles: Collection[int]) -> None:
        moving = _moving_rows(X)
        count = min(most, len(moving)) // blocks * blocks
        self.rows = moving[np.linspace(0, len(moving) - 1, count).round().astype(int)]
        self._inputs, self._angles = X[self.rows], list(angles)
        self._inputs[:, self._angles] = (self._inputs[:, self._angles] + np.pi) % math.tau - np.pi
        self._quantiles = np.quantile(self._inputs, np.linspace(0, 1, QUANTILES + 1), axis=0)
        low, high = self._quantiles[[0, -1]]
        self.varying = np.flatnonzero(high - low > 1e-9 * np.maximum(-low, high)).tolist()
        self._spline = cache(self._make_spline)
        self._values = lru_cache(maxsize=256)(self._evaluate)

    def basis(self, network: SubNetwork) -> BSpline:
        axes = [self._spline(axis) for axis in network]
        return BSpline(
            [axis.knots for axis in axes],
            [axis.order for axis in axes],
            inputs_of(network),
            [axis.periodic for axis in axes],
            [axis.outside for axis in axes],
        )

    def size(self, network: SubNetwork) -> int:
        return math.prod(self._spline(axis).size for axis in network)

    def design(self, network: SubNetwork) -> np.ndarray:
        """Return the activations, one row per basis function. Dense, as BLAS wins at this size."""
        product = self._values(network[0])
        for axis in network[1:]:
            product = (product[:, None] * self._values(axis)).reshape(-1, len(self.rows))
        return product

    def _make_spline(self, axis: Axis) -> SplineAxis:
        periodic = axis.input in self._angles
        ends = _TURN if periodic else self._quantiles[[0, -1], axis.input]
        knots = np.sort(np.r_[ends, self._quantiles[list(axis.knots), axis.input]])
        # Repeated values bring quantiles together.
        knots = knots[np.diff(knots, prepend=-np.inf) > 1e-6 * (ends[-1] - ends[0])]
        # A line goes on beyond the data; the slope at the end of a curve is too uncertain.
        outside = "linear" if (axis.order, axis.knots) == (2, ()) else "hold"
        return SplineAxis(np.r_[knots[:-1], ends[-1]], axis.order, periodic, outside)

    def _evaluate(self, axis: Axis) -> np.ndarray:
        design = Lattice([self._spline(axis)]).design(self._inputs[:, axis.input])
        return design.T.toarray(order="C")
