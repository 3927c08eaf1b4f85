"""Collects sub-networks, each with a prior for the joints that use it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.basis import Basis
from amn_control.bases.products import Factor, Products
from amn_control.bases.sums import Sum, Term
from amn_control.control.network.lattices import Span, lattice
from amn_control.control.network.signals import DERIVED

Product = tuple[Factor, ...]


class Terms:
    """A spread is a weight's prior deviation over the RMS of that joint's target."""

    def __init__(
        self, kind: str, joints: Sequence[str], inputs: Sequence[str], has_body: bool = False
    ) -> None:
        self.has_body = has_body
        self.kind, self.joints, self.inputs = kind, joints, inputs
        self._terms: list[Term] = []
        self._spreads: list[np.ndarray] = []

    def derived(self, j: int, quantity: int) -> int:
        """The input that holds one of the joint's DERIVED signals."""
        return self.inputs.index(f"{self.joints[j]}/{DERIVED[quantity]}")

    def add(self, name: str, basis: Basis, spreads: ArrayLike, times: Sequence[int] = ()) -> None:
        """`spreads` broadcasts to (joints, basis.size)."""
        self._terms.append(Term(basis, times, name))
        self._spreads.append(np.broadcast_to(spreads, (len(self.joints), basis.size)))

    def add_lattice(
        self,
        name: str,
        joints: Sequence[int],
        spans: Sequence[Span],
        order: int,
        spread: float,
        times: Sequence[int] = (),
    ) -> None:
        spreads = np.zeros((len(self.joints), 1))
        spreads[list(joints)] = spread
        self.add(name, lattice(self.kind, spans, order, self.inputs), spreads, times)

    def add_products(self, name: str, spreads: dict[Product, np.ndarray]) -> None:
        self.add(name, Products(list(spreads)), np.transpose(list(spreads.values())))

    def finish(self) -> tuple[Sum, np.ndarray]:
        """Return the basis and its prior variances."""
        return Sum(self._terms, len(self.inputs)), np.hstack(self._spreads) ** 2
