"""The same small lattice in each kind of associative memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.cmac import Cmac
from amn_control.bases.fuzzy import FuzzyVariable, NeuroFuzzy
from amn_control.bases.lattice import BSpline, GaussianAxis, Lattice
from amn_control.bases.rbf import Rbf

_OVERLAYS = 4


class Span(NamedTuple):
    """An input's range, cut into equal cells."""

    input: int
    low: float
    high: float
    cells: int
    periodic: bool = False


def lattice(kind: str, spans: Sequence[Span], order: int, names: Sequence[str]) -> Basis:
    """Return a `model.basis` kind of network over the spans; `names` are those of all inputs."""
    inputs, ranges = [s.input for s in spans], [(s.low, s.high) for s in spans]
    periodic = [s.periodic for s in spans]
    knots = [np.linspace(s.low, s.high, s.cells + 1) for s in spans]
    if kind == "cmac":
        # Tiles span two of the spline's cells: narrower ones would only learn the noise.
        cells = [_OVERLAYS * -(-s.cells // 2) for s in spans]
        return Cmac(ranges, cells, _OVERLAYS, "smooth", inputs=inputs, periodic=periodic)
    if kind == "rbf" and not any(periodic):
        return Rbf.on_grid(ranges, [s.cells + 1 for s in spans], normalise=True, inputs=inputs)
    if kind == "rbf":  # a Gaussian is a product over its inputs, and each of those can wrap
        axes = [
            GaussianAxis(k[s.periodic :], k[1] - k[0], True, s.high - s.low if s.periodic else None)
            for s, k in zip(spans, knots, strict=True)
        ]
        return Lattice(axes, inputs)
    spline = BSpline(knots, order, inputs, periodic)
    if kind == "neuro_fuzzy":
        pairs = zip(inputs, spline.axes, strict=True)
        return NeuroFuzzy([FuzzyVariable(names[column], axis) for column, axis in pairs], inputs)
    return spline
