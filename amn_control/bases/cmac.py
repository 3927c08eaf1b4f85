"""Albus's cerebellar model articulation controller."""

import math
from collections.abc import Sequence
from itertools import count, islice
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.activation import CMAC
from amn_control.bases.basis import Basis, choose_columns
from amn_control.bases.kernels.cmac import FIELDS
from amn_control.bases.table import Part
from amn_control.checks import each, intervals, one_of, whole

_HASH_STRIDE = 0x5851F42D4C957F2D


class Cmac(Basis):
    """`generalisation` displaced overlays of tiles, each tile that many cells wide.

    Each input's (low, high) range is cut into `cells`; outside it the edge value holds.
    One tile of each overlay is active, and the values sum to one. The receptive `field` is
    "binary", "linear" (a tent) or "smooth". With `memory`, a lattice of more tiles than that is
    hashed into that many weights. A periodic input's cells must be a multiple of `generalisation`.
    """

    def __init__(
        self,
        ranges: ArrayLike,
        cells: int | Sequence[int] = 64,
        generalisation: int = 8,
        field: str = "binary",
        memory: int | None = None,
        inputs: Sequence[int] | None = None,
        periodic: bool | Sequence[bool] = False,
    ) -> None:
        self.ranges = intervals("ranges", ranges)
        axes = len(self.ranges)
        self.cells = tuple(whole("cells", number, 1) for number in each("cells", cells, axes))
        self.generalisation = overlays = whole("generalisation", generalisation, 1, 4096)
        self.field = one_of("field", field, FIELDS)
        self.memory = None if memory is None else whole("memory", memory, overlays)
        self.periodic = tuple(map(bool, each("periodic", periodic, axes)))
        self._tiles = []
        for number, wraps in zip(self.cells, self.periodic, strict=True):
            if wraps and number % overlays:
                raise ValueError(f"periodic cells must be a multiple of {overlays}, not {number}")
            self._tiles.append(number // overlays if wraps else (number - 2) // overlays + 2)
        full = math.prod(self._tiles) * overlays
        size = min(full, self.memory or full) // overlays * overlays
        self.hashed = size < full
        super().__init__(size, overlays, choose_columns(inputs, axes))

    @override
    def parts(self) -> list[Part]:
        overlays, axes = self.generalisation, len(self.ranges)
        # Odd steps that share no factor with the overlays spread the tile corners evenly.
        steps = islice((step for step in count(1, 2) if math.gcd(step, overlays) == 1), axes)
        ints = [axes, overlays, FIELDS.index(self.field), self.size // overlays, int(self.hashed)]
        for axis, step in enumerate(steps):
            stride = math.prod(self._tiles[axis + 1 :])
            if self.hashed:
                stride = pow(_HASH_STRIDE, axis + 1, 2**63)
            ints += [self.columns[axis], self.cells[axis], self._tiles[axis], stride]
            ints += [int(self.periodic[axis]), *(k * step % overlays for k in range(overlays))]
        low, high = self.ranges.T
        return [Part(CMAC, self.size, ints, np.column_stack([low, self.cells / (high - low)]))]
