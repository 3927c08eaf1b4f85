"""Copying a Memory, and turning it to and from plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from amn_control.checks import finite, whole
from amn_control.jit.lanes import LANES
from amn_control.rules.memory import BATCH, Memory, RuleKind, least_squares, matrix_length


def copy_memory(source: Memory, target: Memory) -> None:
    """Make `target` equal `source`, touching only the part that either has used."""
    for channel in range(len(source.prior)):
        visited = max(memory.covariance.state[channel].visited for memory in (source, target))
        used = (channel, slice(matrix_length(visited)))
        target.covariance.matrix[used] = source.covariance.matrix[used]
        used = (channel, slice(source.replay.state[channel].head))
        target.replay.indices[used] = source.replay.indices[used]
        target.replay.values[used] = source.replay.values[used]
    for old, new in zip(_small_arrays(source), _small_arrays(target), strict=True):
        new[...] = old


def _small_arrays(memory: Memory) -> tuple[Any, ...]:
    covariance, replay = memory.covariance, memory.replay
    return (
        *(memory.settings, memory.weights, memory.prior, memory.support),
        *(covariance.state, covariance.slots, covariance.functions, covariance.variances),
        *(covariance.pending, covariance.signs, replay.state, replay.spans, replay.targets),
    )


def _rows(memory: Memory, channel: int) -> int:
    return int(min(memory.covariance.state[channel].visited, memory.settings[0].budget))


def _triangle(memory: Memory, channel: int) -> np.ndarray:
    """The stored lower triangle, row by row."""
    rows, matrix = _rows(memory, channel), memory.covariance.matrix[channel]
    if memory.settings[0].kind == RuleKind.UD:
        return matrix[: rows * (rows + 1) // 2]
    lines = [np.empty(0)]
    for start in range(0, rows, LANES):
        tiles = matrix[matrix_length(start) : matrix_length(start + LANES)]
        strip = tiles.reshape(-1, LANES, LANES).transpose(1, 0, 2).reshape(LANES, -1)
        lines += [strip[row - start, : row + 1] for row in range(start, min(start + LANES, rows))]
    return np.concatenate(lines)


def _set_triangle(memory: Memory, channel: int, triangle: np.ndarray) -> None:
    rows, matrix = _rows(memory, channel), memory.covariance.matrix[channel]
    if memory.settings[0].kind == RuleKind.UD:
        matrix[: len(triangle)] = triangle
        return
    for start in range(0, rows, LANES):
        strip = np.zeros((LANES, start + LANES))
        for row in range(start, min(start + LANES, rows)):
            strip[row - start, : row + 1] = triangle[row * (row + 1) // 2 :][: row + 1]
        strip[:, start:] += np.tril(strip[:, start:], -1).T
        tiles = strip.reshape(LANES, -1, LANES).transpose(1, 0, 2)
        matrix[matrix_length(start) : matrix_length(start + LANES)] = tiles.ravel()


def _pending(memory: Memory, channel: int) -> tuple[Any, ...]:
    """Where the pending vectors are, oldest first."""
    state = memory.covariance.state[channel]
    order = np.arange(BATCH + state.waiting)
    return channel, (order // BATCH + 1 + state.bank) % 2, order % BATCH


def to_arrays(memory: Memory) -> dict[str, np.ndarray]:
    """The arrays of a model file, as docs/model-files.md describes them."""
    arrays = {"weights": memory.weights, "support": memory.support}
    covariance, replay, settings = memory.covariance, memory.replay, memory.settings[0]
    for channel in range(len(memory.prior)):
        own: dict[str, Any] = {}
        if least_squares(settings):
            visited = covariance.state[channel].visited
            own["functions"] = covariance.functions[channel, :visited]
            own["variances"] = covariance.variances[channel, :visited]
            own["triangle"] = _triangle(memory, channel)
        if settings.kind == RuleKind.RLS:
            own["pending"] = covariance.pending[_pending(memory, channel)][
                :, : _rows(memory, channel)
            ]
            own["signs"] = covariance.signs[_pending(memory, channel)]
            own["applied"] = covariance.state[channel].applied
        if memory.settings[0].replay:
            state = replay.state[channel]
            oldest, stored, head = state.oldest, state.stored, state.head
            own["replay_counters"] = np.array([oldest, stored, head])
            own["replay_spans"] = replay.spans[channel, :stored]
            own["replay_targets"] = replay.targets[channel, :stored]
            own["replay_indices"] = replay.indices[channel, :head]
            own["replay_values"] = replay.values[channel, :head]
        arrays |= {f"{name}_{channel}": array for name, array in own.items()}
    return arrays


def from_arrays(memory: Memory, arrays: Mapping[str, np.ndarray]) -> None:
    """Fill a fresh memory. Kernels check no bounds, so every index is checked here."""
    memory.weights[:] = finite("weights", arrays["weights"], *memory.weights.shape)
    memory.support[:] = finite("support", arrays["support"], *memory.support.shape)
    for channel in range(len(memory.prior)):
        suffix = f"_{channel}"
        own = {key.removesuffix(suffix): arrays[key] for key in arrays if key.endswith(suffix)}
        if least_squares(memory.settings[0]):
            _restore_covariance(memory, channel, own)
        if memory.settings[0].replay:
            _restore_replay(memory, channel, own)


def indices_below(name: str, value: Any, limit: int, *shape: int | None) -> np.ndarray:
    array = finite(name, value, *shape)
    if ((array < 0) | (array >= limit) | (array % 1 != 0)).any():
        raise ValueError(f"{name} must be whole numbers from 0 to {limit - 1}")
    return array.astype(np.int64)


def _restore_covariance(memory: Memory, channel: int, own: Mapping[str, np.ndarray]) -> None:
    covariance, state = memory.covariance, memory.covariance.state[channel]
    functions = indices_below("functions", own["functions"], len(memory.weights), None)
    state.visited = visited = len(functions)
    if len(np.unique(functions)) < visited or not memory.prior[channel, functions].all():
        raise ValueError("functions must be distinct, each with a prior above 0")
    covariance.functions[channel, :visited] = functions
    covariance.slots[channel, functions] = np.arange(1, visited + 1)
    covariance.variances[channel, :visited] = finite("variances", own["variances"], visited)
    rows = _rows(memory, channel)
    _set_triangle(memory, channel, finite("triangle", own["triangle"], rows * (rows + 1) // 2))
    if "pending" in own:
        count = whole("the pending count", len(own["pending"]), BATCH, 2 * BATCH - 1)
        state.waiting = count - BATCH
        state.applied = whole("applied", own["applied"].item(), 0, rows + LANES - 1)
        where = _pending(memory, channel)
        covariance.pending[(*where, slice(rows))] = finite("pending", own["pending"], count, rows)
        covariance.signs[where] = finite("signs", own["signs"], count)


def _restore_replay(memory: Memory, channel: int, own: Mapping[str, np.ndarray]) -> None:
    replay = memory.replay
    (capacity, width), pool = replay.targets.shape[1:], replay.values.shape[1]
    oldest, stored, head = indices_below("replay_counters", own["replay_counters"], 2**53, 3)
    samples, used = min(stored, capacity), min(head, pool)
    spans = indices_below("replay_spans", own["replay_spans"], head + 1, samples, 2)
    if not 0 <= stored - oldest <= capacity or (spans[:, 0] % pool + spans[:, 1] > pool).any():
        raise ValueError("the replay memory is inconsistent")
    state = replay.state[channel]
    state.oldest, state.stored, state.head = oldest, stored, head
    replay.spans[channel, :samples] = spans
    replay.targets[channel, :samples] = finite("targets", own["replay_targets"], samples, width)
    indices = indices_below("replay_indices", own["replay_indices"], len(memory.weights), used)
    replay.indices[channel, :used] = indices
    replay.values[channel, :used] = finite("replay_values", own["replay_values"], used)


def set_covariance(memory: Memory, channel: int, functions: np.ndarray, matrix: np.ndarray) -> None:
    """Start a fresh channel from P over `functions`. Those past the budget keep their variance."""
    rows = min(len(functions), memory.settings[0].budget)
    kept = matrix[:rows, :rows]
    try:  # P = U U' is the Cholesky factorisation in reverse order
        upper = np.linalg.cholesky(kept[::-1, ::-1])[::-1, ::-1]
    except np.linalg.LinAlgError as error:
        raise ValueError("covariance must be positive definite") from error
    if memory.settings[0].kind == RuleKind.UD:
        kept = (upper / upper.diagonal()).T
        np.fill_diagonal(kept, upper.diagonal() ** 2)
    triangle = kept[np.tri(rows, dtype=bool)]
    own = {"functions": functions, "variances": matrix.diagonal(), "triangle": triangle}
    _restore_covariance(memory, channel, own)


def get_covariance(memory: Memory, channel: int) -> tuple[np.ndarray, np.ndarray]:
    """The functions that have a row, and P over them."""
    covariance, rows = memory.covariance, _rows(memory, channel)
    lower = np.zeros((rows, rows))
    lower[np.tri(rows, dtype=bool)] = _triangle(memory, channel)
    strict = np.tril(lower, -1)
    if memory.settings[0].kind == RuleKind.UD:
        unit = strict + np.eye(rows)
        matrix = unit.T * lower.diagonal() @ unit
    else:
        where, applied = _pending(memory, channel), covariance.state[channel].applied
        vectors, signs = covariance.pending[where][:, :rows], covariance.signs[where]
        matrix = lower + strict.T + vectors.T * signs @ vectors
        done = vectors[:BATCH, :applied]
        matrix[:applied, :applied] -= done.T * signs[:BATCH] @ done
    return covariance.functions[channel, :rows].astype(np.int64), matrix
