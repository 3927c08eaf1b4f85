"""A rigid-body model of the arm: from its URDF, or with axes and offsets found from the log.

Given the geometry, efforts are linear in the inertial parameters. Without a URDF, a beam search
adds one revolute joint at a time along each coordinate axis, and Levenberg-Marquardt then frees
the axes and offsets (variable projection). All link frames are parallel at zero position.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amn_control.bases.kernels.rigid_body import PARAMETERS
from amn_control.bases.rigid_body import RigidBody
from amn_control.experiments.fit.inertias import Efforts, Inertias

_MOST_LINKS = 7
_SEARCH_ROWS, _FINAL_ROWS = 400, 800
_TRIED, _KEPT = 7, 3
_AXES = np.vstack([np.eye(3), -np.eye(3)])
# Prior precisions of a link's two tilts (rad) and two offsets (m), and of a joint's log gain.
_STIFFNESS, _GAIN_STIFFNESS = np.array([150.0, 150.0, 10.0, 10.0]), 30.0
_BODY_PARTS = (
    "base|waist|torso|pan$|pan_j",
    "shoulder|upper",
    "elbow",
    "forearm",
    "wrist",
    "hand|grip|finger",
)


class Arm(NamedTuple):
    """A candidate. With a `body` from a URDF, it has no links of its own to adjust."""

    columns: tuple[int, ...]  # each link's joint
    axes: np.ndarray  # (links, 3), before tilting
    values: np.ndarray  # each output's log gain, then each link's tilts and offsets
    weights: np.ndarray  # of each output's errors
    score: float = np.inf
    body: RigidBody | None = None


class Identified(NamedTuple):
    body: RigidBody
    weights: np.ndarray  # (size, outputs)
    parameters: np.ndarray  # (links, PARAMETERS)

    def nominal_body(self) -> RigidBody:
        """The basis as a URDF with these inertial parameters would give it."""
        pairs = zip(self.body.links, self.parameters, strict=True)
        return RigidBody([link | {"parameters": parameters} for link, parameters in pairs])

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return self.body.design(inputs[:, : self.body.inputs]) @ self.weights


class Identification:
    """Finds the chain once. `on` then fits it to any subset of the rows."""

    def __init__(
        self,
        inputs: np.ndarray,
        targets: np.ndarray,
        joints: Sequence[int],
        known: RigidBody | dict[int, str],
    ) -> None:
        """`known` is the URDF's basis, or else the names of the moving joints by their number."""
        self._inputs, self._targets, self._joints = inputs, targets, np.array(joints)
        self._varying = np.ptp(targets, axis=0) > 0
        efforts = self._efforts(np.arange(len(inputs)), _SEARCH_ROWS)
        gains = np.zeros(len(efforts.joints))
        self._arm = Arm((), np.empty((0, 3)), gains, efforts.first_weights)
        if isinstance(known, RigidBody):
            self._arm = _polished(efforts, self._arm._replace(body=known), steps=4)
        else:
            orders = {tuple(known), tuple(sorted(known, key=lambda k: _place_in_arm(known[k])))}
            arms = [_grown(efforts, self._arm, order[:_MOST_LINKS]) for order in sorted(orders)]
            self._arm = min(arms, key=lambda arm: arm.score)

    def _efforts(self, rows: np.ndarray, most: int) -> Efforts:
        # Not evenly spaced, which could keep step with a periodic motion.
        rows = np.random.default_rng(0).permutation(rows)[:most]
        targets = self._targets[rows][:, self._varying]
        return Efforts(self._inputs[rows], targets, self._joints[self._varying])

    def on(self, mask: np.ndarray) -> Identified:
        efforts = self._efforts(np.flatnonzero(mask), _FINAL_ROWS)
        arm = _polished(efforts, self._arm, steps=4)
        body, solution = _solved(efforts, arm)
        weights = np.zeros((body.size, len(self._joints)))
        weights[:, self._varying] = efforts.function_weights(body, solution.parameters) * _gains(
            arm
        )
        return Identified(body, weights, solution.parameters[2:].reshape(-1, PARAMETERS))


def _place_in_arm(name: str) -> tuple[int, list[int]]:
    """Drivers list joints in any order, but their names usually tell the chain's."""
    parts = [k for k, words in enumerate(_BODY_PARTS) if re.search(words, name.lower())]
    return parts[0] if parts else 1, [int(number) for number in re.findall(r"\d+", name)]


def _grown(efforts: Efforts, empty: Arm, order: tuple[int, ...]) -> Arm:
    def extended(arm: Arm, axis: np.ndarray) -> Arm:
        columns, axes = order[: len(arm.axes) + 1], np.vstack([arm.axes, axis])
        arm = arm._replace(columns=columns, axes=axes, values=np.append(arm.values, np.zeros(4)))
        return _scored(efforts, arm, _solved(efforts, arm)[1])

    def best(arms: list[Arm], count: int) -> list[Arm]:
        return sorted(arms, key=lambda arm: arm.score)[:count]

    beam = [extended(empty, _AXES[2]), extended(empty, _AXES[0])]  # upright, or on a wall
    for _ in order[1:]:
        longer = []
        for arm in beam:
            upright = len(arm.axes) == 1 and arm.axes[0, 2]  # then all level axes are alike
            longer += [extended(arm, axis) for axis in (_AXES[[0, 2, 5]] if upright else _AXES)]
        beam = best([_polished(efforts, arm, steps=2) for arm in best(longer, _TRIED)], _KEPT)
    return best([_polished(efforts, arm, steps=6) for arm in beam], 1)[0]


def _gains(arm: Arm) -> np.ndarray:
    return np.exp(arm.values[: len(arm.weights)])


def _body(efforts: Efforts, arm: Arm) -> RigidBody:
    if arm.body:
        return arm.body
    joints = efforts.inputs.shape[1] // 3
    across = np.stack([np.roll(arm.axes, shift, axis=1) for shift in (1, 2)], axis=1)
    tilts, origins = (arm.values[len(arm.weights) :].reshape(-1, 2, 2) @ across).transpose(1, 0, 2)
    axes = arm.axes + tilts
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return RigidBody(
        [
            {
                "parent": link - 1,
                "inputs": [column, joints + column, 2 * joints + column],
                "prismatic": False,
                "axis": axes[link],
                "origin": origins[link],
                "rotation": np.eye(3),
                "parameters": np.zeros(PARAMETERS),
            }
            for link, column in enumerate(arm.columns)
        ]
    )


def _solved(efforts: Efforts, arm: Arm) -> tuple[RigidBody, Inertias]:
    body = _body(efforts, arm)
    return body, efforts.solve(body, _gains(arm), arm.weights)


def _scored(efforts: Efforts, arm: Arm, solution: Inertias) -> Arm:
    score, weights = efforts.reweighted(solution, arm.weights)
    return arm._replace(score=score, weights=weights)


def _polished(efforts: Efforts, arm: Arm, steps: int) -> Arm:
    stiffness = np.append([_GAIN_STIFFNESS] * len(arm.weights), np.tile(_STIFFNESS, len(arm.axes)))
    body, solution = _solved(efforts, arm)
    cost, damping = solution.cost + stiffness @ arm.values**2, 1.0
    for _ in range(steps):
        slopes = _slopes(efforts, arm, body, solution)
        absorbed = solution.design.T @ slopes  # by the inertial parameters, which follow
        curvature = slopes.T @ slopes - absorbed.T @ solution.ridge.solve(absorbed)
        gradient = solution.residual @ slopes - stiffness * arm.values
        for _ in range(5):
            step = np.linalg.solve(curvature + np.diag(stiffness + damping), gradient)
            moved = arm._replace(values=arm.values + step / max(1, abs(step).max()))
            new_body, new = _solved(efforts, moved)
            if (new_cost := new.cost + stiffness @ moved.values**2) < cost:
                break
            damping *= 8
        else:
            break
        settled = new_cost > 0.995 * cost
        arm, body, solution, cost, damping = moved, new_body, new, new_cost, damping / 4
        if settled:
            break
    return _scored(efforts, arm, solution)


def _slopes(efforts: Efforts, arm: Arm, body: RigidBody, solution: Inertias) -> np.ndarray:
    """How the weighted predictions change with each of `arm.values`."""
    weights, scales = efforts.function_weights(body, solution.parameters), _gains(arm) * arm.weights
    here, outputs, small = solution.design @ solution.parameters, len(scales), 1e-6
    slopes = np.zeros((len(arm.values), len(here)))
    slopes[:outputs] = np.repeat(np.eye(outputs), len(efforts.inputs), axis=1) * here
    for k, nudge in enumerate(small * np.eye(len(arm.values))[outputs:], outputs):
        nudged = _body(efforts, arm._replace(values=arm.values + nudge))
        slopes[k] = (efforts.predicted(nudged, weights, scales) - here) / small
    return slopes.T
