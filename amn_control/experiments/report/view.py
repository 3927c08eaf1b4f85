"""A learned model as curves over the inputs that it has seen."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.control.model import Model
from amn_control.control.network.offline import Offline, plain_inputs
from amn_control.control.network.parts import is_candidate, terms_of
from amn_control.control.plants import PLANTS
from amn_control.experiments.report.subnetworks import (
    SEEN,
    SubNetwork,
    breakpoints,
    covered_range,
    subnetworks_of,
)
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_CLOUD_ROWS = 600


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    deviation: np.ndarray | None  # in standard deviations of the noise; None for gradient rules
    covered: np.ndarray  # data has reached this point


class ModelView:
    """`data` holds finite rows of `plain` inputs. Without it, ranges come from the support.

    `model` is the controller's that the learner belongs to, which may derive further inputs.
    """

    def __init__(
        self,
        learner: Learner,
        inputs: Sequence[str],
        outputs: Sequence[str],
        data: np.ndarray | None = None,
        model: Model | None = None,
    ) -> None:
        self.quantity, self.interface = "output", ""
        self.noise: np.ndarray | None = None  # per output: the deviation that P is relative to
        self.learner, self.inputs, self.outputs = learner, list(inputs), list(outputs)
        self.weights = learner.weights.reshape(learner.basis.size, -1)
        self.support = learner.support
        self.plain = plain_inputs(model) if model else self.inputs
        self._given = [self.inputs.index(name) for name in self.plain]
        self._offline = Offline(model) if model and self.plain != self.inputs else None
        self.found = self._offline.found if self._offline else ()
        self.dormant: set[str] = set()  # the names of candidates that are not in use
        awake = np.ones(learner.basis.size, bool)
        for term, place in terms_of(learner.basis):
            if is_candidate(term) and not self.weights[place].any():
                self.dormant.add(term.name)
                awake[place] = False
        self.used = np.broadcast_to(np.atleast_2d(learner.prior) > 0, self.weights.T.shape) & awake
        self.subnetworks = [
            sub for sub in subnetworks_of(learner.basis, self.inputs) if awake[sub.functions].any()
        ]
        self._covariances: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.ranges = np.array(
            [covered_range(self.subnetworks, self.support, k) for k in range(len(self.inputs))]
        )
        if data is not None and len(data) > 1:
            self.ranges[self._given] = np.column_stack([data.min(axis=0), data.max(axis=0)])
            self.cloud = self.completed(data[thinned(len(data), _CLOUD_ROWS)])
        else:
            low, high = self.ranges[self._given].T
            draws = np.random.default_rng(0).uniform(size=(_CLOUD_ROWS, len(self.plain)))
            self.cloud = self.completed(np.nan_to_num(low + draws * (high - low)))
        rates = [name.endswith(("/velocity", "/acceleration")) for name in self.inputs]
        self.rest = np.where(rates, 0.0, np.median(self.cloud, axis=0))

    @classmethod
    def of(cls, model: Model, data: np.ndarray | None = None) -> "ModelView":
        view = cls(model.learner, model.inputs, model.joints, data, model)
        view.quantity, view.interface = model.target, model.interface
        if model.target == "command" and not PLANTS[model.interface].carries_load:
            view.quantity = "correction"
        if (known := model.calibration) and known["power"].any():
            view.noise = np.sqrt(known["power"] / known["precision"])
        return view

    @cached_property
    def contributions(self) -> np.ndarray:
        """Each sub-network's standard deviation over the inputs, (sub-networks, outputs)."""
        design = self.design(self.learner.basis, self.cloud).tocsc()
        spans = [sub.functions for sub in self.subnetworks]
        return np.array([(design[:, span] @ self.weights[span]).std(axis=0) for span in spans])

    def completed(self, plain: np.ndarray) -> np.ndarray:
        """Rows of all inputs, for rows of the plain ones in steady motion."""
        return self._offline.steady_inputs(plain) if self._offline else plain

    def followed(self, points: np.ndarray) -> np.ndarray:
        """Rows of all inputs, with the derived ones made to agree with the plain ones."""
        derived = self.completed(points[:, self._given])
        derived[:, self._given] = points[:, self._given]  # a position that wraps stays as given
        return derived

    def design(self, basis: Basis, points: np.ndarray) -> Any:
        return basis.design(points[:, : basis.inputs])

    def grid(self, column: int, count: int) -> np.ndarray:
        """Even steps over the input's range, and the knots in it, which may crowd near zero."""
        low, high = self.ranges[column]
        found = [breakpoints(b, column) for sub in self.subnetworks for b, _ in sub.members()]
        knots = np.unique(np.concatenate(found))
        knots = np.concatenate([knots, (knots[1:] + knots[:-1]) / 2])
        inside = knots[(knots > low) & (knots < high)]
        return np.union1d(np.linspace(low, high, count), inside[thinned(len(inside), count)])

    def along(self, values: dict[int, np.ndarray]) -> np.ndarray:
        """The rest pose, with some inputs swept. Derived ones follow, unless they are swept."""
        columns, swept = list(values), np.column_stack(list(values.values()))
        points = np.tile(self.rest, (len(swept), 1))
        points[:, columns] = swept
        points = self.followed(points)
        points[:, columns] = swept
        return points

    def response(self, column: int, output: int) -> Curve:
        """The whole network's output as one input leaves the rest pose."""
        x = self.grid(column, 50)
        design = self.design(self.learner.basis, self.along({column: x}))
        covered = np.ones(len(x), bool)
        for sub in self.subnetworks:
            if sub.basis.columns == (column,) and not sub.times:
                covered &= self.covered(sub, design[:, sub.functions])
        return self._curve(x, design, np.arange(design.shape[1]), output, covered)

    def curve(self, sub: SubNetwork, output: int) -> Curve:
        (column,) = sub.basis.columns
        x = self.grid(column, 30)
        knots = [breakpoints(basis, column) for basis, _ in sub.members()]
        if min(map(len, knots)) > 1:  # beyond its knots a local basis shows nothing new
            x = np.unique(x.clip(min(k[0] for k in knots), max(k[-1] for k in knots)))
        design = self.design(sub.basis, self.along({column: x}))
        return self._curve(x, design, sub.functions, output, self.covered(sub, design))

    def density(self, column: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Values of an input, and the support that its widest local basis has at each."""
        local = [
            (np.ptp(knots), basis, self.support[sub.functions[part]])
            for sub in self.subnetworks
            for basis, part in sub.members()
            if basis.columns == (column,) and not sub.times
            if len(knots := breakpoints(basis, column)) > 1
        ]
        if not local or not np.ptp(self.ranges[column]) > 0:
            return None
        _, basis, support = max(local, key=lambda found: found[0])
        x = self.grid(column, 40)
        return x, abs(self.design(basis, self.along({column: x}))) @ support

    def covered(self, sub: SubNetwork, design: Any) -> np.ndarray:
        """Per row of the sub-network's design: whether its active functions have seen data."""
        covered = np.ones(design.shape[0], bool)
        for _, part in sub.members():
            support, magnitude = self.support[sub.functions[part]], abs(design[:, part])
            seen = magnitude @ (support > SEEN * support.max())
            covered &= seen >= 0.8 * (magnitude @ np.ones(len(support)))
        return covered

    def covariance(self, output: int) -> tuple[np.ndarray, np.ndarray] | None:
        if not isinstance(self.learner.rule, Rls):
            return None
        channel = output if self.learner.prior.ndim > 1 else 0
        if channel not in self._covariances:
            self._covariances[channel] = self.learner.covariance(channel)
        return self._covariances[channel]

    def _curve(
        self, x: np.ndarray, design: Any, span: np.ndarray, output: int, covered: np.ndarray
    ) -> Curve:
        y = design @ self.weights[span, output]
        if (covariance := self.covariance(output)) is None:
            return Curve(x, y, None, covered)
        # Any sub-network can take over another's offset, so only the shape has a useful variance.
        active = np.unique(design.indices)
        shape = design[:, active].toarray()
        shape -= shape[covered].mean(axis=0) if covered.any() else 0
        functions, matrix = covariance
        _, own, rows = np.intersect1d(span[active], functions, return_indices=True)
        variance = ((shape[:, own] @ matrix[np.ix_(rows, rows)]) * shape[:, own]).sum(axis=1)
        prior = np.broadcast_to(self.learner.prior, self.used.shape)[output, span][active]
        prior[own] = 0
        variance += shape**2 @ prior * self.learner.rule.initial_covariance
        return Curve(x, y, np.sqrt(variance.clip(0)), covered)


def thinned(rows: int, most: int) -> np.ndarray:
    """At most `most` row numbers, evenly spread."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(int)
