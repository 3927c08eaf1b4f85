"""The compiled entry points behind Learner. Each takes its `Parts` in a Box."""

from typing import NamedTuple

import numpy as np

from amn_control.bases.activation import activate, activate_inline
from amn_control.bases.table import Table
from amn_control.compiled import Box, compiled, kernel
from amn_control.lowlevel import inlined
from amn_control.rules.least_squares import find_gain
from amn_control.rules.memory import RLS, Memory
from amn_control.rules.update import LARGEST, commit_inline, health, predict, reopen, variance


class Parts(NamedTuple):
    table: Table
    memory: Memory
    indices: np.ndarray
    values: np.ndarray


@kernel
def _learn(parts: Parts, X: np.ndarray, Y: np.ndarray, out: np.ndarray) -> int:
    table, memory, indices, values = parts
    for row in range(len(X)):
        count = activate_inline(table, X[row], indices, values)
        predict(memory.weights, indices, values, count, out[row])
        for output in range(len(memory.errors)):
            memory.errors[output] = Y[row, output] - out[row, output]
        for channel in range(len(memory.prior)):
            if memory.settings[0].kind >= RLS:
                find_gain(memory, channel, indices, values, count)
            if not commit_inline(memory, channel, indices, values, count, 1.0):
                return row
    return len(X)


@compiled
def learn_rows(box: Box, X: np.ndarray, Y: np.ndarray, out: np.ndarray) -> int:
    """Learn row by row, predicting each first. Return how many rows were learned."""
    return _learn(box.value, X, Y, out)


@compiled
def predict_rows(box: Box, X: np.ndarray, out: np.ndarray) -> None:
    table, memory, indices, values = box.value
    for row in range(len(X)):
        count = activate(table, X[row], indices, values)
        predict(memory.weights, indices, values, count, out[row])


@compiled
def variance_rows(box: Box, X: np.ndarray, out: np.ndarray) -> None:
    table, memory, indices, values = box.value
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
