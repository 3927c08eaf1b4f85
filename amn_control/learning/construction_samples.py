"""The rows that construction searches on, and the splines that a structure means there."""

import math
from collections.abc import Collection
from functools import cache, lru_cache

import numpy as np

from amn_control.bases.lattice import BSpline, Lattice, SplineAxis
from amn_control.learning.construction_moves import QUANTILES, Axis, SubNetwork, inputs_of

_TURN = np.linspace(-np.pi, np.pi, 5)  # a periodic cubic needs four cells


class Samples:
    """Holds `count` of the rows, evenly spaced and in their order."""

    def __init__(self, X: np.ndarray, count: int, angles: Collection[int]) -> None:
        self.rows = np.linspace(0, len(X) - 1, count).round().astype(int)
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
