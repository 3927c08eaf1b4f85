"""The compiled entry points behind Learner."""

from functools import cached_property
from typing import Any, NamedTuple

import numba
import numpy as np

from amn_control.bases.activation import activate, activate_inline
from amn_control.bases.basis import Basis
from amn_control.bases.table import Table
from amn_control.compiled import Box, compiled, kernel
from amn_control.lowlevel import contents, inlined
from amn_control.rules.gradient import squared_norm
from amn_control.rules.least_squares import find_gain
from amn_control.rules.memory import RLS, Memory
from amn_control.rules.update import admissible, commit_inline, health, predict, reopen, variance

_VECTOR, _TABLE = numba.float64[:], numba.float64[:, ::1]


class Parts(NamedTuple):
    table: Table
    memory: Memory
    indices: np.ndarray
    values: np.ndarray
    # One sample, as tables of one row.
    x: np.ndarray
    y: np.ndarray
    predicted: np.ndarray


@compiled
def _box(parts: Parts) -> Box:
    return Box(parts)


@kernel
def _learn(boxed: Box, X: np.ndarray, Y: np.ndarray, out: np.ndarray) -> int:
    """Learn row by row, predicting each first. Return how many rows were learned."""
    table, memory, indices, values = contents(boxed)[:4]
    channels = len(memory.prior)
    for row in range(len(X)):
        count = activate_inline(table, X[row], indices, values)
        predict(memory.weights, indices, values, count, out[row])
        for output in range(len(memory.errors)):
            memory.errors[output] = Y[row, output] - out[row, output]
        for channel in range(1, channels):  # so that a row is learned whole or not at all
            norm = squared_norm(memory.prior, channel, indices, values, count)
            if not admissible(memory, channel, norm, 1.0):
                return row
        for channel in range(channels):
            if memory.settings[0].kind >= RLS:
                find_gain(memory, channel, indices, values, count)
            if not commit_inline(memory, channel, indices, values, count, 1.0):
                return row
    return len(X)


@kernel
def _predict(boxed: Box, X: np.ndarray, out: np.ndarray) -> None:
    table, memory, indices, values = contents(boxed)[:4]
    for row in range(len(X)):
        count = activate_inline(table, X[row], indices, values)
        predict(memory.weights, indices, values, count, out[row])


@inlined
def _take(given: np.ndarray, row: np.ndarray) -> bool:
    """Copy a vector into a table of one row. False unless it fits and is finite."""
    if len(given) != row.shape[1]:
        return False
    for k in range(len(given)):
        if not abs(given[k]) < np.inf:
            return False
        row[0, k] = given[k]
    return True


@kernel
def _learn_number(boxed: Box, x: np.ndarray, y: float) -> float:
    parts = contents(boxed)
    parts.y[0, 0] = y
    if _take(x, parts.x) and _learn(boxed, parts.x, parts.y, parts.predicted):
        return parts.predicted[0, 0]
    return np.nan


@kernel
def _learn_vector(boxed: Box, x: np.ndarray, y: np.ndarray) -> bool:
    parts = contents(boxed)
    fits = _take(x, parts.x) and _take(y, parts.y)
    return fits and _learn(boxed, parts.x, parts.y, parts.predicted) == 1


@kernel
def _predict_one(boxed: Box, x: np.ndarray) -> float:
    parts = contents(boxed)
    if not _take(x, parts.x):
        return np.nan
    _predict(boxed, parts.x, parts.predicted)
    return parts.predicted[0, 0]


@compiled
def learn_number(boxed: Box, x: np.ndarray, y: float) -> float:
    """The prediction before the update, or NaN if nothing was learned."""
    return _learn_number(boxed, x, y)


@compiled
def learn_vector(boxed: Box, x: np.ndarray, y: np.ndarray) -> bool:
    return _learn_vector(boxed, x, y)


@compiled
def predict_one(boxed: Box, x: np.ndarray) -> float:
    """The first output, or NaN for a bad x. `predicted` holds them all."""
    return _predict_one(boxed, x)


@compiled
def learn_rows(boxed: Box, X: np.ndarray, Y: np.ndarray, out: np.ndarray) -> int:
    return _learn(boxed, X, Y, out)


@compiled
def predict_rows(boxed: Box, X: np.ndarray, out: np.ndarray) -> None:
    _predict(boxed, X, out)


@compiled
def variance_rows(boxed: Box, X: np.ndarray, out: np.ndarray) -> None:
    table, memory, indices, values = boxed.value[:4]
    for row in range(len(X)):
        count = activate(table, X[row], indices, values)
        for channel in range(len(memory.prior)):
            out[row, channel] = variance(memory, channel, indices, values, count)


@compiled
def channel_health(memory: Memory, channel: int) -> tuple[int, float, float]:
    return health(memory, channel)


@compiled
def reopen_channel(memory: Memory, channel: int, amounts: np.ndarray) -> None:
    reopen(memory, channel, amounts)


def _entry(function: Any, *arguments: Any) -> Any:
    return cached_property(lambda loops: function.compile((numba.typeof(loops.box), *arguments)))


class Loops:
    """A learner's arrays in a `box`, and the functions above, each compiled when first used.

    They skip numba's dispatch, which costs more than a small update, and so check no types.
    """

    learn_number = _entry(learn_number, _VECTOR, numba.float64)
    learn_vector = _entry(learn_vector, _VECTOR, _VECTOR)
    predict_one = _entry(predict_one, _VECTOR)
    learn_rows = _entry(learn_rows, _TABLE, _TABLE, _TABLE)
    predict_rows = _entry(predict_rows, _TABLE, _TABLE)
    variance_rows = _entry(variance_rows, _TABLE, _TABLE)

    def __init__(self, basis: Basis, memory: Memory) -> None:
        self._basis, self._memory = basis, memory
        self.predicted = np.zeros(len(memory.errors))

    @cached_property
    def box(self) -> Box:
        basis, predicted = self._basis, self.predicted[None]
        active = np.zeros(basis.max_active, np.int64), np.zeros(basis.max_active)
        sample = np.zeros((1, basis.inputs)), np.zeros_like(predicted), predicted
        return _box(Parts(basis.table, self._memory, *active, *sample))
