"""Weights that no input activates."""

from typing import override

from amn_control.bases.activation import RESERVED
from amn_control.bases.basis import Basis
from amn_control.bases.table import Part
from amn_control.checks import whole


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
