"""The kernels that predict and learn, whatever the rule.

A sample is `count` unique indices (int64, in any order) and their values. `targets` and
`memory.errors` have a place for every output, of which a channel uses its own.
"""

import numpy as np

from amn_control.jit import inlined, kernel, unsigned
from amn_control.rules.gradient import descend, refuses, sizes, step_size, variance_from_support
from amn_control.rules.least_squares import add_variances, correct, find_gain
from amn_control.rules.memory import Memory, least_squares, outputs_of
from amn_control.rules.replay import rehearse, remember

# Squares of anything larger overflow.
_LARGEST = 1e150


@inlined
def predict_output(
    weights: np.ndarray, output: int, indices: np.ndarray, values: np.ndarray, count: int
) -> float:
    result = 0.0
    for k in range(count):
        result += weights[unsigned(indices[k]), unsigned(output)] * values[k]
    return result


@inlined
def predict(
    weights: np.ndarray, indices: np.ndarray, values: np.ndarray, count: int, out: np.ndarray
) -> None:
    """out[output] = sum of weights[index, output] * value, for every output."""
    outputs = weights.shape[1]
    if outputs < 4:
        for output in range(outputs):
            out[output] = predict_output(weights, output, indices, values, count)
    else:
        _predict_by_fours(weights, indices, values, count, out)


@kernel
def _predict_by_fours(
    weights: np.ndarray, indices: np.ndarray, values: np.ndarray, count: int, out: np.ndarray
) -> None:
    outputs = weights.shape[1]
    for start in range(0, outputs, 4):
        first = min(start, outputs - 4)
        a = b = c = d = 0.0
        for k in range(count):
            index, value = unsigned(indices[k]), values[k]
            a += weights[index, unsigned(first)] * value
            b += weights[index, unsigned(first + 1)] * value
            c += weights[index, unsigned(first + 2)] * value
            d += weights[index, unsigned(first + 3)] * value
        out[first], out[first + 1], out[first + 2], out[first + 3] = a, b, c, d


@kernel
def variance(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int
) -> float:
    """phi' P phi, in units of the noise variance. Unseen functions count with their prior."""
    if least_squares(memory.settings[0]):
        return find_gain(memory, channel, indices, values, count)
    prior, support = memory.prior[channel], memory.support[channel]
    return variance_from_support(prior, support, indices, values, count)


@inlined
def prepare(
    memory: Memory,
    channel: int,
    indices: np.ndarray,
    values: np.ndarray,
    count: int,
    targets: np.ndarray,
) -> float:
    """Put the a priori errors in `memory.errors` and return the `variance`. Nothing is learned."""
    first, end = outputs_of(memory, channel)
    for output in range(first, end):
        predicted = predict_output(memory.weights, output, indices, values, count)
        memory.errors[output] = targets[output] - predicted
    return variance(memory, channel, indices, values, count)


@inlined
def admissible(memory: Memory, channel: int, norm: float, weight: float) -> bool:
    """Whether a sample with this norm and the errors in memory is safe to learn."""
    safe = (weight >= 0.0) & (norm * weight < _LARGEST)
    first, end = outputs_of(memory, channel)
    while first < end:
        safe &= abs(memory.errors[unsigned(first)]) < _LARGEST
        first += 1
    return safe and not refuses(memory.settings[0], norm, weight)


@inlined
def commit_inline(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int, weight: float
) -> bool:
    """`commit` without the call. Gradient rules need only `memory.errors`, not `prepare`."""
    settings = memory.settings[0]
    norm, mass = sizes(memory.prior, channel, indices, values, count)
    if not admissible(memory, channel, norm, weight):
        return False
    if weight == 0.0:
        return True
    if least_squares(settings):
        correct(memory, channel, indices, values, count, weight)
    else:
        rate = step_size(settings, norm, mass, weight)
        if settings.replay > 0:
            remember(memory, channel, indices, values, count, rate)
        descend(memory, channel, indices, values, count, rate)
        if settings.replay > 0:
            rehearse(memory, channel)
    for k in range(count):
        memory.support[unsigned(channel), unsigned(indices[k])] += weight * abs(values[k])
    return True


@kernel
def commit(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int, weight: float
) -> bool:
    """Learn the sample just prepared, with no other call on this memory in between.

    `weight` is 1 for a normal sample. Returns False, with nothing changed, for a sample that is
    not finite, would overflow, or breaks the bound of an LMS rule that refuses those.
    """
    return commit_inline(memory, channel, indices, values, count, weight)


@inlined
def update(
    memory: Memory,
    channel: int,
    indices: np.ndarray,
    values: np.ndarray,
    count: int,
    targets: np.ndarray,
    weight: float,
) -> bool:
    """`prepare`, then `commit`."""
    prepare(memory, channel, indices, values, count, targets)
    return commit(memory, channel, indices, values, count, weight)


@kernel
def reopen(memory: Memory, channel: int, amounts: np.ndarray) -> None:
    """The plant has changed: add amounts[i] to function i's variance, up to its prior.

    Gradient rules lower its support to match, and drop their stored samples.
    """
    if least_squares(memory.settings[0]):
        add_variances(memory, channel, amounts)
        return
    replay, support = memory.replay.state[channel], memory.support[channel]
    replay.oldest = replay.stored
    for function in range(len(amounts)):
        if amounts[function] > 0.0 and support[function] > 0.0:
            support[function] /= 1.0 + amounts[function] * support[function]


@kernel
def health(memory: Memory, channel: int) -> tuple[int, float, float]:
    """How many functions were visited, and their smallest and largest variance over prior."""
    covariance, prior = memory.covariance, memory.prior[channel]
    tracked = least_squares(memory.settings[0])
    visited, smallest, largest = 0, np.inf, -np.inf
    for k in range(covariance.state[channel].visited if tracked else len(prior)):
        if tracked:
            ratio = covariance.variances[channel, k] / prior[covariance.functions[channel, k]]
        elif prior[k] * memory.support[channel, k] > 0.0:
            ratio = 1.0 / (1.0 + prior[k] * memory.support[channel, k])
        else:
            continue
        visited, smallest, largest = visited + 1, min(smallest, ratio), max(largest, ratio)
    return (visited, smallest, largest) if visited else (0, 1.0, 1.0)
