"""LMS, NLMS and stochastic approximation. The prior scales each function's step."""

import numpy as np

from amn_control.jit import inlined, kernel, unsigned
from amn_control.rules.memory import Memory, RuleKind, RuleSettings, Unstable, outputs_of


@inlined
def sizes(
    prior: np.ndarray, channel: int, indices: np.ndarray, values: np.ndarray, count: int
) -> tuple[float, float]:
    """The norm phi' diag(prior) phi, and the summed magnitude of the values that can learn."""
    norm = mass = 0.0
    for k in range(count):
        scale = prior[unsigned(channel), unsigned(indices[k])]
        norm += scale * values[k] * values[k]
        mass += abs(values[k]) if scale > 0.0 else 0.0
    return norm, mass


@inlined
def step_size(settings: RuleSettings, norm: float, mass: float, weight: float) -> float:
    """What multiplies error * phi."""
    rate = settings.rate * min(weight, 1.0)
    if settings.kind == RuleKind.LMS:
        return 1.0 / norm if rate * norm >= 2.0 and settings.unstable == Unstable.LIMIT else rate
    if mass < settings.faint:
        rate *= (mass / settings.faint) ** 2
    return rate / max(norm, 1e-150)


@inlined
def beyond_dead_zone(error: float, dead_zone: float) -> float:
    return error - min(max(error, -dead_zone), dead_zone)


@inlined
def refuses(settings: RuleSettings, norm: float, weight: float) -> bool:
    """Whether this is an LMS rule that will not learn a sample beyond its stability bound."""
    unstable = settings.rate * min(weight, 1.0) * norm >= 2.0
    return unstable & (settings.kind == RuleKind.LMS) & (settings.unstable == Unstable.REFUSE)


@inlined
def descend(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int, rate: float
) -> None:
    """Step along phi by `memory.errors` times the `step_size`."""
    settings, weights = memory.settings[0], memory.weights
    prior, support = memory.prior, memory.support
    first, end = outputs_of(memory, channel)
    row = unsigned(channel)
    for output in range(first, end):
        error = memory.errors[unsigned(output)]
        step = rate * beyond_dead_zone(error, settings.dead_zone)
        if settings.initialise or settings.kind == RuleKind.STOCHASTIC:
            half_life = settings.half_life if settings.kind == RuleKind.STOCHASTIC else np.inf
            _step_by_support(
                weights[:, output], prior[row], support[row], indices[:count], values,
                error, step, half_life, settings.initialise,
            )  # fmt: skip
        else:
            for k in range(count):
                index = unsigned(indices[k])
                weights[index, unsigned(output)] += step * prior[row, index] * values[k]


@kernel
def _step_by_support(
    weights: np.ndarray,
    prior: np.ndarray,
    support: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    error: float,
    step: float,
    half_life: float,
    initialise: bool,
) -> None:
    """The step in which a function's past matters: its first activation, or a decaying rate."""
    target = error
    if initialise:
        for k in range(len(indices)):
            target += weights[unsigned(indices[k])] * values[k]
    for k in range(len(indices)):
        index = unsigned(indices[k])
        # A weight that was set by hand already has its start.
        unset = initialise and support[index] == 0.0 and weights[index] == 0.0
        if unset and values[k] > 0.0 and prior[index] > 0.0:
            weights[index] = target
        else:
            weights[index] += step * prior[index] * values[k] / (1.0 + support[index] / half_life)


@kernel
def variance_from_support(
    prior: np.ndarray, support: np.ndarray, indices: np.ndarray, values: np.ndarray, count: int
) -> float:
    """phi' P phi as if each function had been learned alone, from `support` samples."""
    spread = 0.0
    for k in range(count):
        index = unsigned(indices[k])
        spread += values[k] * values[k] * prior[index] / (1.0 + prior[index] * support[index])
    return spread
