"""Analysis that needs the learning rule itself. The learner passed in is never changed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.basis import Basis
from amn_control.checks import samples, whole
from amn_control.learning.learner import Learner
from amn_control.rules.memory import bytes_needed
from amn_control.rules.online import Rule


class UpdateErrors(NamedTuple):
    """Each sample's target minus the prediction, before and after that sample is learned."""

    a_priori: np.ndarray
    a_posteriori: np.ndarray


class CaptureZone(NamedTuple):
    """The box that the weights keep moving in, and the length of its diagonal."""

    low: np.ndarray
    high: np.ndarray
    size: float


class Footprint(NamedTuple):
    functions: int
    bytes: int


def update_errors(learner: Learner, X: ArrayLike, Y: ArrayLike) -> UpdateErrors:
    """Learn the rows in turn, on a copy."""
    inputs, targets = _rows(learner, X, Y)
    twin, errors = learner.copy(), np.empty((2, *targets.shape))
    for row, (x, y) in enumerate(zip(inputs, targets, strict=True)):
        errors[0, row] = y - twin.learn_one(x, y)
        errors[1, row] = y - twin.predict_one(x)
    return UpdateErrors(*(errors[..., 0] if learner.outputs == 1 else errors))


def capture_zone(learner: Learner, X: ArrayLike, Y: ArrayLike, cycles: int = 200) -> CaptureZone:
    """Present the rows `cycles` times, on a copy, and measure the weights' path in the last one."""
    inputs, targets = _rows(learner, X, Y)
    twin = learner.copy()
    for _ in range(whole("cycles", cycles, 1) - 1):
        twin.learn_many(inputs, targets)
    low, high = twin.weights.copy(), twin.weights.copy()
    for x, y in zip(inputs, targets, strict=True):
        twin.learn_one(x, y)
        np.minimum(low, twin.weights, out=low)
        np.maximum(high, twin.weights, out=high)
    return CaptureZone(low, high, float(np.linalg.norm(high - low)))


def footprint(
    basis: Basis | Sequence[int], rule: Rule, outputs: int = 1, shared: bool = True
) -> Footprint:
    """Return what a learner would need at most, without allocating it.

    `basis` may be the number of triangular functions along each input of a lattice, however large.
    `shared` is false for a prior that gives each output its own covariance.
    """
    if isinstance(basis, Basis):
        size, active = basis.size, basis.max_active
    else:
        counts = [whole("functions along an input", count, 1) for count in basis]
        size, active = math.prod(counts), 2 ** len(counts)
    outputs = whole("outputs", outputs, 1)
    channels = 1 if shared else outputs
    return Footprint(size, bytes_needed(rule.settings()[0], size, outputs, channels, active))


def _rows(learner: Learner, X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    inputs = samples("X", X, learner.basis.inputs)
    return inputs, samples("Y", Y, learner.outputs, len(inputs))
