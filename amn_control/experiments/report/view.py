"""A learned model as sub-networks, input ranges and curves."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.cmac import Cmac
from amn_control.bases.lattice import Lattice, SplineAxis
from amn_control.bases.rbf import Rbf
from amn_control.bases.sums import Sum, Term
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_CLOUD_ROWS = 600


class SubNetwork(NamedTuple):
    name: str
    basis: Basis
    times: tuple[int, ...]  # the inputs that multiply it
    functions: slice


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    deviation: np.ndarray | None  # in standard deviations of the noise; None for gradient rules
    covered: np.ndarray  # data has reached this point


class ModelView:
    """`data` holds finite input rows. Without it, ranges come from the functions' support."""

    def __init__(
        self,
        learner: Learner,
        inputs: Sequence[str],
        outputs: Sequence[str],
        data: np.ndarray | None = None,
    ) -> None:
        self.learner, self.inputs, self.outputs = learner, list(inputs), list(outputs)
        self.weights = learner.weights.reshape(learner.basis.size, -1)
        self.support = learner.support
        self.used = np.broadcast_to(np.atleast_2d(learner.prior) > 0, self.weights.T.shape)
        self.subnetworks = list(self._subnetworks(learner.basis, (), 0, ""))
        self._covariances: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.has_data = data is not None and len(data) > 1
        if data is not None and self.has_data:
            self.cloud = data[thinned(len(data), _CLOUD_ROWS)]
            self.ranges = np.column_stack([data.min(axis=0), data.max(axis=0)])
        else:
            self.ranges = np.array([self._covered_range(k) for k in range(len(self.inputs))])
            draws = np.random.default_rng(0).uniform(size=(_CLOUD_ROWS, len(self.inputs)))
            self.cloud = np.nan_to_num(self.ranges[:, 0] + draws * np.ptp(self.ranges, axis=1))
        rates = [name.endswith(("/velocity", "/acceleration")) for name in self.inputs]
        self.rest = np.where(rates, 0.0, np.median(self.cloud, axis=0))

    @cached_property
    def contributions(self) -> np.ndarray:
        """Each sub-network's standard deviation over the inputs, (sub-networks, outputs)."""
        design = self.design(self.learner.basis, self.cloud).tocsc()
        spans = [sub.functions for sub in self.subnetworks]
        return np.array([(design[:, span] @ self.weights[span]).std(axis=0) for span in spans])

    def design(self, basis: Basis, points: np.ndarray) -> Any:
        return basis.design(points[:, : basis.inputs])

    def grid(self, column: int, count: int) -> np.ndarray:
        """Even steps over the input's range, and the knots in it, which may crowd near zero."""
        low, high = self.ranges[column]
        knots = self._breakpoints(column)
        knots = np.concatenate([knots, (knots[1:] + knots[:-1]) / 2])
        inside = knots[(knots > low) & (knots < high)]
        return np.union1d(np.linspace(low, high, count), inside[thinned(len(inside), count)])

    def along(self, values: dict[int, np.ndarray]) -> np.ndarray:
        """The rest pose, with some inputs swept."""
        points = np.tile(self.rest, (len(next(iter(values.values()))), 1))
        for column, swept in values.items():
            points[:, column] = swept
        return points

    def response(self, column: int, output: int) -> Curve:
        """The whole network's output as one input leaves the rest pose."""
        x = self.grid(column, 50)
        design = self.design(self.learner.basis, self.along({column: x}))
        covered = np.ones(len(x), bool)
        for sub in self.subnetworks:
            if sub.basis.columns == (column,) and not sub.times:
                covered &= self.covered(sub, design[:, sub.functions])
        return self._curve(x, design, slice(0, design.shape[1]), output, covered)

    def curve(self, sub: SubNetwork, output: int) -> Curve:
        x = self.grid(sub.basis.columns[0], 30)
        design = self.design(sub.basis, self.along({sub.basis.columns[0]: x}))
        return self._curve(x, design, sub.functions, output, self.covered(sub, design))

    def covered(self, sub: SubNetwork, design: Any) -> np.ndarray:
        support = self.support[sub.functions]
        magnitude = abs(design)
        seen = magnitude @ (support > 1e-3 * support.max())
        return seen >= 0.8 * (magnitude @ np.ones(len(support)))

    def covariance(self, output: int) -> tuple[np.ndarray, np.ndarray] | None:
        if not isinstance(self.learner.rule, Rls):
            return None
        channel = output if self.learner.prior.ndim > 1 else 0
        if channel not in self._covariances:
            self._covariances[channel] = self.learner.covariance(channel)
        return self._covariances[channel]

    def _curve(
        self, x: np.ndarray, design: Any, span: slice, output: int, covered: np.ndarray
    ) -> Curve:
        y = design @ self.weights[span, output]
        if (covariance := self.covariance(output)) is None:
            return Curve(x, y, None, covered)
        # Any sub-network can take over another's offset, so only the shape has a useful variance.
        active = np.unique(design.indices)
        shape = design[:, active].toarray()
        shape -= shape[covered].mean(axis=0) if covered.any() else 0
        functions, matrix = covariance
        _, own, rows = np.intersect1d(active + span.start, functions, return_indices=True)
        variance = ((shape[:, own] @ matrix[np.ix_(rows, rows)]) * shape[:, own]).sum(axis=1)
        prior = np.broadcast_to(self.learner.prior, self.used.shape)[output, span][active]
        prior[own] = 0
        variance += shape**2 @ prior * self.learner.rule.initial_covariance
        return Curve(x, y, np.sqrt(variance.clip(0)), covered)

    def _subnetworks(
        self, basis: Basis, times: tuple[int, ...], start: int, name: str
    ) -> Iterator[SubNetwork]:
        if isinstance(basis, Sum):
            for term, span in zip(basis.terms, basis.slices, strict=True):
                yield from self._subnetworks(term, times, start + span.start, name)
        elif isinstance(basis, Term):
            yield from self._subnetworks(
                basis.basis, times + basis.times, start, basis.name or name
            )
        else:
            names = [self.inputs[column] for column in basis.columns]
            listed = ", ".join(names) if len(names) <= 3 else f"{len(names)} inputs"
            formula = " × ".join(
                [f"f({listed})" if names else "1", *(self.inputs[k] for k in times)]
            )
            label = f"{name}: {formula}" if name else formula
            yield SubNetwork(label, basis, times, slice(start, start + basis.size))

    def _breakpoints(self, column: int) -> np.ndarray:
        found = [_breakpoints(sub.basis, column) for sub in self.subnetworks]
        return np.unique(np.concatenate(found))

    def _covered_range(self, column: int) -> tuple[float, float]:
        """Where data has reached, as the finest sub-network tells it. NaN if none can."""
        spans = []
        for sub in self.subnetworks:
            knots = _breakpoints(sub.basis, column)
            support = self.support[sub.functions]
            if len(knots) < 2 or sub.times or not support.any():
                continue
            x = np.interp(np.linspace(0, len(knots) - 1, 400), np.arange(len(knots)), knots)
            if isinstance(sub.basis, Lattice):
                place = sub.basis.columns.index(column)
                marginal = np.moveaxis(support.reshape(sub.basis.shape), place, 0)
                support = marginal.reshape(len(marginal), -1).sum(axis=1)
                design = Lattice([sub.basis.axes[place]]).design(x[:, None])
            elif len(sub.basis.columns) == 1:
                design = sub.basis.design(np.tile(x[:, None], sub.basis.inputs))
            else:
                continue
            seen = x[abs(design) @ (support <= 1e-3 * support.max()) < 1e-3]
            if len(seen) > 1:
                spans.append((seen[0], seen[-1]))
        return min(spans, key=np.ptp, default=(np.nan, np.nan))


def thinned(rows: int, most: int) -> np.ndarray:
    """At most `most` row numbers, evenly spread."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(int)


def _breakpoints(basis: Basis, column: int) -> np.ndarray:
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
