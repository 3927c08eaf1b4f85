"""The compiled entry points behind Learner. Each takes the address of its boxed `Parts`."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from amn_control.bases.activation import activate, activate_inline
from amn_control.bases.basis import Basis
from amn_control.bases.table import Table
from amn_control.jit import Box, compiled, contents, entry, inlined, kernel, spliced
from amn_control.jit.boxes import NUMBER, TABLE, VECTOR, address_of, by_address
from amn_control.rules.gradient import sizes
from amn_control.rules.least_squares import find_gain
from amn_control.rules.memory import Memory, least_squares
from amn_control.rules.update import admissible, commit_inline, health, predict, reopen, variance


class Parts(NamedTuple):
    table: Table
    memory: Memory
    indices: np.ndarray
    values: np.ndarray
    x: np.ndarray
    y: np.ndarray
    predicted: np.ndarray


@spliced
def _evaluate(parts: Parts, x: np.ndarray, out: np.ndarray) -> int:
    count = activate_inline(parts.table, x, parts.indices, parts.values)
    predict(parts.memory.weights, parts.indices, parts.values, count, out)
    return count


@spliced
def _learn(parts: Parts, x: np.ndarray, y: np.ndarray, out: np.ndarray) -> bool:
    """Predict, then learn the sample whole or not at all."""
    memory, indices, values = parts.memory, parts.indices, parts.values
    count = _evaluate(parts, x, out)
    if len(memory.errors) == 1 and not least_squares(memory.settings[0]):  # the loops fold away
        memory.errors[0] = y[0] - out[0]
        channel: Any = np.int64(0)  # a literal 0 would compile the rules twice
        return commit_inline(memory, channel, indices, values, count, 1.0)
    return _learn_channels(memory, indices, values, count, y, out)


@kernel
def _learn_channels(
    memory: Memory,
    indices: np.ndarray,
    values: np.ndarray,
    count: int,
    y: np.ndarray,
    out: np.ndarray,
) -> bool:
    for output in range(len(memory.errors)):
        memory.errors[output] = y[output] - out[output]
    for channel in range(1, len(memory.prior)):
        norm, _ = sizes(memory.prior, channel, indices, values, count)
        if not admissible(memory, channel, norm, 1.0):
            return False
    for channel in range(len(memory.prior)):
        if least_squares(memory.settings[0]):
            find_gain(memory, channel, indices, values, count)
        if not commit_inline(memory, channel, indices, values, count, 1.0):
            return False
    return True


@inlined
def _take(given: np.ndarray, copy: np.ndarray) -> bool:
    """Copy a vector of any stride. False unless it fits and is finite."""
    if len(given) != len(copy):
        return False
    for k in range(len(given)):
        if not abs(given[k]) < np.inf:
            return False
        copy[k] = given[k]
    return True


@entry
def learn_number(address: int, x: np.ndarray, y: float) -> float:
    """The prediction before the update, or NaN if nothing was learned."""
    parts = contents(address)
    parts.y[0] = y
    learned = _take(x, parts.x) and _learn(parts, parts.x, parts.y, parts.predicted)
    return parts.predicted[0] if learned else np.nan


@entry
def learn_vector(address: int, x: np.ndarray, y: np.ndarray) -> bool:
    parts = contents(address)
    fits = _take(x, parts.x) and _take(y, parts.y)
    return fits and _learn(parts, parts.x, parts.y, parts.predicted)


@entry
def predict_one(address: int, x: np.ndarray) -> float:
    """The first output, or NaN for a bad x."""
    parts = contents(address)
    if not _take(x, parts.x):
        return np.nan
    _evaluate(parts, parts.x, parts.predicted)
    return parts.predicted[0]


@entry
def learn_rows(address: int, X: np.ndarray, Y: np.ndarray, out: np.ndarray) -> int:
    """How many rows were learned before one was refused."""
    parts = contents(address)
    for row in range(len(X)):
        if not _learn(parts, X[row], Y[row], out[row]):
            return row
    return len(X)


@entry
def predict_rows(address: int, X: np.ndarray, out: np.ndarray) -> None:
    parts = contents(address)
    for row in range(len(X)):
        _evaluate(parts, X[row], out[row])


@entry
def variance_rows(address: int, X: np.ndarray, out: np.ndarray) -> None:
    table, memory, indices, values = contents(address)[:4]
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


@compiled
def _box(parts: Parts) -> tuple[Box, int]:
    box = Box(parts)
    return box, address_of(box)


class Loops:
    """The functions above for one learner, each compiled when first called with `address`.

    They check no types.
    """

    def __init__(self, basis: Basis, memory: Memory) -> None:
        self._basis, self._memory = basis, memory
        self.address = 0
        self.predicted = np.zeros(len(memory.errors))  # every output of the latest single sample
        self.learn_number = self._on_first_call(learn_number, VECTOR, NUMBER)
        self.learn_vector = self._on_first_call(learn_vector, VECTOR, VECTOR)
        self.predict_one = self._on_first_call(predict_one, VECTOR)
        self.learn_rows = self._on_first_call(learn_rows, TABLE, TABLE, TABLE)
        self.predict_rows = self._on_first_call(predict_rows, TABLE, TABLE)
        self.variance_rows = self._on_first_call(variance_rows, TABLE, TABLE)

    def _on_first_call(self, function: Any, *types: Any) -> Any:
        loops = weakref.proxy(self)  # a cycle would keep a large covariance alive

        def compile_and_call(_: int, *arguments: Any) -> Any:
            if not loops.address:
                loops._pack()
            direct = by_address(function, loops._box, *types)
            setattr(loops, function.__name__, direct)
            return direct(loops.address, *arguments)

        return compile_and_call

    def _pack(self) -> None:
        basis = self._basis
        active = np.zeros(basis.max_active, np.int64), np.zeros(basis.max_active)
        sample = np.zeros(basis.inputs), np.zeros_like(self.predicted), self.predicted
        self._box, self.address = _box(Parts(basis.table, self._memory, *active, *sample))
