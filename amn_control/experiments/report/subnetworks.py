"""The parts of a network, and how far along each input they have seen data."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.cmac import Cmac
from amn_control.bases.lattice import Lattice, SplineAxis
from amn_control.bases.rbf import Rbf
from amn_control.bases.sums import Sum
from amn_control.learning.fuzzy.rule_base import leaves

SEEN = 1e-4  # the least support that counts, over the largest in the same basis


class SubNetwork(NamedTuple):
    """The terms that share a name and their inputs, taken together."""

    name: str
    basis: Sum
    times: tuple[int, ...]  # the inputs that multiply it
    functions: np.ndarray  # its places in the weights

    def members(self) -> Iterator[tuple[Basis, slice]]:
        """Each term's basis, and its part of `functions`."""
        return zip((term.basis for term in self.basis.terms), self.basis.slices, strict=True)


def subnetworks_of(network: Basis, inputs: Sequence[str]) -> Iterator[SubNetwork]:
    groups: dict[tuple[Any, ...], list[tuple[Basis, int]]] = {}
    for basis, start, times, name in leaves(network):
        if basis.max_active:
            groups.setdefault((name, basis.columns, times), []).append((basis, start))
    for (name, columns, times), members in groups.items():
        names = [inputs[column] for column in columns]
        listed = ", ".join(names) if len(names) <= 3 else f"{len(names)} inputs"
        formula = " × ".join([f"f({listed})" if names else "1", *(inputs[k] for k in times)])
        functions = np.concatenate([start + np.arange(basis.size) for basis, start in members])
        joined = Sum([basis for basis, _ in members])
        yield SubNetwork(f"{name}: {formula}" if name else formula, joined, times, functions)


def breakpoints(basis: Basis, column: int) -> np.ndarray:
    """Where a local basis puts its detail along one input; empty for a global one."""
    if column in basis.columns:
        place = basis.columns.index(column)
        if isinstance(basis, Lattice):
            axis = basis.axes[place]
            return axis.knots if isinstance(axis, SplineAxis) else np.unique(axis.centres)
        if isinstance(basis, Cmac):
            return basis.ranges[place]
        if isinstance(basis, Rbf):
            return np.unique(basis.centres[:, place])
    return np.empty(0)


def covered_range(
    subnetworks: Sequence[SubNetwork], support: np.ndarray, column: int
) -> tuple[float, float]:
    """Where data has reached, as the local bases tell it. NaN if none can."""
    spans = [
        _reach(basis, column, support[sub.functions[part]])
        for sub in subnetworks
        for basis, part in sub.members()
        if not sub.times
    ]
    ends = []
    for side, outward in enumerate((-1, 1)):
        known = [span[side] for span in spans if span]
        # Data that reaches a basis's edge may go on beyond it.
        inner = [outward * end for end, at_edge in known if not at_edge]
        outer = [outward * end for end, at_edge in known if at_edge]
        ends.append(outward * max([*outer, min(inner)] if inner else outer, default=np.nan))
    return ends[0], ends[1]


def _reach(basis: Basis, column: int, support: np.ndarray) -> list[tuple[float, bool]]:
    """The lowest and highest value of an input that has support, and whether each is an edge."""
    knots = breakpoints(basis, column)
    if len(knots) < 2 or not support.any():
        return []
    x = np.interp(np.linspace(0, len(knots) - 1, 400), np.arange(len(knots)), knots)
    if isinstance(basis, Lattice):
        place = basis.columns.index(column)
        marginal = np.moveaxis(support.reshape(basis.shape), place, 0)
        support = marginal.reshape(len(marginal), -1).sum(axis=1)
        design = Lattice([basis.axes[place]]).design(x[:, None])
    elif len(basis.columns) == 1:
        design = basis.design(np.tile(x[:, None], basis.inputs))
    else:
        return []
    seen = np.flatnonzero(abs(design) @ (support <= SEEN * support.max()) < 1e-3)
    return [(x[seen[0]], seen[0] == 0), (x[seen[-1]], seen[-1] == len(x) - 1)] if len(seen) else []
