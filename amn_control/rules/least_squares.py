"""Recursive least squares over the visited functions, in plain or UD form.

With g = P phi, spread = phi' g, a sample of weight s and forgetting factor f:

    information = s - (1 - f) / spread        inverse(P) += information * phi phi'
    P -= g g' * information / (1 + information * spread)
    w += g * s * error / (1 + information * spread)

This is Kulhavy's directional forgetting: only what the sample measures again is forgotten.
f is the rule's factor to the power of the active count, which gives the textbook's steady gain.
"""

import numpy as np

from amn_control.jit import inlined, kernel, unsigned
from amn_control.jit.lanes import LANES, blocks_for
from amn_control.rules.memory import Memory, RuleKind, outputs_of
from amn_control.rules.tiles import add_outer, diagonal_place, multiply
from amn_control.rules.ud import add_variance, column_start, measure, project

# Lets forgetting go on when a barely active function sits at its prior to within rounding.
_CEILING = 1.0 + 1e-9
# Past this variance * value^2, rounding could make the plain form's P indefinite. So the
# variance is raised by a little more than the rounding error.
_CANCELLING, _MARGIN = 1e12, 1.0 + 2e-15


@kernel
def find_gain(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int
) -> float:
    """Leave P phi in the work space for `correct`, and return phi' P phi."""
    covariance, prior, settings = memory.covariance, memory.prior[channel], memory.settings[0]
    state, slots = covariance.state[channel], covariance.slots[channel]
    rows = min(state.visited, settings.budget)
    phi, gain = covariance.work[0], covariance.work[1]
    phi[: blocks_for(rows) * LANES] = 0.0
    spread = 0.0
    for k in range(count):
        index = unsigned(indices[k])
        slot = slots[index] - 1
        if slot < 0:
            spread += prior[index] * values[k] * values[k]
        elif slot < rows:
            phi[unsigned(slot)] = values[k]
        else:
            spread += covariance.variances[channel, slot] * values[k] * values[k]
    if settings.kind == RuleKind.UD:
        spread += project(covariance.matrix[channel], covariance.work, rows)
    else:
        multiply(covariance, channel, blocks_for(rows))
        for slot in range(rows):
            spread += phi[slot] * gain[slot]
    state.spread = spread
    return max(spread, 0.0)


@inlined
def _visit(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int
) -> int:
    """Give each newly active function a slot. Return how many functions are active."""
    covariance, prior, settings = memory.covariance, memory.prior[channel], memory.settings[0]
    state, slots = covariance.state[channel], covariance.slots[channel]
    active = 0
    for k in range(count):
        index = unsigned(indices[k])
        used = (values[k] != 0.0) & (prior[index] != 0.0)
        active += used
        if used & (slots[index] == 0):
            slot = state.visited
            state.visited += 1
            slots[index], covariance.functions[channel, slot] = slot + 1, index
            covariance.variances[channel, slot] = prior[index]
            if slot < settings.budget:
                place = (
                    column_start(slot) + slot
                    if settings.kind == RuleKind.UD
                    else diagonal_place(slot)
                )
                covariance.matrix[channel, place] = prior[index]
                covariance.work[1, slot] = prior[index] * values[k]
                covariance.work[2, slot] = values[k]
        if prior[index] * values[k] * values[k] > _CANCELLING:
            slot, matrix = slots[index] - 1, covariance.matrix[channel]
            plain = settings.kind != RuleKind.UD and slot < settings.budget
            if plain and matrix[diagonal_place(slot)] * values[k] * values[k] > _CANCELLING:
                matrix[diagonal_place(slot)] *= _MARGIN
    return active


@kernel
def correct(
    memory: Memory, channel: int, indices: np.ndarray, values: np.ndarray, count: int, weight: float
) -> None:
    """Update the weights by `memory.errors`, and the covariance, after `find_gain`."""
    covariance, prior, settings = memory.covariance, memory.prior[channel], memory.settings[0]
    state, slots = covariance.state[channel], covariance.slots[channel]
    functions, variances = covariance.functions[channel], covariance.variances[channel]
    gain, spread = covariance.work[1], state.spread
    if spread < 1e-300:  # nothing is active, or rounding has used up this direction
        return
    # Stale gains would enter the part of a tile that has no functions yet.
    used = blocks_for(min(state.visited, settings.budget)) * LANES
    gain[used : used + blocks_for(count) * LANES] = 0.0
    active = _visit(memory, channel, indices, values, count)
    rows = min(state.visited, settings.budget)
    rowless = count if state.visited > rows else 0

    information, divisor = weight, 1.0 + weight * spread
    if settings.forgetting < 1.0:
        kept = settings.forgetting ** (active * min(weight, 1.0))
        information, divisor = weight - (1.0 - kept) / spread, kept + weight * spread
    if information < 0.0:  # variances grow, but none past its prior
        tightest = 0.0
        for slot in range(rows):
            room = max(prior[functions[slot]] * _CEILING - variances[slot], 1e-300)
            tightest = max(tightest, gain[slot] * gain[slot] / room)
        if -information * tightest > divisor:
            information = -1.0 / (tightest + spread)
            divisor = 1.0 / (1.0 + spread / tightest)
    shrink = information / divisor

    first, end = outputs_of(memory, channel)
    for output in range(first, end):
        step, weights = weight * memory.errors[output] / divisor, memory.weights[:, output]
        for slot in range(rows):
            weights[functions[slot]] += step * gain[slot]
        for k in range(rowless):
            if slots[indices[k]] > rows:
                weights[indices[k]] += step * variances[slots[indices[k]] - 1] * values[k]

    rowless_spread = 0.0
    for k in range(rowless):
        slot = slots[indices[k]] - 1
        if slot >= rows:
            own = variances[slot] * values[k] * values[k]
            rowless_spread += own
            remaining = max(1.0 - shrink * own, 1e-12)
            variances[slot] = min(variances[slot] * remaining, prior[indices[k]])
    if settings.kind == RuleKind.UD:
        seen = information / (1.0 + information * rowless_spread)
        measure(covariance.matrix[channel], covariance.work, variances, rows, seen)
    else:
        for slot in range(rows):
            variances[slot] -= shrink * gain[slot] * gain[slot]
        add_outer(covariance, channel, rows, -shrink)


@kernel
def add_variances(memory: Memory, channel: int, amounts: np.ndarray) -> None:
    covariance, settings = memory.covariance, memory.settings[0]
    matrix, variances = covariance.matrix[channel], covariance.variances[channel]
    for slot in range(covariance.state[channel].visited):
        function = covariance.functions[channel, slot]
        if not amounts[function] > 0.0:
            continue
        amount = min(amounts[function], max(memory.prior[channel, function] - variances[slot], 0.0))
        variances[slot] += amount
        if slot < settings.budget and settings.kind == RuleKind.UD:
            add_variance(matrix, covariance.work[0], slot, amount)
        elif slot < settings.budget:
            matrix[diagonal_place(slot)] += amount
