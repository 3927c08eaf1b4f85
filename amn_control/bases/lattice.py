"""Lattice networks: tensor products of one-dimensional functions."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.activation import LATTICE
from amn_control.bases.basis import Basis, choose_columns
from amn_control.bases.kernels.lattice import (
    GAUSSIAN,
    HOLD,
    LINEAR,
    NORMALISED_GAUSSIAN,
    PADDING,
    PERIODIC,
    SPLINE,
    ZERO,
)
from amn_control.bases.table import AxisCode, Part
from amn_control.checks import each, finite, one_of, positive, whole
from amn_control.described import Described

_OUTSIDE = {"hold": HOLD, "zero": ZERO, "linear": LINEAR}


class SplineAxis(Described):
    """B-splines on distinct breakpoints, ends included. Order 2 is triangular."""

    def __init__(
        self, knots: ArrayLike, order: int = 2, periodic: bool = False, outside: str = "hold"
    ) -> None:
        self.knots = finite("knots", knots, None).copy()
        self.order = self.active = whole("order", order, 1, 4)
        self.periodic = bool(periodic)
        self.outside = one_of("outside", outside, _OUTSIDE)
        cells = len(self.knots) - 1
        if cells < 1 or not (self.knots[1:] > self.knots[:-1]).all():
            raise ValueError(f"knots must be two or more increasing numbers, not {self.knots}")
        positive("the span of the knots", self.knots[-1] - self.knots[0], below=1e150)
        positive("knots per unit", cells / (self.knots[-1] - self.knots[0]))
        if periodic and cells < self.order:
            raise ValueError(f"a periodic axis of order {order} needs {self.order + 1} knots")
        self.size = cells if periodic else cells + self.order - 1

    def code(self, column: int) -> AxisCode:
        cells, low, high = len(self.knots) - 1, self.knots[0], self.knots[-1]
        places = np.arange(-PADDING, cells + PADDING + 1)
        padded = self.knots[places.clip(0, cells)]
        if self.periodic:
            repeated = self.knots[places % cells] + places // cells * (high - low)
            padded = np.where((places < 0) | (places > cells), repeated, padded)
        outside = PERIODIC if self.periodic else _OUTSIDE[self.outside]
        extent = (outside, cells, low, high, cells / (high - low))
        return AxisCode(column, SPLINE, self.size, self.order, tuple(padded.tolist()), *extent)


class GaussianAxis(Described):
    """Sets exp(-(x - centre)^2 / (2 width^2)). Normalised, they sum to one everywhere."""

    def __init__(
        self,
        centres: ArrayLike,
        widths: ArrayLike,
        normalise: bool = True,
        period: float | None = None,
    ) -> None:
        self.centres = finite("centres", centres, None).copy()
        self.size = self.active = whole("the number of centres", len(self.centres), 1)
        self.widths = np.array([positive("widths", w) for w in each("widths", widths, self.size)])
        self.normalise = bool(normalise)
        self.period = None if period is None else positive("period", period)

    def code(self, column: int) -> AxisCode:
        kind = NORMALISED_GAUSSIAN if self.normalise else GAUSSIAN
        code = AxisCode(column, kind, self.size, self.size, (*self.centres, *self.widths))
        if self.period is None:
            return code
        return code._replace(outside=PERIODIC, low=-self.period / 2, high=self.period / 2)


class Lattice(Basis):
    """Every product of one function from each axis. Weights reshape to `shape`."""

    def __init__(
        self, axes: Sequence[SplineAxis | GaussianAxis], inputs: Sequence[int] | None = None
    ) -> None:
        self.axes = tuple(axes)
        self.shape = tuple(axis.size for axis in self.axes)
        active = math.prod(axis.active for axis in self.axes)
        super().__init__(math.prod(self.shape), active, choose_columns(inputs, len(self.axes)))

    @override
    def parts(self) -> list[Part]:
        pairs = zip(self.axes, self.columns, strict=True)
        return [Part(LATTICE, self.size, axes=tuple(axis.code(column) for axis, column in pairs))]


class BSpline(Lattice):
    """Tensor-product B-splines. `knots` holds each input's distinct breakpoints, ends included.

    `order` (1 to 4), `periodic` and `outside` are one value for all inputs, or one for each.
    Outside its range an input holds the edge value ("hold"), gives "zero", or goes on "linear".
    """

    def __init__(
        self,
        knots: Sequence[ArrayLike],
        order: int | Sequence[int] = 2,
        inputs: Sequence[int] | None = None,
        periodic: bool | Sequence[bool] = False,
        outside: str | Sequence[str] = "hold",
    ) -> None:
        if not np.iterable(knots) or len(knots) == 0 or np.isscalar(knots[0]):
            raise ValueError("knots must hold one array for each input, such as [[0, 0.5, 1]]")
        options = {"order": order, "periodic": periodic, "outside": outside}
        per_axis = [each(name, value, len(knots)) for name, value in options.items()]
        axes = [SplineAxis(*arguments) for arguments in zip(knots, *per_axis, strict=True)]
        super().__init__(axes, inputs)
        self.knots = tuple(axis.knots for axis in axes)
        self.order = tuple(axis.order for axis in axes)
        self.periodic = tuple(axis.periodic for axis in axes)
        self.outside = tuple(axis.outside for axis in axes)


class Constant(Lattice):
    """The single function 1."""

    def __init__(self) -> None:
        super().__init__(())
