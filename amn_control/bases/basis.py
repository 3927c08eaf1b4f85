"""What every basis offers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.activation import activate_rows
from amn_control.bases.table import Part, Table, flatten
from amn_control.checks import each, sample, samples, whole
from amn_control.described import Described

MAX_SIZE = 2**24


class Basis(Described):
    """A fixed set of functions of an input vector, of which few are active at a time.

    size: the number of functions. max_active: the most that are active at once.
    columns: the places in the input vector that it reads. inputs: that vector's length.
    """

    def __init__(self, size: int, max_active: int, columns: Sequence[int]) -> None:
        if size > MAX_SIZE:
            raise ValueError(
                f"this {type(self).__name__} would have {size:,} functions, and the limit is "
                f"{MAX_SIZE:,}: use fewer cells, a Sum of smaller networks or a hashed Cmac"
            )
        self.size = size
        self.max_active = max_active
        self.columns = tuple(columns)
        self.inputs = max(self.columns, default=-1) + 1

    def parts(self) -> list[Part]:
        """The terms that the kernel evaluates, in the order of their weights."""
        raise NotImplementedError

    @override
    def arguments(self) -> dict[str, Any]:
        """A constructor's `inputs` lists the columns."""
        arguments = super().arguments()
        return arguments | {"inputs": self.columns} if "inputs" in arguments else arguments

    @cached_property
    def table(self) -> Table:
        return flatten(self.parts())

    def activate(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the functions active at x, and their values."""
        values, indices, _ = self._compressed_rows(sample("x", x, self.inputs)[None])
        return indices, values

    def design(self, X: ArrayLike) -> Any:
        """Every function at every row of X, as a scipy CSR matrix."""
        from scipy.sparse import csr_matrix

        rows = samples("X", X, self.inputs)
        return csr_matrix(self._compressed_rows(rows), shape=(len(rows), self.size))

    def _compressed_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        starts = np.zeros(len(rows) + 1, np.int64)
        indices = np.empty(len(rows) * self.max_active, np.int64)
        values = np.empty(len(indices))
        activate_rows(self.table, np.require(rows, requirements="W"), starts, indices, values)
        return values[: starts[-1]], indices[: starts[-1]], starts


def choose_columns(inputs: Sequence[int] | int | None, count: int) -> list[int]:
    """The `count` places in the input vector that a basis reads: by default the first ones."""
    if inputs is None:
        return list(range(count))
    if np.size(inputs) != count:
        raise ValueError(f"inputs must list {count} column(s), one for each axis, not {inputs!r}")
    return [whole("inputs", column, 0) for column in each("inputs", inputs, count)]
