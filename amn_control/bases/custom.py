"""Bases that users write themselves."""

from collections.abc import Callable, Sequence
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.activation import CUSTOM
from amn_control.bases.basis import Basis, choose_columns
from amn_control.bases.table import Part
from amn_control.checks import finite, whole
from amn_control.jit.callbacks import callback


class CustomBasis(Basis):
    """Subclass this and write `evaluate`. It is compiled, and works wherever a basis does.

    `inputs` lists the columns that it reads, and `parameters` any numbers that it needs.
    To save and load, keep each constructor argument in an attribute of the same name, or
    override `arguments`.
    """

    def __init__(
        self,
        size: int,
        inputs: Sequence[int],
        parameters: ArrayLike = (),
        max_active: int | None = None,
    ) -> None:
        size = whole("size", size, 1)
        active = size if max_active is None else whole("max_active", max_active, 1, size)
        if np.ndim(inputs) != 1:
            raise ValueError(f"inputs must list the columns to read, such as [0], not {inputs!r}")
        super().__init__(size, active, choose_columns(inputs, len(inputs)))
        self.parameters = finite("parameters", np.ravel(parameters), None).copy()
        self._address = _address_of(type(self).evaluate)

    @staticmethod
    def evaluate(
        x: np.ndarray, parameters: np.ndarray, indices: np.ndarray, values: np.ndarray
    ) -> int:
        """Write the distinct indices active at x and their values, and return how many."""
        raise NotImplementedError

    @override
    def parts(self) -> list[Part]:
        ints = [len(self.columns), len(self.parameters), self.max_active, self.size]
        ints += [self._address, *self.columns]
        return [Part(CUSTOM, self.size, ints, self.parameters, len(self.columns) + self.size)]


def _address_of(evaluate: Callable[..., int]) -> int:
    try:
        return callback(evaluate).address
    except Exception as error:  # numba's errors share no base class
        raise ValueError(
            f"{evaluate.__qualname__} must be a static method (x, parameters, indices, values) "
            f"that numba can compile and that returns a count: {error}"
        ) from error
