"""NLMS on remembered samples, which makes up for successive samples being nearly parallel."""

import numpy as np

from amn_control.bases.kernels.cmac import scramble
from amn_control.jit import kernel, unsigned
from amn_control.rules.gradient import beyond_dead_zone
from amn_control.rules.memory import Memory, outputs_of


@kernel
def remember(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int, rate: float
) -> None:
    """Store the sample whose errors were just measured, dropping the oldest to make room."""
    replay, prior = memory.replay, memory.prior[channel]
    state, spans = replay.state[channel], replay.spans[channel]
    capacity, pool = len(spans), replay.values.shape[1]
    # Positions only grow, and a sample never straddles the end of the pool.
    if state.head % pool + count > pool:
        state.head += pool - state.head % pool
    start = state.head % pool
    kept_indices, kept_values = replay.indices[channel, start:], replay.values[channel, start:]
    kept = 0
    for k in range(count):
        if prior[unsigned(indices[k])] * values[k] != 0.0:
            kept_indices[kept], kept_values[kept] = indices[k], values[k]
            kept += 1

    place = state.stored % capacity
    targets = replay.targets[channel, place]
    first, end = outputs_of(memory, channel)
    for output in range(first, end):
        known = _dot(memory.weights[:, output], kept_indices, kept_values, kept)
        targets[output - first] = memory.errors[output] + known
    targets[-1] = rate
    spans[place, 0], spans[place, 1] = state.head, kept
    state.head += kept
    state.stored += 1
    state.oldest = max(state.oldest, state.stored - capacity)
    while spans[state.oldest % capacity, 0] < state.head - pool:
        state.oldest += 1


@kernel
def rehearse(memory: Memory, channel: int) -> None:
    """Relearn stored samples. The draws depend only on how many samples there have been."""
    replay, settings, prior = memory.replay, memory.settings[0], memory.prior[channel]
    state, spans = replay.state[channel], replay.spans[channel]
    first, end = outputs_of(memory, channel)
    for draw in range(settings.replay):
        age = scramble(state.stored * settings.replay + draw, state.stored - state.oldest)
        place = (state.oldest + age) % len(spans)
        start, count = spans[place, 0] % replay.values.shape[1], spans[place, 1]
        indices, values = replay.indices[channel, start:], replay.values[channel, start:]
        targets = replay.targets[channel, place]
        for output in range(first, end):
            weights = memory.weights[:, output]
            error = targets[output - first] - _dot(weights, indices, values, count)
            step = targets[-1] * beyond_dead_zone(error, settings.dead_zone)
            for k in range(count):
                index = unsigned(indices[k])
                weights[index] += step * prior[index] * values[k]


@kernel
def _dot(weights: np.ndarray, indices: np.ndarray, values: np.ndarray, count: int) -> float:
    result = 0.0
    for k in range(count):
        result += weights[unsigned(indices[k])] * values[k]
    return result
