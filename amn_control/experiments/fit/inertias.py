"""Least squares for the links' inertial parameters, which all joints share.

Each joint's own offset, friction and rotor inertia are projected out first. Each joint also has
a gain, since its effort may be a motor current.
"""

from typing import NamedTuple

import numpy as np

from amn_control.bases.kernels.rigid_body import PARAMETERS
from amn_control.bases.rigid_body import NOMINAL, RigidBody
from amn_control.experiments.fit.candidates import typical_size
from amn_control.rules.batch import Ridge

# Prior deviations of a link's mass, first moments and inertias, per unit of its joint's effort.
_DEVIATIONS = np.array([3, 1, 1, 1, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3]) * 0.19
_NOMINAL_DEVIATION = 3.0
# No joint is believed to be explained better than this share of its variance.
_NOISE_FLOOR = 0.02
_ROW_WORTH = 0.4  # successive errors are not independent


class Inertias(NamedTuple):
    """One solution. `design` and `residual` are weighted, with one joint's rows after another."""

    cost: float
    parameters: np.ndarray
    design: np.ndarray
    residual: np.ndarray
    ridge: Ridge


class Efforts:
    """Some rows of a log. `joints` gives the joint of each column of `targets`."""

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, joints: np.ndarray) -> None:
        self.inputs, self.joints = inputs, joints
        _, velocity, acceleration = inputs.reshape(len(inputs), 3, -1).transpose(1, 2, 0)
        speed = (velocity / typical_size(velocity.T)[:, None])[joints]
        own = [speed**0, speed, np.tanh(speed / 0.03), np.tanh(speed / 0.25), acceleration[joints]]
        directions, sizes, _ = np.linalg.svd(np.stack(own, axis=2), full_matrices=False)
        self._own = directions * (sizes > 1e-6 * sizes[:, :1])[:, None]
        self._targets = self._projected(targets.T[:, :, None])
        self._sizes = np.full(len(velocity), targets.std(axis=0).mean())
        self._sizes[joints] = targets.std(axis=0)
        self._spreads = np.maximum(self._targets.std(axis=(1, 2)), 0.03 * self._sizes[joints])
        self.first_weights = _ROW_WORTH / self._spreads

    def _projected(self, columns: np.ndarray) -> np.ndarray:
        return columns - self._own @ (self._own.transpose(0, 2, 1) @ columns)

    def function_weights(self, body: RigidBody, parameters: np.ndarray) -> np.ndarray:
        """The (size, outputs) weights with which the basis predicts each joint."""
        functions, outputs, columns = self._layout(body)
        weights = np.zeros((body.size, len(self.joints)))
        weights[functions, outputs] = parameters[columns]
        return weights

    def _layout(self, body: RigidBody) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The functions in use, their outputs and their parameters. The first two are nominal."""
        shared = 2 + PARAMETERS * body.link + body.parameter
        columns = np.where(body.link == NOMINAL, np.arange(body.size) % 2, shared)
        _, once = np.unique(body.joint * body.size + columns, return_index=True)
        places, outputs = np.nonzero(body.joint[once, None] == self.joints)
        return once[places], outputs, columns[once[places]]

    def _activations(self, body: RigidBody) -> np.ndarray:
        return body.design(self.inputs[:, : body.inputs]).toarray()

    def predicted(self, body: RigidBody, weights: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """What these function weights explain, in the layout of a residual."""
        return self._projected((self._activations(body) @ weights * scales).T[:, :, None]).ravel()

    def solve(self, body: RigidBody, gains: np.ndarray, weights: np.ndarray) -> Inertias:
        """`weights` multiply each joint's errors."""
        functions, outputs, columns = self._layout(body)
        sizes = self._sizes[[link["inputs"][0] for link in body.links]]
        variances = np.append([_NOMINAL_DEVIATION] * 2, np.outer(sizes, _DEVIATIONS)) ** 2
        stacked = np.zeros((len(self.joints), len(variances), len(self.inputs)))
        stacked[outputs, columns] = (
            self._activations(body).T[functions] * (gains * weights)[outputs, None]
        )
        design = self._projected(stacked.transpose(0, 2, 1)).reshape(-1, len(variances))
        target = (self._targets * weights[:, None, None]).ravel()
        ridge = Ridge(design.T @ design, variances)
        parameters = ridge.solve(target @ design)
        residual = target - design @ parameters
        cost = residual @ residual + parameters**2 @ (1 / variances)
        return Inertias(cost, parameters, design, residual, ridge)

    def reweighted(self, solution: Inertias, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """A score to compare solutions by, and weights that favour the joints explained best."""
        errors = solution.residual.reshape(len(weights), -1).std(axis=1) / weights
        left = (errors / self._spreads) ** 2 + _NOISE_FLOOR
        return np.log(left).sum(), self.first_weights / np.sqrt(left)
