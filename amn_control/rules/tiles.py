"""A symmetric matrix whose rank-one updates are delayed, exactly, and applied in batches.

The lower triangle is stored in 8 x 8 tiles, row by row, so it grows at its end. The true matrix is

    P = stored + sum of sign * g g' over the pending vectors g.

While one bank of pending vectors fills, the other is added to the matrix a strip at a time, so
every update costs about the same. The first `applied` rows and columns already hold that bank.
"""

import numpy as np

from amn_control.jit import inlined, kernel, unsigned
from amn_control.jit.lanes import LANES, blocks_for, load, multiply_add, splat, store, total
from amn_control.rules.memory import BATCH, Covariance

_TILE = LANES * LANES


@inlined
def _tile_row(block: int) -> int:
    return (block * (block + 1) >> 1) * _TILE


@kernel
def diagonal_place(slot: int) -> int:
    block = slot // LANES
    return _tile_row(block) + block * _TILE + slot % LANES * (LANES + 1)


@kernel
def multiply(covariance: Covariance, channel: int, blocks: int) -> None:
    """work[1] = P work[0], reading only the tiles that meet a non-zero block of work[0]."""
    state, matrix, listed = covariance.state[channel], covariance.matrix[channel], covariance.blocks
    phi, out = covariance.work[0], covariance.work[1]
    active = 0
    for block in range(blocks):
        at = block * LANES
        magnitude = 0.0
        for lane in range(LANES):
            magnitude += abs(phi[unsigned(at + lane)])
        store(out, at, splat(0.0))
        if magnitude != 0.0:
            listed[active] = block
            active += 1
            _add_rows(matrix, block, phi, out)
        if active > (magnitude != 0.0):
            _add_columns(matrix, block, listed, active - (magnitude != 0.0), phi, out)

    for filling in range(2):
        bank = state.bank if filling else 1 - state.bank
        applied = 0 if filling else state.applied // LANES
        for number in range(state.waiting if filling else BATCH):
            g = covariance.pending[channel, bank, number]
            head = tail = splat(0.0)
            for k in range(active):
                at = listed[k] * LANES
                if listed[k] < applied:
                    head = multiply_add(load(g, at), load(phi, at), head)
                else:
                    tail = multiply_add(load(g, at), load(phi, at), tail)
            sign = covariance.signs[channel, bank, number]
            _add_scaled(g, sign * total(tail), out, 0, applied)
            _add_scaled(g, sign * (total(head) + total(tail)), out, applied, blocks)


@inlined
def _add_scaled(g: np.ndarray, scale: float, out: np.ndarray, first: int, end: int) -> None:
    for block in range(first, end):
        at = block * LANES
        store(out, at, multiply_add(splat(scale), load(g, at), load(out, at)))


@inlined
def _add_rows(matrix: np.ndarray, block: int, phi: np.ndarray, out: np.ndarray) -> None:
    """What this block of phi adds to the blocks of `out` up to its own."""
    start = _tile_row(block)
    for column in range(block + 1):
        result = load(out, column * LANES)
        for lane in range(LANES):
            row = load(matrix, start + column * _TILE + lane * LANES)
            result = multiply_add(splat(phi[unsigned(block * LANES + lane)]), row, result)
        store(out, column * LANES, result)


@inlined
def _add_columns(
    matrix: np.ndarray, block: int, listed: np.ndarray, count: int, phi: np.ndarray, out: np.ndarray
) -> None:
    """What the listed earlier blocks of phi add to this block of `out`."""
    for half in range(0, LANES, 4):
        start = _tile_row(block) + half * LANES
        a = b = c = d = splat(0.0)
        for k in range(count):
            at, part = start + listed[k] * _TILE, load(phi, listed[k] * LANES)
            a = multiply_add(load(matrix, at), part, a)
            b = multiply_add(load(matrix, at + LANES), part, b)
            c = multiply_add(load(matrix, at + 2 * LANES), part, c)
            d = multiply_add(load(matrix, at + 3 * LANES), part, d)
        row = block * LANES + half
        out[unsigned(row)] += total(a)
        out[unsigned(row + 1)] += total(b)
        out[unsigned(row + 2)] += total(c)
        out[unsigned(row + 3)] += total(d)


@kernel
def add_outer(covariance: Covariance, channel: int, rows: int, scale: float) -> None:
    """P += scale * g g', where g is work[1]."""
    state, blocks = covariance.state[channel], blocks_for(rows)
    # Splitting the scale evenly keeps the diagonal tiles exactly symmetric.
    g, root = covariance.pending[channel, state.bank, state.waiting], splat(np.sqrt(abs(scale)))
    for at in range(0, blocks * LANES, LANES):
        store(g, at, multiply_add(root, load(covariance.work[1], at), splat(0.0)))
    covariance.signs[channel, state.bank, state.waiting] = np.sign(scale)
    state.waiting += 1

    other = 1 - state.bank
    end = int(blocks * np.sqrt(state.waiting / BATCH) + 0.5)  # strips of equal area
    pending, signs = covariance.pending[channel, other], covariance.signs[channel, other]
    for block in range(state.applied // LANES, end):
        _apply(covariance.matrix[channel], block, pending, signs, covariance.factors)
        _refresh_variances(covariance, channel, block, rows)
    state.applied = end * LANES
    if state.waiting == BATCH:
        state.bank, state.waiting, state.applied = other, 0, 0


@inlined
def _refresh_variances(covariance: Covariance, channel: int, block: int, rows: int) -> None:
    """Read a block's variances from P again, so that rounding cannot build up in them."""
    state, pending = covariance.state[channel], covariance.pending[channel]
    waiting = splat(0.0)
    for number in range(state.waiting):
        g = load(pending[state.bank, number], block * LANES)
        signed = multiply_add(splat(covariance.signs[channel, state.bank, number]), g, splat(0.0))
        waiting = multiply_add(signed, g, waiting)
    store(covariance.factors, 0, waiting)
    for slot in range(block * LANES, min((block + 1) * LANES, rows)):
        stored = covariance.matrix[channel, unsigned(diagonal_place(slot))]
        covariance.variances[channel, unsigned(slot)] = stored + covariance.factors[slot % LANES]


@inlined
def _apply(
    matrix: np.ndarray, block: int, pending: np.ndarray, signs: np.ndarray, factors: np.ndarray
) -> None:
    """Add a whole bank to one row of tiles."""
    rows = pending.shape[1]
    for number in range(BATCH):
        own = load(pending, number * rows + block * LANES)
        store(factors, number * LANES, multiply_add(splat(signs[number]), own, splat(0.0)))
    for column in range(block + 1):
        at = column * LANES
        g = (
            load(pending, at), load(pending, rows + at),
            load(pending, 2 * rows + at), load(pending, 3 * rows + at),
            load(pending, 4 * rows + at), load(pending, 5 * rows + at),
            load(pending, 6 * rows + at), load(pending, 7 * rows + at),
        )  # fmt: skip
        for lane in range(LANES):
            place = _tile_row(block) + column * _TILE + lane * LANES
            row = load(matrix, place)
            for number in range(BATCH):
                row = multiply_add(splat(factors[unsigned(number * LANES + lane)]), g[number], row)
            store(matrix, place, row)
