"""Weights that no input activates."""

from collections.abc import Sequence
from typing import override

from amn_control.bases.activation import RESERVED
from amn_control.bases.basis import Basis
from amn_control.bases.products import Products
from amn_control.bases.table import Part
from amn_control.checks import finite, positive, whole


class Reserved(Basis):
    """Functions that are always zero here. Their owner adds their values to a sample itself."""

    def __init__(self, size: int) -> None:
        super().__init__(whole("size", size, 1), 0, ())

    @override
    def parts(self) -> list[Part]:
        return [Part(RESERVED, self.size)]


class RateOf(Reserved):
    """Weights for the time derivatives of a basis's functions, which one input cannot give."""

    def __init__(self, basis: Basis) -> None:
        if not isinstance(basis, Basis):
            raise ValueError(f"RateOf needs a basis, such as BSpline(...), not {basis!r}")
        self.basis = basis
        super().__init__(basis.size)
        self.inputs = basis.inputs  # its owner evaluates `basis` on the same vector


class Lagged(Reserved):
    """Weights for how far each product is ahead of itself through a first-order lag.

    The functions come once for each of `lags`, in seconds. All are zero in a steady state.
    """

    def __init__(self, basis: Products, lags: Sequence[float]) -> None:
        if not isinstance(basis, Products):
            raise ValueError(f"Lagged needs Products(...), not {basis!r}")
        self.basis = basis
        self.lags = [positive("lags", lag) for lag in finite("lags", lags, None).tolist()]
        super().__init__(basis.size * len(self.lags))
        self.inputs = basis.inputs  # its owner evaluates `basis` on the same vector
